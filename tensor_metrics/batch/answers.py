"""From an argument to the text that is scored: token IDs are decoded, and each text is cut to its answer."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

from ..kernels.across_rows import stream
from ..kernels.backend import HOST
from ..kernels.types import Roles, Rows
from ..support.ragged import bounds_from, bounds_of
from ..tokenizer.ctc import Ctc
from ..tokenizer.decoding import Vocabulary
from ..tokenizer.reasoning import Reasoned, answer_in, markup_in, may_hold_markup, without_special_markers
from ..words.texts import WRONG_MARK, Texts
from .arguments import Argument, ragged_rows
from .forced_pairs import AnswerSpan, answer_spans, host_ids

Extract = Callable[[str], str | None] | None

# No string can hold `WRONG_MARK`, so this noncharacter stands in for it while decoded text is edited.
_WRONG_IN_A_STRING = 0x10FFFF


class Answers(NamedTuple):
    texts: Sequence[str] | Texts
    unanswered: Sequence[int] = ()
    """The rows that have no answer at all. Their texts are empty."""


def _extracted(text: str, extract: Callable[[str], Any]) -> str | None:
    """What a model wrote may make `extract` raise or return anything, and other rows must still be scored."""
    try:
        answer = extract(text)
        answer = str(answer) if type(answer) in (int, float) else answer
    except Exception as error:
        fault = f"raised {type(error).__name__}"
    else:
        if answer is None or isinstance(answer, str):
            return answer and answer.strip()
        fault = f"returned a {type(answer).__name__}, not a string"
    warnings.warn(f"extract {fault}, so that row has no answer.", stacklevel=2)
    return None


@dataclass(frozen=True)
class AnswerReader:
    """Finds an argument's answers, once for all equal readers."""

    extract: Extract
    vocabulary: Vocabulary | None
    roles: Roles
    """The token rule for rows that will be decoded, which leaves special IDs to the tokenizer."""
    ctc: Ctc
    markers: tuple[tuple[int, str], ...]
    """The special tokens that mark reasoning, which decoding would drop."""
    filler: tuple[str, ...]
    """How the tokenizer spells padding, its BOS and the ends of a row, which a string may still hold."""

    def __hash__(self) -> int:
        # `extract` may be unhashable. A batch has few readers, so == can tell them apart.
        return 0

    def answers(self, argument: Argument) -> Answers:
        return argument.remember(self, lambda: self._answers(argument))

    def _answers(self, argument: Argument) -> Answers:
        predicted = argument.name == "preds"
        if argument.kind == "text":
            return Answers(*self.answers_in(argument.content, predicted=predicted))
        if self.extract is None and (labels := argument.labels) is not None:
            whole = self._decoded(argument) if predicted else self._decoded_labels(labels)
            return Answers(self._cut_like_labels(whole, argument, labels))
        texts = self._decoded(argument)
        if not (_has_markup(texts) if self.extract is None else self._finds_answers(predicted)):
            return Answers(texts)
        answers, unanswered = self.answers_in(self._as_strings(texts, predicted), predicted=predicted)
        return Answers(_texts(answers), unanswered)

    def _finds_answers(self, predicted: bool) -> bool:
        """False for a side that is scored whole: both under `extract=str`, and references under any other."""
        return self.extract is None or (predicted and self.extract is not str)

    def answers_in(self, texts: Sequence[str], *, predicted: bool) -> tuple[Sequence[str], list[int]]:
        """The answer in each string, and the rows that have none."""
        extract, answers = self.extract, list[str | None]()
        if extract is str:
            return texts, []
        if predicted and extract is not None:
            answers += [_extracted(self._without_filler(text), extract) for text in texts]
        elif not may_hold_markup(texts):
            return texts, []
        else:
            special = [text for _, text in self.markers]
            for text in map(self._without_filler, texts):
                if not predicted and isinstance(text, Reasoned):
                    text = text.answer or ""
                answer = answer_in(text, special) if extract is None and markup_in(text) else text
                answers.append(text if answer is None and not predicted else answer)
        unanswered = [row for row, answer in enumerate(answers) if answer is None]
        return [answer or "" for answer in answers], unanswered

    def _without_filler(self, text: str) -> str:
        """Only at the two ends, or a model could hide junk behind an EOS that it spelt out."""
        filler = self.filler
        if not filler or isinstance(text, Reasoned):
            return text
        # Padding may be thousands of tokens long, so the text is sliced only once.
        start, end, rest = 0, len(text), len(text.rstrip())
        while text.endswith(filler, 0, rest):
            end = rest = rest - next(len(each) for each in filler if text.endswith(each, 0, rest))
            while rest and text[rest - 1].isspace():
                end = rest = rest - 1
        while text.startswith(filler, start, end):
            start += next(len(each) for each in filler if text.startswith(each, start, end))
        return text[start:end].lstrip() if start else text[:end]

    def strings(self, argument: Argument) -> list[str]:
        """The whole text of each row of IDs."""
        return self._as_strings(self._decoded(argument), argument.name == "preds")

    def _as_strings(self, decoded: Texts, predicted: bool) -> list[str]:
        if not self.markers or not self._finds_answers(predicted):
            return _strings(decoded)
        special = [text for _, text in self.markers]
        return [without_special_markers(text, special, predicted=predicted) for text in _strings(decoded)]

    def _decoded(self, argument: Argument) -> Texts:
        """The text of rows of IDs. If an answer will be looked for, the special markers are spelt out."""
        if argument.kind is None:
            return Texts.of([""] * argument.rows)
        if self.vocabulary is None:
            raise TypeError(
                f"{argument.name} holds token IDs, and there is no tokenizer to turn them into text. Pass "
                "tokenizer=, or score the IDs as they are, with tokenize=None or a class such as TensorBLEU."
            )
        rows, predicted = argument.content, argument.name == "preds"
        rows = rows if rows.ids.is_cpu else rows.to(HOST)
        if predicted and self.ctc.has_frames():
            rows = self.ctc.collapsed(rows)
        markers = dict(self.markers) if self._finds_answers(predicted) else {}
        return self._decode(rows, markers, keeps_unknown=not predicted and self.ctc.is_for_speech())

    def _decode(self, rows: Rows, markers: dict[int, str], keeps_unknown: bool = False) -> Texts:
        assert self.vocabulary
        kept = stream(rows, self.roles)
        bounds = bounds_from(kept.spans.numpy())
        return self.vocabulary.decode(kept.ids.numpy(), bounds, markers, keeps_unknown)

    def _decoded_labels(self, labels: Argument) -> Texts:
        return labels.remember(("decoded", self), lambda: self._decoded(labels))

    def _spans(self, labels: Argument) -> dict[int, list[AnswerSpan]]:
        """Where the answers lie, in each row of labels that has markup."""
        assert self.vocabulary
        markers, bounds = dict(self.markers), labels.content.row_bounds()
        texts, spans = self._decoded_labels(labels), {}
        for row, text in enumerate(_strings(texts) if _has_markup(texts) else ()):
            if markup_in(text):
                ids = host_ids(labels)[bounds[row] : bounds[row + 1]]
                tokens = self.vocabulary.decode(ids, np.arange(len(ids) + 1), markers)
                spans[row] = answer_spans(ids, tokens, markers.values())
        return spans

    def _cut_like_labels(self, whole: Texts, side: Argument, labels: Argument) -> Texts:
        """One side of a teacher-forced pair, with each turn's answer on a line. `whole` is its uncut text.

        A model that is shown the labels answers where they do, whatever markers it has predicted.
        """
        if not (spans := labels.remember(("spans", self), lambda: self._spans(labels))):
            return whole
        ids, starts = host_ids(side), side.content.row_bounds()
        parts = [ids[starts[row] :][each.start : each.stop] for row, own in spans.items() for each in own]
        rows = ragged_rows(torch.from_numpy(np.concatenate([ids[:0], *parts])), bounds_of(parts), side.name)
        texts = iter(_strings(self._decode(rows.never_empty(), {})))
        answers = ["\n".join(map(AnswerSpan.trimmed, own, islice(texts, len(own)))) for own in spans.values()]
        return whole.replaced(np.fromiter(spans, np.int64), _texts(answers))


def _has_markup(texts: Texts) -> bool:
    """Markers are ASCII, so each character's low byte is enough. A false alarm only costs time."""
    return bool(markup_in(texts.codes.astype(np.uint8).tobytes().decode("latin-1")))


def _strings(texts: Texts) -> list[str]:
    return Texts(np.minimum(texts.codes, _WRONG_IN_A_STRING), texts.bounds).strings()


def _texts(strings: Sequence[str]) -> Texts:
    texts = Texts.of(strings)
    texts.codes[texts.codes == _WRONG_IN_A_STRING] = WRONG_MARK
    return texts

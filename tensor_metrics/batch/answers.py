"""From an argument to the text that is scored: token IDs are decoded, and each text is cut to its answer."""

from collections.abc import Iterable, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from ..kernels.across_rows import stream
from ..kernels.backend import HOST, select
from ..kernels.types import Roles, Rows
from ..support.ragged import bounds_from, bounds_of, trimmed
from ..tokenizer.ctc import Ctc
from ..tokenizer.decoding import Vocabulary
from ..tokenizer.reasoning import (
    Reasoned,
    answer_in,
    markup_in,
    markup_positions,
    rows_that_may_hold_markup,
    without_special_markers,
)
from ..words.texts import WRONG_MARK, Texts
from .arguments import Argument, ragged_rows
from .extractors import EXTRACTORS, Extract, extracted
from .forced_pairs import AnswerSpan, answer_spans, host_ids

# No string can hold `WRONG_MARK`, so this noncharacter stands in for it while decoded text is edited.
_WRONG_IN_A_STRING = 0x10FFFF
_WORTH_A_THREAD = 2**18


class Answers(NamedTuple):
    texts: Sequence[str] | Texts
    unanswered: Sequence[int] = ()
    """The rows that have no answer at all. Their texts are empty."""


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
    unknown: int | None = None
    """The ID that stays in a reference's text, where it matches nothing."""
    may_mention: bool = True
    """Whether a text may be about markers. Earlier releases cut at every one."""

    def __hash__(self) -> int:
        # `extract` may be unhashable. A batch has few readers, so == can tell them apart.
        return 0

    def answers(self, argument: Argument) -> Answers:
        return argument.remember(self, lambda: self._answers(argument))

    def _answers(self, argument: Argument) -> Answers:
        predicted = argument.name == "preds"
        if argument.kind == "text":
            return Answers(*self.answers_in(argument.content, predicted=predicted))
        labels = None if callable(self.extract) else argument.labels
        texts = self._decoded(argument if predicted or labels is None else labels)
        if not self._finds_answers(predicted):
            return Answers(texts)
        if labels is not None:
            texts = self._cut_like_labels(texts, argument, labels)
        marked = _rows_with_markup(texts) if self.extract is None else dict(enumerate(_strings(texts)))
        marked = dict(zip(marked, self._with_reasoning_marked(marked.values(), predicted), strict=True))
        for row in marked.keys() & (() if labels is None else argument.forced):
            # The labels have shown where this row's answer lies, so its own markers must not cut it again.
            if self.extract is None:
                del marked[row]
            else:
                marked[row] = Reasoned.of("", marked[row])
        if not marked:
            return Answers(texts)
        answers, unanswered = self.answers_in(list(marked.values()), predicted=predicted)
        rows = np.array(list(marked))
        return Answers(texts.replaced(rows, _texts(answers)), rows[unanswered].tolist())

    def _finds_answers(self, predicted: bool) -> bool:
        """False for a side that is scored whole: references under a user's function, and both under `str`."""
        return not callable(self.extract) or (predicted and self.extract is not str)

    def answers_in(self, texts: Sequence[str], *, predicted: bool) -> tuple[Sequence[str], list[int]]:
        """The answer in each string, and the rows that have none."""
        if self.extract is str:
            return texts, []
        looks_at_all = self.extract is not None and self._finds_answers(predicted)
        answers, unanswered = list(texts), []
        for row in range(len(texts)) if looks_at_all else rows_that_may_hold_markup(texts):
            text = self._without_filler(texts[row])
            answer = self._predicted_answer(text) if predicted else self._reference_answer(text)
            answers[row] = answer or ""
            if answer is None:
                unanswered.append(row)
        return answers, unanswered

    def _predicted_answer(self, text: str) -> str | None:
        if callable(self.extract):
            return extracted(text, self.extract)
        return self._in_markup(text) if self.extract else self._after_reasoning(text)

    def _reference_answer(self, text: str) -> str:
        """A reference needs no markup, and is whole if its reasoning never closes."""
        text = text.answer or "" if isinstance(text, Reasoned) else text
        if callable(self.extract):
            return text
        answer = self._in_markup(text) if self.extract else None
        answer = self._after_reasoning(text) if answer is None else answer
        return text if answer is None else answer

    def _after_reasoning(self, text: str, keeps_tags: bool = False) -> str | None:
        if not markup_in(text):
            return text
        special = [marker for _, marker in self.markers]
        return answer_in(text, special, may_mention=self.may_mention, keeps_tags=keeps_tags)

    def _in_markup(self, text: str) -> str | None:
        """What the named extractor finds after the reasoning."""
        rest = self._after_reasoning(text, keeps_tags=True)
        answer = EXTRACTORS[str(self.extract)](rest) if rest else None
        return answer and answer.strip()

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
        return self._with_reasoning_marked(_strings(self._decoded(argument)), argument.name == "preds")

    def _with_reasoning_marked(self, decoded: Iterable[str], predicted: bool) -> list[str]:
        if not self.markers or not self._finds_answers(predicted):
            return list(decoded)
        special = [text for _, text in self.markers]
        return [without_special_markers(text, special, predicted=predicted) for text in decoded]

    def decode_side_by_side(self, arguments: Sequence[Argument]) -> None:
        """Decode large arguments on a thread each, ahead of `answers`. A table's loops release the GIL."""
        on_cpu = [each for each in arguments if each.kind == "token IDs" and each.content.ids.is_cpu]
        positions = sum(each.content.ids.numel() for each in on_cpu)
        if positions >= _WORTH_A_THREAD and self.vocabulary and self.vocabulary.has_table:
            tasks = [
                partial(copy_context().run, self._decoded, each) for each in on_cpu if each.labels is None
            ]
            select(HOST, "map_on_threads").map_on_threads(lambda task: task(), tasks, positions)

    def _decoded(self, argument: Argument) -> Texts:
        return argument.remember(("decoded", self), lambda: self._decode_argument(argument))

    def _decode_argument(self, argument: Argument) -> Texts:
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
        return self._decode(rows, markers, predicted)

    def _decode(self, rows: Rows, markers: dict[int, str], predicted: bool) -> Texts:
        assert self.vocabulary
        kept = stream(rows, self.roles)
        bounds = bounds_from(kept.spans.numpy())
        return self.vocabulary.decode(kept.ids.numpy(), bounds, markers, None if predicted else self.unknown)

    def _spans(self, labels: Argument, forced: Sequence[int]) -> dict[int, list[AnswerSpan]]:
        """Where the answers lie, in each `forced` row of labels that has markup."""
        assert self.vocabulary
        markers, bounds = dict(self.markers), labels.content.row_bounds()
        spans = {}
        for row in sorted(_rows_with_markup(self._decoded(labels)).keys() & forced):
            ids = host_ids(labels)[bounds[row] : bounds[row + 1]]
            tokens = self.vocabulary.decode(ids, np.arange(len(ids) + 1), markers, self.unknown)
            spans[row] = answer_spans(ids, tokens, markers.values(), keeps_tags=self.extract is not None)
        return spans

    def _cut_like_labels(self, whole: Texts, side: Argument, labels: Argument) -> Texts:
        """One side of a teacher-forced pair, with each turn's answer on a line. `whole` is its uncut text.

        A model that is shown the labels answers where they do, whatever markers it has predicted.
        """
        if not (spans := labels.remember(("spans", self), lambda: self._spans(labels, side.forced))):
            return whole
        ids, starts = host_ids(side), side.content.row_bounds()
        parts = [ids[starts[row] :][each.start : each.stop] for row, own in spans.items() for each in own]
        rows = ragged_rows(torch.from_numpy(np.concatenate([ids[:0], *parts])), bounds_of(parts), side.name)
        texts = iter(_strings(self._decode(rows.never_empty(), {}, side.name == "preds")))
        answers = ["\n".join(map(AnswerSpan.trimmed, own, islice(texts, len(own)))) for own in spans.values()]
        return whole.replaced(np.fromiter(spans, np.int64), _texts(answers))


def _rows_with_markup(texts: Texts) -> dict[int, str]:
    """The text of each row that has a marker or an `<answer>` tag."""
    # Markers are ASCII, so each character's low byte is enough to find them.
    low_bytes, rows = texts.codes.astype(np.uint8).tobytes().decode("latin-1"), dict[int, str]()
    if starts := markup_positions(low_bytes):
        for row in np.unique(texts.bounds.searchsorted(starts, "right") - 1).tolist():
            (text,) = _strings(Texts(*trimmed(texts.codes, texts.bounds[row : row + 2], np.uint32)))
            rows |= {row: text} if markup_in(text) else {}
    return rows


def _strings(texts: Texts) -> list[str]:
    return Texts(np.minimum(texts.codes, _WRONG_IN_A_STRING), texts.bounds).strings()


def _texts(strings: Sequence[str]) -> Texts:
    texts = Texts.of(strings)
    texts.codes[texts.codes == _WRONG_IN_A_STRING] = WRONG_MARK
    return texts

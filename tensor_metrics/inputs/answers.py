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
from ..kernels.contract import Roles, Rows
from .conversations import without_moved_reasoning
from .ctc import Ctc
from .forced_pairs import Piece, answer_pieces, host_ids, is_forced
from .ragged import bounds_of
from .reader import Argument, ragged_rows
from .reasoning import THINK, answer_span, families_of, in_think_tags, markup_in, markup_in_any
from .text import Texts, Vocabulary
from .text.texts import WRONG_MARK

Extract = Callable[[str], str | None] | None

# No string can hold `WRONG_MARK`, so this noncharacter stands in for it while decoded text is edited.
_WRONG_IN_A_STRING = 0x10FFFF


class Answers(NamedTuple):
    texts: Sequence[str] | Texts
    unanswered: Sequence[int] = ()
    """The rows that have no answer at all. Their texts are empty."""


def answers_of(texts: Sequence[str], extract: Extract, *, predicted: bool) -> tuple[Sequence[str], list[int]]:
    """The answer in each string, and the rows that have none."""
    if predicted and extract is str:
        return texts, []
    answers: Sequence[str | None]
    if predicted and extract is not None:
        answers = [_extracted(text, extract) for text in texts]
    elif not (markup := markup_in_any(texts)):
        return texts, []
    else:
        texts = texts if predicted else list(map(without_moved_reasoning, texts))
        if extract is not None:
            return texts, []
        families = families_of(markup)
        spans = ((text, answer_span(text, families)) for text in texts)
        answers = [text[span[0] : span[1]] if span else None if predicted else text for text, span in spans]
    unanswered = [row for row, answer in enumerate(answers) if answer is None]
    return [answer or "" for answer in answers], unanswered


def _extracted(text: str, extract: Callable[[str], Any]) -> str | None:
    try:
        answer = extract(text)
    except Exception as error:  # A model may write anything, and the other rows must still be scored.
        warnings.warn(f"extract raised {type(error).__name__}, so that row has no answer.", stacklevel=2)
        return None
    if answer is not None and not isinstance(answer, str):
        raise TypeError(f"extract returned {answer!r:.40}; expected the answer as a string, or None.")
    return answer and answer.strip()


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

    def __hash__(self) -> int:
        # `extract` may be unhashable. A batch has few readers, so == can tell them apart.
        return 0

    def answers(self, argument: Argument) -> Answers:
        return argument.remember(self, lambda: self._answers(argument))

    def _answers(self, argument: Argument) -> Answers:
        predicted = argument.name == "preds"
        if argument.kind == "text":
            return Answers(*answers_of(argument.content, self.extract, predicted=predicted))
        texts = self.decoded(argument)
        is_extracted = predicted and self.extract is not str
        if not (_has_markup(texts) if self.extract is None else is_extracted):
            return Answers(texts)
        answers, unanswered = answers_of(_strings(texts), self.extract, predicted=predicted)
        return Answers(_texts(answers), unanswered)

    def decoded(self, argument: Argument) -> Texts:
        """The whole text of rows of IDs. Reasoning that special tokens mark comes out in `<think>` tags."""
        if argument.kind is None:
            return Texts.of([""] * argument.rows)
        if self.vocabulary is None:
            raise TypeError(
                f"{argument.name} holds token IDs, and there is no tokenizer to turn them into text. Pass "
                "tokenizer=, or score the IDs as they are, with a class such as TensorBLEU."
            )
        rows, predicted = argument.content, argument.name == "preds"
        rows = rows if rows.ids.is_cpu else rows.to(HOST)
        if predicted and self.ctc.has_frames():
            rows = self.ctc.collapsed(rows)
        needs_markers = self.extract is None or (predicted and self.extract is not str)
        markers = dict(self.markers) if needs_markers else {}
        keeps_unknown = not predicted and self.ctc.is_for_speech()
        texts = self._decode(rows, markers, keeps_unknown)
        if not markers or not _has_markup(texts):
            return texts
        # A reference whose reasoning never closes is scored whole, so it must not gain a tag.
        opening = THINK if predicted else ""
        return _texts([in_think_tags(text, markers.values(), opening) for text in _strings(texts)])

    def _decode(self, rows: Rows, markers: dict[int, str], keeps_unknown: bool = False) -> Texts:
        assert self.vocabulary
        kept = stream(rows, self.roles)
        bounds = np.zeros(len(spans := kept.spans.numpy()) + 1, np.int64)
        np.add.accumulate(spans, out=bounds[1:])
        return self.vocabulary.decode(kept.ids.numpy(), bounds, markers, keeps_unknown)

    def read_together(self, preds: Argument, target: Argument) -> None:
        """Cut both sides of a teacher-forced pair at its labels' markers. Call it before `answers`.

        A model that is shown the labels answers where they do, whatever markers it has predicted.
        """
        if self.extract is None and self.vocabulary and is_forced(preds, target, self.roles):
            both = preds.remember((self, target), lambda: self._forced_texts(preds, target))
            preds.remember(self, lambda: Answers(both[0]))
            target.remember(self, lambda: Answers(both[1]))

    def _forced_texts(self, preds: Argument, target: Argument) -> list[Texts]:
        assert self.vocabulary
        markers, bounds = dict(self.markers), target.content.row_bounds()
        sides = [self._decode(each.content.to(HOST), markers) for each in (preds, target)]
        if not _has_markup(sides[1]):
            return sides
        pieces: dict[int, list[Piece]] = {}
        for row, text in enumerate(_strings(sides[1])):
            if markup_in(text):
                labels = host_ids(target)[bounds[row] : bounds[row + 1]]
                tokens = self.vocabulary.decode(labels, np.arange(len(labels) + 1), markers)
                pieces[row] = answer_pieces(labels, tokens)
        return [self._cut(whole, side, pieces) for whole, side in zip(sides, (preds, target), strict=True)]

    def _cut(self, whole: Texts, side: Argument, pieces: dict[int, list[Piece]]) -> Texts:
        """`whole`, with some rows replaced by the text of their pieces, one on each line."""
        ids, starts = host_ids(side), side.content.row_bounds()
        parts = [ids[starts[row] :][each.start : each.stop] for row, own in pieces.items() for each in own]
        rows = ragged_rows(torch.from_numpy(np.concatenate([ids[:0], *parts])), bounds_of(parts), side.name)
        texts = iter(_strings(self._decode(rows.never_empty(), {})))
        answers = ["\n".join(map(Piece.trimmed, own, islice(texts, len(own)))) for own in pieces.values()]
        return whole.replaced(np.fromiter(pieces, np.int64), _texts(answers))


def _has_markup(texts: Texts) -> bool:
    """Markers are ASCII, so each character's low byte is enough. A false alarm only costs time."""
    return bool(markup_in(texts.codes.astype(np.uint8).tobytes().decode("latin-1")))


def _strings(texts: Texts) -> list[str]:
    return Texts(np.minimum(texts.codes, _WRONG_IN_A_STRING), texts.bounds).strings()


def _texts(strings: Sequence[str]) -> Texts:
    texts = Texts.of(strings)
    texts.codes[texts.codes == _WRONG_IN_A_STRING] = WRONG_MARK
    return texts

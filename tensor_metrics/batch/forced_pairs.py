"""The pairs that `teacher_forced` makes, in which each predicted token stands at its label's position."""

from collections.abc import Collection
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..kernels.backend import HOST
from ..support.ragged import Ints
from ..tokenizer.reasoning import answer_span
from ..words.texts import Texts
from .arguments import Argument

BLANK = -100
FORCED = -101
"""The filler that ends each row of a pair, on both sides. No model generates it, and every copy keeps it."""


def host_ids(argument: Argument) -> Ints:
    """An argument's IDs end to end, negative where they are masked."""
    return argument.remember("host IDs", lambda: argument.content.masked_ids().to(HOST).numpy().ravel())


def _places_of_filler(argument: Argument) -> Ints | None:
    """For each row, the position of its last `FORCED`, or -1. None if no row has one."""
    rows = argument.content
    # Not the masked IDs, since a mask such as `target >= 0` would hide it.
    ids = host_ids(argument) if rows.mask is None else rows.ids.long().to(HOST).numpy().ravel()
    if not len(found := (ids == FORCED).nonzero()[0]):
        return None
    bounds, places = rows.row_bounds(), np.full(argument.rows, -1)
    owners = bounds.searchsorted(found, "right") - 1
    places[owners] = found - bounds[owners]
    return places


def forced_rows(preds: Argument, target: Argument) -> Ints:
    """The samples that come from `teacher_forced`: both their sides have `FORCED` at the same position."""
    are_pairs = preds.kind == target.kind == "token IDs" and preds.rows == target.rows == target.samples
    if not are_pairs or (left := _places_of_filler(preds)) is None:
        return np.empty(0, np.int64)
    return ((left >= 0) & (left == _places_of_filler(target))).nonzero()[0]


def link_if_forced(preds: Argument, target: Argument) -> None:
    """Give both sides of a teacher-forced pair the labels, whose markers say where the answers lie."""
    if preds.labels is None and len(rows := forced_rows(preds, target)):
        # A copy, since a target that held itself would keep its tensors until the next garbage collection.
        preds.labels = target.labels = replace(target, _remembered={})
        preds.forced = target.forced = rows.tolist()


class AnswerSpan(NamedTuple):
    """The tokens of one turn's answer."""

    start: int
    stop: int
    lead: str = ""
    """What the first token holds before the answer begins, such as the ">" of a tag."""
    trail: str = ""
    """What the last token holds after the answer ends."""

    def trimmed(self, text: str) -> str:
        return text.removeprefix(self.lead).removesuffix(self.trail)


def answer_spans(labels: Ints, tokens: Texts, special: Collection[str], keeps_tags: bool) -> list[AnswerSpan]:
    """Where the answer of each turn lies in a row of labels. `tokens` has the text of each label."""
    text, offsets = "".join(tokens.strings()), tokens.bounds
    spans = []
    start, stop, is_open = 0, 0, False
    for is_labelled, run in groupby((labels >= 0).tolist()):
        # Reasoning that is still open runs on over blanks, which stand for special tokens too.
        start, stop = start if is_open else stop, stop + len(list(run))
        if not is_labelled:
            continue
        turn = text[offsets[start] : offsets[stop]]
        has_special = any(marker in turn for marker in special)
        span = answer_span(turn, special, may_mention=not has_special, keeps_tags=keeps_tags)
        is_open = span is None
        if span is not None and span[0] < span[1]:
            begin, end = span + offsets[start]
            first, last = offsets.searchsorted(begin, "right") - 1, offsets.searchsorted(end)
            if span == (0, offsets[stop] - offsets[start]):
                first, last = start, stop
            spans.append(AnswerSpan(first, last, text[offsets[first] : begin], text[end : offsets[last]]))
    return [*spans, AnswerSpan(start, stop)] if is_open else spans

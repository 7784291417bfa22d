"""The pairs that `teacher_forced` makes, in which each predicted token stands at its label's position."""

from collections.abc import Collection
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..kernels.backend import HOST
from ..support.ragged import Ints
from ..tokenizer.reasoning import answer_span
from ..words.texts import Texts
from .arguments import Argument

BLANK = -100


def declare_forced(preds: Tensor) -> Tensor:
    vars(preds)["is_teacher_forced"] = True
    return preds


def host_ids(argument: Argument) -> Ints:
    """An argument's IDs end to end, negative where they are masked."""
    return argument.remember("host IDs", lambda: argument.content.masked_ids().to(HOST).numpy().ravel())


def is_forced(preds: Argument, target: Argument) -> bool:
    """Whether the arguments come from `teacher_forced`.

    Its own tensors say so. A copy is known by its blanks, which are the same on both sides, and of which
    one comes before a token, as a prompt's do. Padding with -100 comes only after the tokens.
    """
    if preds.kind != "token IDs" or target.kind != "token IDs" or not _have_one_shape(preds, target):
        return False
    if hasattr(preds.content.ids, "is_teacher_forced"):
        return True
    blank = host_ids(target) == BLANK
    if not blank.any() or not np.array_equal(host_ids(preds) == BLANK, blank):
        return False
    after_blanks = (blank[:-1] & ~blank[1:]).nonzero()[0] + 1
    return not np.isin(after_blanks, target.content.row_bounds()).all()


def link_if_forced(preds: Argument, target: Argument) -> None:
    """Give both sides of a teacher-forced pair the labels, whose markers say where the answers lie."""
    if target.labels is None and is_forced(preds, target):
        # A copy, since a target that held itself would keep its tensors until the next garbage collection.
        preds.labels = target.labels = replace(target, _remembered={})


def _have_one_shape(preds: Argument, target: Argument) -> bool:
    left, right = preds.content, target.content
    if (left.samples, left.per_sample, left.width) != (right.samples, right.per_sample, right.width):
        return False
    are_matrices = left.bounds is None and right.bounds is None
    return are_matrices or np.array_equal(left.row_bounds(), right.row_bounds())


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


def answer_spans(labels: Ints, tokens: Texts, special: Collection[str]) -> list[AnswerSpan]:
    """Where the answer of each turn lies in a row of labels. `tokens` has the text of each label."""
    text, offsets = "".join(tokens.strings()), tokens.bounds
    spans = []
    start, stop, is_open = 0, 0, False
    for is_labelled, run in groupby((labels >= 0).tolist()):
        # Reasoning that is still open runs on over blanks, which stand for special tokens too.
        start, stop = start if is_open else stop, stop + len(list(run))
        if not is_labelled:
            continue
        span = answer_span(text[offsets[start] : offsets[stop]], special)
        is_open = span is None
        if span is not None and span[0] < span[1]:
            begin, end = span + offsets[start]
            first, last = offsets.searchsorted(begin, "right") - 1, offsets.searchsorted(end)
            if span == (0, offsets[stop] - offsets[start]):
                first, last = start, stop
            spans.append(AnswerSpan(first, last, text[offsets[first] : begin], text[end : offsets[last]]))
    return [*spans, AnswerSpan(start, stop)] if is_open else spans

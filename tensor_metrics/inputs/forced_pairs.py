"""The pairs that `teacher_forced` makes, in which each predicted token stands at its label's position."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..kernels.backend import HOST
from ..kernels.contract import Roles
from .ragged import Ints
from .reader import Argument
from .reasoning import answer_span, families_of, markup_in
from .text import Texts

BLANK = -100


def declare_forced(preds: Tensor) -> Tensor:
    vars(preds)["is_teacher_forced"] = True
    return preds


def host_ids(argument: Argument) -> Ints:
    """An argument's IDs end to end, negative where they are masked."""
    return argument.remember("host IDs", lambda: argument.content.masked_ids().to(HOST).numpy().ravel())


def is_forced(preds: Argument, target: Argument, filler: Roles) -> bool:
    """Whether the arguments come from `teacher_forced`.

    Its own tensors say so. Their copies and slices are known by their layout: both sides are blank at the
    same positions, and neither has an EOS or padding.
    """
    if preds.kind != "token IDs" or target.kind != "token IDs" or preds.content[1:4] != target.content[1:4]:
        return False
    is_ragged = preds.content.bounds is not None or target.content.bounds is not None
    if is_ragged and not np.array_equal(preds.content.row_bounds(), target.content.row_bounds()):
        return False
    if hasattr(preds.content.ids, "is_teacher_forced"):
        return True
    sides = host_ids(preds), host_ids(target)
    blank = sides[1] == BLANK
    return bool(blank.any() and ((sides[0] == BLANK) == blank).all() and not np.isin(sides, filler.ids).any())


class Piece(NamedTuple):
    """The tokens of one turn's answer."""

    start: int
    stop: int
    lead: str = ""
    """What the first token holds before the answer begins, such as the ">" of a tag."""
    trail: str = ""
    """What the last token holds after the answer ends."""

    def trimmed(self, text: str) -> str:
        return text.removeprefix(self.lead).removesuffix(self.trail)


def answer_pieces(labels: Ints, tokens: Texts) -> list[Piece]:
    """Where the answer of each turn lies in a row of labels. `tokens` has the text of each label."""
    text, offsets = "".join(tokens.strings()), tokens.bounds
    families, pieces = families_of(markup_in(text)), []
    start, stop, is_open = 0, 0, False
    for is_labelled, run in groupby((labels >= 0).tolist()):
        # Reasoning that is still open runs on over blanks, which stand for special tokens too.
        start, stop = start if is_open else stop, stop + len(list(run))
        if not is_labelled:
            continue
        span = answer_span(text[offsets[start] : offsets[stop]], families)
        is_open = span is None
        if span is not None and span[0] < span[1]:
            begin, end = span + offsets[start]
            first, last = offsets.searchsorted(begin, "right") - 1, offsets.searchsorted(end)
            if span == (0, offsets[stop] - offsets[start]):
                first, last = start, stop
            pieces.append(Piece(first, last, text[offsets[first] : begin], text[end : offsets[last]]))
    return [*pieces, Piece(start, stop)] if is_open else pieces

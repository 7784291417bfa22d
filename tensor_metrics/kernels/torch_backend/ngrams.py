"""Clipped n-gram matches by sorting each prediction together with its references."""

import torch

from ..contract import Counts, Sides
from .numbering import number_all, side_by_side
from .rule import kept_blocks


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    width = sides.preds.width
    values, lengths, marks = [], [], []
    for preds, references, block_lengths in kept_blocks(sides, each_reference):
        # Every row ends in its side's blank, so an n-gram that runs over the end matches nothing.
        keys, rows = side_by_side(preds, references, each_reference)
        matched = []
        for _ in range(order):
            ids, ranks = number_all(keys, rows)
            most = torch.zeros_like(ids).scatter_reduce_(
                -1, ids[..., width + 1 :], ranks[..., width + 1 :] + 1, "amax"
            )
            matched.append(ranks[..., :width] < most.gather(-1, ids[..., :width]))
            keys = (ids << 32) | ids.roll(-1, -1)
        values.append(torch.stack([each.sum(-1) for each in matched], dim=-1))
        lengths.append(block_lengths)
        if flags:
            marks.append(torch.stack([each.int() << n for n, each in enumerate(matched)]).sum(0).int())
    return Counts(torch.cat(values), torch.cat(lengths), torch.cat(marks) if flags else None)

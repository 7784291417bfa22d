"""Clipped n-gram matches by sorting each prediction together with its references."""

import torch

from ..types import Counts, Sides
from .blocks import Block, count_in_blocks, side_by_side
from .numbering import number_all


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    def count(block: Block) -> Counts:
        # Every row ends in its side's blank, so an n-gram that runs over the end matches nothing.
        keys, rows = side_by_side(block, each_reference)
        width, matched = block.preds.shape[-1] - 1, []
        for _ in range(order):
            ids, ranks = number_all(keys, rows)
            most = torch.zeros_like(ids).scatter_reduce_(
                -1, ids[..., width + 1 :], ranks[..., width + 1 :] + 1, "amax"
            )
            matched.append(ranks[..., :width] < most.gather(-1, ids[..., :width]))
            keys = (ids << 32) | ids.roll(-1, -1)
        values = torch.stack([each.sum(-1) for each in matched], dim=-1)
        if not flags:
            return Counts(values, block.lengths)
        marks = torch.stack([each.int() << n for n, each in enumerate(matched)]).sum(0).int()
        return Counts(values, block.lengths, marks)

    return count_in_blocks(sides, count, each_reference)

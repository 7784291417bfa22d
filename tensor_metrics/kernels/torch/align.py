"""Pairs equal tokens, last with last, and counts the pairs and their contiguous runs."""

import torch
from torch import Tensor

from ..types import PREDS_BLANK, TARGET_BLANK, Counts, Sides
from .blocks import Block, count_in_blocks, side_by_side
from .numbering import number_all


def _partners(keys: Tensor, rows: Tensor, width: int) -> Tensor:
    """For each reference position, the prediction's equal token of the same rank, or -1."""
    ids, ranks = number_all(keys, rows)
    first = number_all((ids << 32) | ranks, rows).ids[..., width:]
    return torch.where(first < width, first, -1)


def align(sides: Sides, classes: Tensor | None) -> Counts:
    def count(block: Block) -> Counts:
        width = block.preds.shape[-1]
        # Reversed, last with last is first with first, and runs stay runs.
        block = block._replace(preds=block.preds.flip(-1), references=block.references.flip(-1))
        keys, rows = side_by_side(block, each_reference=True)
        partners = _partners(keys, rows, width)
        if classes is not None:
            # Unpaired positions point at entry 0, which is the blank that ended the prediction.
            taken = torch.zeros_like(keys, dtype=torch.bool).scatter_(-1, partners.clamp(min=0), True)
            taken[..., width:] = partners >= 0
            found = classes.take(keys.clamp(0, len(classes) - 1))
            free = ~taken & (keys >= 0) & (keys < len(classes)) & (found >= 0)
            keys = torch.where(free, found, torch.where(rows == 0, PREDS_BLANK, TARGET_BLANK))
            partners = torch.maximum(partners, _partners(keys, rows, width))
        pairs = (partners >= 0).sum(-1)
        links = ((partners[..., :-1] >= 0) & (partners.diff() == 1)).sum(-1)
        return Counts(torch.stack([pairs, pairs - links], dim=-1), block.lengths)

    return count_in_blocks(sides, count, each_reference=True)

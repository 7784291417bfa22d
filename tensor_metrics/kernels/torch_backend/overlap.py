"""Counts the items that each pair of rows shares, by joining on the item."""

import torch
from torch import Tensor

from ..contract import Holdings

_JOINED_AT_ONCE = 1 << 20


def overlap(left: Holdings, starts: Tensor, holders: Tensor, out: Tensor) -> None:
    items = left.items.clamp(min=0)
    firsts = starts[items]
    sizes = (starts[items + 1] - firsts) * (left.items >= 0)
    ends = sizes.cumsum(0)
    total = int(sizes.sum())
    for start in range(0, total, _JOINED_AT_ONCE):
        joined = torch.arange(start, min(start + _JOINED_AT_ONCE, total), device=out.device)
        entry = torch.searchsorted(ends, joined, right=True)
        columns = holders[firsts[entry] + ends[entry] - 1 - joined]
        out.view(-1).index_add_(0, left.rows[entry] * out.shape[1] + columns, torch.ones_like(joined))

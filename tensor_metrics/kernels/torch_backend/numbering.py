"""Compact IDs by sorting. Shapes are static, so nothing is read back from a GPU."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..contract import Numbering


def _run_starts(changes: Tensor, index: Tensor) -> Tensor:
    """For each position, the first of its run. `changes` marks the positions that open a run."""
    runs = changes.cumsum(-1)
    starts = index.new_empty((*index.shape[:-1], index.shape[-1] + 1))
    # Positions that open no run write to entry 0, which is never read.
    return starts.scatter_(-1, runs * changes, index).gather(-1, runs)


def _changes(values: Tensor) -> Tensor:
    return pad(values[..., 1:] != values[..., :-1], (1, 0), value=True)


def number_all(keys: Tensor, rows: Tensor) -> Numbering:
    """Number keys along the last dimension, negative ones included. `rows` must not descend."""
    keys, order = keys.sort(stable=True)
    index = torch.arange(keys.shape[-1], device=keys.device).expand_as(keys)
    new_key = _changes(keys)
    ids = order.gather(-1, _run_starts(new_key, index))
    ranks = index - _run_starts(new_key | _changes(rows.expand_as(keys).gather(-1, order)), index)
    return Numbering(*(torch.empty_like(order).scatter_(-1, order, field) for field in (ids, ranks)))


def number(keys: Tensor, rows: Tensor) -> Numbering:
    if not len(keys):
        return Numbering(keys, keys)
    return Numbering(*(field.masked_fill_(keys < 0, -1) for field in number_all(keys, rows)))


def locate(ascending: Tensor, keys: Tensor) -> Tensor:
    """The index of each key, or -1 if it is negative or missing."""
    nearest = torch.searchsorted(ascending, keys).clamp_(max=len(ascending) - 1)
    return torch.where((ascending.take(nearest) == keys) & (keys >= 0), nearest, -1)

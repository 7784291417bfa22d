"""Compact, exact IDs for keys and n-grams, by sorting. Nothing is read back from a GPU."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..types import Numbering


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


def pair(first: Tensor, second: Tensor) -> Tensor:
    """One key for two IDs, negative if either is."""
    return (first << 32).bitwise_or_(second)


def next_order(ids: Tensor) -> Tensor:
    """An (n+1)-gram is the two n-grams in it. The filler after each row ends its n-grams."""
    return pair(ids, ids.roll(-1))


def number_ngrams(
    number: Callable[[Tensor, Tensor], Numbering],
    tokens: Tensor,
    rows: Tensor,
    order: int,
    groups: Tensor | None,
) -> Iterator[Numbering]:
    """Number a stream's n-grams, for n from 1 to `order`. Different `groups` share no ID.

    A caller that sets an ID to -1 in place leaves out the longer n-grams that hold it.
    """
    if groups is not None:
        tokens = pair(number(tokens, rows).ids, groups)
    numbering = number(tokens, rows)
    yield numbering
    for _ in range(1, order):
        numbering = number(next_order(numbering.ids), rows)
        yield numbering

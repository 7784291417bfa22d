"""Compact, exact n-gram IDs across rows, and the matches that follow from them."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from .backend import select
from .contract import Holdings, Numbering, Roles, Rows, Stream

# A pair of IDs must fit in one int64.
MAX_STREAM = 2**31 - 2


def stream(rows: Rows, roles: Roles) -> Stream:
    """Apply the token rule, and lay the rows end to end."""
    return select(rows.ids.device, "stream").stream(rows, roles)


def join(*streams: Stream) -> Stream:
    return Stream(*map(torch.cat, zip(*streams, strict=True)))


def number(keys: Tensor, rows: Tensor) -> Numbering:
    """Give equal keys the same ID, and rank the repeats within each row."""
    if len(keys) > MAX_STREAM:
        raise ValueError(f"{len(keys):,} tokens arrived; at most {MAX_STREAM:,} are compared at once.")
    return select(keys.device, "number").number(keys, rows)


def _pair(first: Tensor, second: Tensor) -> Tensor:
    """One key for two IDs, negative if either is."""
    return (first << 32).bitwise_or_(second)


def _next_order(ids: Tensor) -> Tensor:
    """An (n+1)-gram is the two n-grams in it. The filler after each row ends its n-grams."""
    return _pair(ids, ids.roll(-1))


def ngram_ids(tokens: Tensor, rows: Tensor, order: int, groups: Tensor | None = None) -> Iterator[Numbering]:
    """Number a stream's n-grams, for n from 1 to `order`. Different `groups` share no ID.

    A caller that sets an ID to -1 in place leaves out the longer n-grams that hold it.
    """
    if groups is not None:
        tokens = _pair(number(tokens, rows).ids, groups)
    numbering = number(tokens, rows)
    yield numbering
    for _ in range(1, order):
        numbering = number(_next_order(numbering.ids), rows)
        yield numbering


def _items(ids: Tensor, ranks: Tensor, rows: Tensor) -> Tensor:
    """An ID for each "k-th occurrence of an n-gram in a row": clipped matches are shared items.

    A first occurrence keeps its n-gram's ID.
    """
    firsts = ranks <= 0
    return torch.where(firsts, ids, number(_pair(ids, ranks).masked_fill_(firsts, -1), rows).ids)


def _row_sums(flags: Tensor, spans: Tensor) -> Tensor:
    return pad(flags.cumsum(0)[spans.cumsum(0) - 1], (1, 0)).diff()


def match_other_rows(rows: Stream, order: int, group_size: int) -> Tensor:
    """`(rows, order)`: each row's clipped matches in the other rows of its group."""
    row = rows.row_numbers()
    groups = row // group_size if group_size < len(rows.lengths) else None
    positions, matches = torch.arange(len(row), device=row.device), []
    for ids, ranks in ngram_ids(rows.ids, row, order, groups):
        items = _items(ids, ranks, row)
        # An item's ID is the position of its first holder, so every later holder points elsewhere.
        # ID -1, and the first holders, write to a spare last entry.
        shared = torch.zeros(len(items) + 1, dtype=torch.bool, device=items.device)
        shared.index_put_((items.masked_fill(items == positions, -1),), shared.new_ones(()))
        shared[-1:].fill_(False)
        matches.append(_row_sums(shared.take(items), rows.spans))
        ids.masked_fill_(~shared.take(ids), -1)
    return torch.stack(matches, dim=1)


class Pool(NamedTuple):
    """Rows indexed for look-up. Each tensor has one list entry for each order."""

    keys: list[Tensor]
    """The distinct n-grams, ascending. An n-gram's index here is its ID in the pool."""
    most: list[Tensor]
    """The largest count of each in any one row."""


def index_pool(rows: Stream, order: int) -> Pool:
    row, keys, pool = rows.row_numbers(), rows.ids, Pool([], [])
    for _ in range(order):
        # Filler gives every stream a negative key, so ID 0 stands for all that is no n-gram.
        distinct, ids = keys.clamp(min=-1).unique(return_inverse=True)
        pool.keys.append(distinct)
        pool.most.append(
            torch.zeros_like(distinct).scatter_reduce_(0, ids, number(keys, row).ranks + 1, "amax")
        )
        keys = _next_order(ids.masked_fill(ids == 0, -1))
    return pool


def match_pool(rows: Stream, pool: Pool) -> Tensor:
    """`(rows, order)`: each row's clipped matches in the pool, at a cost that follows the rows."""
    row, keys, matches = rows.row_numbers(), rows.ids, []
    for known, most in zip(*pool, strict=True):
        ids = select(keys.device, "locate").locate(known, keys)
        matches.append(_row_sums((ids >= 0) & (number(ids, row).ranks < most.take(ids)), rows.spans))
        keys = _next_order(ids)
    return torch.stack(matches, dim=1)


def match_pairs(left: Stream, right: Stream, order: int, groups: int) -> Tensor:
    """`(order, left rows, right rows in a group)`: the clipped matches of each pair in a group."""
    both, split = join(left, right), len(left.ids)
    row = both.row_numbers()
    left_row, right_row = row[:split], row[split:] - len(left.lengths)
    height, width = len(left.lengths) // groups, len(right.lengths) // groups
    group = torch.cat([left_row // height, right_row // width]) if groups > 1 else None
    out = row.new_zeros(order, len(left.lengths), width)
    for matches, (ids, ranks) in zip(out, ngram_ids(both.ids, row, order, group), strict=True):
        items = _items(ids, ranks, row)
        held, by_item = items[split:].sort()
        starts = torch.searchsorted(held, torch.arange(len(items) + 1, device=items.device))
        holders = right_row[by_item] % width
        select(out.device, "overlap").overlap(Holdings(items[:split], left_row), starts, holders, matches)
    return out

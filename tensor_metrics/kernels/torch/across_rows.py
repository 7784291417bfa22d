"""Matches between the rows of a stream, by sorting. Only `match_pairs` reads back from a GPU."""

from itertools import islice

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..types import Stream
from .numbering import locate, next_order, number, number_ngrams, pair

_JOINED_AT_ONCE = 1 << 20


def _items(ids: Tensor, ranks: Tensor, rows: Tensor) -> Tensor:
    """An ID for each "k-th occurrence of an n-gram in a row": clipped matches are shared items.

    A first occurrence has its n-gram's ID.
    """
    return number(pair(ids, ranks), rows).ids


def _row_sums(flags: Tensor, spans: Tensor) -> Tensor:
    return pad(flags.cumsum(0)[spans.cumsum(0) - 1], (1, 0)).diff()


def count_distinct(rows: Stream, order: int) -> Tensor:
    ids = next(islice(number_ngrams(number, rows.ids, rows.row_numbers(), order, None), order - 1, None)).ids
    firsts = ids == torch.arange(len(ids), device=ids.device)
    return torch.stack([firsts.count_nonzero(), (ids >= 0).count_nonzero()])


def match_other_rows(rows: Stream, order: int, group_size: int) -> Tensor:
    row = rows.row_numbers()
    groups = row // group_size if group_size < len(rows.lengths) else None
    positions, matches = torch.arange(len(row), device=row.device), []
    for ids, ranks in number_ngrams(number, rows.ids, row, order, groups):
        items = _items(ids, ranks, row)
        # An item's ID is the position of its first holder, so every later holder points elsewhere.
        # ID -1, and the first holders, write to a spare last entry.
        shared = torch.zeros(len(items) + 1, dtype=torch.bool, device=items.device)
        shared.index_put_((items.masked_fill(items == positions, -1),), shared.new_ones(()))
        shared[-1:].fill_(False)
        matches.append(_row_sums(shared.take(items), rows.spans))
        ids.masked_fill_(~shared.take(ids), -1)
    return torch.stack(matches, dim=1)


def _add_shared(items: Tensor, rows: Tensor, held: Tensor, columns: Tensor, out: Tensor) -> None:
    """Add 1 to `out[row, column]` wherever `items` and `held` agree, by joining on the item."""
    held, by_item = held.sort()
    columns, firsts = columns[by_item], torch.searchsorted(held, items)
    sizes = (torch.searchsorted(held, items, right=True) - firsts) * (items >= 0)
    ends, total = sizes.cumsum(0), int(sizes.sum())
    for start in range(0, total, _JOINED_AT_ONCE):
        joined = torch.arange(start, min(start + _JOINED_AT_ONCE, total), device=out.device)
        entry = torch.searchsorted(ends, joined, right=True)
        column = columns[firsts[entry] + ends[entry] - 1 - joined]
        out.view(-1).index_add_(0, rows[entry] * out.shape[1] + column, torch.ones_like(joined))


def match_pairs(rows: Stream, order: int, groups: int, height: int, width: int) -> Tensor:
    row, first_left = rows.row_numbers(), len(rows.lengths) - groups * height
    out = row.new_zeros(order, groups * height, width)
    if not out.numel():
        return out
    left, right = (
        slice(int(rows.spans[:first_left].sum()), None),
        slice(int(rows.spans[: groups * width].sum())),
    )
    group = torch.where(row < first_left, row // width, (row - first_left) // height) if groups > 1 else None
    left_rows, columns = row[left] - first_left, row[right] % width
    for matches, (ids, ranks) in zip(out, number_ngrams(number, rows.ids, row, order, group), strict=True):
        items = _items(ids, ranks, row)
        _add_shared(items[left], left_rows, items[right], columns, matches)
    return out


def match_pool(rows: Stream, keys: list[Tensor], most: list[Tensor]) -> Tensor:
    row, wanted, matches = rows.row_numbers(), rows.ids, []
    for known, limits in zip(keys, most, strict=True):
        ids = locate(known, wanted)
        matches.append(_row_sums((ids >= 0) & (number(ids, row).ranks < limits.take(ids)), rows.spans))
        wanted = next_order(ids)
    return torch.stack(matches, dim=1)


def weighted_matches(
    rows: Stream, samples: int, per_sample: int, keys: list[Tensor], squares: list[Tensor]
) -> tuple[Tensor, Tensor]:
    row, wanted, order = rows.row_numbers(), rows.ids, len(keys)
    is_pred = row < samples
    sample = torch.where(is_pred, row, (row - samples) // max(per_sample, 1))
    bounds = pad(rows.spans.cumsum(0), (1, 0))
    tokens_left = (bounds[:-1] + rows.lengths).take(row) - torch.arange(len(row), device=row.device)
    terms = squares[0].new_empty(len(row), 2, order)
    for n, (ids, ranks) in enumerate(number_ngrams(number, rows.ids, row, order, sample)):
        known = locate(keys[n], wanted)
        square = squares[n].take(known.clamp(min=0)) * (tokens_left > n)
        in_pred = (
            ids.new_zeros(len(ids) + 1).index_add_(0, ids + 1, (is_pred & (ids >= 0)).long()).take(ids + 1)
        )
        # Each occurrence adds what it makes its n-gram's term grow by: (k + 1)² - k² is 2k + 1.
        growth = 2 * ranks.clamp(min=0) + 1
        terms[:, 0, n] = square * torch.where(ranks.clamp(min=0) < in_pred, growth, in_pred)
        terms[:, 1, n] = square * growth
        wanted = next_order(known)
    # Given several columns, this adds each row's terms from first to last on a GPU too, so the rounding
    # depends on nothing but the row. `index_add_` would add them there in any order.
    sums = torch.segment_reduce(terms, "sum", offsets=bounds, unsafe=True)
    return sums[:, 0], sums[:, 1]

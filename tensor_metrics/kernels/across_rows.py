"""Compact, exact n-gram IDs across rows, and the matches that follow from them."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from .backend import select
from .torch.numbering import next_order
from .types import Numbering, Roles, Rows, Stream

# A pair of IDs must fit in one int64.
MAX_STREAM = 2**31 - 2


def check_entries(count: int) -> None:
    """Refuse a comparison of that many tokens, padding and filler. Call it before allocating them."""
    if count > MAX_STREAM:
        raise ValueError(
            f"{count:,} tokens arrived, padding included; at most {MAX_STREAM:,} are compared at once. "
            "Trim the padding, or pass fewer rows."
        )


def _entries(rows: Rows) -> int:
    """The most entries that the stream of these rows takes."""
    return rows.ids.numel() + rows.samples * rows.per_sample


def stream(rows: Rows, roles: Roles) -> Stream:
    """Apply the token rule, and lay the rows end to end."""
    check_entries(_entries(rows))
    return select(rows.ids.device, "stream").stream(rows, roles)


def stream_both(left: Rows, right: Rows, roles: Roles, device: torch.device) -> tuple[Stream, Stream]:
    """The two sides of one comparison, on `device`. The same rows twice give the same stream twice."""
    sides = [left] if left is right else [left, right]
    check_entries(sum(map(_entries, sides)))
    streams = [stream(rows.to(device), roles) for rows in sides]
    return streams[0], streams[-1]


def join(*streams: Stream) -> Stream:
    check_entries(sum(len(rows.ids) for rows in streams))
    return Stream(*map(torch.cat, zip(*streams, strict=True)))


def number(keys: Tensor, rows: Tensor) -> Numbering:
    """Give equal keys the same ID, and rank the repeats within each row. `rows` must not descend."""
    check_entries(len(keys))
    return select(keys.device, "number").number(keys, rows)


def count_distinct(rows: Stream, order: int) -> Tensor:
    """`(2,)`: how many n-grams of that order differ, and how many there are. None has an unknown token."""
    check_entries(len(rows.ids))
    return select(rows.ids.device, "count_distinct").count_distinct(rows, order)


def match_other_rows(rows: Stream, order: int, group_size: int) -> Tensor:
    """`(rows, order)`: each row's clipped matches in the other rows of its group."""
    check_entries(len(rows.ids))
    return select(rows.ids.device, "match_other_rows").match_other_rows(rows, order, group_size)


def match_pairs(left: Stream, right: Stream, order: int, groups: int) -> Tensor:
    """`(order, left rows, right rows in a group)`: the clipped matches of each pair in a group.

    If both sides are the same object, its n-grams are extracted once.
    """
    rows = left if left is right else join(right, left)
    check_entries(len(rows.ids))
    height, width = len(left.lengths) // groups, len(right.lengths) // groups
    return select(rows.ids.device, "match_pairs").match_pairs(rows, order, groups, height, width)


def lcs_pairs(left: Stream, right: Stream, groups: int) -> Tensor:
    """int32 `(left rows, right rows in a group)`: the longest common subsequence of each pair in a group."""
    return select(left.ids.device, "lcs_pairs").lcs_pairs(left, right, groups)


def _argsort(keys: Tensor) -> Tensor:
    """On the host, PyTorch sorts a few thousand keys several times slower than NumPy."""
    return torch.from_numpy(keys.numpy().argsort()) if keys.is_cpu else keys.argsort()


def index_ngrams(
    rows: Stream, owners: Tensor | None, order: int, measure: Callable[[Numbering], Tensor]
) -> tuple[list[Tensor], list[Tensor]]:
    """For each order, the keys of the n-grams, ascending, and their measures. Both open with filler.

    `measure` gives a value for each ID, from ranks within a row, or within all rows of one owner.
    A value of 0 leaves out the n-gram, and the longer ones that hold it.
    """
    check_entries(len(rows.ids))
    keys, row, known, measures = rows.ids, rows.row_numbers(), [], []
    owner = row if owners is None else owners.index_select(0, row)
    for _ in range(order):
        numbering = number(keys, owner)
        values = measure(numbering)
        kept = values.nonzero().flatten()
        kept = kept.index_select(0, _argsort(keys.index_select(0, kept)))
        known.append(pad(keys.index_select(0, kept), (1, 0), value=-1))
        measures.append(pad(values.index_select(0, kept), (1, 0)))
        if len(known) < order:
            # Each ID's index in `known`, or -1, stands one place further on, to make room for ID -1.
            indices = keys.new_full((len(keys) + 1,), -1)
            indices[1:].scatter_(0, kept, torch.arange(1, len(kept) + 1, device=kept.device))
            keys = next_order(indices.index_select(0, numbering.ids + 1))
    return known, measures


class Pool(NamedTuple):
    """Rows indexed for look-up. Each tensor has one list entry for each order."""

    keys: list[Tensor]
    """-1, then the distinct n-grams, ascending. An n-gram's index here is its ID in the pool."""
    most: list[Tensor]
    """The largest count of each in any one row."""


def _most(numbering: Numbering) -> Tensor:
    ids, ranks = numbering
    return torch.zeros_like(ids).scatter_reduce_(0, ids.clamp(min=0), ranks + 1, "amax")


def index_pool(rows: Stream, order: int) -> Pool:
    return Pool(*index_ngrams(rows, None, order, _most))


def match_pool(rows: Stream, pool: Pool) -> Tensor:
    """`(rows, order)`: each row's clipped matches in the pool, at a cost that follows the rows."""
    check_entries(len(rows.ids))
    return select(rows.ids.device, "match_pool").match_pool(rows, *pool)


class Frequencies:
    """The n-grams that two or more images have. Any other weighs as much as one never seen."""

    def __init__(self, keys: list[Tensor], holders: list[Tensor], images: int) -> None:
        """For each order, `keys` are as a pool's, and `holders` counts the images that have each."""
        self.keys, self.holders, self.images = keys, holders, images
        self.squared_weights = [(each.clamp(min=1).double() / images).log().square() for each in holders]

    @property
    def device(self) -> torch.device:
        return self.keys[0].device

    def to(self, device: torch.device) -> "Frequencies":
        keys = [each.to(device) for each in self.keys]
        if keys[0] is self.keys[0]:
            return self
        return Frequencies(keys, [each.to(device) for each in self.holders], self.images)


def _holders_if_several(numbering: Numbering) -> Tensor:
    ids, ranks = numbering
    holders = torch.zeros_like(ids).scatter_add_(0, ids.clamp(min=0), (ranks == 0).long())
    return holders.mul_(holders > 1)


def index_frequencies(references: Stream, owners: Tensor, images: int, order: int) -> Frequencies:
    """Count the images that have each n-gram. `owners` is the image of each row, ascending."""
    keys, holders = index_ngrams(references, owners.to(references.ids), order, _holders_if_several)
    return Frequencies(keys, holders, images)


def weighted_matches(
    preds: Stream, references: Stream, per_sample: int, frequencies: Frequencies
) -> tuple[Tensor, Tensor, Tensor]:
    """Σ min(w_pred, w_ref) · w_ref over n-grams, and the squared norms of predictions and references.

    An n-gram's weight w in a row is its count · (ln images - ln max(1, images that have it)). The
    shapes are `(samples, per_sample, order)`, `(samples, order)` and `(samples, per_sample, order)`.
    An n-gram with an unknown token equals no other, and no image has it.
    """
    both, samples = join(preds, references), len(preds.lengths)
    kernel = select(both.ids.device, "weighted_matches").weighted_matches
    products, norms = kernel(both, samples, per_sample, frequencies.keys, frequencies.squared_weights)
    shape = samples, per_sample, norms.shape[1]
    return products[samples:].reshape(shape), norms[:samples], norms[samples:].reshape(shape)

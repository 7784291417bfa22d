"""N-grams weighted by how few of a corpus's images have them, as CIDEr-D compares sentences."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .across_rows import _next_order, join, ngram_ids, number
from .backend import select
from .contract import Stream
from .numerics import widest_float


@dataclass(frozen=True, eq=False)
class Frequencies:
    """The n-grams that two or more images have. Any other weighs as much as one never seen."""

    keys: list[Tensor]
    """For each order: -1, then the n-grams, ascending. An n-gram's index here is its ID."""
    holders: list[Tensor]
    """How many images have each."""
    images: int

    @property
    def device(self) -> torch.device:
        return self.keys[0].device

    def to(self, device: torch.device) -> "Frequencies":
        keys, holders = ([tensor.to(device) for tensor in field] for field in (self.keys, self.holders))
        return Frequencies(keys, holders, self.images)


def index_frequencies(references: Stream, owners: Tensor, images: int, order: int) -> Frequencies:
    """Count the images that have each n-gram. `owners` is the image of each row, ascending."""
    image, keys = owners.take(references.row_numbers()), references.ids
    index = Frequencies([], [], images)
    for _ in range(order):
        ids, ranks = number(keys, image)
        holders = torch.bincount(ids[ranks == 0], minlength=len(keys))
        common, firsts = keys[holders > 1].sort()
        index.keys.append(torch.cat([common.new_full((1,), -1), common]))
        index.holders.append(torch.cat([common.new_ones(1), holders[holders > 1][firsts]]))
        keys = _next_order(select(keys.device, "locate").locate(index.keys[-1], keys))
    return index


def weighted_matches(
    preds: Stream, references: Stream, per_sample: int, frequencies: Frequencies
) -> tuple[Tensor, Tensor, Tensor]:
    """Σ min(w_pred, w_ref) · w_ref, and the squared norms of the predictions and of the references."""
    both, split, samples = join(preds, references), len(preds.ids), len(preds.lengths)
    row, order, dtype = both.row_numbers(), len(frequencies.keys), widest_float(both.ids.device)
    sample = torch.where(row < samples, row, (row - samples) // max(per_sample, 1))
    ends = both.spans.cumsum(0) - both.spans + both.lengths
    left = ends.take(row) - torch.arange(len(row), device=row.device)
    products, norms = torch.zeros(2, order, len(both.lengths), dtype=dtype, device=row.device)
    keys = both.ids
    for n, (ids, ranks) in enumerate(ngram_ids(both.ids, row, order, sample)):
        known = select(keys.device, "locate").locate(frequencies.keys[n], keys)
        holders = frequencies.holders[n].take(known.clamp(min=0))
        weight = (holders.to(dtype) / frequencies.images).log().square() * (left > n)
        ranks = ranks.clamp(min=0)
        in_pred = ids.new_zeros(len(ids) + 1).index_add_(0, ids[:split] + 1, (ids[:split] >= 0).long())
        in_pred = in_pred.take(ids + 1)
        norms[n].index_add_(0, row, weight * (2 * ranks + 1))
        products[n].index_add_(0, row, weight * torch.where(ranks < in_pred, 2 * ranks + 1, in_pred))
        keys = _next_order(known)
    shape = samples, per_sample, order
    return products.T[samples:].reshape(shape), norms.T[:samples], norms.T[samples:].reshape(shape)

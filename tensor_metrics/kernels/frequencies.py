"""N-grams weighted by how few of a corpus's images have them, as CIDEr-D compares sentences."""

import torch
from torch import Tensor

from .across_rows import index_ngrams, join
from .backend import select
from .contract import Numbering, Stream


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

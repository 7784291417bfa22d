"""Batches whose rows are compared across samples."""

import math
from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor

from ..kernels.across_rows import match_pairs, stream_both
from ..kernels.contract import Counts
from .batch import Batch
from .reader import Form
from .tokenization import Tokenization

# Pairs × orders: 2 GiB of counts, which is 8,192 × 8,192 rows for BLEU-4.
MAX_COUNTS = 2**28
_PAIRS_AT_ONCE = 2**18


class Groups(Batch):
    """Each argument is one set of rows, or several groups of equal size."""

    forms: ClassVar[dict[str, Form]] = {"preds": "groups", "target": "groups"}


class AllPairs(Groups):
    """A batch with a row for each pair of a prediction and a target in the same group."""

    def shape(self) -> tuple[int, ...]:
        left, right = self.argument("preds"), self.argument("target")
        if left.grouped != right.grouped or (left.grouped and left.samples != right.samples):
            arrived = [
                f"{each.name} has {each.samples} {'groups' if each.grouped else 'ungrouped rows'}"
                for each in (left, right)
            ]
            raise ValueError(f"{' but '.join(arrived)}; pass the same groups on both sides, or none.")
        if left.grouped:
            return left.samples, left.per_sample, right.per_sample
        return left.samples, right.samples

    def by_row(self, measure: Callable[[Batch], Tensor]) -> Tensor:
        """Pairs are scored in blocks, to bound the memory of the formula's float64 temporaries."""
        *rows, columns = shape = self.shape()
        if not math.prod(shape):
            return torch.zeros(shape, device=self.device)
        step, predictions = max(1, _PAIRS_AT_ONCE // columns), math.prod(rows)
        blocks = [
            _Block(self, start, min(start + step, predictions)) for start in range(0, predictions, step)
        ]
        return torch.cat([measure(block) for block in blocks]).view(shape)

    def pair_ngrams(self, order: int) -> tuple[Tensor, Tensor, Tensor]:
        """The matches, `(order, predictions, targets in a group)`, and each pair's two lengths."""
        if ("pair ngrams", order) not in self._known:
            self._known["pair ngrams", order] = self._count_pairs(order)
        return self._known["pair ngrams", order]

    def _count_pairs(self, order: int) -> tuple[Tensor, Tensor, Tensor]:
        shape = self.shape()
        if math.prod(shape) * order > MAX_COUNTS:
            raise ValueError(
                f"A result of shape {shape} is too large: the limit at order {order} is "
                f"{MAX_COUNTS // order:,} pairs. Score slices of preds in turn."
            )
        # Minimum Bayes risk decoding compares the candidates with themselves, so they are read once.
        same = all(one is other for one, other in zip(*self._given.values(), strict=True))
        rows, roles, _ = self.tokenization.tokenized(*map(self.argument, ("preds", "target")[: 2 - same]))
        rows, groups = [each.never_empty() for each in rows], math.prod(shape[:-2])
        left, right = stream_both(rows[0], rows[-1], roles, rows[0].ids.device)
        lengths = torch.broadcast_tensors(left.lengths.view(groups, -1, 1), right.lengths.view(groups, 1, -1))
        return match_pairs(left, right, order, groups), lengths[0].flatten(0, 1), lengths[1].flatten(0, 1)


class _Block(Batch):
    """The pairs of the predictions from `start` to `stop`."""

    def __init__(self, pairs: AllPairs, start: int, stop: int) -> None:
        super().__init__(pairs.tokenization, None)
        self._pairs, self._start, self._stop = pairs, start, stop

    def _like(self, tokenization: Tokenization) -> "_Block":
        pairs = self._pairs.under(tokenization)
        assert isinstance(pairs, AllPairs)
        return _Block(pairs, self._start, self._stop)

    @property
    def size(self) -> int:
        return (self._stop - self._start) * self._pairs.shape()[-1]

    def ngrams(self, order: int, *, each_reference: bool = False) -> Counts:
        (matches, *lengths), rows = self._pairs.pair_ngrams(order), slice(self._start, self._stop)
        values = matches[:, rows].flatten(1).T
        both = torch.stack([each[rows] for each in lengths], dim=-1).flatten(0, 1)
        return Counts(values[:, None] if each_reference else values, both)

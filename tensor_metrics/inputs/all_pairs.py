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
from .tokenization import Units

# Pairs × orders: 2 GiB of counts, which is 8,192 × 8,192 rows for BLEU-4.
MAX_COUNTS = 2**28
_PAIRS_AT_ONCE = 2**18


class Groups(Batch):
    """Each side is one set of rows, or several groups of equal size."""

    forms: ClassVar[dict[str, Form]] = {"preds": "groups", "target": "groups"}


class AllPairs(Groups):
    """A batch with a row for each pair of a prediction and a target in the same group."""

    def shape(self, units: Units) -> tuple[int, ...]:
        left, right = self.side("preds", units), self.side("target", units)
        if left.grouped != right.grouped or (left.grouped and left.samples != right.samples):
            arrived = [
                f"{side.name} has {side.samples} {'groups' if side.grouped else 'ungrouped rows'}"
                for side in (left, right)
            ]
            raise ValueError(f"{' but '.join(arrived)}; pass the same groups on both sides, or none.")
        return (
            (left.samples, left.per_sample, right.per_sample)
            if left.grouped
            else (left.samples, right.samples)
        )

    def by_row(self, units: Units, measure: Callable[[Batch], Tensor]) -> Tensor:
        """Measured in blocks, so that a formula's floats never outgrow the counts."""
        *rows, columns = shape = self.shape(units)
        if not math.prod(shape):
            return torch.zeros(shape, device=self.device)
        step, counted = max(1, _PAIRS_AT_ONCE // columns), {}  # type: ignore[var-annotated]
        blocks = [
            _Block(self, slice(start, start + step), counted) for start in range(0, math.prod(rows), step)
        ]
        return torch.cat([measure(block) for block in blocks]).view(shape)

    def count(self, units: Units, order: int) -> tuple[Tensor, Tensor, Tensor]:
        """The matches, `(order, predictions, targets in a group)`, and each pair's two lengths."""
        shape = self.shape(units)
        if math.prod(shape) * order > MAX_COUNTS:
            raise ValueError(
                f"A result of shape {shape} is too large: the limit at order {order} is "
                f"{MAX_COUNTS // order:,} pairs. Score slices of preds in turn."
            )
        # MBR compares the candidates with themselves.
        same = all(one is other for one, other in zip(*self._given.values(), strict=True))
        rows, roles, _ = units.tokenized(
            *(self.side(name, units) for name in ("preds", "target")[: 2 - same])
        )
        rows, groups = [each.never_empty() for each in rows], math.prod(shape[:-2])
        left, right = stream_both(rows[0], rows[-1], roles, rows[0].ids.device)
        lengths = torch.broadcast_tensors(left.lengths.view(groups, -1, 1), right.lengths.view(groups, 1, -1))
        return match_pairs(left, right, order, groups), lengths[0].flatten(0, 1), lengths[1].flatten(0, 1)


class _Block(Batch):
    """The pairs of some of the predictions."""

    def __init__(
        self, pairs: AllPairs, rows: slice, counted: dict[tuple[Units, int], tuple[Tensor, ...]]
    ) -> None:
        self._pairs, self._rows, self._counted = pairs, rows, counted

    def ngrams(self, units: Units, order: int, *, each_reference: bool = False) -> Counts:
        if (units, order) not in self._counted:
            self._counted[units, order] = self._pairs.count(units, order)
        matches, *lengths = self._counted[units, order]
        values = matches[:, self._rows].flatten(1).T
        both = torch.stack([side[self._rows] for side in lengths], dim=-1).flatten(0, 1)
        return Counts(values[:, None] if each_reference else values, both)

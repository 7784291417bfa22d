"""Scores as integers, whose sums are the same in any order, and the range that all sums must keep to.

A score is two int64 "limbs": its multiples of 2⁻³¹, and the rest in multiples of 2⁻⁶². Both have the
score's sign. Every sum must lie strictly between `-LIMIT` and `LIMIT`. On the host, an addition that
would leave that range raises. Checking on a GPU would make the host wait, so there such a sum becomes
`LIMIT` and stays so, and `compute` raises.
"""

import math

import numpy as np
import torch
from torch import Tensor

from ..kernels.backend import select
from ..kernels.torch.sums import add_or_mark, column_sums, fixed_point
from ..kernels.types import LIMB, LIMIT

# An integer times this is a float64. On a GPU, a scalar on the host needs no copy.
_STEP = torch.tensor(1 / LIMB, dtype=torch.float64, device="cpu")


class OutOfRangeError(OverflowError, ValueError):
    def __init__(self, *unused: object) -> None:
        super().__init__(
            "The counts are too large to add exactly: scores must be finite and may sum to ±2.1e9, and "
            "counts to ±4.6e18. Look for a formula that gives infinity or, on a GPU, NaN; or for an option "
            "that inflates the scores, such as smoothing_value; or call reset() more often."
        )


def refuse_nan(scores: Tensor) -> None:
    if scores.isnan().any():
        raise ValueError(
            "The score of a row is NaN, which cannot be added to the others. Give the "
            "formula a value for that case. The usual cause is 0 / 0 on an empty or short row."
        )


def _free_to_read(values: Tensor) -> bool:
    return values.is_cpu


def to_fixed_point(scores: Tensor) -> Tensor:
    """Each float as two int64 values in a new last dimension, which add up exactly, in steps of 2⁻⁶².

    The floats must be finite, and their sum over all rows must lie within ±2.1e9.
    """
    if not _free_to_read(scores):
        return select(scores.device, "fixed_point").fixed_point(scores, False)
    if not math.isfinite(scores.sum().item()):
        refuse_nan(scores)
        raise OutOfRangeError
    return fixed_point(scores, False)


def guarded_fixed_point(scores: Tensor) -> Tensor:
    """`to_fixed_point` for a vector of scores that may be too large to sum.

    On the host those raise. On a GPU they give limbs that sum to just over `LIMIT`.
    """
    if not _free_to_read(scores):
        return select(scores.device, "fixed_point").fixed_point(scores, True)
    refuse_unsummable(scores)
    return fixed_point(scores, False)


def from_fixed_point(limbs: Tensor) -> Tensor:
    """The float64 value of each pair of integers from `to_fixed_point`, or of a sum of such pairs."""
    high, low = (limbs * _STEP).unbind(-1)
    return high.add(low, alpha=1 / LIMB)


def refuse_unsummable(scores: Tensor) -> None:
    """Raise if the sum of the scores' magnitudes is out of range."""
    if not torch.linalg.vector_norm(scores, 1).item() < LIMIT / LIMB:
        refuse_nan(scores)
        raise OutOfRangeError


def sum_of_scores(limbs: Tensor) -> Tensor:
    """The value of summed limbs, or NaN where a GPU has marked them as out of range."""
    value = from_fixed_point(limbs)
    return value if _free_to_read(limbs) else value.masked_fill(limbs[..., 0] >= LIMIT, math.nan)


def in_range(sums: Tensor, signed: bool = True) -> bool:
    values = sums.tolist()
    return max(values) < LIMIT and (not signed or min(values) > -LIMIT)


def refuse_sums_out_of_range(stats: Tensor) -> None:
    """A subset of rows needs its own check: with negative values, its sums can exceed the whole's."""
    if (stats.sum(0, dtype=torch.float64).abs() >= LIMIT).any():
        raise OutOfRangeError


def added(first: Tensor, second: Tensor, signed: bool = True) -> Tensor:
    """The sum of two vectors of sums. `signed=False` promises no negative entry, which is faster."""
    if not _free_to_read(first):
        return add_or_mark(first, second, signed)
    sums = first + second
    if not in_range(sums, signed):
        raise OutOfRangeError
    return sums


def summed(stats: Tensor) -> Tensor:
    """The number of rows, then the sum of each column."""
    if not stats.is_cpu:
        return column_sums(stats)
    # On a small batch NumPy takes a third of PyTorch's time.
    rows = stats.numpy()
    sums = np.empty(1 + rows.shape[1], np.int64)
    sums[0] = len(rows)
    np.add.reduce(rows, axis=0, out=sums[1:])
    return torch.from_numpy(sums)


def with_rows(sums: Tensor, stats: Tensor, signed: bool) -> tuple[Tensor, Tensor]:
    """`summed(stats)`, and that added to `sums`. On a GPU both take one launch."""
    if not _free_to_read(sums):
        return select(sums.device, "add_rows").add_rows(sums, stats, signed)
    batch = summed(stats)
    return batch, added(sums, batch, signed)

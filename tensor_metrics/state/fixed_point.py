"""Scores as integers, whose sums are the same in any order, and the range that all sums must keep to.

A score is two int64 "limbs": its multiples of 2⁻³¹, and the rest in multiples of 2⁻⁶². Both have the
score's sign. Every sum must lie strictly between `-LIMIT` and `LIMIT`. On the host, an addition that
would leave that range raises. Checking on a GPU would make the host wait, so there such a sum becomes
`LIMIT` and stays so, and `compute` raises.
"""

import math

import torch
from torch import Tensor

_LIMB = 2.0**31
LIMIT = 2**62 - 2**40
"""Just under half of int64's range, so that adding two sums cannot wrap."""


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
    if _free_to_read(scores) and not math.isfinite(scores.sum().item()):
        refuse_nan(scores)
        raise OutOfRangeError
    scaled = scores * _LIMB
    return torch.stack([scaled, scaled.frac() * _LIMB], dim=-1).long()


def from_fixed_point(limbs: Tensor) -> Tensor:
    """The float64 value of each pair of integers from `to_fixed_point`, or of a sum of such pairs."""
    high, low = limbs.double().unbind(-1)
    return high.add(low, alpha=1 / _LIMB) / _LIMB


def summable(scores: Tensor, *, read_back: bool = False) -> Tensor:
    """Return `scores` unchanged, or raise if the sum of their magnitudes is out of range.

    On a GPU, unless `read_back`, it does not raise but returns scores that sum to just over `LIMIT`.
    """
    magnitude = torch.linalg.vector_norm(scores, 1)
    if not (read_back or _free_to_read(scores)):
        return scores.where(magnitude < LIMIT / _LIMB, _LIMB / max(1, len(scores)))
    if not magnitude.item() < LIMIT / _LIMB:
        refuse_nan(scores)
        raise OutOfRangeError
    return scores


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
    sums = first + second
    if _free_to_read(sums):
        if not in_range(sums, signed):
            raise OutOfRangeError
        return sums
    if not signed:
        return sums.clamp_(max=LIMIT)
    # Clamping is not enough here: a later negative term would bring a sum at `LIMIT` back into range.
    return sums.masked_fill_(torch.stack([first, second, sums]).abs_().amax(0) >= LIMIT, LIMIT)

"""Scores as integers, whose sums are the same in any order, and the range that all sums must keep to.

On the host, what would pass the range is refused. A GPU is not read back for that: there a sum stops
at `LIMIT` and stays, and `compute` refuses it.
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
            "The counts are too large to add exactly: scores may sum to 2.1e9, and counts to 4.6e18. Look "
            "for an option that inflates the scores, such as smoothing_value, or call reset() more often."
        )


def _free_to_read(values: Tensor) -> bool:
    return values.is_cpu


def to_fixed_point(scores: Tensor) -> Tensor:
    """Scores as two int64 limbs in a new last dimension, in steps of 2⁻⁶².

    Scores that have no small bound go through `summable` first.
    """
    scaled = scores * _LIMB
    return torch.stack([scaled, scaled.frac() * _LIMB], dim=-1).long()


def from_fixed_point(limbs: Tensor) -> Tensor:
    high, low = limbs.double().unbind(-1)
    return high.add(low, alpha=1 / _LIMB) / _LIMB


def summable(scores: Tensor, *, read_back: bool = False) -> Tensor:
    """A vector of scores, if its sum is in range. If not, a GPU gives one that sums to just over `LIMIT`."""
    if not (read_back or _free_to_read(scores)):
        return scores.where(scores.sum() < LIMIT / _LIMB, _LIMB / max(1, len(scores)))
    if not scores.sum().item() < LIMIT / _LIMB:
        raise OutOfRangeError
    return scores


def sum_of_scores(limbs: Tensor) -> Tensor:
    """The value of summed limbs, or NaN where a GPU has marked them as out of range."""
    value = from_fixed_point(limbs)
    return value if _free_to_read(limbs) else value.masked_fill(limbs[..., 0] >= LIMIT, math.nan)


def in_range(sums: Tensor) -> bool:
    return max(sums.tolist()) < LIMIT


def added(first: Tensor, second: Tensor) -> Tensor:
    """The sum of two vectors of sums."""
    sums = first + second
    if not _free_to_read(sums):
        return sums.clamp_(max=LIMIT)
    if not in_range(sums):
        raise OutOfRangeError
    return sums

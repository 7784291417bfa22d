"""Scores as integers, whose sums are the same in any order and survive any cast of a module."""

import torch
from torch import Tensor

from ..kernels.numerics import as_float

_LIMB = 2.0**31


def to_fixed_point(scores: Tensor) -> Tensor:
    """Scores as two int64 limbs in a new last dimension, in steps of 2⁻⁶².

    Integer sums do not depend on their order, and these hold 4 × 10⁹ perfect scores.
    """
    scaled = scores * _LIMB
    return torch.stack([scaled, scaled.frac() * _LIMB], dim=-1).long()


def from_fixed_point(limbs: Tensor) -> Tensor:
    high, low = as_float(limbs).unbind(-1)
    return high.add(low, alpha=1 / _LIMB) / _LIMB

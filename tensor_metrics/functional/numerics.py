"""Arithmetic that gives the same scores under any default dtype, and in any order."""

import torch
from torch import Tensor

_LIMB = 2.0**31


def widest_float(device: torch.device) -> torch.dtype:
    """The dtype that formulas work in. Apple GPUs have no float64."""
    return torch.float32 if device.type == "mps" else torch.float64


def as_float(counts: Tensor) -> Tensor:
    return counts.to(widest_float(counts.device))


def to_fixed_point(scores: Tensor) -> Tensor:
    """Scores as two int64 limbs in a new last dimension, in steps of 2⁻⁶².

    Integer sums do not depend on their order, and these hold 4 × 10⁹ perfect scores.
    """
    scaled = scores * _LIMB
    return torch.stack([scaled, scaled.frac() * _LIMB], dim=-1).long()


def from_fixed_point(limbs: Tensor) -> Tensor:
    high, low = as_float(limbs).unbind(-1)
    return high.add(low, alpha=1 / _LIMB) / _LIMB

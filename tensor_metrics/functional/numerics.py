"""What keeps scores the same under any default dtype, autocast or `torch.compile`."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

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


def eager(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Keep `torch.compile` out of a function. `torch.compiler.disable` would slow every import."""

    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        run = torch.compiler.disable(function) if torch.compiler.is_compiling() else function
        return run(*args, **kwargs)

    return call

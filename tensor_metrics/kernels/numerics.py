"""The floats that formulas work in, whatever the default dtype."""

import torch
from torch import Tensor


def widest_float(device: torch.device) -> torch.dtype:
    """Apple GPUs have no float64."""
    return torch.float32 if device.type == "mps" else torch.float64


def as_float(counts: Tensor) -> Tensor:
    return counts.to(widest_float(counts.device))

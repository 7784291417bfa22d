"""The dtype and device of a result."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..support.checks import float_dtype, settle


@dataclass(frozen=True, kw_only=True)
class ResultOptions:
    """The form of a result.

    Args:
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

    score_dtype: torch.dtype = torch.float32

    def __post_init__(self) -> None:
        settle(self, score_dtype=float_dtype("score_dtype", self.score_dtype))


def delivered(scores: Tensor, dtype: torch.dtype, device: torch.device) -> Tensor:
    # Even a `.to()` that changes nothing costs a twentieth of a small call, and `.float()` is cheaper.
    if scores.dtype is not dtype:
        scores = scores.float() if dtype is torch.float32 else scores.to(dtype=dtype)
    return scores if scores.device == device else scores.to(device)

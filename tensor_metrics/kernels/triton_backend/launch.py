"""The one way in which kernels are launched."""

from typing import Any

import torch
from torch import Tensor


def launch(kernel: Any, programs: int, first: Tensor, /, *rest: Any, **options: int) -> None:
    # Triton launches on the current device, which need not be the tensors'.
    with torch.cuda.device(first.device.index if first.is_cuda else -1):
        # Triton's default for fusing a multiply with an add varies by version, and 3.9 warns of it.
        kernel[(programs,)](first, *rest, enable_fp_fusion=False, **options)

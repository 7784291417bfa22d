"""The one way in which kernels are launched."""

from typing import Any

import torch
from torch import Tensor

# Triton's default for fusing a multiply with an add varies by version, and 3.9 warns of that.
_OPTIONS: dict[str, int] = {"enable_fp_fusion": False}
if not torch.version.hip:
    # Given no limit, NVIDIA's assembler picks a lower one and spills registers to meet it.
    _OPTIONS["maxnreg"] = 128


def launch(kernel: Any, programs: int, first: Tensor, /, *rest: Any, **options: int) -> None:
    # Triton launches on the current device, which need not be the tensors'.
    with torch.cuda.device(first.device.index if first.is_cuda else -1):
        kernel[(programs,)](first, *rest, **_OPTIONS, **options)

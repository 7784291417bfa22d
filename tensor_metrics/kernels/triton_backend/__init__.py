"""The CUDA back end. Jobs that come down to sorting are left to PyTorch's own CUDA operators."""

import torch
import triton

from ..contract import Batch, Roles, Rows
from ..torch_backend import align, compile_for_host, locate, number, overlap, stream
from .lcs import lcs
from .ngrams import count_ngrams

__all__ = [
    "align",
    "compile_for_host",
    "count_ngrams",
    "lcs",
    "locate",
    "number",
    "overlap",
    "probe",
    "stream",
]


def probe(device: torch.device) -> None:
    """Raise unless the kernels compile and launch, which takes a C compiler and a recent GPU."""
    if device.type != "cuda" and not triton.knobs.runtime.interpret:
        raise RuntimeError("it takes CUDA tensors, or TRITON_INTERPRET=1")
    rows = Rows(torch.zeros(1, 16, dtype=torch.int64, device=device), 1, 1, 16)
    count_ngrams(Batch(rows, rows, Roles()), 4, False, False)

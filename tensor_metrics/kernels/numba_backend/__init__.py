"""The CPU back end."""

import torch

from ..contract import Batch, Roles, Rows
from .across_rows import locate, number, overlap
from .align import align
from .jit import kernel as compile_for_host
from .lcs import lcs
from .ngrams import count_ngrams
from .rule import stream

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
    """Raise unless a kernel compiles and runs."""
    if device.type != "cpu":
        raise RuntimeError("it takes CPU tensors")
    rows = Rows(torch.zeros(1, 1, dtype=torch.int64, device=device), 1, 1, 1)
    count_ngrams(Batch(rows, rows, Roles()), 1, False, False)

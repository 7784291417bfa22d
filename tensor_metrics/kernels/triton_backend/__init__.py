"""The CUDA back end. Jobs that come down to sorting are left to PyTorch's own CUDA operators."""

import torch
import triton

from ..torch_backend import align, compile_for_host, locate, number, overlap, stream
from .bleu import bleu_score, bleu_stats
from .ngrams import count_ngrams
from .wavefront import edits, lcs

__all__ = [
    "align",
    "bleu_score",
    "bleu_stats",
    "check_device",
    "compile_for_host",
    "count_ngrams",
    "edits",
    "lcs",
    "locate",
    "number",
    "overlap",
    "stream",
]


def check_device(device: torch.device) -> None:
    if device.type != "cuda" and not triton.knobs.runtime.interpret:
        raise RuntimeError("it takes CUDA tensors, or TRITON_INTERPRET=1")

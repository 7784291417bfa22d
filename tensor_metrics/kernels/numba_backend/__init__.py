"""The CPU back end."""

import torch

from .across_rows import locate, number, overlap
from .align import align
from .bleu import bleu_score, bleu_stats
from .jit import kernel as compile_for_host
from .lcs import edits, lcs
from .ngrams import count_ngrams
from .rule import stream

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
    if device.type != "cpu":
        raise RuntimeError("it takes CPU tensors")

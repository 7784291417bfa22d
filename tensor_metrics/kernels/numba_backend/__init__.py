"""The CPU back end."""

import torch

from .across_rows import match_other_rows, match_pairs, match_pool, number, weighted_matches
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
    "match_other_rows",
    "match_pairs",
    "match_pool",
    "number",
    "stream",
    "weighted_matches",
]


def check_device(device: torch.device) -> None:
    if device.type != "cpu":
        raise RuntimeError("it takes CPU tensors")

"""The back end for any device, and the reference for the others."""

from collections.abc import Callable
from typing import Any

import torch

from .across_rows import count_distinct, match_other_rows, match_pairs, match_pool, weighted_matches
from .align import align
from .bleu import bleu_score, bleu_stats
from .ngrams import count_ngrams
from .numbering import number
from .rule import stream
from .wavefront import edits, lcs

__all__ = [
    "align",
    "bleu_score",
    "bleu_stats",
    "check_device",
    "compile_for_host",
    "count_distinct",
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


def compile_for_host(function: Callable[..., Any]) -> Callable[..., Any]:
    """Without a compiler, a host loop runs as the Python it is."""
    return function


def check_device(device: torch.device) -> None:
    """Plain PyTorch runs wherever the tensors lie."""

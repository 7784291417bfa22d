"""The back end for any device, and the reference for the others."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .across_rows import count_distinct, match_other_rows, match_pairs, match_pool, weighted_matches
from .align import align
from .bleu import bleu_score, bleu_stats
from .lcs_and_edits import edits, lcs, lcs_pairs
from .ngrams import count_ngrams
from .numbering import number
from .padding_and_eos import stream
from .sums import add_rows, fixed_point

__all__ = [
    "add_rows",
    "align",
    "bleu_score",
    "bleu_stats",
    "check_device",
    "compile_for_host",
    "count_distinct",
    "count_ngrams",
    "edits",
    "fixed_point",
    "lcs",
    "lcs_pairs",
    "map_on_threads",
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


def map_on_threads(function: Callable[[Any], Any], tasks: Sequence[Any], tokens: int) -> list[Any]:
    """A host loop that runs as Python holds the GIL, so more threads would gain nothing."""
    return list(map(function, tasks))


def check_device(device: torch.device) -> None:
    """Plain PyTorch runs wherever the tensors lie."""

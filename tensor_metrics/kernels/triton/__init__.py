"""The CUDA back end. Jobs that come down to sorting are left to PyTorch's own CUDA operators."""

import os
from functools import partial

import torch

from .. import torch as torch_backend
from ..torch import align, compile_for_host, map_on_threads, number, stream
from ..torch.across_rows import count_distinct, match_other_rows, match_pairs, match_pool, weighted_matches
from .bleu import bleu_score, bleu_stats
from .lcs_and_edits import edits, lcs
from .ngrams import count_ngrams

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
    "lcs_pairs",
    "map_on_threads",
    "match_other_rows",
    "match_pairs",
    "match_pool",
    "number",
    "stream",
    "weighted_matches",
]

lcs_pairs = partial(torch_backend.lcs_pairs, lcs=lcs)


def check_device(device: torch.device) -> None:
    if device.type != "cuda" and os.environ.get("TRITON_INTERPRET") != "1":
        raise RuntimeError("it takes CUDA tensors, or TRITON_INTERPRET=1")

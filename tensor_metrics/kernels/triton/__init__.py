"""The CUDA back end. Indexing a pool or a corpus, and pairwise matches, are left to PyTorch's operators."""

import os
from functools import partial

import torch

from .. import torch as torch_backend
from ..torch import compile_for_host, map_on_threads, match_pairs, number
from .across_rows import count_distinct, match_other_rows, match_pool, weighted_matches
from .align import align
from .bleu import bleu_score, bleu_stats
from .lcs_and_edits import edits, lcs
from .ngrams import count_ngrams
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

lcs_pairs = partial(torch_backend.lcs_pairs, lcs=lcs)


def check_device(device: torch.device) -> None:
    if device.type != "cuda" and os.environ.get("TRITON_INTERPRET") != "1":
        raise RuntimeError("it takes CUDA tensors, or TRITON_INTERPRET=1")

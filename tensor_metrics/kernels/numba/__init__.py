"""The CPU back end."""

import torch

# On the host, `state/` adds without these two, so that it can raise at once.
from ..torch import add_rows, fixed_point
from .across_rows import count_distinct, match_other_rows, match_pairs, number
from .align import align
from .bleu import bleu_score, bleu_stats
from .jit import kernel as compile_for_host
from .lcs_and_edits import edits, lcs
from .lcs_pairs import lcs_pairs
from .look_up import match_pool, weighted_matches
from .ngrams import count_ngrams
from .padding_and_eos import stream
from .threads import map_on_threads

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


def check_device(device: torch.device) -> None:
    if device.type != "cpu":
        raise RuntimeError("it takes CPU tensors")

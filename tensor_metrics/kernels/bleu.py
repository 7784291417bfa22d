"""BLEU's formula, on whichever back end holds the counts."""

import torch
from torch import Tensor

from .backend import PLAIN, select
from .bleu_formula import BleuFormula
from .contract import Counts


def row_stats(counts: Counts) -> Tensor:
    """The packed statistics of each row."""
    return select(counts.values.device, "bleu_stats").bleu_stats(counts.values, counts.lengths)


def score_counts(counts: Counts, formula: BleuFormula, dtype: torch.dtype = torch.float64) -> Tensor:
    """The score of each row, without its statistics in between."""
    values, lengths, _ = counts
    return select(values.device, "bleu_score").bleu_score(values, lengths, formula, dtype)


def score_stats(stats: Tensor, formula: BleuFormula) -> Tensor:
    """The scores of packed statistics, with any leading dimensions. They may be sums, or floats."""
    backend = PLAIN if stats.is_floating_point() else select(stats.device, "bleu_score")
    return backend.bleu_score(stats, None, formula, torch.float64)

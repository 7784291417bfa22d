"""The one BLEU formula, on whichever back end holds the counts.

Statistics are packed as int64 rows: `matches`, `totals` and `too_short` for each order, then the
prediction's length and the closest reference's.
"""

import torch
from torch import Tensor

from ...kernels.backend import PLAIN, select
from ...kernels.contract import Counts
from ..numerics import widest_float
from .options import BleuFormula


def row_stats(counts: Counts) -> Tensor:
    """The packed statistics of each row."""
    return select(counts.values.device, "bleu_stats").bleu_stats(counts.values, counts.lengths)


def score_counts(counts: Counts, formula: BleuFormula, dtype: torch.dtype | None = None) -> Tensor:
    """The score of each row, without its statistics in between."""
    values, lengths, _ = counts
    backend = select(values.device, "bleu_score")
    return backend.bleu_score(values, lengths, formula, dtype or widest_float(values.device))


def score_stats(stats: Tensor, formula: BleuFormula, dtype: torch.dtype | None = None) -> Tensor:
    """The scores of packed statistics, with any leading dimensions. They may be sums, or floats."""
    rows = stats.reshape(-1, stats.shape[-1])
    backend = PLAIN if rows.is_floating_point() else select(rows.device, "bleu_score")
    return backend.bleu_score(rows, None, formula, dtype or widest_float(rows.device)).view(stats.shape[:-1])

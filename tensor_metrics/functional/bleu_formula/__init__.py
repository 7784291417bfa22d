"""The one BLEU formula, on whichever back end holds the counts.

Statistics are packed as int64 rows: `matches`, `totals` and `too_short` for each order, then the
prediction's length and the closest reference's.
"""

import importlib
from functools import cache
from types import ModuleType

import torch
from torch import Tensor

from ...kernels.backend import select
from ...kernels.contract import Counts
from ..numerics import widest_float
from .options import BleuFormula


@cache
def _implementation(backend: str) -> ModuleType:
    return importlib.import_module(f".{backend}_formula", __package__)


def _formula_for(values: Tensor) -> ModuleType:
    return _implementation("torch" if values.is_floating_point() else select(values.device)[0])


def row_stats(counts: Counts) -> Tensor:
    """The packed statistics of each row."""
    return _formula_for(counts.values).row_stats(counts.values, counts.lengths)


def score_counts(counts: Counts, formula: BleuFormula, dtype: torch.dtype | None = None) -> Tensor:
    """The score of each row, without its statistics in between."""
    values, lengths, _ = counts
    return _formula_for(values).score(values, lengths, formula, dtype or widest_float(values.device))


def score_stats(stats: Tensor, formula: BleuFormula, dtype: torch.dtype | None = None) -> Tensor:
    """The scores of packed statistics, with any leading dimensions. They may be sums, or floats."""
    rows = stats.reshape(-1, stats.shape[-1])
    scores = _formula_for(rows).score(rows, None, formula, dtype or widest_float(rows.device))
    return scores.view(stats.shape[:-1])

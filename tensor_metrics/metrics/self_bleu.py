"""Self-BLEU as a module."""

import math
import warnings
from typing import Unpack

import torch
from torch import Tensor

from ..functional.bleu_formula import row_stats, score_stats
from ..functional.bleu_formula.options import bleu_formula
from ..functional.leave_one_out import self_counts
from ..functional.numerics import from_fixed_point, to_fixed_point
from ..options import refuse_unknown
from .base import Reduction
from .bleu import BleuMetricOptions
from .diversity import DiversityMetric
from .tally import Tally


class TensorSelfBLEU(DiversityMetric):
    """The BLEU of each row against all the others, from all batches and ranks. Lower is more diverse."""

    key = "self_bleu"
    higher_is_better = False

    def __init__(self, *, reduction: Reduction = "mean", **options: Unpack[BleuMetricOptions]) -> None:
        refuse_unknown(options, BleuMetricOptions)
        formula = bleu_formula(options, corpus=reduction == "corpus")
        super().__init__(reduction, options, {"n_gram": formula.order, **formula.described})
        self._formula = formula

    def _score(self, total: Tally) -> Tensor:
        rows = self._kept_rows(total)
        count = len(rows.lengths)
        if count == 1:
            warnings.warn("Self-BLEU of one row is NaN: there is no other to compare it with.", stacklevel=4)
        if count < 2:
            shape = (count,) if self.reduction == "none" else ()
            return torch.full(shape, math.nan if count else 0.0, dtype=torch.float32, device=self.device)
        stats = row_stats(self_counts(rows, self._formula.order, count))
        scores = score_stats(stats.sum(0) if self.reduction == "corpus" else stats, self._formula)
        return from_fixed_point(to_fixed_point(scores).sum(0)) / count if self.reduction == "mean" else scores

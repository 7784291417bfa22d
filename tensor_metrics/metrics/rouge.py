"""ROUGE as a module."""

from typing import Any, Literal, Unpack

from torch import Tensor

from ..functional.numerics import from_fixed_point, to_fixed_point
from ..functional.rouge import Rouge, RougeOptions, RougeScore
from ..options import one_of, refuse_unknown
from .base import MetricOptions
from .row_metric import RowMetric


class RougeMetricOptions(RougeOptions, MetricOptions, total=False):
    pass


class TensorROUGE(RowMetric):
    """One measure of one ROUGE type on token IDs. Takes the options of `sentence_rouge`.

    The state holds all three measures, so in a collection those of one type are counted once.
    """

    key = "rouge"
    reductions = ("mean", "none")
    _counts_scores = True

    def __init__(
        self,
        rouge_key: str = "rougeL",
        *,
        measure: Literal["precision", "recall", "fmeasure"] = "fmeasure",
        reduction: Literal["mean", "none"] = "mean",
        **options: Unpack[RougeMetricOptions],
    ) -> None:
        refuse_unknown(options, RougeMetricOptions)
        rouge = Rouge(rouge_key, options)
        scored = {"measure": one_of("measure", measure, RougeScore._fields)}
        super().__init__(reduction, options, statistics=6, counted=rouge.described, scored=scored)
        self._rouge, self._column = rouge, 2 * RougeScore._fields.index(measure)
        self.key = rouge_key if measure == "fmeasure" else f"{rouge_key}_{measure}"

    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        return to_fixed_point(self._rouge.scores(preds, target, preds_mask, target_mask)).flatten(1)

    def _row_scores(self, stats: Tensor) -> Tensor:
        return from_fixed_point(stats[..., self._column : self._column + 2])

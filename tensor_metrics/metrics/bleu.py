"""BLEU as a module."""

from collections.abc import Mapping
from typing import Any, Unpack

from torch import Tensor

from ..functional.bleu import Bleu, BleuStats, TokenBleuOptions, unpack_stats
from ..functional.bleu_formula import score_stats
from ..functional.bleu_formula.options import BleuFormula
from ..options import refuse_unknown
from .base import MetricOptions, Reduction
from .row_metric import RowMetric


class BleuMetricOptions(TokenBleuOptions, MetricOptions, total=False):
    pass


class BleuMetric(RowMetric):
    """The base of the metrics whose statistics are BLEU's."""

    def __init__(
        self, reduction: str, options: Mapping[str, Any], formula: BleuFormula, counted: Mapping[str, Any]
    ) -> None:
        super().__init__(
            reduction,
            options,
            statistics=3 * formula.order + 2,
            counted={**counted, "n_gram": formula.order},
            scored=formula.described,
        )
        self._formula = formula

    def _row_scores(self, stats: Tensor) -> Tensor:
        return score_stats(stats, self._formula)

    def compute_stats(self) -> BleuStats:
        """The sums of `bleu_stats` over all rows and ranks. Under DDP, call it on every rank."""
        return unpack_stats(self._total().sums[1:], self._formula.order)


class TensorBLEU(BleuMetric):
    """BLEU on token IDs: of the corpus, as the mean of sentence scores, or as their vector.

    Takes the options of `sentence_bleu`, `keep_samples`, and those of any TorchMetrics metric.

    >>> bleu = TensorBLEU(pad_token_id=0, eos_token_id=1)
    >>> bleu.update([[0, 5, 6, 7, 8, 1, 1]], [[5, 6, 7, 8, 1, -100]])
    >>> bleu.compute()
    tensor(1.)
    """

    key = "bleu"

    def __init__(self, *, reduction: Reduction = "corpus", **options: Unpack[BleuMetricOptions]) -> None:
        refuse_unknown(options, BleuMetricOptions)
        bleu = Bleu(options, corpus=reduction == "corpus")
        super().__init__(reduction, options, bleu.formula, bleu.rule.describe())
        self._bleu = bleu

    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        return self._bleu.stats(preds, target, preds_mask, target_mask)

"""GLEU as a module."""

from typing import Any, Unpack

from torch import Tensor

from ..functional.gleu import Gleu, GleuOptions, gleu_score
from ..options import refuse_unknown
from .base import MetricOptions, Reduction
from .row_metric import RowMetric


class GleuMetricOptions(GleuOptions, MetricOptions, total=False):
    pass


class TensorGLEU(RowMetric):
    """GLEU on token IDs. Takes the options of `sentence_gleu`."""

    key = "gleu"

    def __init__(self, *, reduction: Reduction = "corpus", **options: Unpack[GleuMetricOptions]) -> None:
        refuse_unknown(options, GleuMetricOptions)
        gleu = Gleu(options)
        counted = {**gleu.rule.describe(), "min_len": gleu.min_len, "max_len": gleu.max_len}
        super().__init__(reduction, options, statistics=2, counted=counted, scored={})
        self._gleu = gleu

    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        return self._gleu.stats(preds, target, preds_mask, target_mask)

    def _row_scores(self, stats: Tensor) -> Tensor:
        return gleu_score(stats)

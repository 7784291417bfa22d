"""METEOR as a module."""

from typing import Any, Literal, Unpack

import torch
from torch import Tensor

from ..functional.meteor import Meteor, MeteorOptions
from ..functional.numerics import from_fixed_point, to_fixed_point
from ..options import refuse_unknown
from .base import MetricOptions
from .row_metric import RowMetric


class MeteorMetricOptions(MeteorOptions, MetricOptions, total=False):
    pass


class TensorMETEOR(RowMetric):
    """METEOR on token IDs, without the synonym stage. Takes the options of `sentence_meteor`."""

    key = "meteor"
    reductions = ("mean", "none")
    _counts_scores = True

    def __init__(
        self, *, reduction: Literal["mean", "none"] = "mean", **options: Unpack[MeteorMetricOptions]
    ) -> None:
        refuse_unknown(options, MeteorMetricOptions)
        meteor = Meteor(options)
        meteor.stems = None if meteor.stems is None else meteor.stems.clone()
        super().__init__(reduction, options, statistics=2, counted=meteor.described, scored={})
        self._meteor = meteor
        self.to(self.device)

    def _move_tables(self, device: torch.device) -> None:
        if self._meteor.stems is not None:
            self._meteor.stems = self._meteor.stems.to(device)

    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        return to_fixed_point(self._meteor.scores(preds, target, preds_mask, target_mask))

    def _row_scores(self, stats: Tensor) -> Tensor:
        return from_fixed_point(stats)

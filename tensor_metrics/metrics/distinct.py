"""Distinct-n as a module."""

from typing import Unpack

from torch import Tensor

from ..functional.distinct import DistinctOptions, distinct_share
from ..options import refuse_unknown
from ..tokens.limits import ngram_order
from .base import MetricOptions
from .diversity import DiversityMetric
from .tally import Tally


class DistinctMetricOptions(DistinctOptions, MetricOptions, total=False):
    pass


class TensorDistinct(DiversityMetric):
    """Distinct n-grams over all n-grams, from all batches and ranks. Higher is more diverse."""

    key = "distinct"

    def __init__(self, *, n_gram: int = 2, **options: Unpack[DistinctMetricOptions]) -> None:
        refuse_unknown(options, DistinctMetricOptions)
        order = ngram_order(n_gram)
        super().__init__("corpus", options, {"n_gram": order})
        self._order = order

    def _score(self, total: Tally) -> Tensor:
        return distinct_share(self._kept_rows(total), self._order)

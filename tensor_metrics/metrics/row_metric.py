"""The base of the metrics that score each row by itself."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from ..eager import eager
from ..functional.numerics import from_fixed_point, to_fixed_point
from ..options import real_number
from ..tokens.reader import Tokens
from .base import TensorMetric
from .resampling import DEFAULT_SEED, resampled_sums, with_replacement
from .tally import Tally


class Interval(NamedTuple):
    low: Tensor
    high: Tensor


class RowMetric(TensorMetric):
    """A subclass gives `_count` and `_row_scores`. The reductions and intervals come with this class."""

    _counts_scores: ClassVar[bool] = False
    """Whether the statistics are scores in fixed point, so that their sums already give the mean."""

    def __init__(
        self,
        reduction: str,
        options: Mapping[str, Any],
        *,
        statistics: int,
        counted: Mapping[str, Any],
        scored: Mapping[str, Any],
    ) -> None:
        appends_scores = reduction == "mean" and not self._counts_scores
        if appends_scores:
            statistics, counted = statistics + 2, {**counted, **scored, "reduction": reduction}
        super().__init__(reduction, options, statistics=statistics, counted=counted, scored=scored)
        self._appends_scores = appends_scores

    @abstractmethod
    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        """int64 `(rows, statistics)`."""

    @abstractmethod
    def _row_scores(self, stats: Tensor) -> Tensor:
        """The score of each row of statistics. Given sums of rows, the score of that corpus."""

    @eager
    def update(
        self,
        preds: Tokens,
        target: Tokens | None = None,
        preds_mask: Tokens | None = None,
        target_mask: Tokens | None = None,
        sample_ids: Tokens | None = None,
    ) -> None:
        """Add a batch. A row whose entry in `sample_ids` has been seen on any rank counts once."""
        self._add_rows(self._count(preds, target, preds_mask, target_mask), sample_ids)

    def _add_rows(self, stats: Tensor, sample_ids: Tokens | None) -> None:
        if self._appends_scores:
            stats = torch.cat([stats, to_fixed_point(self._row_scores(stats))], dim=1)
        self._add(stats, sample_ids)

    def _score(self, total: Tally) -> Tensor:
        if self.reduction == "none":
            return self._row_scores(total.rows())
        return self._summary(total.sums[1:], total.sums[0].clamp(min=1))

    def _summary(self, sums: Tensor, rows: Tensor | int) -> Tensor:
        """One score for each set of summed statistics."""
        if self.reduction == "corpus":
            return self._row_scores(sums)
        return (self._row_scores(sums) if self._counts_scores else from_fixed_point(sums[..., -2:])) / rows

    def _resampled(self, purpose: str) -> tuple[Tensor, Tensor]:
        """The statistics to resample, in the form that `_summary` scores, and their sample IDs."""
        if not self.keep_samples:
            raise ValueError(
                f"{purpose} resamples rows, so it needs {type(self).__name__}(keep_samples=True)."
            )
        total = self._total()
        stats = total.rows()
        if not len(stats):
            raise ValueError(f"{purpose} needs at least one row; call update first.")
        if self.reduction == "none" and not self._counts_scores:
            stats = to_fixed_point(self._row_scores(stats))
        return stats, total.joined(total.sample_ids).cpu()

    def confidence_interval(
        self, *, confidence: float = 0.95, resamples: int = 1000, seed: int = DEFAULT_SEED
    ) -> Interval:
        """The ends of a percentile bootstrap interval. Under DDP, call it on every rank.

        With `reduction="none"` it is the interval of the mean.
        """
        tail = (1 - real_number("confidence", confidence, high=1)) / 2
        stats, _ = self._resampled("confidence_interval")
        scores = self._summary(resampled_sums(stats, with_replacement, resamples, seed), len(stats))
        outside = min(int(round(tail * resamples, 6)), (resamples - 1) // 2)
        return Interval(*scores.sort().values[[outside, -1 - outside]].to(self.device, self.score_dtype))

"""A reducer knows what a metric keeps of each batch, and how the totals become its result."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ..batch.across_batches import from_kept, to_keep
from ..batch.batch import Batch
from ..batch.tokenization import Tokenization
from ..kernels.types import Stream
from ..score import Described, MeanScore, Score, SetScore, all_count_options, statistics_of
from ..state.fixed_point import guarded_fixed_point, refuse_unsummable, sum_of_scores, to_fixed_point
from ..state.metric_state import BatchStatistics
from ..state.saved_format import Layout
from ..state.totals import Totals


@dataclass(frozen=True)
class RowReducer:
    """For a score that counts each row by itself, so that the sums of the statistics are enough."""

    score: Score
    tokenization: Tokenization
    reduction: str

    @cached_property
    def _appends_scores(self) -> bool:
        """A mean needs the sum of the rows' scores, so two more statistics hold each row's score."""
        return self.reduction == "mean" and not isinstance(self.score, MeanScore)

    def state_options(self) -> Described:
        """The options that decide what the state holds."""
        scored = (
            {**self.score.formula_options(corpus=False), "reduction": "mean"} if self._appends_scores else {}
        )
        return {"metric": self.score.name, **all_count_options(self.score, self.tokenization), **scored}

    def layout(self, keep_samples: bool) -> Layout:
        statistics = self.score.num_statistics + 2 * self._appends_scores
        return Layout(statistics, keep_samples or self.reduction == "none", False, self.score.signed)

    def count(self, batch: Batch) -> BatchStatistics:
        statistics = statistics_of(self.score, batch)
        if self._appends_scores:
            scores = guarded_fixed_point(self.score.score(statistics).double())
            statistics = torch.cat([statistics, scores], dim=1)
        return BatchStatistics(statistics)

    def result(self, totals: Totals) -> Tensor:
        if self.reduction == "none":
            return self.score.score(totals.rows())
        sums, of_no_rows = totals.sums, self.score.score_of_no_rows
        if self.reduction == "corpus" and not of_no_rows:
            return self.score.corpus_score(sums[1:])
        if sums.is_cpu:
            # On the host, reading the number of rows is quicker than the operators that avoid it.
            rows = sums.tolist()[0]
            result = self.summary(sums[1:], max(1, rows))
            return result if rows else torch.full_like(result, of_no_rows)
        result = self.summary(sums[1:], 1 if self.reduction == "corpus" else sums[0].clamp(min=1))
        return result.where(sums[0] > 0, of_no_rows) if of_no_rows else result

    def row_scores(self, totals: Totals) -> Tensor:
        return self.score.score(totals.rows()[:, : self.score.num_statistics])

    def summary(self, sums: Tensor, rows: Tensor | int) -> Tensor:
        """The corpus score or the mean for each set of summed statistics."""
        if self.reduction == "corpus":
            return self.score.corpus_score(sums)
        if isinstance(self.score, MeanScore):
            return self.score.corpus_score(sums) / rows
        return sum_of_scores(sums[..., -2:]) / rows

    def to_resample(self, totals: Totals) -> Tensor:
        """The kept rows' statistics, in the form whose sums `summary` scores."""
        if self.reduction == "corpus":
            return totals.rows()
        scores = self.row_scores(totals).double()
        # A resample may draw the largest score every time, and even that sum must be in range.
        refuse_unsummable(scores.abs().max() * len(scores))
        has_scores = self._appends_scores or isinstance(self.score, MeanScore)
        return totals.rows() if has_scores else to_fixed_point(scores)


@dataclass(frozen=True)
class SetReducer:
    """For a score that compares rows with each other, so that their tokens must be kept."""

    score: SetScore
    tokenization: Tokenization
    reduction: str

    def state_options(self) -> Described:
        """Every `SetScore` keeps the same rows, so a collection stores them once."""
        return {"metric": "rows", **self.tokenization.describe()}

    def layout(self, keep_samples: bool) -> Layout:
        return Layout(2, True, True, signed=False)

    def count(self, batch: Batch) -> BatchStatistics:
        kept = to_keep(batch)
        return BatchStatistics(torch.stack([kept.lengths, kept.spans], dim=1), kept.ids)

    def result(self, totals: Totals) -> Tensor:
        if self.reduction == "corpus":
            with self.tokenization.counting():
                return self.score.set_score(self._kept_rows(totals))
        scores = self.row_scores(totals)
        if self.reduction == "none":
            return scores
        if len(scores) < 2:
            return scores.sum()
        return sum_of_scores(guarded_fixed_point(scores.double()).sum(0)) / len(scores)

    def row_scores(self, totals: Totals) -> Tensor:
        with self.tokenization.counting():
            return self.score.row_scores(self._kept_rows(totals))

    def _kept_rows(self, totals: Totals) -> Stream:
        kept = Stream(totals.joined(totals.tokens), *totals.rows().T.contiguous())
        return from_kept(kept, self.tokenization)


def reducer_for(score: Score, tokenization: Tokenization, reduction: str) -> RowReducer | SetReducer:
    if isinstance(score, SetScore):
        return SetReducer(score, tokenization, reduction)
    return RowReducer(score, tokenization, reduction)

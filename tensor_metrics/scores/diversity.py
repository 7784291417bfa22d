"""Self-BLEU and Distinct-n, which compare the predictions with each other."""

import math
import warnings
from typing import Any, NoReturn

import torch
from torch import Tensor

from ..adapters.function import Described, OnPreds, ScoreDtype, Scorer, function_of
from ..adapters.metric import Reduction, TensorMetric
from ..adapters.parameters import with_options
from ..inputs.across_batches import from_kept, to_keep
from ..inputs.all_pairs import Groups
from ..inputs.batch import Batch
from ..inputs.limits import ngram_order
from ..kernels.across_rows import count_distinct, match_other_rows
from ..kernels.bleu import row_stats, score_counts, score_stats
from ..kernels.contract import ORDINARY, Counts, Stream
from ..state.fixed_point import sum_of_scores, summable, to_fixed_point
from ..state.module import Counted
from ..state.totals import Totals
from .bleu_options import BleuOptions
from .nearest_lengths import with_neighbours


class Diversity(Scorer):
    _reads_target = False
    # A run of unknown tokens is not diverse.
    _unknown_role = ORDINARY


@with_options
class DiversityMetric(Diversity, TensorMetric):
    """Keeps every row, to compare them all in `compute`."""

    _keeps_tokens = True

    def _state_options(self) -> Described:
        """All of these keep the same rows, so they share a compute group."""
        return {"metric": "rows", **self._counted()}

    def _statistics(self) -> int:
        return 2

    def _count_batch(self, batch: Batch) -> Counted:
        kept = to_keep(batch, self._units)
        return Counted(torch.stack([kept.lengths, kept.spans], dim=1), kept.ids)

    def _kept_rows(self, total: Totals) -> Stream:
        return from_kept(Stream(total.joined(total.tokens), *total.rows().T.contiguous()), self._units)

    def confidence_interval(self, **options: Any) -> NoReturn:
        raise TypeError(f"{type(self).__name__} compares rows with each other, so they cannot be resampled.")


@with_options
class SelfBleu(BleuOptions, Diversity):
    key = "self_bleu"

    def _scored(self, corpus: bool) -> Described:
        return {"n_gram": self._order, **(self._of_corpus if corpus else self._of_sentence).described}

    def _matches(self, rows: Stream, group_size: int) -> Counts:
        lengths = rows.lengths.reshape(-1, group_size).contiguous()
        lengths = with_neighbours(lengths, lengths.sort().values, leave_one_out=True)
        return Counts(match_other_rows(rows, self._order, group_size), lengths.flatten(0, 1))


@with_options
class _SelfBleuCall(SelfBleu, OnPreds, ScoreDtype): ...


@function_of(_SelfBleuCall, Groups)
def self_bleu(bleu: _SelfBleuCall, batch: Groups) -> Tensor:
    """The BLEU of each row with all the others as its references. Lower is more diverse.

    `(batch, length)` gives `(batch,)`. `(groups, k, length)` scores within each group, and gives
    `(groups, k)`. The unknown ID is an ordinary token here.

    >>> self_bleu([["a", "b"], ["a", "b"], ["c", "d"]])
    tensor([1., 1., 0.])
    """
    side = batch.side("preds", bleu._units)
    shape = (side.samples, side.per_sample) if side.grouped else (side.samples,)
    if shape[-1] < 2:
        where = " in each group" if side.grouped else ""
        raise ValueError(f"preds has {shape[-1]} row(s){where}; Self-BLEU needs at least two to compare.")
    counts = bleu._matches(batch.preds_stream(bleu._units), shape[-1])
    return score_counts(counts, bleu._of_sentence, bleu.score_dtype).view(shape).to(batch.device)


@with_options
class TensorSelfBLEU(SelfBleu, DiversityMetric):
    """The BLEU of each row against all the others, from all batches and ranks. Lower is more diverse.

    Args:
        reduction: "mean" averages the rows' scores, "corpus" scores their counts together, and "none"
            returns them as a vector.
    """

    reduction: Reduction = "mean"
    higher_is_better = False

    def _score(self, total: Totals) -> Tensor:
        count = len(total.rows())
        if self.reduction == "corpus" and count > 1:
            return score_stats(self._stats(total).sum(0), self._of_corpus)
        scores = self._score_rows(total)
        if self.reduction == "none":
            return scores
        if count < 2:
            return scores.sum()
        return sum_of_scores(to_fixed_point(summable(scores)).sum(0)) / count

    def _score_rows(self, total: Totals) -> Tensor:
        count = len(total.rows())
        if count == 1:
            warnings.warn("Self-BLEU of one row is NaN: there is no other to compare it with.", stacklevel=6)
        if count < 2:
            return torch.full((count,), math.nan, dtype=torch.float64, device=total.sums.device)
        return score_stats(self._stats(total), self._of_sentence)

    def _stats(self, total: Totals) -> Tensor:
        with self._counting():
            return row_stats(self._matches(self._kept_rows(total), len(total.rows()))).to(total.sums.device)


@with_options
class Distinct(Diversity):
    """The share of the n-grams that differ.

    Args:
        n_gram: The length of the n-grams.
    """

    n_gram: int = 2
    key = "distinct"

    def _check(self) -> None:
        super()._check()
        self._resolve(n_gram=ngram_order(self.n_gram))

    def _scored(self, corpus: bool) -> Described:
        return {"n_gram": self.n_gram}

    def _share(self, rows: Stream) -> Tensor:
        distinct, total = count_distinct(rows, self.n_gram)
        return distinct.double() / total.clamp(min=1)


@with_options
class _DistinctCall(Distinct, OnPreds, ScoreDtype): ...


@function_of(_DistinctCall)
def distinct_ngrams(distinct: _DistinctCall, batch: Batch) -> Tensor:
    """Distinct n-grams over all n-grams of the rows, or 0 if there are none. Higher is more diverse.

    N-grams do not span rows. The unknown ID is an ordinary token here.

    >>> distinct_ngrams([["a", "b", "a", "b"], ["c", "d"]])
    tensor(0.7500)
    """
    return distinct._delivered(distinct._share(batch.preds_stream(distinct._units)), batch.device)


@with_options
class TensorDistinct(Distinct, DiversityMetric):
    """Distinct n-grams over all n-grams, from all batches and ranks. Higher is more diverse."""

    def _score(self, total: Totals) -> Tensor:
        with self._counting():
            return self._share(self._kept_rows(total))

    def _score_rows(self, total: Totals) -> NoReturn:
        raise TypeError("Distinct is a share of all rows together, so a row has no score. Use compute_by.")

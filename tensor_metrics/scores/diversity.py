"""Self-BLEU and Distinct-n, which compare the predictions with each other."""

import math
import warnings
from dataclasses import dataclass

import torch
from torch import Tensor
from typing_extensions import Self

from ..batch.all_pairs import Groups
from ..batch.batch import Batch
from ..batch.limits import ngram_order
from ..batch.options import TextOptions
from ..batch.tokenization import Tokenization
from ..forms.function import function_of
from ..forms.metric import ScoreMetric
from ..forms.results import one_score
from ..kernels.across_rows import count_distinct, match_other_rows
from ..kernels.per_sample import row_stats, score_counts, score_stats
from ..kernels.types import ORDINARY, Counts, Stream
from ..score import Described, SetScore
from ..support.checks import settle
from .bleu_options import BleuOptions, with_neighbours


class Diversity(SetScore):
    def prepare(self, options: TextOptions) -> tuple[Self, Tokenization]:
        # A run of unknown tokens is not diverse, so they match each other.
        return self, options.tokenization(unknown_role=ORDINARY)


@dataclass(frozen=True, kw_only=True)
class SelfBleu(BleuOptions, Diversity):
    """The BLEU of each row with all the others as its references."""

    higher_is_better = False
    reductions = ("mean", "corpus", "none")
    splitter = "13a"

    def matches(self, rows: Stream, group_size: int) -> Counts:
        lengths = rows.lengths.reshape(-1, group_size).contiguous()
        lengths = with_neighbours(lengths, lengths.sort().values, leave_one_out=True)
        return Counts(match_other_rows(rows, self.order, group_size), lengths.flatten(0, 1))

    def row_scores(self, rows: Stream) -> Tensor:
        count = len(rows.lengths)
        if count == 1:
            warnings.warn("Self-BLEU of one row is NaN: there is no other to compare it with.", stacklevel=7)
        if count < 2:
            return torch.full((count,), math.nan, dtype=torch.float64, device=rows.ids.device)
        return score_stats(row_stats(self.matches(rows, count)), self.of_sentence)

    def set_score(self, rows: Stream) -> Tensor:
        if len(rows.lengths) < 2:
            return self.row_scores(rows).sum()
        return score_stats(row_stats(self.matches(rows, len(rows.lengths))).sum(0), self.of_corpus)

    def count_options(self, tokenization: Tokenization) -> Described:
        """The rows are kept whole, so none of BLEU's options changes the state."""
        return tokenization.describe()

    def formula_options(self, corpus: bool) -> Described:
        return {"n_gram": self.order, **super().formula_options(corpus)}


@function_of(SelfBleu, Groups)
def self_bleu(bleu: SelfBleu, batch: Groups, dtype: torch.dtype) -> Tensor:
    """The BLEU of each row with all the others as its references. Lower is more diverse.

    `(batch, length)` gives `(batch,)`. `(groups, k, length)` scores within each group, and gives
    `(groups, k)`. The unknown ID is an ordinary token here.

    >>> self_bleu([["a", "b"], ["a", "b"], ["c", "d"]])
    tensor([1., 1., 0.])
    """
    preds = batch.argument("preds")
    shape = (preds.samples, preds.per_sample) if preds.grouped else (preds.samples,)
    if shape[-1] < 2:
        where = " in each group" if preds.grouped else ""
        raise ValueError(f"preds has {shape[-1]} row(s){where}; Self-BLEU needs at least two to compare.")
    return score_counts(bleu.matches(batch.preds_stream(), shape[-1]), bleu.of_sentence, dtype).view(shape)


class TensorSelfBLEU(ScoreMetric):
    """The BLEU of each row against all the others, from all batches and ranks. Lower is more diverse."""

    score_type = SelfBleu


@dataclass(frozen=True, kw_only=True)
class Distinct(Diversity):
    """The share of the n-grams that differ.

    Args:
        n_gram: The length of the n-grams.
    """

    n_gram: int = 2

    reductions = ("corpus",)
    formula_fields = ("n_gram",)

    def __post_init__(self) -> None:
        settle(self, n_gram=ngram_order(self.n_gram))

    def set_score(self, rows: Stream) -> Tensor:
        distinct, total = count_distinct(rows, self.n_gram)
        return distinct.double() / total.clamp(min=1)


@function_of(Distinct, outputs_of=one_score)
def distinct_ngrams(distinct: Distinct, batch: Batch, dtype: torch.dtype) -> Tensor:
    """Distinct n-grams over all n-grams of the rows, or 0 if there are none. Higher is more diverse.

    N-grams do not span rows. The unknown ID is an ordinary token here.

    >>> distinct_ngrams([["a", "b", "a", "b"], ["c", "d"]])
    tensor(0.7500)
    """
    return distinct.set_score(batch.preds_stream())


class TensorDistinct(ScoreMetric):
    """Distinct n-grams over all n-grams, from all batches and ranks. Higher is more diverse."""

    score_type = Distinct

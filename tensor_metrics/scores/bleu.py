"""BLEU of each prediction against its own references."""

from dataclasses import field
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from ..adapters.function import Call, Described, OnPairs, ScoreDtype, Scorer, Tokenize, function_of
from ..adapters.metric import RowMetric
from ..adapters.parameters import with_options
from ..adapters.reward import Reward
from ..inputs.all_pairs import AllPairs
from ..inputs.batch import Batch
from ..inputs.limits import ngram_order
from ..inputs.tensors import describe
from ..kernels.backend import counting_device
from ..kernels.bleu import row_stats, score_counts, score_stats
from ..kernels.contract import Counts
from ..support.eager import eager
from .bleu_options import BleuOptions


class BleuStats(NamedTuple):
    """All that BLEU needs, as int64. Statistics of different rows merge by addition."""

    matches: Tensor
    """Clipped n-gram matches, `(batch, n_gram)`."""
    totals: Tensor
    """The prediction's n-grams, `(batch, n_gram)`."""
    too_short: Tensor
    """1 where `totals` is 0. NLTK counts a miss there."""
    preds_length: Tensor
    target_length: Tensor
    """The length of the reference closest to the prediction's; the shorter on a tie."""


def _unpacked(stats: Tensor, order: int, device: torch.device) -> BleuStats:
    matches, totals, too_short = stats[..., : 3 * order].split(order, dim=-1)
    fields = (matches, totals, too_short, stats[..., 3 * order], stats[..., 3 * order + 1])
    return BleuStats(*(each.to(device, memory_format=torch.contiguous_format, copy=True) for each in fields))


@with_options
class Bleu(BleuOptions, Scorer):
    key = "bleu"

    def _matches(self, batch: Batch) -> Counts:
        return batch.ngrams(self._units, self._order)

    def _statistics(self) -> int:
        return 3 * self._order + 2

    def _count(self, batch: Batch) -> Tensor:
        return row_stats(self._matches(batch))

    def _formula(self, stats: Tensor) -> Tensor:
        return score_stats(stats, self._of_sentence)

    def _corpus_formula(self, sums: Tensor) -> Tensor:
        return score_stats(sums, self._of_corpus)

    def _scores(self, batch: Batch, dtype: torch.dtype = torch.float64) -> Tensor:
        return score_counts(self._matches(batch), self._of_sentence, dtype)

    def _counted(self) -> Described:
        return {**super()._counted(), "n_gram": self._order}

    def _scored(self, corpus: bool) -> Described:
        return dict((self._of_corpus if corpus else self._of_sentence).described)


@with_options
class BleuCall(Bleu, Call):
    def _sentence_scores(self, batch: Batch) -> Tensor:
        # The formula writes the result's dtype itself, which saves a GPU a launch.
        return self._result(self._by_row(batch, lambda part: self._scores(part, self.score_dtype)), batch)


@function_of(BleuCall)
def sentence_bleu(bleu: BleuCall, batch: Batch) -> Tensor:
    """The BLEU of each row, `(batch,)`, on the device of `preds`.

    >>> sentence_bleu([[5, 6, 7, 1, 0]], [[5, 6, 7, 1]], pad_token_id=0, eos_token_id=1)
    tensor([1.])
    """
    return bleu._sentence_scores(batch)


@function_of(BleuCall)
def corpus_bleu(bleu: BleuCall, batch: Batch) -> Tensor:
    """The BLEU of all the rows' statistics together, as a scalar."""
    return bleu._corpus_score(batch)


@function_of(BleuCall, AllPairs)
def pairwise_bleu(bleu: BleuCall, pairs: AllPairs) -> Tensor:
    """`(p, t)`: the BLEU of each of `p` predictions with each of `t` targets as its one reference.

    `(groups, p, length)` against `(groups, t, length)` pairs rows within each group, and gives
    `(groups, p, t)`.
    """
    return bleu._sentence_scores(pairs)


@with_options
class _Counting(OnPairs, Scorer):
    """Counting without a formula.

    Args:
        n_gram: The highest order; 4 by default.
    """

    n_gram: int | None = None


@function_of(_Counting)
def bleu_stats(options: _Counting, batch: Batch) -> BleuStats:
    """Each row's counts, for `bleu_from_stats` to score."""
    order = ngram_order(4 if options.n_gram is None else options.n_gram)
    stats = options._by_row(batch, lambda part: row_stats(part.ngrams(options._units, order)))
    return _unpacked(stats, order, batch.device)


@with_options
class _FromStats(BleuOptions, ScoreDtype):
    """A formula without counting.

    Args:
        stats: What `bleu_stats` or `compute_stats` returned.
        reduction: "none" scores each row, and "corpus" their sum.
        n_gram: The highest order: that of `stats`, or the length of `weights`.
    """

    stats: BleuStats = field(kw_only=False)
    reduction: Literal["none", "corpus"] = "none"

    def _check(self) -> None:
        stats = self.stats
        if not isinstance(stats, tuple | list) or len(stats) != 5 or not all(map(torch.is_tensor, stats)):
            raise TypeError(f"stats {describe(stats)}; expected the five tensors that bleu_stats returns.")
        shape, shapes = tuple(stats[0].shape), [tuple(each.shape) for each in stats]
        if not shape or shapes != [shape] * 3 + [shape[:-1]] * 2:
            raise ValueError(
                f"stats has the shapes {shapes}; expected (batch, n_gram) thrice, then (batch,) twice."
            )
        super()._check()
        if self._order > shape[-1]:
            raise ValueError(
                f"stats go up to order {shape[-1]}; count with n_gram={self._order} to score that."
            )

    def _default_order(self) -> int:
        return self.stats[0].shape[-1]


@function_of(_FromStats)
def bleu_from_stats(given: _FromStats) -> Tensor:
    """Score counts that are at hand, under any options."""
    stats, device = given.stats, given.stats[0].device
    columns = [each[..., : given._order] for each in stats[:3]] + [each[..., None] for each in stats[3:]]
    packed = torch.cat(columns, dim=-1).to(counting_device(device))
    packed, formula = packed if packed.is_floating_point() else packed.long(), given._of_sentence
    if given.reduction == "corpus":
        packed, formula = packed.reshape(-1, packed.shape[-1]).sum(0), given._of_corpus
    return given._delivered(score_stats(packed, formula), device)


@with_options
class TensorBLEU(Bleu, RowMetric):
    """BLEU on token IDs: of the corpus, as the mean of sentence scores, or as their vector.

    >>> bleu = TensorBLEU(pad_token_id=0, eos_token_id=1)
    >>> bleu.update([[0, 5, 6, 7, 8, 1, 1]], [[5, 6, 7, 8, 1, -100]])
    >>> bleu.compute()
    tensor(1.)
    """

    @eager
    def compute_stats(self) -> BleuStats:
        """The sums of `bleu_stats` over all rows and ranks. Under DDP, call it on every rank."""
        return _unpacked(self._total().sums[1:], self._order, self.device)


@with_options
class TextBLEU(TensorBLEU):
    """sacreBLEU's BLEU ÷ 100, of strings or of token IDs that `tokenizer` decodes."""

    tokenize: Tokenize = "13a"


@with_options
class BLEUReward(Reward, Bleu):
    """Sentence BLEU as a reward."""

    tokenize: Tokenize = "multilingual"

"""BLEU of each prediction against its own references, in one step or by way of its statistics."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor

from ..batch.all_pairs import AllPairs
from ..batch.batch import Batch
from ..batch.limits import ngram_order
from ..batch.tensors import describe
from ..batch.tokenization import Tokenization
from ..forms.function import corpus_function, function_of, with_parameters
from ..forms.metric import ScoreMetric
from ..forms.results import ResultOptions, delivered
from ..forms.reward import Reward
from ..forms.signatures import Parameters, Values
from ..kernels.backend import counting_device
from ..kernels.per_sample import row_stats, score_counts, score_stats
from ..kernels.types import Counts
from ..score import Described, Score
from ..support.checks import float_dtype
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


def unpacked(stats: Tensor, device: torch.device) -> BleuStats:
    order = (stats.shape[-1] - 2) // 3
    matches, totals, too_short = stats[..., : 3 * order].split(order, dim=-1)
    fields = (matches, totals, too_short, stats[..., 3 * order], stats[..., 3 * order + 1])
    return BleuStats(*(each.to(device, memory_format=torch.contiguous_format, copy=True) for each in fields))


@dataclass(frozen=True, kw_only=True)
class _BleuCounts(Score):
    """BLEU's statistics without its formula.

    Args:
        n_gram: The highest order; 4 by default.
    """

    n_gram: int | None = None

    splitter = "13a"

    def count(self, batch: Batch) -> Tensor:
        return row_stats(batch.ngrams(ngram_order(4 if self.n_gram is None else self.n_gram)))


def _empty_stats(values: Values) -> BleuStats:
    preds, order = values["preds"], 4 if values["n_gram"] is None else values["n_gram"]
    shapes = [(preds.shape[0], order)] * 3 + [(preds.shape[0],)] * 2
    return BleuStats(*[preds.new_empty(shape, dtype=torch.int64) for shape in shapes])


@function_of(_BleuCounts, takes_dtype=False, outputs_of=_empty_stats)
def bleu_stats(counts: _BleuCounts, batch: Batch, dtype: torch.dtype) -> BleuStats:
    """Each row's counts, for `bleu_from_stats` to score."""
    return unpacked(batch.by_row(counts.count), batch.device)


@dataclass(frozen=True)
class _FromStats:
    """What `bleu_from_stats` takes besides BLEU's options.

    Args:
        stats: What `bleu_stats` or `compute_stats` returned.
        reduction: "none" scores each row, and "corpus" their sum.
    """

    stats: BleuStats
    reduction: Literal["none", "corpus"] = field(default="none", kw_only=True)


_PARAMETERS = Parameters.of(_FromStats, BleuOptions, ResultOptions)


def _counted_order(stats: Any) -> int:
    if not isinstance(stats, tuple | list) or len(stats) != 5 or not all(map(torch.is_tensor, stats)):
        raise TypeError(f"stats {describe(stats)}; expected the five tensors that bleu_stats returns.")
    shape, shapes = tuple(stats[0].shape), [tuple(each.shape) for each in stats]
    if not shape or shapes != [shape] * 3 + [shape[:-1]] * 2:
        raise ValueError(
            f"stats has the shapes {shapes}; expected (batch, n_gram) thrice, then (batch,) twice."
        )
    return shape[-1]


def _empty_scores(values: Values) -> Tensor:
    matches, dtype = values["stats"][0], float_dtype("score_dtype", values["score_dtype"])
    return matches.new_empty(() if values["reduction"] == "corpus" else matches.shape[:-1], dtype=dtype)


@with_parameters(_PARAMETERS, ("stats",), dict, _empty_scores)
def bleu_from_stats(values: Values, stats: BleuStats) -> Tensor:
    """Score counts that are at hand, under any options.

    Args:
        n_gram: The highest order: that of `stats`, or the length of `weights`.
    """
    counted, device = _counted_order(stats), stats[0].device
    if values["n_gram"] is None and values["weights"] is None:
        values = values | {"n_gram": counted}
    bleu, dtype = _PARAMETERS.build(BleuOptions, values), _PARAMETERS.build(ResultOptions, values).score_dtype
    if bleu.order > counted:
        raise ValueError(f"stats go up to order {counted}; count with n_gram={bleu.order} to score that.")
    columns = [each[..., : bleu.order] for each in stats[:3]] + [each[..., None] for each in stats[3:]]
    packed = torch.cat(columns, dim=-1).to(counting_device(device))
    packed, formula = packed if packed.is_floating_point() else packed.long(), bleu.of_sentence
    if values["reduction"] == "corpus":
        packed, formula = packed.reshape(-1, packed.shape[-1]).sum(0), bleu.of_corpus
    return delivered(score_stats(packed, formula), dtype, device)


@dataclass(frozen=True, kw_only=True)
class Bleu(BleuOptions, Score):
    """BLEU of each prediction against its own references."""

    splitter = "13a"
    signed = False

    @property
    def num_statistics(self) -> int:
        return 3 * self.order + 2

    def matches(self, batch: Batch) -> Counts:
        return batch.ngrams(self.order)

    def count(self, batch: Batch) -> Tensor:
        """The fields of `BleuStats`, side by side."""
        return row_stats(self.matches(batch))

    def score(self, statistics: Tensor) -> Tensor:
        return score_stats(statistics, self.of_sentence)

    def corpus_score(self, sums: Tensor) -> Tensor:
        return score_stats(sums, self.of_corpus)

    def sentence_scores(self, batch: Batch, dtype: torch.dtype = torch.float64) -> Tensor:
        """The formula writes `dtype` itself, which saves a GPU a launch."""
        return score_counts(self.matches(batch), self.of_sentence, dtype)

    def count_options(self, tokenization: Tokenization) -> Described:
        return {**tokenization.describe(), "n_gram": self.order}


@function_of(Bleu)
def sentence_bleu(bleu: Bleu, batch: Batch, dtype: torch.dtype) -> Tensor:
    """The BLEU of each row, `(batch,)`, on the device of `preds`.

    >>> sentence_bleu([[5, 6, 7, 1, 0]], [[5, 6, 7, 1]], pad_token_id=0, eos_token_id=1)
    tensor([1.])
    """
    return batch.by_row(partial(bleu.sentence_scores, dtype=dtype))


corpus_bleu = corpus_function(Bleu, "The BLEU of all the rows' statistics together, as a scalar.")


@function_of(Bleu, AllPairs)
def pairwise_bleu(bleu: Bleu, pairs: AllPairs, dtype: torch.dtype) -> Tensor:
    """`(p, t)`: the BLEU of each of `p` predictions with each of `t` targets as its one reference.

    `(groups, p, length)` against `(groups, t, length)` pairs rows within each group, and gives
    `(groups, p, t)`.
    """
    return pairs.by_row(partial(bleu.sentence_scores, dtype=dtype))


class TensorBLEU(ScoreMetric):
    """BLEU on token IDs: of the corpus, as the mean of sentence scores, or as their vector.

    >>> bleu = TensorBLEU(pad_token_id=0, eos_token_id=1)
    >>> bleu.update([[0, 5, 6, 7, 8, 1, 1]], [[5, 6, 7, 8, 1, -100]])
    >>> bleu.compute()
    tensor(1.)
    """

    score_type: ClassVar[type[Score]] = Bleu

    def compute_stats(self) -> BleuStats:
        """The sums of `bleu_stats` over all rows and ranks. Under DDP, call it on every rank."""
        return unpacked(self.compute_sums(), self.device)


class TextBLEU(TensorBLEU):
    """sacreBLEU's BLEU ÷ 100, of strings or of token IDs that `tokenizer` decodes."""

    tokenize = "auto"


class BLEUReward(Reward):
    """Sentence BLEU as a reward."""

    score_type = Bleu
    splitter = "multilingual"

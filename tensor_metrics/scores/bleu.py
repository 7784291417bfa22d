"""BLEU of each prediction against its own references."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor

from ..adapters.function import corpus_function, function_of
from ..adapters.metric import ScoreMetric
from ..adapters.reward import Reward
from ..inputs.all_pairs import AllPairs
from ..inputs.batch import Batch
from ..inputs.tokenization import Tokenization
from ..kernels.bleu import row_stats, score_counts, score_stats
from ..kernels.contract import Counts
from ..score import Described, Score
from .bleu_options import BleuOptions
from .bleu_stats import BleuStats, unpacked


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

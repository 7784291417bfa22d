"""GLEU in all its forms."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..batch.batch import Batch
from ..batch.limits import ngram_order
from ..forms.function import corpus_function, sentence_function
from ..forms.metric import ScoreMetric
from ..forms.reward import Reward
from ..score import Score
from ..support.checks import whole_number
from .references import best_reference


@dataclass(frozen=True, kw_only=True)
class Gleu(Score):
    """NLTK's GLEU: the lower of precision and recall over all n-grams together.

    Args:
        min_len: The lowest order.
        max_len: The highest order.
    """

    min_len: int = 1
    max_len: int = 4

    num_statistics = 2
    signed = False
    splitter = "multilingual"

    def __post_init__(self) -> None:
        whole_number("min_len", self.min_len, 1, ngram_order(self.max_len, "max_len"))

    def count(self, batch: Batch) -> Tensor:
        """The matches with the best reference, and the larger n-gram total of that and the prediction."""
        matches, lengths, _ = batch.ngrams(self.max_len, each_reference=True)
        shorter_by = torch.arange(self.min_len - 1, self.max_len, device=lengths.device)
        totals = (torch.maximum(lengths[:, :1], lengths[:, 1:])[..., None] - shorter_by).clamp_(min=0)
        stats = torch.stack([matches[..., self.min_len - 1 :], totals], dim=-2).sum(-1)
        return best_reference(
            stats, lambda: torch.where((lengths[:, 1:] > 0) & (stats[..., 1] > 0), self.score(stats), -1)
        )

    def score(self, statistics: Tensor) -> Tensor:
        return statistics[..., 0].double() / statistics[..., 1].clamp(min=1)


sentence_gleu = sentence_function(Gleu)
corpus_gleu = corpus_function(Gleu)


class TensorGLEU(ScoreMetric):
    """NLTK's GLEU."""

    score_type = Gleu


class GLEUReward(Reward):
    """Sentence GLEU as a reward."""

    score_type = Gleu

"""GLEU as NLTK defines it: the lower of precision and recall over all n-grams together."""

import torch
from torch import Tensor

from ..adapters.function import Call, Described, Scorer, Tokenize, function_of
from ..adapters.metric import RowMetric
from ..adapters.parameters import with_options
from ..adapters.reward import Reward
from ..inputs.batch import Batch
from ..inputs.limits import ngram_order
from ..support.checks import whole_number
from .best_reference import best_reference


@with_options
class Gleu(Scorer):
    """A row's statistics are its matches with the best reference, and the larger n-gram total of the two.

    Args:
        min_len: The lowest order.
        max_len: The highest order.
    """

    min_len: int = 1
    max_len: int = 4
    key = "gleu"

    def _check(self) -> None:
        super()._check()
        whole_number("min_len", self.min_len, 1, ngram_order(self.max_len, "max_len"))

    def _counted(self) -> Described:
        return {**super()._counted(), "min_len": self.min_len, "max_len": self.max_len}

    def _statistics(self) -> int:
        return 2

    def _count(self, batch: Batch) -> Tensor:
        matches, lengths, _ = batch.ngrams(self._units, int(self.max_len), each_reference=True)
        shorter_by = torch.arange(self.min_len - 1, self.max_len, device=lengths.device)
        totals = (torch.maximum(lengths[:, :1], lengths[:, 1:])[..., None] - shorter_by).clamp_(min=0)
        stats = torch.stack([matches[..., self.min_len - 1 :], totals], dim=-2).sum(-1)
        return best_reference(
            stats, lambda: torch.where((lengths[:, 1:] > 0) & (stats[..., 1] > 0), self._formula(stats), -1)
        )

    def _formula(self, stats: Tensor) -> Tensor:
        return stats[..., 0].double() / stats[..., 1].clamp(min=1)


@with_options
class _GleuCall(Gleu, Call): ...


@function_of(_GleuCall)
def sentence_gleu(gleu: _GleuCall, batch: Batch) -> Tensor:
    """The GLEU of each row, `(batch,)`."""
    return gleu._sentence_scores(batch)


@function_of(_GleuCall)
def corpus_gleu(gleu: _GleuCall, batch: Batch) -> Tensor:
    """The GLEU of all the rows' counts together, as a scalar."""
    return gleu._corpus_score(batch)


@with_options
class TensorGLEU(Gleu, RowMetric):
    """NLTK's GLEU."""


@with_options
class GLEUReward(Reward, Gleu):
    """Sentence GLEU as a reward."""

    tokenize: Tokenize = "multilingual"

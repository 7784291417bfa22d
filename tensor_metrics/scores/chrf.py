"""chrF as sacreBLEU defines it: an F-score over character and word n-grams."""

from functools import reduce

import torch
from torch import Tensor

from ..adapters.function import Call, Described, Scorer, Tokenize, function_of
from ..adapters.metric import RowMetric
from ..adapters.parameters import with_options
from ..adapters.reward import Reward
from ..inputs.all_pairs import AllPairs
from ..inputs.batch import Batch
from ..inputs.text import CHRF_CHARACTERS, CHRF_CHARACTERS_AND_SPACES, CHRF_WORDS
from ..inputs.tokenization import Units
from ..kernels.contract import MAX_ORDER
from ..support.checks import real_number, whole_number
from .best_reference import best_reference

_EPSILON = 1e-16


@with_options
class Chrf(Scorer):
    """For each order, a row's statistics are its n-grams, its best reference's, and their matches.

    Args:
        char_order: The highest order of character n-grams.
        word_order: The highest order of word n-grams. 2 gives chrF++.
        beta: How many times as much recall weighs as precision.
        whitespace: Whether white space counts as characters.
        eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
        tokenize: How the words of `word_order` are split: "chrf" as chrF++ does, or as in any other metric.
            None takes token IDs, or lists of words, for both the characters and the words.
        use_stemmer: Whether the words of `word_order` are compared by their Porter stems. Needs NLTK.
    """

    char_order: int = 6
    word_order: int = 0
    beta: float = 2.0
    whitespace: bool = False
    eps_smoothing: bool = False
    tokenize: Tokenize = "chrf"
    key = "chrf"

    def _make_units(self) -> Units:
        word_order = whole_number("word_order", self.word_order, 0, MAX_ORDER)
        char_order = whole_number("char_order", self.char_order, 0 if word_order else 1, MAX_ORDER)
        self._resolve(
            char_order=char_order, word_order=word_order, beta=real_number("beta", self.beta, high=1e150)
        )
        if self.tokenize is None:
            characters = words = super()._make_units()
        else:
            characters = self._from_text(
                CHRF_CHARACTERS_AND_SPACES if self.whitespace else CHRF_CHARACTERS, False
            )
            words = self._from_text(
                CHRF_WORDS if self.tokenize == "chrf" else self.tokenize, self.use_stemmer
            )
        self._words = words
        self._orders = [
            (units, order) for units, order in ((characters, char_order), (words, word_order)) if order
        ]
        return self._orders[0][0]

    def _counted(self) -> Described:
        # beta and the smoothing pick each row's best reference, so they affect the counts.
        names = ("char_order", "word_order", "beta", "lowercase", "whitespace")
        units = {name: value for name, value in self._words.describe().items() if value != CHRF_WORDS}
        counted = {"tokens": units["tokens"], **{name: getattr(self, name) for name in names}, **units}
        return counted | ({"eps_smoothing": True} if self.eps_smoothing else {})

    def _statistics(self) -> int:
        return 3 * (self.char_order + self.word_order)

    def _count(self, batch: Batch) -> Tensor:
        per_unit, present = [], []
        for units, order in self._orders:
            matches, lengths, _ = batch.ngrams(units, order, each_reference=True)
            totals = (lengths[..., None] - torch.arange(order, device=lengths.device)).clamp_(min=0)
            # The prediction's n-grams do not count where the reference has none of that order.
            per_unit.append(torch.stack([totals[:, :1] * (totals[:, 1:] > 0), totals[:, 1:], matches], -1))
            present.append(lengths[:, 1:] > 0)
        stats = torch.cat(per_unit, dim=2).flatten(2)
        return best_reference(
            stats, lambda: torch.where(torch.stack(present).any(0), self._percent(stats), -1)
        )

    def _percent(self, stats: Tensor) -> Tensor:
        """The operations follow sacreBLEU's order, since rounding decides between tied references."""
        preds, target, matches = stats.double().unflatten(-1, (-1, 3)).movedim(-2, 0).unbind(-1)
        if self.eps_smoothing:
            precision, recall = (torch.where(side > 0, matches / side, _EPSILON) for side in (preds, target))
            return 100 * reduce(torch.add, self._f_score(precision, recall).nan_to_num(_EPSILON)) / len(preds)
        orders = ((preds > 0) & (target > 0)).sum(0)
        precision, recall = (sum(matches / side.clamp(min=1)) / orders for side in (preds, target))
        return 100 * self._f_score(precision, recall).nan_to_num()

    def _f_score(self, precision: Tensor, recall: Tensor) -> Tensor:
        weight = self.beta**2
        return (1 + weight) * precision * recall / (weight * precision + recall)

    def _formula(self, stats: Tensor) -> Tensor:
        return self._percent(stats) / 100


@with_options
class _ChrfCall(Chrf, Call): ...


@function_of(_ChrfCall)
def sentence_chrf(chrf: _ChrfCall, batch: Batch) -> Tensor:
    """The chrF of each row, `(batch,)`, from strings or from token IDs that `tokenizer` decodes.

    >>> sentence_chrf(["the cat"], ["the cats"])
    tensor([0.7757])
    """
    return chrf._sentence_scores(batch)


@function_of(_ChrfCall)
def corpus_chrf(chrf: _ChrfCall, batch: Batch) -> Tensor:
    """The chrF of all the rows' counts together, as a scalar."""
    return chrf._corpus_score(batch)


@function_of(_ChrfCall, AllPairs)
def pairwise_chrf(chrf: _ChrfCall, pairs: AllPairs) -> Tensor:
    """`(p, t)`: the chrF of each of `p` predictions with each of `t` targets as its one reference.

    Lists of groups, or `(groups, p, length)` against `(groups, t, length)`, pair rows within each group,
    and give `(groups, p, t)`.
    """
    return chrf._sentence_scores(pairs)


@with_options
class TextCHRF(Chrf, RowMetric):
    """sacreBLEU's chrF ÷ 100, of strings or of token IDs that `tokenizer` decodes."""


@with_options
class CHRFReward(Reward, Chrf):
    """Sentence chrF as a reward. References in token IDs are decoded."""

    def _compares_text_only(self) -> bool:
        return True

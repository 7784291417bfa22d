"""chrF as sacreBLEU defines it: an F-score over character and word n-grams."""

from dataclasses import dataclass, replace
from functools import reduce

import torch
from torch import Tensor
from typing_extensions import Self

from ..batch.all_pairs import AllPairs
from ..batch.arguments import Content
from ..batch.batch import Batch
from ..batch.options import TextOptions
from ..batch.tokenization import Tokenization
from ..forms.function import corpus_function, function_of, sentence_function
from ..forms.metric import ScoreMetric
from ..forms.reward import Reward
from ..kernels.types import MAX_ORDER
from ..score import Described, Score, scores_of
from ..support.checks import real_number, settle, whole_number
from ..words.schemes import CHRF_CHARACTERS, CHRF_CHARACTERS_AND_SPACES, CHRF_WORDS
from .references import best_reference

_EPSILON = 1e-16


@dataclass(frozen=True, kw_only=True)
class Chrf(Score):
    """sacreBLEU's chrF ÷ 100.

    Args:
        char_order: The highest order of character n-grams.
        word_order: The highest order of word n-grams. 2 gives chrF++.
        beta: How many times as much recall weighs as precision.
        whitespace: Whether white space counts as characters.
        eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
        tokenize: How the words of `word_order` are split: "chrf" or "auto" as chrF++ does, or as in any
            other metric. None takes token IDs, or lists of words, for both the characters and the words.
        use_stemmer: Whether the words of `word_order` are compared by their Porter stems.
    """

    char_order: int = 6
    word_order: int = 0
    beta: float = 2.0
    whitespace: bool = False
    eps_smoothing: bool = False
    _words: Tokenization | None = None
    """The tokenization of the word n-grams."""

    splitter = "chrf"
    signed = False

    def __post_init__(self) -> None:
        word_order = whole_number("word_order", self.word_order, 0, MAX_ORDER)
        char_order = whole_number("char_order", self.char_order, 0 if word_order else 1, MAX_ORDER)
        settle(
            self,
            char_order=char_order,
            word_order=word_order,
            beta=real_number("beta", self.beta, high=1e150),
        )

    @property
    def needs(self) -> Content:
        return "text"

    def prepare(self, options: TextOptions) -> tuple[Self, Tokenization]:
        if options.tokenize is None:
            characters = words = options.tokenization()
        else:
            by_character = CHRF_CHARACTERS_AND_SPACES if self.whitespace else CHRF_CHARACTERS
            characters = replace(options, tokenize=by_character, use_stemmer=False).from_text()
            words = replace(
                options, tokenize=CHRF_WORDS if options.tokenize == "chrf" else options.tokenize
            ).from_text()
        return replace(self, _words=words), characters if self.char_order else words

    def count_options(self, tokenization: Tokenization) -> Described:
        words = {
            name: value
            for name, value in (self._words or tokenization).describe().items()
            if value != CHRF_WORDS
        }
        # beta and the smoothing pick each row's best reference, so they affect the counts.
        counted = {"tokens": words["tokens"], "char_order": self.char_order, "word_order": self.word_order}
        counted |= {"beta": self.beta, "lowercase": False, "whitespace": self.whitespace, **words}
        return counted | ({"eps_smoothing": True} if self.eps_smoothing else {})

    @property
    def num_statistics(self) -> int:
        return 3 * (self.char_order + self.word_order)

    def count(self, batch: Batch) -> Tensor:
        """For each order: the prediction's n-grams, its best reference's, and their matches."""
        counted = [(batch, self.char_order)] if self.char_order else []
        if self.word_order and self._words:
            counted.append((batch.under(self._words), self.word_order))
        per_unit, present = [], []
        for tokens, order in counted:
            matches, lengths, _ = tokens.ngrams(order, each_reference=True)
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
        by_order = stats.movedim(-1, 0).double().contiguous().unflatten(0, (-1, 3))
        sides, matches = by_order.split_with_sizes((2, 1), dim=1)
        if self.eps_smoothing:
            f_scores = self._f_score(*torch.where(sides > 0, matches / sides, _EPSILON).unbind(1))
            return 100 * reduce(torch.add, f_scores.nan_to_num(_EPSILON)) / len(sides)
        orders = sides.all(1).sum(0)
        precision, recall = (reduce(torch.add, (matches / sides.clamp(min=1)).unbind()) / orders).unbind()
        return 100 * self._f_score(precision, recall).nan_to_num()

    def _f_score(self, precision: Tensor, recall: Tensor) -> Tensor:
        weight = self.beta**2
        return (1 + weight) * precision * recall / (weight * precision + recall)

    def score(self, statistics: Tensor) -> Tensor:
        return self._percent(statistics) / 100

    def corpus_score(self, sums: Tensor) -> Tensor:
        """`score` takes any leading dimensions, so the sums need no reshaping."""
        return self.score(sums)


sentence_chrf = sentence_function(
    Chrf,
    """The chrF of each row, `(batch,)`, from strings or from token IDs that `tokenizer` decodes.

    >>> sentence_chrf(["the cat"], ["the cats"])
    tensor([0.7757])
    """,
    tokenize="auto",
)
corpus_chrf = corpus_function(Chrf, tokenize="auto")


@function_of(Chrf, AllPairs, tokenize="auto")
def pairwise_chrf(chrf: Chrf, pairs: AllPairs, dtype: torch.dtype) -> Tensor:
    """`(p, t)`: the chrF of each of `p` predictions with each of `t` targets as its one reference.

    Lists of groups, or `(groups, p, length)` against `(groups, t, length)`, pair rows within each group,
    and give `(groups, p, t)`.
    """
    return scores_of(chrf, pairs)


class TextCHRF(ScoreMetric):
    """sacreBLEU's chrF ÷ 100, of strings or of token IDs that `tokenizer` decodes."""

    score_type = Chrf
    tokenize = "auto"


class CHRFReward(Reward):
    """Sentence chrF as a reward. References in token IDs are decoded."""

    score_type = Chrf

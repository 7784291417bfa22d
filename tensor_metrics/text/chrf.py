"""chrF on text."""

import re
from string import punctuation
from typing import Any, Unpack

from torch import Tensor

from ..functional.chrf import chrf_score, chrf_stats
from ..kernels.contract import MAX_ORDER
from ..metrics.base import MetricOptions, Reduction
from ..metrics.row_metric import RowMetric
from ..options import flag, real_number, refuse_unknown, whole_number
from ..tokens.uneven import in_even_groups
from .sentences import read_sentences

_MARKS = re.escape(punctuation)
# A mark that ends a word, or one that starts a word which ends in none.
_SHED_MARK = re.compile(rf"([{_MARKS}](?:(?!\S)|(?<!\S.)(?=\S*[^\s{_MARKS}](?!\S))))")


def _words_and_marks(text: str) -> list[str]:
    return " ".join(_SHED_MARK.split(text)).split()


class TextCHRF(RowMetric):
    """sacreBLEU's chrF ÷ 100, with its defaults. `word_order=2` is chrF++.

    `update(preds, target)` takes a list of strings, and for each one string or a list of them.
    """

    key = "chrf"

    def __init__(
        self,
        *,
        char_order: int = 6,
        word_order: int = 0,
        beta: float = 2,
        lowercase: bool = False,
        whitespace: bool = False,
        reduction: Reduction = "corpus",
        **options: Unpack[MetricOptions],
    ) -> None:
        refuse_unknown(options, MetricOptions)
        word_order = whole_number("word_order", word_order, 0, MAX_ORDER)
        char_order = whole_number("char_order", char_order, 0 if word_order else 1, MAX_ORDER)
        counted = {
            "tokens": "text",
            "char_order": char_order,
            "word_order": word_order,
            # It picks each row's best reference, so it affects the counts.
            "beta": real_number("beta", beta),
            "lowercase": flag("lowercase", lowercase),
            "whitespace": flag("whitespace", whitespace),
        }
        super().__init__(
            reduction, options, statistics=3 * (char_order + word_order), counted=counted, scored={}
        )
        self._char_order, self._word_order, self._beta = char_order, word_order, float(beta)
        self._lowercase, self._whitespace = lowercase, whitespace

    @in_even_groups
    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        sentences = read_sentences(preds, target, preds_mask, target_mask)
        sentences = sentences.map(str.lower) if self._lowercase else sentences
        batches = []
        if self._char_order:
            spelled = sentences if self._whitespace else sentences.map(lambda text: "".join(text.split()))
            batches.append((spelled.characters(), self._char_order))
        if self._word_order:
            batches.append((sentences.words(_words_and_marks), self._word_order))
        return chrf_stats(batches, self._beta)

    def _row_scores(self, stats: Tensor) -> Tensor:
        return chrf_score(stats, self._beta)

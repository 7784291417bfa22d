"""BLEU on text."""

from collections.abc import Callable
from functools import cache
from typing import Any, Unpack

from torch import Tensor

from ..functional.bleu_formula import row_stats
from ..functional.bleu_formula.options import BleuOptions, bleu_formula
from ..kernels.per_sample import count_ngrams
from ..metrics.base import MetricOptions, Reduction
from ..metrics.bleu import BleuMetric
from ..options import flag, one_of, refuse_unknown
from ..tokens.uneven import in_even_groups
from .sentences import read_sentences


class TextBleuOptions(BleuOptions, MetricOptions, total=False):
    pass


@cache
def _tokenizer(name: str) -> Callable[[str], str]:
    """Held here and not by the metric, because some of them cannot be pickled."""
    try:
        from sacrebleu.metrics import BLEU
    except ImportError as error:
        raise ImportError("TextBLEU uses sacreBLEU's tokenizers: pip install sacrebleu") from error
    return BLEU(tokenize=one_of("tokenize", name, list(BLEU.TOKENIZERS))).tokenizer


class TextBLEU(BleuMetric):
    """sacreBLEU's BLEU ÷ 100, with its tokenizers and defaults. Takes all the BLEU options.

    `update(preds, target)` takes a list of strings, and for each one string or a list of them.
    """

    key = "bleu"

    def __init__(
        self,
        *,
        tokenize: str = "13a",
        lowercase: bool = False,
        reduction: Reduction = "corpus",
        **options: Unpack[TextBleuOptions],
    ) -> None:
        refuse_unknown(options, TextBleuOptions)
        _tokenizer(str(tokenize))
        counted = {"tokens": "text", "tokenize": tokenize, "lowercase": flag("lowercase", lowercase)}
        super().__init__(reduction, options, bleu_formula(options, corpus=reduction == "corpus"), counted)
        self._tokenize, self._lowercase = tokenize, lowercase

    @in_even_groups
    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        sentences, tokenizer = (
            read_sentences(preds, target, preds_mask, target_mask),
            _tokenizer(self._tokenize),
        )
        sentences = sentences.map(str.lower) if self._lowercase else sentences
        batch = sentences.words(lambda text: tokenizer(text.rstrip()).split())
        return row_stats(count_ngrams(batch, self._formula.order))

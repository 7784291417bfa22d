"""BLEU and chrF on text, equal to sacreBLEU's ÷ 100: the scores to publish."""

from .bleu import TextBLEU
from .chrf import TextCHRF

__all__ = ["TextBLEU", "TextCHRF"]

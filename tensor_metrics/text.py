"""The scores to publish, from strings or from token IDs that a tokenizer decodes."""

from .scores.bleu import TextBLEU
from .scores.chrf import TextCHRF
from .scores.cider import TextCIDEr
from .scores.error_rate import TextCER, TextWER
from .scores.meteor import TextMETEOR
from .scores.question_answering import TextExactMatch, TextF1
from .scores.rouge import TextROUGE
from .scores.ter import TextTER

__all__ = [
    "TextBLEU",
    "TextCER",
    "TextCHRF",
    "TextCIDEr",
    "TextExactMatch",
    "TextF1",
    "TextMETEOR",
    "TextROUGE",
    "TextTER",
    "TextWER",
]

"""Metrics whose defaults or token roles have changed since commit 531168f.

`tools/pin_earlier_states.py` has pinned the states that it saves.
"""

from tensor_metrics import TensorBLEU, TensorErrorRate, TensorROUGE, TensorSelfBLEU
from tensor_metrics.text import TextBLEU, TextCER, TextCHRF, TextCIDEr, TextROUGE, TextWER

from .chat_models import chat_tokenizer
from .inputs import load_tokenizer

TEXTS = ["<think>Not the harbour.</think>The old mill", "A red bus"], ["The old mill", "A blue bus"]
IDS = [[5, 6, 6, 4, 7, 8], [9, 10, 4, 11]], [[5, 6, 4, 7, 8], [9, 10, 4, 12]]
TOKENIZERS = {
    "gemma": lambda: chat_tokenizer("gemma 3"),
    "wav2vec2": lambda: load_tokenizer("facebook/wav2vec2-base-960h"),
    "bert": lambda: load_tokenizer("google-bert/bert-base-multilingual-cased"),
}
# The class, its tokenizer, its other options and its one batch.
CASES = {
    "bleu": (TextBLEU, None, {}, TEXTS),
    "rouge": (TextROUGE, None, {"use_stemmer": True}, TEXTS),
    "chrf": (TextCHRF, None, {"word_order": 2}, TEXTS),
    "cider": (TextCIDEr, None, {"corpus": TEXTS[1]}, TEXTS),
    "self": (TensorSelfBLEU, None, {"tokenize": "words"}, (["a b c d", "a b c e"],)),
    "end of turn": (TensorBLEU, "gemma", {}, IDS),
    "end of turn, with separators": (TensorROUGE, "gemma", {"separator_token_ids": 4}, IDS),
    "end of turn, as text": (TextCER, "gemma", {}, IDS),
    "word delimiter": (TensorErrorRate, "wav2vec2", {}, IDS),
    "frames as text": (TextWER, "wav2vec2", {}, IDS),
    "decoder's spaces": (TextCER, "bert", {}, (["今 天"], ["今天"])),
}


def built(name, **more):
    kind, tokenizer, options, _ = CASES[name]
    return kind(tokenizer=tokenizer and TOKENIZERS[tokenizer](), **options, **more)


def to_pin():
    return {name: (built(name), batch) for name, (*_, batch) in CASES.items()}

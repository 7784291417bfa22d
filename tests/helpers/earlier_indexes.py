"""Metrics whose fixed references have other tokens now than under the release that saved format 2.

`tools/pin_earlier_states.py` has pinned the states that it saves.
"""

from transformers import AutoTokenizer

import tensor_metrics as tm
from tensor_metrics.text import TextCIDEr

SPELLINGS = ["İa b c", "می\u200cخواهم c ❤\ufe0f", "d e"]
REASONED = ["<think>x y</think>a b c", "<answer>c d</answer>", "d e"]
SPOKEN = ["A CAT SAT", "NO DOG RAN", "A DOG"]


def built(name):
    """The metric, and a batch for it."""
    if name.startswith("wav2vec2"):
        tokenizer = AutoTokenizer.from_pretrained("facebook/wav2vec2-base-960h")
        ids = tokenizer(SPOKEN)["input_ids"]
        return (tm.TensorCIDEr if "cider" in name else tm.TensorPoolBLEU)(ids, tokenizer=tokenizer), (
            ids,
            ids,
        )
    texts = SPELLINGS if "spellings" in name else REASONED
    metric = TextCIDEr(texts) if "cider" in name else tm.TensorPoolBLEU(texts, tokenize="words")
    return metric, (["a b c", "c", "d"], texts)


NAMES = [f"{case} {kind}" for case in ("spellings", "reasoning", "wav2vec2") for kind in ("cider", "pool")]


def to_pin():
    return {name: built(name) for name in NAMES}

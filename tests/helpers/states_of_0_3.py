"""Metrics whose defaults, or whose fixed references' tokens, have changed since commit 4410746.

`tools/pin_earlier_states.py` has pinned the states that it saves.
"""

import tensor_metrics as tm

from .inputs import load_tokenizer

ANSWERS = ["25", "The mill", "北京市"], ["2.5", "mill", "北京"]
MENTIONS = ["a <think> b </think> c", "c d", "d e"]
TIBETAN = ["ང་ཁྲོམ་ལ་འགྲོ", "ང་ལ", "d e"]
SUMS = ["x-1 is 1,000.50", "the −5, or .5", "d e"]


def to_pin():
    t5 = load_tokenizer("google-t5/t5-small")
    unknown = t5(["we met 北京 there", "we met", "they left"])["input_ids"]
    cases = {
        "exact match": (tm.TextExactMatch(), ANSWERS),
        "f1, with rows": (tm.TextF1(keep_samples=True), ANSWERS),
        "f1, with a splitter": (tm.TextF1(tokenize="13a"), ANSWERS),
        "f1, unspaced": (tm.TextF1(tokenize="unspaced"), ANSWERS),
        "f1, auto": (tm.TextF1(tokenize="auto", normalize=None), (ANSWERS[0][:2], ANSWERS[1][:2])),
        "f1, answer": (tm.TextF1(normalize="answer"), ANSWERS),
        "ter": (tm.TextTER(), (SUMS, MENTIONS)),
    }
    for name, rows, options in (
        ("mentions", MENTIONS, {"tokenize": "words"}),
        ("multilingual", TIBETAN, {"tokenize": "multilingual"}),
        ("unspaced", TIBETAN, {"tokenize": "unspaced"}),
        ("answer", SUMS, {"tokenize": "none", "normalize": "answer"}),
        ("unknown", unknown, {"tokenize": "words", "tokenizer": t5}),
    ):
        cases[f"cider, {name}"] = tm.TensorCIDEr(rows, **options), (rows, rows)
        cases[f"pool, {name}"] = tm.TensorPoolBLEU(rows, **options), (rows, rows)
    return cases

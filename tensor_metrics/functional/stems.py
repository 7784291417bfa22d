"""METEOR's table of stems."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..tokens.tokenizer import token_texts


def build_stem_table(tokenizer: Any, stemmer: Callable[[str], str] | Any) -> Tensor:
    """METEOR's `stem_table`: tokens whose stripped text has the same stem get the same stem ID.

    `stemmer` is a function from a word to its stem, or has one as its `stem` (NLTK) or
    `stemWord` (Snowball) method.
    """
    stem = getattr(stemmer, "stem", None) or getattr(stemmer, "stemWord", stemmer)
    if not callable(stem):
        raise TypeError(f"stemmer is a {type(stemmer).__name__}; expected a function from word to stem.")
    stems: dict[str, int] = {}
    # Whitespace, and bytes that are only part of a character, have no text to compare.
    table = [
        stems.setdefault(stem(word), len(stems)) if word and "\ufffd" not in word else -1
        for word in map(str.strip, token_texts(tokenizer))
    ]
    return torch.tensor(table, dtype=torch.int64, device="cpu")

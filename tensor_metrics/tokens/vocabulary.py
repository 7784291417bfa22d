"""Questions about the text of a tokenizer's tokens."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor


def _token_texts(tokenizer: Any) -> list[str]:
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    return list(texts)


@lru_cache(maxsize=8)
def _separator_ids(tokenizer: Any, size: int, separators: tuple[str, ...]) -> tuple[int, ...]:
    texts, ids = _token_texts(tokenizer), []
    for separator in separators:
        found = [
            token
            for token, text in enumerate(texts)
            if separator in text and not any(map(str.isalnum, text.replace(separator, "")))
        ]
        if not found:
            raise ValueError(
                f"The tokenizer has no token for the separator {separator!r}. Name one that it "
                "has, such as '.', or add it with tokenizer.add_tokens before encoding."
            )
        ids += found
    return tuple(ids)


def separator_ids(tokenizer: Any, separators: tuple[str, ...]) -> tuple[int, ...]:
    """The tokens that hold a separator and no other letter or digit: "\\n" finds "\\n\\n" too."""
    return _separator_ids(tokenizer, len(tokenizer), separators)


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
        for word in map(str.strip, _token_texts(tokenizer))
    ]
    return torch.tensor(table, dtype=torch.int64)

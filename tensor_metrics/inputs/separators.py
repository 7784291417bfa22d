"""From the options that name sentence breaks to their IDs and words."""

from functools import lru_cache
from typing import Any

from .rule import Separators, id_option
from .tokenizer import token_texts


def separator_words(given: Any) -> tuple[str, ...]:
    listed = () if given is None else given if isinstance(given, list | tuple | set) else (given,)
    if not all(isinstance(word, str) and word for word in listed):
        raise TypeError(
            f"separator_tokens={given!r} is not valid; expected a string or a list of them. "
            "IDs go in separator_token_ids."
        )
    return tuple(sorted(set(listed)))


def read_separators(role: int, token_ids: Any, words: tuple[str, ...], tokenizer: Any) -> Separators:
    ids = id_option("separator_token_ids", token_ids)
    if tokenizer is not None:
        ids += tuple(token for word in words for token in _tokens_with(word, tokenizer, len(tokenizer)))
    return Separators(role, ids, words) if ids or words else Separators()


@lru_cache(maxsize=8)
def _tokens_with(separator: str, tokenizer: Any, size: int) -> list[int]:
    """The IDs whose text has `separator` and no other letter or digit.

    `size` is only a cache key, which changes when tokens are added.
    """
    found = [
        token
        for token, text in enumerate(token_texts(tokenizer))
        if separator in text and not any(map(str.isalnum, text.replace(separator, "")))
    ]
    # GPT-2 has a token for two newlines, yet encodes them as two tokens wherever text follows.
    in_text = tokenizer(f"a{separator}b")["input_ids"] if separator.isspace() else found
    if set(found).isdisjoint(in_text):
        raise ValueError(
            f"The tokenizer has no token for the separator {separator!r} in running text. Name one that "
            "it has, such as '.', or score the text with TextROUGE('rougeLsum', split_sentences=...)."
        )
    return found

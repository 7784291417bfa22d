"""NLTK's Porter stems, each worked out once."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

_LONGEST_CACHED = 48
_LONGEST_SUFFIX = 40  # More than all of Porter's steps together can read or remove.
_RUN_OF_Y = re.compile("(?:yy){4,}")


@cache
def porter() -> Callable[[str], str]:
    try:
        from nltk.stem.porter import PorterStemmer
    except ImportError as error:
        raise ImportError("use_stemmer=True needs NLTK's Porter stemmer: pip install nltk") from error
    return PorterStemmer().stem


@lru_cache(maxsize=2**17)
def _cached_stem(word: str) -> str:
    return porter()(word)


def _long_stem(word: str) -> str:
    """NLTK takes quadratic time on a run of y. Eight of them act as any longer, even run does."""
    word = word.lower()
    head, tail = word[:-_LONGEST_SUFFIX], word[-_LONGEST_SUFFIX:]
    short_head = _RUN_OF_Y.sub("y" * 8, head)
    return head + porter()(short_head + tail)[len(short_head) :]


def stems_of(words: Sequence[str], shortest: int = 0) -> list[str]:
    """`PorterStemmer().stem` of each word. Words of fewer than `shortest` characters stay as they are."""
    long_stem = cache(_long_stem)
    return [
        word
        if (size := len(word)) < shortest
        else long_stem(word)
        if size > _LONGEST_CACHED
        else _cached_stem(word)
        for word in words
    ]

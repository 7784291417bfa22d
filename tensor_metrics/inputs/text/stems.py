"""NLTK's Porter stems, each worked out once."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from typing import cast

_LONGEST_CACHED, _MOST_CACHED = 48, 2**17
_LONGEST_SUFFIX = 40  # More than all of Porter's steps together can read or remove.
_RUN_OF_Y = re.compile("(?:yy){4,}")
# For each value of `shortest`, the stems that have been worked out.
_known: dict[int, dict[str, str]] = {}


@cache
def porter() -> Callable[[str], str]:
    try:
        from nltk.stem.porter import PorterStemmer
    except ImportError as error:
        raise ImportError("use_stemmer=True needs NLTK's Porter stemmer: pip install nltk") from error
    return PorterStemmer().stem


def _long_stem(word: str) -> str:
    """NLTK takes quadratic time on a run of y. A long run is cut to 8 or 9, which stems alike."""
    word = word.lower()
    head, tail = word[:-_LONGEST_SUFFIX], word[-_LONGEST_SUFFIX:]
    short_head = _RUN_OF_Y.sub("y" * 8, head)
    return head + porter()(short_head + tail)[len(short_head) :]


def stems_of(words: Sequence[str], shortest: int = 0) -> list[str]:
    """`PorterStemmer().stem` of each word. Words of fewer than `shortest` characters stay as they are."""
    known = _known.setdefault(shortest, {})
    stems = list(map(known.get, words))
    if None not in stems:
        return cast(list[str], stems)
    new = {word: word for word, stem in zip(words, stems, strict=True) if stem is None}
    for word in new:
        if len(word) >= shortest:
            new[word] = _long_stem(word) if len(word) > _LONGEST_CACHED else porter()(word)
    # A full cache starts afresh, which keeps a look-up as cheap as a dict's.
    if len(known) + len(new) > _MOST_CACHED:
        known.clear()
    known.update(
        islice(((word, stem) for word, stem in new.items() if len(word) <= _LONGEST_CACHED), _MOST_CACHED)
    )
    return [new[word] if stem is None else stem for word, stem in zip(words, stems, strict=True)]

"""Splits a sentence or two with string methods, in less time than the compiled splitter takes to start."""

from collections.abc import Sequence
from functools import cache

from .schemes import SCHEMES, CharacterClass
from .splitting import Splitting

_MOST_CHARACTERS = 600
# In ordinary text, these schemes find nothing but letters and gaps.
_SIMPLE_SCHEMES = ("none", "words", "rouge-score", "unspaced")
_NOT_SIMPLE = "\0"


class _GapsAsSpaces(dict[int, str]):
    """A table for `str.translate`, which asks a scheme about each character once."""

    def __init__(self, scheme: str) -> None:
        self._kind = SCHEMES[scheme].kind

    def __missing__(self, code: int) -> str:
        simple = {CharacterClass.GAP: " ", CharacterClass.LETTER: chr(code)}
        return self.setdefault(code, simple.get(self._kind(chr(code)), _NOT_SIMPLE))


_table_of = cache(_GapsAsSpaces)


def short_words(texts: Sequence[str], how: Splitting) -> list[list[str]] | None:
    """The words that `how.split` finds in each text. None if the texts or the options need that method."""
    name = how.tokenize
    if not isinstance(name, str) or name not in _SIMPLE_SCHEMES or len(texts) > _MOST_CHARACTERS:
        return None
    if how.normalize is not None or how.use_stemmer or callable(how.sentences):
        return None
    if sum(map(len, texts)) > _MOST_CHARACTERS:
        return None
    rows = []
    for text in texts:
        if how.sentences and "\n" in text:
            return None
        text = text.lower() if how.lowercase else text
        if name != "none":
            text = SCHEMES[name].prepare(text).translate(_table_of(name))
            if _NOT_SIMPLE in text:
                return None
        rows.append(text.split())
    return rows

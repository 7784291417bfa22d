"""The built-in values of `normalize`."""

import unicodedata
from collections.abc import Callable
from string import punctuation

import numpy as np

from ..kernels.backend import host_loop
from ..support.ragged import Ints
from .alphabet import CharacterTable, alphabet_of
from .schemes import CharacterClass, Scheme
from .short_answers import normalized_answer
from .texts import Codes, Texts

_SPACE, _IN_WORD = 1, 2
_BLANK, _A, _N, _T, _H, _E = b" anthe"


def _traits(character: str) -> int:
    return _SPACE * character.isspace() | _IN_WORD * (character.isalnum() or character == "_")


_TRAITS = CharacterTable(_traits)


def _deleting(is_deleted: Callable[[str], bool]) -> Scheme:
    return Scheme(lambda each: CharacterClass.GAP if is_deleted(each) else CharacterClass.LETTER, True)


_WITHOUT_UNICODE_PUNCTUATION = _deleting(lambda character: unicodedata.category(character)[0] == "P")
_WITHOUT_ASCII_PUNCTUATION = _deleting(punctuation.__contains__)


@host_loop
def _drop_articles(codes: Codes, bounds: Ints, traits: Ints, out: Codes, out_bounds: Ints) -> int:
    """Put a space for each "a", "an" and "the", and then keep only single spaces between words."""
    size = out_bounds[0] = 0
    for row in range(len(bounds) - 1):
        at, end, first, spaced = bounds[row], bounds[row + 1], size, False
        while at < end:
            start, found = at, traits[codes[np.uint64(at)]]
            at += 1
            while at < end and found & traits[codes[np.uint64(at)]] & _IN_WORD:
                at += 1
            if at - start == 3:
                article = codes[start] == _T and codes[start + 1] == _H and codes[start + 2] == _E
            else:
                article = codes[start] == _A and (
                    at - start == 1 or (at - start == 2 and codes[at - 1] == _N)
                )
            if article or found & _SPACE:
                spaced = size > first
                continue
            out[size] = _BLANK
            size, spaced = size + spaced, False
            for kept in range(start, at):
                out[np.uint64(size)] = codes[np.uint64(kept)]
                size += 1
        out_bounds[row + 1] = size
    return size


def _no_punctuation(texts: Texts) -> Texts:
    """jiwer's `RemovePunctuation`."""
    return alphabet_of(_WITHOUT_UNICODE_PUNCTUATION, False).rewritten(texts, keep_gaps=False)


def _squad(texts: Texts) -> Texts:
    """SQuAD 1.1's rule: lowercase, and drop ASCII punctuation, articles and extra white space."""
    texts = alphabet_of(_WITHOUT_ASCII_PUNCTUATION, True).rewritten(texts, keep_gaps=False)
    _TRAITS.cover(texts)
    codes, bounds = np.empty_like(texts.codes), np.empty_like(texts.bounds)
    return Texts(codes[: _drop_articles(*texts, _TRAITS.entries, codes, bounds)], bounds)


def _answer(texts: Texts) -> Texts:
    return Texts.of(list(map(normalized_answer, texts.strings())))


NORMALIZERS = {"no-punctuation": _no_punctuation, "squad": _squad, "answer": _answer}

"""The built-in values of `normalize`."""

import unicodedata
from collections.abc import Callable
from string import ascii_lowercase, punctuation

import numpy as np

from ..kernels.backend import host_loop
from ..support.ragged import Ints
from .alphabet import CharacterTable, alphabet_of, lowercased
from .schemes import CharacterClass, Scheme
from .texts import Codes, Texts

_SPACE, _IN_WORD, _NUMBER, _PUNCTUATION, _MINUS, _LATIN = (1 << bit for bit in range(6))
# ASCII's hyphen, the minus sign, and the hyphens and short dashes that people write for either.
_MINUSES = "-\u2212\u2010\u2011\u2012\u2013\ufe63\uff0d"
_BLANK, _HYPHEN, _POINT, _COMMA, _LESS, _GREATER, _A, _N, _T, _H, _E = b" -.,<>anthe"


def _traits(character: str) -> int:
    return (
        _SPACE * character.isspace()
        | _IN_WORD * (character.isalnum() or character == "_")
        | _NUMBER * (unicodedata.category(character)[0] == "N")
        | _PUNCTUATION * (character in punctuation)
        | _MINUS * (character in _MINUSES)
        | _LATIN * (character in ascii_lowercase)
    )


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


@host_loop
def _keep_numbers(codes: Codes, bounds: Ints, traits: Ints, out: Codes, out_bounds: Ints) -> int:
    """Delete ASCII punctuation, except what belongs to the number in a word between spaces."""
    size = out_bounds[0] = 0
    for row in range(len(bounds) - 1):
        end = bounds[row]
        while end < bounds[row + 1]:
            # `first` and `last` are the word's first and last digit. The word ends after one space.
            start, first, last, found = end, -1, -1, 0
            while end < bounds[row + 1] and not found & _SPACE:
                found = traits[codes[np.uint64(end)]]
                if found & _NUMBER:
                    first, last = end if first < 0 else first, end
                end += 1
            for at in range(start, end):
                code = codes[np.uint64(at)]
                found = traits[code]
                kept = not found & _PUNCTUATION
                if at < last and found & (_PUNCTUATION | _MINUS):
                    before = traits[codes[at - 1]] if at > start else 0
                    code = np.uint32(_HYPHEN) if found & _MINUS else code
                    if at > first:
                        after = at + 1
                        while after <= last and traits[codes[after]] & _NUMBER:
                            after += 1
                        kept = not (code == _COMMA and before & _NUMBER != 0 and after - at == 4)
                    elif code == _POINT:
                        in_ellipsis = at > start and codes[at - 1] == _POINT
                        kept = at + 1 == first and not before & _LATIN and not in_ellipsis
                    else:
                        kept = code in (_LESS, _GREATER) or (code == _HYPHEN and not before & _LATIN)
                out[np.uint64(size)] = code
                size += kept
        out_bounds[row + 1] = size
    return size


def _shortened(loop: Callable[[Codes, Ints, Ints, Codes, Ints], int], texts: Texts) -> Texts:
    _TRAITS.cover(texts)
    codes, bounds = np.empty_like(texts.codes), np.empty_like(texts.bounds)
    return Texts(codes[: loop(*texts, _TRAITS.entries, codes, bounds)], bounds)


def _no_punctuation(texts: Texts) -> Texts:
    """jiwer's `RemovePunctuation`."""
    return alphabet_of(_WITHOUT_UNICODE_PUNCTUATION, False).rewritten(texts, keep_gaps=False)


def _squad(texts: Texts) -> Texts:
    """SQuAD 1.1's rule: lowercase, and drop ASCII punctuation, articles and extra white space."""
    return _shortened(_drop_articles, alphabet_of(_WITHOUT_ASCII_PUNCTUATION, True).rewritten(texts, False))


def _answer(texts: Texts) -> Texts:
    """SQuAD's rule, but numbers keep their meaning, and a text that would be empty is only lowercased.

    A word keeps all between its first and last digit but commas before three digits. Before its first
    digit it keeps "<" and ">", and a minus or a decimal point that follows no Latin letter.
    """
    lower = lowercased(texts)
    answers = _shortened(_drop_articles, _shortened(_keep_numbers, lower))
    emptied = (answers.bounds[1:] == answers.bounds[:-1]).nonzero()[0]
    if not len(emptied):
        return answers
    return answers.replaced(emptied, Texts.of([" ".join(text.split()) for text in lower.strings_at(emptied)]))


NORMALIZERS = {"no-punctuation": _no_punctuation, "squad": _squad, "answer": _answer}

"""The rules of the built-in ways to split text.

A scheme gives each character a class. One state machine, `step`, finds the words from the classes.
"""

import re
import unicodedata
from collections.abc import Callable
from enum import IntEnum
from itertools import groupby
from string import ascii_lowercase, digits, punctuation
from typing import NamedTuple

from .unicode_ranges import CHINESE, NUMBERS, PUNCTUATION, SYMBOLS, is_unspaced, unspaced_script

CHRF_CHARACTERS = "chrf-characters"
"""Every character but whitespace."""
CHRF_CHARACTERS_AND_SPACES = "chrf-characters-and-spaces"
"""Every character."""
CHRF_WORDS = "chrf-words"
"""The words of chrF++."""


class CharacterClass(IntEnum):
    GAP = 0  # Dropped, and ends a word.
    LETTER = 1
    SYMBOL = 2  # A word by itself.
    UNSPACED = 3  # A word by itself, with the marks that follow it.
    MARK = 4  # A letter, unless it follows an unspaced character.
    UNSPACED_MARK = 5
    DIGIT = 6  # These three are for sacreBLEU's rules: 13a keeps "3.5" whole and splits "3-5".
    POINT = 7
    DASH = 8


Classify = Callable[[str], CharacterClass]
"""Gives the class of a character."""


class LastCharacter(IntEnum):
    """What the last character was."""

    OUTSIDE = 0
    WORD = 1
    UNSPACED = 2
    DIGIT = 3
    POINT_AFTER_DIGIT = 4
    # 13a's pattern takes two characters at a time, so it detaches only every other point of a run.
    DETACHED_POINT = 5
    MISSED_POINT = 6


def step(state: LastCharacter, kind: CharacterClass) -> tuple[LastCharacter, int]:
    """The next state, and 1 if a word starts here, or -1 if the last two words merge, as in "3.5"."""
    in_word = state in (LastCharacter.WORD, LastCharacter.DIGIT)
    if kind == CharacterClass.GAP:
        return LastCharacter.OUTSIDE, 0
    if kind == CharacterClass.SYMBOL or (kind == CharacterClass.DASH and state == LastCharacter.DIGIT):
        return LastCharacter.OUTSIDE, 1
    if kind in (CharacterClass.MARK, CharacterClass.UNSPACED_MARK) and state == LastCharacter.UNSPACED:
        return LastCharacter.UNSPACED, 0
    if kind in (CharacterClass.UNSPACED, CharacterClass.UNSPACED_MARK):
        return LastCharacter.UNSPACED, 1
    if kind == CharacterClass.POINT:
        following = {
            LastCharacter.DIGIT: LastCharacter.POINT_AFTER_DIGIT,
            LastCharacter.DETACHED_POINT: LastCharacter.MISSED_POINT,
        }
        return following.get(state, LastCharacter.DETACHED_POINT), 1
    if kind == CharacterClass.DIGIT and state == LastCharacter.POINT_AFTER_DIGIT:
        return LastCharacter.DIGIT, -1
    if kind == CharacterClass.DIGIT:
        return LastCharacter.DIGIT, int(not in_word and state != LastCharacter.MISSED_POINT)
    return LastCharacter.WORD, int(not in_word)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _spaced_kind(character: str) -> CharacterClass:
    return CharacterClass.GAP if character.isspace() else CharacterClass.LETTER


_KINDS_13A = {
    **dict.fromkeys(punctuation.replace("'", ""), CharacterClass.SYMBOL),
    **dict.fromkeys(digits, CharacterClass.DIGIT),
    **dict.fromkeys(".,", CharacterClass.POINT),
    "-": CharacterClass.DASH,
}


def _13a_kind(character: str) -> CharacterClass:
    return _KINDS_13A.get(character) or _spaced_kind(character)


def _char_kind(character: str) -> CharacterClass:
    return CharacterClass.GAP if character.isspace() else CharacterClass.SYMBOL


def _zh_kind(character: str) -> CharacterClass:
    return _char_kind(character) if character in CHINESE else _13a_kind(character)


def _intl_kind(character: str) -> CharacterClass:
    if character in NUMBERS:
        return CharacterClass.DIGIT
    if character in PUNCTUATION:
        return CharacterClass.POINT
    return CharacterClass.SYMBOL if character in SYMBOLS else _spaced_kind(character)


def _script_kind(character: str) -> CharacterClass | None:
    if is_unspaced(character):
        return CharacterClass.UNSPACED_MARK if _is_mark(character) else CharacterClass.UNSPACED
    return CharacterClass.MARK if _is_mark(character) else None


def _tibetan_kind(character: str) -> CharacterClass | None:
    """The tsheg ends a syllable as a space ends a word. Other punctuation, such as the shad, stands alone."""
    if unspaced_script(character) != "Tibetan" or unicodedata.category(character)[0] != "P":
        return None
    return CharacterClass.GAP if character in "\u0f0b\u0f0c" else CharacterClass.SYMBOL


def _splitting_scripts(otherwise: Classify, tibetan: bool = True) -> Classify:
    def kind(character: str) -> CharacterClass:
        found = _tibetan_kind(character) if tibetan else None
        return _script_kind(character) or otherwise(character) if found is None else found

    return kind


def _words_kind(character: str) -> CharacterClass:
    return _script_kind(character) or (
        CharacterClass.LETTER if character.isalpha() or character.isdecimal() else CharacterClass.GAP
    )


def _rouge_kind(character: str) -> CharacterClass:
    return CharacterClass.LETTER if character in ascii_lowercase + digits else CharacterClass.GAP


def _without_markup(text: str) -> str:
    """What 13a does first. The order matters: "&amp;lt;" becomes "<", and a final "-\\n" keeps its dash."""
    text = text.rstrip().replace("<skipped>", "").replace("-\n", "")
    return text.replace("&quot;", '"').replace("&amp;", "&").replace("&lt;", "<").replace("&gt;", ">")


def _in_markup(character: str) -> bool:
    return character in "<&\n"


# Characters that change how a word is drawn, and not which word it is. The zero-width space and the
# invisible operators of mathematics are not among them, since they stand between words.
_ONLY_SHAPES = re.compile(
    "["
    "\u200c\u200d\u034f\u2060\ufeff"  # Joiners and non-joiners
    "\xad"  # The soft hyphen
    "\u0640\u07fa\u180a"  # Strokes that stretch a word: Arabic's tatweel, and N'Ko's and Mongolian's
    "\ufe00-\ufe0f\U000e0100-\U000e01ef\u180b-\u180f"  # Variation selectors, Mongolian's vowel separator
    "\u200e\u200f\u061c\u202a-\u202e\u2066-\u206f"  # Controls of direction and of shaping
    "\u17b4\u17b5\u070f"  # Khmer's invisible vowels, and Syriac's line over an abbreviation
    "\U00013430-\U0001343f\U0001bca0-\U0001bca3"  # The layout of hieroglyphs and of shorthand
    "\U000e0001\U000e0020-\U000e007f"  # Tags
    "]"
)
_MAYBE_MANY_MARKS = re.compile(r"[^\w\s]{64,}")


def _in_canonical_order(run: re.Match[str]) -> str:
    parts = "".join(unicodedata.normalize("NFD", character) for character in run[0])
    groups = groupby(parts, lambda part: unicodedata.combining(part) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def in_one_spelling(text: str) -> str:
    text = _ONLY_SHAPES.sub("", text)
    # Python's NFC takes quadratic time to sort a run of marks, so long runs reach it sorted.
    if len(text) > 1000:
        text = _MAYBE_MANY_MARKS.sub(_in_canonical_order, text)
    # Python lowercases İ to an i with a second dot.
    return unicodedata.normalize("NFC", text).lower().replace("i\u0307", "i")


def _may_compose(character: str) -> bool:
    # Besides marks, Hangul's vowels and finals and two Kirat Rai vowels join the character before them.
    joins = "\u1161" <= character <= "\u11c2" or character in "\U00016d67\U00016d68"
    return joins or _is_mark(character) or not unicodedata.is_normalized("NFC", character)


def _has_other_spellings(character: str) -> bool:
    return _may_compose(character) or bool(_ONLY_SHAPES.match(character))


class Scheme(NamedTuple):
    kind: Classify
    by_character: bool = False
    """Every character that is not a gap is a token, and its code point is its ID."""
    lowercases: bool = False
    prepare: Callable[[str], str] = str
    """What is done to the whole text first."""
    needs_preparing: Callable[[str], bool] = lambda character: False
    """Whether `prepare` may change a text with this character. Other texts skip `prepare`."""
    bare_ends: bool = False
    """A point at either end of the text stays with the digit beside it. 13a adds spaces there first."""
    strips_start: bool = False
    """For `bare_ends`, whether the text starts after its leading gaps. It always ends before its last."""


SCHEMES = {
    "13a": Scheme(_13a_kind, prepare=_without_markup, needs_preparing=_in_markup),
    "none": Scheme(_spaced_kind),
    "words": Scheme(
        _words_kind, lowercases=True, prepare=in_one_spelling, needs_preparing=_has_other_spellings
    ),
    "multilingual": Scheme(
        _splitting_scripts(_13a_kind), prepare=_without_markup, needs_preparing=_in_markup
    ),
    "unspaced": Scheme(_splitting_scripts(_spaced_kind)),
    "rouge-score": Scheme(_rouge_kind, lowercases=True, prepare=str.lower),
    "characters": Scheme(_spaced_kind, by_character=True),
    "intl": Scheme(_intl_kind, bare_ends=True),
    "zh": Scheme(_zh_kind, bare_ends=True, strips_start=True),
    "char": Scheme(_char_kind),
    CHRF_CHARACTERS: Scheme(_spaced_kind, by_character=True),
    CHRF_CHARACTERS_AND_SPACES: Scheme(_spaced_kind, by_character=True),
    CHRF_WORDS: Scheme(_spaced_kind),
}


# What three names stood for in earlier releases. They identify the corpus of a state that was saved then.
EARLIER_SCHEMES = {
    "words-0.2": SCHEMES["words"]._replace(
        prepare=lambda text: unicodedata.normalize("NFC", text).lower(), needs_preparing=_may_compose
    ),
    "multilingual-0.3": SCHEMES["multilingual"]._replace(kind=_splitting_scripts(_13a_kind, tibetan=False)),
    "unspaced-0.3": Scheme(_splitting_scripts(_spaced_kind, tibetan=False)),
}
SCHEMES |= EARLIER_SCHEMES

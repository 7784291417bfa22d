"""Porter's stemmer, with the changes that NLTK's `PorterStemmer` makes by default.

A word passes through the steps in order. In each, the first rule that fits replaces the word's suffix.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..kernels.backend import host_loop
from ..support.ragged import Ints
from .alphabet import lowercased
from .texts import Codes, Texts

# What a rule may need of the stem, which is the word without the suffix. A stem's measure is how often a
# consonant follows a vowel in it.
_ANY = 0
_EMPTY, _ONE_LETTER, _HAS_VOWEL, _MEASURE_1, _MEASURE_2 = (1 << bit for bit in range(5))
_CONSONANT_LAST = 1 << 5  # And more than one letter.
_DOUBLED = 1 << 6  # Ends in a double consonant other than ll, ss and zz. The rule drops one of the two.
_SHORT = 1 << 7  # Has measure 1 and a short last syllable, as in "hop" and "at".
_LONG = 1 << 8  # Has measure 1 or more, and is not short.

# A rule is "suffix>replacement". Letters before a "|" must match too, but count as part of the stem.
# A rule that changes nothing keeps the word from the later rules of its step.
_WHOLE_WORDS = (
    "sky>sky skies>sky dying>die lying>lie tying>tie news>news innings>inning inning>inning outings>outing "
    "outing>outing cannings>canning canning>canning howe>howe proceed>proceed exceed>exceed succeed>succeed"
)
_STEPS = [
    [(_ONE_LETTER, "ies>ie"), (_ANY, "sses>ss ies>i ss>ss s>")],
    [
        (_ONE_LETTER, "ied>ie"),
        (_MEASURE_1, "eed>ee"),
        (_ANY, "ied>i eed>eed at|ed>e at|ing>e iz|ed>e iz|ing>e"),
        # NLTK names its rule for double consonants "*d", and also matches those two characters.
        (_HAS_VOWEL, "bl|ed>e bl|ing>e *ded>d *ding>d"),
        (_HAS_VOWEL | _DOUBLED, "ed> ing>"),
        (_SHORT, "ed>e ing>e"),
        (_HAS_VOWEL, "ed> ing>"),
    ],
    [(_CONSONANT_LAST, "y>i")],
    [(_MEASURE_1, "alli>al")],
    [
        (_MEASURE_1, "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble entli>ent eli>e"),
        (_MEASURE_1, "ousli>ous ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive"),
        (_MEASURE_1, "biliti>ble fulli>ful l|ogi>og ization>ize"),
        (_ANY, "ization>ization"),
        (_MEASURE_1, "ation>ate"),
    ],
    [(_MEASURE_1, "icate>ic ative> alize>al iciti>ic ical>ic ful> ness>")],
    [
        (_MEASURE_2, "al> ance> ence> er> ic> able> ible> ant> s|ion> t|ion> ou> ism> ate> iti> ous> ive>"),
        (_MEASURE_2, "ize> ement> ment>"),
        (_ANY, "ment>ment"),
        (_MEASURE_2, "ent>"),
    ],
    [(_LONG, "e>")],
    [(_MEASURE_2, "l|l>")],
]


def _packed(letters: str) -> int:
    """A byte for each of up to eight letters, with the last letter lowest."""
    return int.from_bytes(letters.encode(), "big")


# The columns of a rule.
_STEP, _NEXT_STEP, _NEEDS, _ENDING, _MASK, _CUT, _ADDED, _REPLACEMENT = range(8)


def _rules() -> Iterator[tuple[int, ...]]:
    groups = [(step, step + 1, *group) for step, groups in enumerate(_STEPS) for group in groups]
    for step, next_step, needs, rules in [(0, len(_STEPS), _EMPTY, _WHOLE_WORDS), *groups]:
        for rule in rules.split():
            pattern, replacement = rule.split(">")
            ending, suffix = pattern.replace("|", ""), pattern.rpartition("|")[2]
            matched = _packed(ending), (1 << 8 * len(ending)) - 1 if len(ending) < 8 else -1
            yield step, next_step, needs, *matched, len(suffix), len(replacement), _packed(replacement)


# The rules for words that end in the ASCII character c are `_RULES[_FIRST_RULE[c]:_FIRST_RULE[c + 1]]`.
_RULES = np.array(sorted(_rules(), key=lambda rule: rule[_ENDING] & 0xFF), np.int64)
_FIRST_RULE = (_RULES[:, _ENDING] & 0xFF).searchsorted(np.arange(129))
_VOWELS, _NEVER_SHORT, _STAY_DOUBLE = (np.isin(range(128), list(each)) for each in (b"aeiou", b"wxy", b"lsz"))
_Y = ord("y")


@host_loop
def _stem(
    codes: Codes, bounds: Ints, lower: Codes, lower_bounds: Ints, shortest: int, out: Codes, out_bounds: Ints
) -> int:
    """Each word is copied to `out`, and changed there. Characters past ASCII read as 127, a consonant."""
    end = out_bounds[0] = 0
    for word in range(len(bounds) - 1):
        length, start = bounds[word + 1] - bounds[word], end
        source, edges = (codes, bounds) if length < shortest else (lower, lower_bounds)
        for at in range(edges[word], edges[word + 1]):
            out[np.uint64(end)] = source[np.uint64(at)]
            end += 1
        step, changed = 0, length >= max(shortest, 3)
        while changed:
            ending, changed = 0, False
            for at in range(max(start, end - 8), end):
                ending = ending << 8 | min(int(out[np.uint64(at)]), 127)
            for rule in range(_FIRST_RULE[ending & 0xFF], _FIRST_RULE[(ending & 0xFF) + 1]):
                if ending & _RULES[rule, _MASK] != _RULES[rule, _ENDING] or _RULES[rule, _STEP] < step:
                    continue
                stop, needs = end - _RULES[rule, _CUT], _RULES[rule, _NEEDS]
                # `vowels` has a bit for each of the stem's last three letters, with the last lowest.
                vowels = any_vowel = measure = last = 0
                for at in range(start, stop):
                    last = min(int(out[np.uint64(at)]), 127)
                    vowel = int(_VOWELS[last]) | (int(last == _Y) & int(at > start) & ~vowels)
                    measure += vowels & ~vowel & 1
                    vowels, any_vowel = (vowels << 1 | vowel) & 7, any_vowel | vowel
                size = stop - start
                consonant_last = size > 1 and vowels & 1 == 0
                short = measure == 1 and vowels == 0b010 and (size == 2 or not _NEVER_SHORT[last])
                doubled = consonant_last and out[stop - 1] == out[stop - 2] and not _STAY_DOUBLE[last]
                facts = _EMPTY * (size == 0) | _ONE_LETTER * (size == 1) | _HAS_VOWEL * any_vowel
                facts |= _MEASURE_1 * (measure > 0) | _MEASURE_2 * (measure > 1) | _DOUBLED * doubled
                facts |= (
                    _CONSONANT_LAST * consonant_last | _SHORT * short | _LONG * (measure > 0 and not short)
                )
                if facts & needs == needs:
                    end = stop - 1 if needs & _DOUBLED else stop
                    for letter in range(_RULES[rule, _ADDED] - 1, -1, -1):
                        out[end] = _RULES[rule, _REPLACEMENT] >> 8 * letter & 0xFF
                        end += 1
                    step, changed = _RULES[rule, _NEXT_STEP], True
                    break
        out_bounds[word + 1] = end
    return end


def stemmed(words: Texts, shortest: int) -> Texts:
    """The lowercase stem of each word. Words of fewer than `shortest` characters stay as they are."""
    lower = lowercased(words)
    codes, bounds = np.empty_like(lower.codes), np.empty_like(lower.bounds)
    return Texts(codes[: _stem(*words, *lower, shortest, codes, bounds)], bounds)


def stems_of(words: Sequence[str], shortest: int = 0) -> list[str]:
    """The same as `stemmed`, for strings."""
    return stemmed(Texts.of(words), shortest).strings()

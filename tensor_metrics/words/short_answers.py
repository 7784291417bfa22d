"""`normalize="answer"`: two texts become equal only where a reader would call them the same answer.

The steps run in order, each on what the one before has left. In doubt, a step keeps a mark: a right answer
that goes unpaid does less harm than a wrong one that is paid.
"""

import re
import unicodedata
from functools import cache
from typing import Any

from .schemes import in_one_spelling

_PLAIN_FORMS = str.maketrans(
    {
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # Full-width ASCII
        **dict.fromkeys("‘’‚‛ʼ", "'"),
        **dict.fromkeys("“”„‟«»‹›", '"'),
        **dict.fromkeys("‐‑‒–—―−﹣", "-"),
    }
)
# Unicode files these under punctuation, but they carry meaning.
_SIGNS = "′″‴‰‱§"

# After `_marks_beyond_ascii`, all that is no space, digit or ASCII mark is a letter or its accent.
_LETTER = r"[^\s\d!-@\[-`{-~]"
_ALPHANUMERIC = r"[^\s!-/:-@\[-`{-~]"
_WORD = rf"{_ALPHANUMERIC}+(?:[.']{_ALPHANUMERIC}+)*"

# The start of a number, of a bracket, or of a variable.
_OPERAND = rf"(?:\.?\d|\((?!{_LETTER}{{2}})|(?!a ){_LETTER}(?!{_LETTER}))"

_MARK_BEYOND_ASCII = re.compile(r"[^\x00-\x7f\w\s]|[²³¹¼-¾⁰-₉⅐-⅟]")
_EMPHASIS = re.compile(
    r"(?<![a-z\d)\]}*_\\])(\*{1,3}|_{1,3})(?=[^\s*])(.{1,500}?)(?<=[^\s*])\1(?![a-z\d(\[{*_])"
)
_ENDS_WITH_OPERAND = re.compile(rf"(?:[\d)\]}}]|(?<!{_LETTER}){_LETTER})\s*$")
_TWO_LETTERS = re.compile(_LETTER * 2)
_IN_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")


@cache
def _stands_for(mark: str) -> str:
    kind = unicodedata.category(mark)
    # East Asian brackets are quotation marks.
    is_bracket = kind in ("Ps", "Pe") and not "\u3000" <= mark <= "\u303f"
    if kind[0] == "S" or kind == "No" or is_bracket or mark in _SIGNS:
        return f" {mark} "
    return " " if kind[0] == "P" else mark


def _marks_beyond_ascii(text: str) -> str:
    """Prose's punctuation becomes a space, except between digits, and a sign is set apart."""

    def replacement(found: re.Match[str]) -> str:
        around = text[found.start() - 1 : found.end() + 1 : 2] if found.start() else ""
        return f" {found[0]} " if len(around) == 2 and around.isdecimal() else _stands_for(found[0])

    return _MARK_BEYOND_ASCII.sub(replacement, text)


def _without_emphasis(found: re.Match[str]) -> str:
    """In `2 *x* 3`, the stars multiply."""
    before = found.string[max(0, found.start() - 20) : found.start()]
    is_product = _ENDS_WITH_OPERAND.search(before) and not _TWO_LETTERS.search(found[2])
    return found[0] if is_product else _EMPHASIS.sub(_without_emphasis, found[2])


def _decimal(found: re.Match[str]) -> str:
    return f"{found[1] or 0}.{found[2]}".rstrip("0").removesuffix(".")


def _commas_as_in_a_tuple(found: re.Match[str]) -> str:
    return re.sub(r"(?<=\d) ?, ?(?=\d)", ",", found[0])


_RULES: list[tuple[Any, Any]] = [
    # Markup. A minus before a number or a variable is no bullet.
    (rf"^(?:#{{1,6}}|\*|-(?= [*_`]*{_LETTER}{{2}})) ", ""),
    (r"(?<!\d)`+|`+(?!\d)", ""),
    (_EMPHASIS, _without_emphasis),
    (r"^(?:\\\((.*)\\\)|\\\[(.*)\\\]|\$\$?([^$]+)\$\$?)\.?$", r"\1\2\3"),
    (r"\\(?=[$%])", ""),
    (r"\\[a-z]+", r"\g<0> "),
    # Units beside a number, but not the remainder in `7 % 3`.
    (rf"(?<=\d) ?[$%](?:(?![-+ ]*{_OPERAND})|(?= ?- ?[\d.]+%))", ""),
    (r"(?<!\d)\$ ?(?=[-+]?\.?\d)|^% ?(?=\d)", ""),
    # Brackets around one word, but not those of `f(x)` or `(-2)^2`.
    (
        rf"(?<!{_ALPHANUMERIC})(?<![)\]}}])(?:\(({_WORD})\)|\[({_WORD})\])(?!{_ALPHANUMERIC}|[(\[{{])",
        r"\1\2;",
    ),
    (rf"^\(([-+]{_WORD})\)\.?$|^({_WORD})\)", r"\1\2;"),
    (r"^ ?\+", ""),
    # A number's spelling. A version such as 1.10.0 is no number.
    (r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)", lambda found: found[0].replace(",", "")),
    (r"(?<![a-z\d.])(\d*)\.(\d+)(?!\.?\d)", _decimal),
    (_IN_BRACKETS, _commas_as_in_a_tuple),
    # Marks inside a word, as in X-ray, U.S. and O'Brien.
    (rf"(?<={_LETTER}{{2}})-(?={_ALPHANUMERIC})|(?<={_ALPHANUMERIC})-(?={_LETTER}{{2}})", ""),
    (rf"(?<={_LETTER})[.'](?={_LETTER})|(?<=\d)'(?={_LETTER})", ""),
    # Articles, while the punctuation still shows that the "a" of `A, C` or `(A) Paris` is none.
    (rf"(?<![^\s\"'(\[])(?:the (?=[^\s.,;:!?])|an? [\"']?(?!(?:and|or)\b)(?={_LETTER}{{2}}))", ""),
    # Prose's punctuation. Kept: marks between digits, and the marks of `1, -2`, `3!`, `!=` and `f'(x)`.
    (
        r"((?<=\d)[.,;:?'\"]+(?=\d)|,(?= ?[-+])|(?<=[\d)]) ?!+|!(?==)|'+(?=\())|[.,;:!?'\"]+",
        lambda found: found[1] or " ",
    ),
    # What is left of ASCII's marks is a sign, and a token by itself.
    (r"[!#-&(-+\-/<->@\[-`{-~]|[,'](?!\d)", r" \g<0> "),
]
_STEPS = [(re.compile(pattern), replacement) for pattern, replacement in _RULES]


def normalized_answer(text: str) -> str:
    """The answer's tokens, with a space between them. A text of nothing but punctuation keeps it."""
    whole = " ".join(in_one_spelling(text).casefold().translate(_PLAIN_FORMS).split())
    text = " ".join(_marks_beyond_ascii(whole).split())
    for pattern, replacement in _STEPS:
        text = pattern.sub(replacement, text)
    return " ".join(text.split()) or whole

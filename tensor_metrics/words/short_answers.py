"""`normalize="answer"`: two texts become equal only where a reader would call them the same answer.

The rules run in order, each on what the one before has left. In doubt, a rule keeps a mark: a right answer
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
_SIGNS = "′″‴‰‱§·"
# A comma that later rules leave alone. `_PLAIN_FORMS` has taken this full-width one out of the text.
_TUPLE_COMMA = " ， "

# Once the marks beyond ASCII are gone or set apart, all that is no space, digit or ASCII mark is a letter.
_LETTER = r"[^\s\d!-@\[-`{-~]"
_ALPHANUMERIC = r"[^\s!-/:-@\[-`{-~]"
# In Thai, Chinese, Korean and their like, a number follows a word without a space, and so does its minus.
_UNSPACED = r"\u0e00-\u11ff\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
_SPACED_LETTER = rf"[^\s\d!-@\[-`{{-~{_UNSPACED}]"
_WORD = rf"{_ALPHANUMERIC}+(?:[.']{_ALPHANUMERIC}+)*"
_VARIABLE = rf"(?<!{_LETTER}){_SPACED_LETTER}(?!{_LETTER})"
_OPERAND_AHEAD = rf"[-+ ]*(?:\.?\d|\((?!{_LETTER}{{2}})|(?!a ){_VARIABLE})"
_OPERATORS = tuple("*/^!-+")

_MARK_BEYOND_ASCII = re.compile(r"[^\x00-\x7f\w\s]|[²³¹¼-¾⁰-₉⅐-⅟]")
_EMPHASIS = re.compile(
    r"(?<![a-z\d)\]}*_\\])(\*{1,3}|_{1,3})(?=[^\s*])(.{1,500}?)(?<=[^\s*])\1(?![a-z\d(\[{*_])"
)
_ARTICLE = re.compile(
    rf"(?<![^\s\"'(\[])(?:the (?=[^\s.,;:!?])|an? [\"']?(?!(?:and|or)\b)(?={_LETTER}{{2}}))"
)


@cache
def _stands_for(mark: str) -> str:
    kind = unicodedata.category(mark)
    # East Asian brackets are quotation marks.
    is_bracket = kind in ("Ps", "Pe") and not "\u3000" <= mark <= "\u303f"
    if kind[0] == "S" or kind == "No" or is_bracket or mark in _SIGNS:
        return f" {mark} "
    return " " if kind[0] == "P" else mark


def _mark_beyond_ascii(found: re.Match[str]) -> str:
    """Prose's punctuation becomes a space, except between digits, and a sign is set apart."""
    around = found.string[found.start() - 1 : found.end() + 1 : 2] if found.start() else ""
    if len(around) == 2 and around.isdecimal():
        return f" {found[0]} "
    # Chinese parts a foreign name's words with the dot that elsewhere multiplies.
    return " " if found[0] == "·" and re.fullmatch(f"[{_UNSPACED}]{{2}}", around) else _stands_for(found[0])


def _neighbours(found: re.Match[str]) -> tuple[str, str]:
    """A little of the text on each side, without the space next to the match."""
    start, end = found.span()
    return found.string[max(0, start - 4) : start].rstrip(), found.string[end : end + 8].lstrip()


def _without_emphasis(found: re.Match[str]) -> str:
    """In `2 *x* 3`, the stars multiply."""
    before, after = _neighbours(found)
    is_between_operands = re.search(rf"(?:[\d)\]}}]|{_VARIABLE})$", before) and re.match(
        _OPERAND_AHEAD, after
    )
    if is_between_operands and not re.search(_LETTER * 2, found[2]):
        return found[0]
    return _EMPHASIS.sub(_without_emphasis, found[2])


def _without_brackets(found: re.Match[str]) -> str:
    """In `1/(2x)`, the word is a product that needs them. The semicolon keeps `(A)` from being an article."""
    (before, after), word = _neighbours(found), found[1] or found[2]
    is_atom = len(word) == 1 or word.replace(".", "").isdecimal()
    in_formula = before.endswith(_OPERATORS) or after.startswith(_OPERATORS)
    return f"{word};" if not in_formula else word if is_atom else found[0]


def _with_tuple_commas(found: re.Match[str]) -> str:
    """`(1,100)` is a pair. In `(1,000)`, `(1,100, 5)` and `(1,100 people)`, the comma marks thousands."""
    is_bare = not re.search(rf", |{_LETTER}", found[0])
    thousands = r"0\d\d\b" if is_bare else r"\d{3}\b"
    return re.sub(rf"(?<=\d) ?,(?!{thousands}) ?(?=\d)", _TUPLE_COMMA, found[0])


def _decimal(found: re.Match[str]) -> str:
    return f"{found[1] or 0}.{found[2]}".rstrip("0").removesuffix(".")


def _without_hyphens(found: re.Match[str]) -> str:
    """They go from `COVID-19` and `X-ray`, but in `x^2-xy` and `1-sin(x)` they subtract."""
    if re.search(r"[\^=+*\\]|[a-z]\(", found[0]):
        return found[0]
    word = _SPACED_LETTER * 2
    return re.sub(rf"(?<={word})-(?={_ALPHANUMERIC})|(?<={_ALPHANUMERIC})-(?={word})", "", found[0])


_RULES: list[tuple[Any, Any]] = [
    # Markup. A minus before a number or a variable is no bullet.
    (rf"^(?:#{{1,6}}|\*|-(?= [*_`]*{_LETTER}{{2}})) ", ""),
    (r"(?<!\d)`+|`+(?!\d)", ""),
    (_EMPHASIS, _without_emphasis),
    (r"^(?:\\\((.*)\\\)|\\\[(.*)\\\]|\$\$?([^$]+)\$\$?)\.?$", r"\1\2\3"),
    (r"\\(?=[$%])", ""),
    (r"\\[a-z]+", r"\g<0> "),
    (rf"(?<![^\s(\[\"])'([^']+)'(?!{_ALPHANUMERIC})", r'"\1"'),
    # Units beside a number, as in `10%-20%`, but not the remainder in `7 % 3`.
    (rf"(?<=\d) ?[$%](?:(?!{_OPERAND_AHEAD})|(?= ?- ?[\d.]+%))", ""),
    (r"(?<!\d)\$ ?(?=[-+]?\.?\d)|^% ?(?=\d)", ""),
    # Brackets around one word, but not those of `f(x)` or `(-2)^2`.
    (
        rf"(?<!{_ALPHANUMERIC})(?<![)\]}}])(?:\(({_WORD})\)|\[({_WORD})\])(?!{_ALPHANUMERIC}|[(\[{{])",
        _without_brackets,
    ),
    (rf"^\(([-+]{_WORD})\)\.?$|^({_WORD})\)", r"\1\2;"),
    (r"^ ?\+", ""),
    # A number's spelling. A version such as 1.10.0 is no number.
    (r"[(\[{][^()\[\]{}]*[)\]}]", _with_tuple_commas),
    (r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)", lambda found: found[0].replace(",", "")),
    (r"(?<![a-z\d.])(\d*)\.(\d+)(?!\.?\d)", _decimal),
    (r"(?<=\d) : (?=\d)", ":"),
    # Marks inside a word, as in X-ray, U.S. and O'Brien.
    (r"(?<!\S)[^\s-]*-\S+", _without_hyphens),
    (rf"(?<={_LETTER})[.'](?={_LETTER})|(?<=\d)'(?={_LETTER})", ""),
    # Articles, while the punctuation still shows that the "a" of `A, C` is none.
    (_ARTICLE, ""),
    (rf"({_VARIABLE})('+)", lambda found: found[1] + " ′ " * len(found[2])),
    # Prose's punctuation. Marks between digits stay, and those of `1, -2`, `3!` and `!=`.
    (
        r"((?<=\d)[.,;:?'\"]+(?=\d)|,(?= ?[-+])|(?<=[\d)]) ?!+|!(?==))|[.,;:!?'\"]+",
        lambda found: found[1] or " ",
    ),
    # What is left of ASCII's marks is a sign, and a token by itself.
    (r"[!#-&(-+\-/<->@\[-`{-~]|,(?!\d)", r" \g<0> "),
]
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _RULES]


def normalized_answer(text: str) -> str:
    """The answer's tokens, with a space between them. A text of nothing but punctuation keeps it."""
    text = whole = " ".join(in_one_spelling(text).casefold().translate(_PLAIN_FORMS).split())
    if not text.isascii():
        text = " ".join(_MARK_BEYOND_ASCII.sub(_mark_beyond_ascii, text).split())
    # Most answers have no mark, and then only one rule can apply.
    for pattern, replacement in [(_ARTICLE, "")] if text.replace(" ", "").isalnum() else _COMPILED:
        text = pattern.sub(replacement, text)
    return " ".join(text.split()) or whole

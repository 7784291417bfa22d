"""The built-in values of `normalize`."""

import re
import unicodedata
from string import punctuation

_WITHOUT_PUNCTUATION = str.maketrans("", "", punctuation)
_AS_HYPHENS = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\ufe63\uff0d", "-"))


def _no_punctuation(text: str) -> str:
    return "".join(character for character in text if unicodedata.category(character)[0] != "P")


def _without_articles(text: str) -> str:
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", text).split())


def _squad(text: str) -> str:
    return _without_articles(text.lower().translate(_WITHOUT_PUNCTUATION))


def _answer_word(word: str) -> str:
    digits = [at for at, character in enumerate(word) if unicodedata.category(character)[0] == "N"]
    if not digits:
        return word.translate(_WITHOUT_PUNCTUATION)
    word, first, end = word.translate(_AS_HYPHENS), digits[0], digits[-1] + 1
    signs = re.sub(
        r"((?<![a-z])-|[<>]|(?<![a-z.])\.$)|.",
        lambda found: found[1] or found[0].translate(_WITHOUT_PUNCTUATION),
        word[:first],
    )
    number = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", word[first:end])
    return signs + number + word[end:].translate(_WITHOUT_PUNCTUATION)


def _answer(text: str) -> str:
    words = text.lower().split()
    return _without_articles(" ".join(map(_answer_word, words))) or " ".join(words)


NORMALIZERS = {"no-punctuation": _no_punctuation, "squad": _squad, "answer": _answer}

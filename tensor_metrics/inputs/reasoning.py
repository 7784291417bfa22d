"""Where the reasoning in a text ends and its answer begins."""

import re
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

THINK, END_THINK = "<think>", "</think>"
_ANSWER, _END_ANSWER = "<answer>", "</answer>"


class Family(NamedTuple):
    """How one family of models marks its reasoning."""

    opens: re.Pattern[str]
    closes: re.Pattern[str]
    markers: tuple[str, ...]
    """The tokens in the two patterns. Each starts with "<" or "[". Decoding drops those that are special."""


def _family(*markers: str, opens: str = "", closes: str = "") -> Family:
    """By default the first marker opens the reasoning, and the second closes it."""
    patterns = opens or re.escape(markers[0]), closes or re.escape(markers[1])
    return Family(re.compile(patterns[0]), re.compile(patterns[1]), markers)


FAMILIES = {
    "Qwen, DeepSeek and most others": _family(THINK, END_THINK),
    "Mistral": _family("[THINK]", "[/THINK]"),
    "Gemma 4": _family("<|channel>", "<channel|>", opens=r"<\|channel>(?:thought\n?)?"),
    "gpt-oss": _family(
        *("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>"),
        opens=r"<\|channel\|>(?:[^<]{0,99}<\|message\|>)?",
        closes=r"<\|(?:start\|>assistant<\|)?channel\|>final(?:[^<]|<\|constrain\|>){0,99}<\|message\|>",
    ),
    "Muse": _family("<|message|>", opens=r"to=self<\|message\|>", closes=r"to=user<\|message\|>"),
    "Command A": _family("<|START_THINKING|>", "<|END_THINKING|>"),
    "Inkling": _family("<|content_thinking|>", "<|content_text|>"),
    "Seed-OSS": _family("<seed:think>", "</seed:think>"),
}
MARKERS = frozenset(marker for family in FAMILIES.values() for marker in family.markers)
# One pattern for each first character: `re` skips quickly to a literal one, and `in` more quickly still.
_FINDERS = [
    (first, re.compile("|".join(re.escape(each) for each in (*MARKERS, _ANSWER) if each[0] == first)))
    for first in "<["
]


def markup_in(text: str) -> set[str]:
    """The markers of reasoning and the `<answer>` tags that a text holds."""
    return {found for first, finder in _FINDERS if first in text for found in finder.findall(text)}


def markup_in_any(texts: Sequence[str]) -> set[str]:
    suspects = [text for text in texts if "<" in text or "[" in text]
    return markup_in("".join(suspects)) if suspects else set()


def families_of(markup: set[str]) -> list[Family]:
    return [family for family in FAMILIES.values() if not markup.isdisjoint(family.markers)]


def _last_end(patterns: Iterable[re.Pattern[str]], text: str) -> int:
    return max((found.end() for pattern in patterns for found in pattern.finditer(text)), default=0)


def answer_span(text: str, families: list[Family]) -> tuple[int, int] | None:
    """Where the answer lies: after the reasoning, and inside a lone pair of `<answer>` tags.

    None if the reasoning never closes. A text without markup is its own answer, white space included.
    """
    start = _last_end((family.closes for family in families), text)
    if any(family.opens.search(text, start) for family in families):
        return None
    first, last = _stripped(text, start, len(text))
    if text.startswith(_ANSWER, first) and text.endswith(_END_ANSWER, first, last):
        inside = first + len(_ANSWER), last - len(_END_ANSWER)
        if text.find(_ANSWER, *inside) < 0 and text.find(_END_ANSWER, *inside) < 0:
            return _stripped(text, *inside)
    return (first, last) if start else (0, len(text))


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    rest = text[start:end].lstrip()
    return end - len(rest), end - len(rest) + len(rest.rstrip())


def closes_reasoning(text: str) -> bool:
    return any(family.closes.search(text) for family in families_of(markup_in(text)))


def ends_by_opening(prompt: str, markers: Set[str] = MARKERS) -> bool:
    """Whether a prompt leaves the model at the start of its reasoning, in a family with one of `markers`."""
    tail = prompt[-200:].rstrip()
    if not (markup := markup_in_any([tail]) & markers):
        return False
    families = families_of(markup)
    opened = _last_end((family.opens for family in families), tail)
    closed = _last_end((family.closes for family in families), tail)
    return closed < opened == len(tail)


def in_think_tags(text: str, markers: Iterable[str], opening: str = THINK) -> str:
    """`text` with its family's `markers` rewritten as `opening` and `</think>`, and stray ones deleted."""
    families = families_of(set(markers))
    for family in families:
        text = family.closes.sub(END_THINK, text)
    for family in families:
        text = family.opens.sub(opening, text)
    for marker in set(markers) - {THINK, END_THINK}:
        text = text.replace(marker, "")
    return text

"""Where the reasoning in a text ends and its answer begins."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from unicodedata import category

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


_TAGS = _family(THINK, END_THINK)
FAMILIES = {
    "Qwen, DeepSeek and most others": _TAGS,
    "Mistral": _family("[THINK]", "[/THINK]"),
    "Gemma 4": _family("<|channel>", "<channel|>", opens=r"<\|channel>(?:thought\n?)?"),
    "gpt-oss": _family(
        *("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>"),
        opens=r"<\|(?:start\|>assistant<\|)?channel\|>(?:[^<]{0,99}<\|message\|>)?",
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


_ANY_MARKER = re.compile("|".join(map(re.escape, sorted(MARKERS))))
_QUOTES = "\"'`"


# Enough tokens to hold any family's opening of its reasoning.
_PROMPT_TAIL = 64


def markup_in(text: str) -> set[str]:
    """The markers of reasoning and the `<answer>` tags that a text holds."""
    return {found for first, finder in _FINDERS if first in text for found in finder.findall(text)}


def markup_positions(text: str) -> list[int]:
    """Where those of `markup_in` start."""
    return [found.start() for first, finder in _FINDERS if first in text for found in finder.finditer(text)]


def rows_that_may_hold_markup(texts: Sequence[str]) -> list[int]:
    """A quick test. Markers, tags and special tokens all start with one of these two characters."""
    return [row for row, text in enumerate(texts) if "<" in text or "[" in text]


class Reasoned(str):
    """A text whose reasoning was told from its answer by a trainer's parser or by special tokens.

    As a string it is what `extract` gets, with the reasoning in `<think>` tags. Those are never searched for.
    """

    answer: str | None
    """None if the reasoning never closed."""

    @classmethod
    def of(cls, reasoning: str, answer: str | None) -> "Reasoned":
        # A tag that the model typed into its reasoning must not look like the end of it.
        text = cls(THINK + reasoning.replace(END_THINK, " ") + ("" if answer is None else END_THINK + answer))
        text.answer = answer
        return text


def _families_with(markers: Collection[str]) -> list[Family]:
    return [family for family in FAMILIES.values() if any(each in markers for each in family.markers)]


def family_of(text: str, special: Collection[str] = ()) -> Family:
    """The one family whose markers count in a text. `special` has those that are the tokenizer's own tokens.

    It is the family that begins the text, or else the tokenizer's if the text uses it, or else `<think>`'s.
    """
    markup = markup_in(text)
    if markup <= {THINK, END_THINK, _ANSWER}:
        return _TAGS
    first = len(text) - len(text.lstrip())
    begins = (
        it for it in _families_with(markup) if it.opens.match(text, first) or it.closes.match(text, first)
    )
    own = (it for it in _families_with(special) if it.opens.search(text) or it.closes.search(text))
    return next(begins, None) or next(own, _TAGS)


def _last_close(text: str, family: Family) -> tuple[int, int] | None:
    """The span of the marker that closes the reasoning: (0, 0) without any, and None if it stays open."""
    span = max((found.span() for found in family.closes.finditer(text)), default=(0, 0))
    return None if family.opens.search(text, span[1]) else span


def _only_mentions_markers(text: str) -> bool:
    """Whether each marker is quoted or, if the first is an opening one that does, stands as a word."""
    quotes, counted, reads_as_prose = dict.fromkeys(_QUOTES, 0), 0, None
    for found in _ANY_MARKER.finditer(text):
        start, end = found.span()
        before, after = text[start - 1 : start], text[end : end + 1]
        is_word = _is_in_mid_line(text, start) and after != "" and (after == " " or category(after)[0] == "P")
        if reads_as_prose is None:
            reads_as_prose = is_word and any(each.opens.match(text, start) for each in FAMILIES.values())
        quotes = {quote: number + text.count(quote, counted, start) for quote, number in quotes.items()}
        counted = start
        is_quoted = before == after and quotes.get(before, 0) % 2 == 1
        if not (is_quoted or (is_word and reads_as_prose)):
            return False
    return True


def _is_in_mid_line(text: str, at: int) -> bool:
    """Whether a space lies before this position, and before that, more than the line's indent."""
    start = at
    while start and text[start - 1] in " \t":
        start -= 1
    return text[at - 1 : at] == " " and start > 0 and text[start - 1] not in "\r\n"


def _after_reasoning(text: str, special: Collection[str], may_mention: bool) -> int | None:
    """Where the reasoning ends: 0 without any, and None if it never closes."""
    if may_mention and _only_mentions_markers(text):
        return 0
    close = _last_close(text, family_of(text, special))
    return close and close[1]


def answer_span(
    text: str, special: Collection[str] = (), *, may_mention: bool = True, keeps_tags: bool = False
) -> tuple[int, int] | None:
    """Where the answer lies: after the reasoning, and unless `keeps_tags`, inside a lone `<answer>` block.

    None if the reasoning never closes. A text without markup is its own answer, white space included.
    Without `may_mention`, every marker counts, as those must that were special tokens.
    """
    return _span_from(text, _after_reasoning(text, special, may_mention), keeps_tags)


def _span_from(text: str, start: int | None, keeps_tags: bool) -> tuple[int, int] | None:
    return None if start is None else (start, len(text)) if keeps_tags else _inside_answer_tags(text, start)


def answer_in(
    text: str, special: Collection[str] = (), *, may_mention: bool = True, keeps_tags: bool = False
) -> str | None:
    """The text of `answer_span`."""
    if isinstance(text, Reasoned):
        if text.answer is None:
            return None
        text = text.answer
        # A model that is asked for `<think>` tags may write them after reasoning in its own way.
        start = _after_reasoning(text, (), may_mention) if text.startswith(THINK) else 0
    else:
        start = _after_reasoning(text, special, may_mention)
    span = _span_from(text, start, keeps_tags)
    return None if span is None else text[span[0] : span[1]]


def _inside_answer_tags(text: str, start: int) -> tuple[int, int]:
    """The span of the text from `start` on, without a lone pair of `<answer>` tags."""
    first, last = _stripped(text, start, len(text))
    if text.startswith(_ANSWER, first) and text.endswith(_END_ANSWER, first, last):
        inside = first + len(_ANSWER), last - len(_END_ANSWER)
        if text.find(_ANSWER, *inside) < 0 and text.find(_END_ANSWER, *inside) < 0:
            return _stripped(text, *inside)
    return (first, last) if start else (0, len(text))


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    rest = text[start:end].lstrip()
    return end - len(rest), end - len(rest) + len(rest.rstrip())


def without_special_markers(text: str, special: Collection[str], *, predicted: bool) -> str:
    """Decoded text without its `special` markers. Where they mark its reasoning, it becomes a `Reasoned`."""

    def cleaned(part: str) -> str:
        for marker in set(special) - {THINK, END_THINK}:
            part = part.replace(marker, "")
        return part

    family = family_of(text, special)
    if family is _TAGS:
        # Tags can stay in the text, unless special ones would pass for a mention there.
        is_special = any(tag in special and tag in text for tag in _TAGS.markers)
        if not (is_special and _only_mentions_markers(text)):
            return cleaned(text)
    elif family not in _families_with(special):
        return cleaned(text)
    close = _last_close(text, family)
    reasoning = cleaned(family.opens.sub("", text[: close[0]] if close else text))
    if close:
        return Reasoned.of(reasoning, cleaned(text[close[1] :]).strip())
    # A reference whose reasoning never closes is scored whole, so it must not gain a tag.
    return Reasoned.of(reasoning, None) if predicted else reasoning


def opening_at_end(prompt: str) -> str:
    """The marker with which a prompt ends, if that leaves the model in its reasoning. Otherwise ""."""
    tail = prompt[-200:].rstrip()
    if "<" not in tail and "[" not in tail:
        return ""
    for family in _families_with(markup_in(tail)):
        for found in family.opens.finditer(tail):
            if found.end() == len(tail) and _last_close(tail, family) is None:
                return found[0]
    return ""


def opening_in_ids(prompt: Sequence[int], tokenizer: Any) -> str:
    """`opening_at_end`, for a prompt in token IDs."""
    pad = tokenizer.pad_token_id
    ids = [token for token in prompt if token >= 0 and token != pad]
    return opening_at_end(tokenizer.decode(ids[-_PROMPT_TAIL:]))

"""Completions and references in the forms that data sets hold them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from ..options import plain


def text_of(value: Any) -> str:
    """A string, or the last assistant message of a conversation, stripped."""
    if isinstance(value, str):
        return value.strip()
    messages = [value] if isinstance(value, Mapping) else value
    if not isinstance(messages, Sequence) or not all(isinstance(message, Mapping) for message in messages):
        raise TypeError(f"Expected text or a conversation, but got {value!r:.60}.")
    replies = [message for message in messages if message.get("role", "assistant") == "assistant"]
    if messages and not any("content" in reply or "role" in reply for reply in replies):
        raise ValueError(f"The conversation {value!r:.60} has no assistant message to score.")
    content = (replies[-1].get("content") if replies else None) or ""
    if not isinstance(content, str):
        content = "".join(part.get("text") or "" for part in content)
    return content.strip()


def _one_reference(value: Any) -> str | Sequence[int]:
    if (
        isinstance(value, Sequence)
        and not isinstance(value, str)
        and not (value and isinstance(value[0], Mapping))
    ):
        if value and not isinstance(plain(value[0]), Integral):
            raise TypeError(f"The reference {value!r:.60} is not text, token IDs or a conversation.")
        return value
    return text_of(value)


def references_of(value: Any) -> list[Any] | None:
    """A row's references, all as text or all as IDs, or None if it has none to be scored against."""
    if type(value) is list and value and type(value[0]) is int:
        return [value]
    value = plain(value)
    if value is None:
        return None
    if not isinstance(value, Sequence) or isinstance(value, str) or not value:
        return [_one_reference(value)]
    if isinstance(plain(value[0]), Integral | Mapping):
        return [_one_reference(value)]
    references = [_one_reference(plain(each)) for each in value if each is not None]
    filled = [reference for reference in references if reference]
    if len({isinstance(reference, str) for reference in filled}) > 1:
        raise TypeError("A row has references as text and as token IDs; give all of a row's in one form.")
    return filled or references[:1] or None

"""Completions and references in the forms that data sets hold them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from ..options import missing, plain


def _content_text(content: Any) -> str:
    content = plain(content)
    if isinstance(content, str | None):
        return content or ""
    if isinstance(content, Mapping):
        return _content_text(content.get("text"))
    if isinstance(content, Sequence):
        return "".join(map(_content_text, content))
    raise TypeError(f"A message's content is {content!r:.60}; expected text or a list of parts.")


def text_of(value: Any) -> str:
    """A string, or the last assistant message of a conversation, stripped."""
    if isinstance(value, str):
        return value.strip()
    messages = [value] if isinstance(value, Mapping) else plain(value)
    if not isinstance(messages, Sequence) or not all(
        isinstance(message, Mapping) and message.keys() & {"content", "tool_calls"} for message in messages
    ):
        raise TypeError(
            f"Expected text or a conversation of messages with 'role' and 'content', but got {value!r:.60}. "
            "Map the column to its text, or to a list of texts."
        )
    replies = [message for message in messages if message.get("role", "assistant") == "assistant"]
    if messages and not replies:
        raise ValueError(f"The conversation {value!r:.60} has no assistant message to score.")
    return _content_text(replies[-1].get("content")).strip() if replies else ""


def _starts_with(value: Any, kind: Any) -> bool:
    return isinstance(value, Sequence) and bool(value) and isinstance(plain(value[0]), kind)


def references_of(value: Any) -> list[Any] | None:
    """A row's non-empty references, all as text or all as IDs. None if the row is not to be scored."""
    if type(value) is list and value and type(value[0]) is int:
        return [value]
    value = plain(value)
    single = (
        isinstance(value, str) or not isinstance(value, Sequence) or _starts_with(value, Integral | Mapping)
    )
    given = [plain(each) for each in ([value] if single else value) if not missing(each)]
    if not given and (single or value):
        return None
    references = list(
        filter(None, (each if _starts_with(each, Integral) else text_of(each) for each in given))
    )
    if len({isinstance(reference, str) for reference in references}) > 1:
        raise TypeError("A row has references as text and as token IDs; give all of a row's in one form.")
    return references

"""The answer in a completion or a reference, as trainers and data sets hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..support.checks import plain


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
            "Map the column to its text, or to a list of texts. A numeric answer must be a string."
        )
    replies = [message for message in messages if message.get("role", "assistant") == "assistant"]
    if messages and not replies:
        raise ValueError(f"The conversation {value!r:.60} has no assistant message to score.")
    return _content_text(replies[-1].get("content")).strip() if replies else ""


def is_conversation(value: Any) -> bool:
    """A message, or a list of them."""
    listed = isinstance(value, Sequence) and len(value) > 0
    return isinstance(value[0] if listed else value, Mapping)


def after_reasoning(text: str) -> str | None:
    """What follows the last `</think>`. None if a `<think>` never closes."""
    answer = text.rpartition("</think>")[2]
    return None if "<think>" in answer else answer.strip()

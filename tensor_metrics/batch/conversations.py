"""The text of a completion or a reference, as trainers and data sets hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..support.checks import plain
from ..tokenizer.reasoning import Reasoned

# Where a response parser puts the reasoning: keys of a message, or types of a part of its content.
_REASONING = ("reasoning_content", "thinking", "reasoning")


def _content_text(content: Any) -> str:
    content = plain(content)
    if isinstance(content, str | None):
        return content or ""
    if isinstance(content, Mapping):
        return "" if content.get("type") in _REASONING else _content_text(content.get("text"))
    if isinstance(content, Sequence):
        return "".join(map(_content_text, content))
    raise TypeError(f"A message's content is {content!r:.60}; expected text or a list of parts.")


def _moved_reasoning(message: Mapping[str, Any]) -> str | None:
    for key in _REASONING:
        if isinstance(message.get(key), str):
            return message[key]
    parts = message.get("content")
    for part in parts if isinstance(parts, list) else ():
        if isinstance(part, Mapping) and part.get("type") in _REASONING:
            return _content_text(part.get(part["type"]) or part.get("text"))
    return None


def _message_text(message: Mapping[str, Any]) -> str:
    content, reasoning = _content_text(message.get("content")).strip(), _moved_reasoning(message)
    if reasoning is None:
        return content
    # A parser gives reasoning that was cut off as a message without content.
    return Reasoned.of(reasoning, content if content or not reasoning else None)


def text_of(value: Any) -> str:
    """A string, or the last assistant message of a conversation, stripped. See also `Reasoned`."""
    if isinstance(value, str):
        return value if type(value) is Reasoned else value.strip()
    messages = [value] if isinstance(value, Mapping) else plain(value)
    if not isinstance(messages, Sequence) or not all(
        isinstance(message, Mapping) and message.keys() & {"content", "tool_calls", *_REASONING}
        for message in messages
    ):
        raise TypeError(
            f"Expected text or a conversation of messages with 'role' and 'content', but got {value!r:.60}. "
            "Map the column to its text, or to a list of texts. A numeric answer must be a string."
        )
    replies = [message for message in messages if message.get("role", "assistant") == "assistant"]
    if messages and not replies:
        raise ValueError(f"The conversation {value!r:.60} has no assistant message to score.")
    return _message_text(replies[-1]) if replies else ""


def is_conversation(value: Any) -> bool:
    """A message, or a list of them."""
    listed = isinstance(value, Sequence) and len(value) > 0
    return isinstance(value[0] if listed else value, Mapping)

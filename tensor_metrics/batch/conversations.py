"""The text of a completion or a reference, as trainers and data sets hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..support.checks import plain
from ..tokenizer.reasoning import Reasoned, answer_in

# Where a response parser puts the reasoning: keys of a message, or types of a part of its content.
_REASONING = ("reasoning_content", "thinking", "reasoning")
# The same for a call of a tool.
_CALLS = ("tool_calls", "function_call", "tool_call", "tool_use")
_SAID = frozenset({"content", *_CALLS[:2], *_REASONING})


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


def _last_reply(value: Any) -> Mapping[str, Any]:
    messages = [value] if isinstance(value, Mapping) else plain(value)
    if not isinstance(messages, Sequence) or not all(
        isinstance(message, Mapping) and message.keys() & _SAID for message in messages
    ):
        raise TypeError(
            f"Expected text or a conversation of messages with 'role' and 'content', but got {value!r:.60}. "
            "Map the column to its text, or to a list of texts."
        )
    replies = [message for message in messages if message.get("role", "assistant") == "assistant"]
    if messages and not replies:
        raise ValueError(f"The conversation {value!r:.60} has no assistant message to score.")
    return replies[-1] if replies else {}


def text_of(value: Any) -> str:
    """A string, or the last assistant message of a conversation, stripped. See also `Reasoned`."""
    if isinstance(value, str):
        return value if type(value) is Reasoned else value.strip()
    return _message_text(_last_reply(value))


def reference_in(conversation: Any) -> str | None:
    """`text_of`, or None if the last reply only calls a tool, and so has no words to compare."""
    reply = _last_reply(conversation)
    content = plain(reply.get("content"))
    parts = content if isinstance(content, list) else []
    calls = [plain(reply.get(key)) for key in _CALLS]
    calls += [part for part in parts if isinstance(part, Mapping) and part.get("type") in _CALLS]
    text = _message_text(reply)
    return None if any(calls) and not (answer_in(text) or "").strip() else text


def is_message(value: Mapping[Any, Any]) -> bool:
    """For a dict that stands alone, whose keys could also be the IDs of samples."""
    # ShareGPT's messages are not read, but must be refused and not scored key by key.
    return ("role" in value and not _SAID.isdisjoint(value)) or ("from" in value and "value" in value)


def listed_references(sample: Any) -> Any:
    """The list in SQuAD's `answers` or in verl's `{"target": [...]}`. Any other sample as it is."""
    if not isinstance(sample, Mapping):
        return sample
    is_squad = "text" in sample and sample.keys() <= {"text", "answer_start", "answer_end"}
    if not is_squad and sample.keys() != {"target"}:
        return sample
    listed = plain(sample["text" if is_squad else "target"])
    listed = listed if isinstance(listed, list | tuple) else [listed]
    # In SQuAD 2.0, no answers means that the right answer is none.
    return listed or ([""] if is_squad else [])


def is_conversation(value: Any) -> bool:
    """A message, or a list of them."""
    listed = isinstance(value, Sequence) and len(value) > 0
    return isinstance(value[0] if listed else value, Mapping)

"""Arguments that are not a list of samples: one sample by itself, or a dict of samples by ID."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from .conversations import is_conversation
from .lists import holds_rows
from .tensors import describe, unwrap

# A dict with one of these keys is a single thing, and its keys are not the IDs of samples.
_MESSAGE_KEYS = frozenset({"role", "content", "tool_calls", "from"})
_MODEL_KEYS = frozenset({"input_ids", "sequences", "labels", "attention_mask", "logits", "last_hidden_state"})


def is_by_id(value: Any) -> bool:
    return isinstance(value, Mapping) and _MESSAGE_KEYS.isdisjoint(value) and _MODEL_KEYS.isdisjoint(value)


def is_lone_text(value: Any) -> bool:
    """A string, a message or a conversation. A list of only assistants' messages is a batch of messages."""
    if isinstance(value, str):
        return True
    if isinstance(value, Mapping):
        return not _MESSAGE_KEYS.isdisjoint(value)
    return is_conversation(value) and any(
        isinstance(each, Mapping) and each.get("role", "assistant") != "assistant" for each in value
    )


def has_one_row_for_each_id(value: Any, text: bool) -> bool:
    entries = map(_entry, value.values()) if is_by_id(value) else None
    return entries is not None and all(len(entry) == 1 for entry in entries if holds_rows(entry, text))


def as_samples(value: Any, mask: Any, name: str, text: bool, one_row_each: bool) -> tuple[Any, Any]:
    """An argument and its mask, each with one entry for each sample. With `text`, a string is a row."""
    if text and is_lone_text(value):
        return [value], mask
    if not is_by_id(value):
        return value, mask
    if mask is not None:
        mask = _entries(_ordered_like(value, name, mask, f"{name}_mask"), f"{name}_mask", False, one_row_each)
    return _entries(value, name, text, one_row_each), mask


def following(preds: Any, target: Any, mask: Any, text: bool, paired: bool) -> tuple[Any, Any]:
    """`target` and its mask, laid out as `preds` is. With `paired`, each row has its own references."""
    if type(target) is list and (
        type(preds) is Tensor or (type(preds) is list and preds and type(preds[0]) is str)
    ):
        return target, mask  # The commonest input, which a small batch should not wait for.
    if is_by_id(preds) or is_by_id(target):
        return _ordered_like(preds, "preds", target, "target"), mask
    if text and paired and not isinstance(preds, Tensor) and is_lone_text(unwrap(preds)):
        target = unwrap(target)
        if _is_one_sample(target):
            return _batch_of_one(target), _batch_of_one(unwrap(mask))
    return target, mask


def _is_one_sample(target: Any) -> bool:
    """False for a target that already has a level for the batch, as `[["a cat", "the cat"]]` has."""
    if isinstance(target, Tensor):
        return target.ndim < 3
    if isinstance(target, Mapping):
        return is_lone_text(target)
    return not (isinstance(target, Sequence) and len(target) and holds_rows(unwrap(target[0]), text=True))


def _batch_of_one(value: Any) -> Any:
    return None if value is None else value[None] if isinstance(value, Tensor) else [value]


def _ordered_like(first: Any, first_name: str, second: Any, second_name: str) -> dict[Any, Any]:
    """The dict `second`, in the order of the dict `first`."""
    for name, value, other in ((first_name, first, second_name), (second_name, second, first_name)):
        if not is_by_id(value):
            raise TypeError(
                f"{other} is a dict by ID, but {name} {describe(value)}, so their rows cannot be paired. "
                "Pass two dicts with the same keys, or two lists in the same order."
            )
    if first.keys() != second.keys():
        extra = [
            f"{name} alone has {len(keys)}, such as {keys[0]!r}"
            for name, own, other in ((first_name, first, second), (second_name, second, first))
            if (keys := [key for key in own if key not in other])
        ]
        raise ValueError(
            f"{first_name} and {second_name} must have the same keys, but {', and '.join(extra)}. To score "
            f"some of the samples, pass {{key: {second_name}[key] for key in {first_name}}}."
        )
    return {key: second[key] for key in first}


def _entries(by_id: Mapping[Any, Any], name: str, text: bool, one_row_each: bool) -> list[Any]:
    """The values. pycocoevalcap wraps even a single row in a list, which `one_row_each` takes off."""
    entries = []
    for key, entry in by_id.items():
        entry = _entry(entry)
        if one_row_each and holds_rows(entry, text):
            if len(entry) > 1:
                raise ValueError(
                    f"{name}[{key!r}] holds {len(entry)} rows; expected one for each ID. Are the "
                    "predictions and the references swapped?"
                )
            entry = entry[0]
        entries.append(entry)
    return entries


def _entry(entry: Any) -> Any:
    """One value of a dict by ID. Until pycocoevalcap has tokenized them, captions are COCO's annotations."""
    entry = unwrap(entry)
    if isinstance(entry, list) and all(isinstance(each, Mapping) and "caption" in each for each in entry):
        return [each["caption"] for each in entry]
    return entry

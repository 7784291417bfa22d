"""Input that is no tensor: nested lists, one sample by itself, or a dict of samples by ID."""

import struct
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..support.checks import missing, plain
from .conversations import is_conversation, is_message, listed_references, reference_in, text_of
from .tensors import describe, integer_ids, unwrap

_PLAIN = {list, tuple}


class Nesting(NamedTuple):
    rows: Sequence[Any]
    """All the samples' rows, end to end. A missing reference is None."""
    counts: list[int] | None
    """How many rows each sample has, or None if no sample was a list of rows."""


def _checked(value: Any, name: str, text: bool, optional: bool) -> Any:
    """A row or a list of rows. With `optional`, a missing one is None.

    With `text` a string is a row, and so is a conversation, which gives its answer.
    """
    if optional and missing(value):
        return None
    value = unwrap(listed_references(value) if optional and text else value)
    if isinstance(value, str) and text:
        return value
    if isinstance(value, str | bytes):
        raise bare_string(name, value)
    if is_conversation(value):
        if text:
            return reference_in(value) if optional else text_of(value)
        raise _dict_without_text(name, value)
    if isinstance(value, Tensor) and value.ndim > 1:
        raise ValueError(
            f"{name} is a list holding a tensor of shape {tuple(value.shape)}, which could be a batch "
            "or one sample's references. For one tensor per reference, use torch.stack(references, "
            "dim=1); for one per sample, list(tensor)."
        )
    if isinstance(value, Sequence) or (isinstance(value, Tensor) and value.ndim):
        return value
    raise TypeError(
        f"{name} has {value!r:.40} where a {'string' if text else 'row'} belongs; expected a list of "
        "rows. For one sentence, pass [sentence]."
    )


def holds_rows(sample: Any, text: bool) -> bool:
    """Whether a sample is a list of rows, and not one row."""
    if isinstance(sample, str) or not isinstance(sample, Sequence) or not sample or is_conversation(sample):
        return False
    first = sample[0]
    if isinstance(first, str | bytes):
        return text
    return missing(first) or isinstance(first, Sequence) or getattr(first, "ndim", 0) > 0


def rows_of(sample: Any, name: str, text: bool, optional: bool = True) -> tuple[list[Any], bool]:
    """One sample's rows, and whether they came as a list of rows, as several references do."""
    sample = _checked(sample, name, text, optional)
    if holds_rows(sample, text):
        return [_checked(row, name, text, optional) for row in sample], True
    return [sample], False


def nesting(value: Any, name: str, text: bool, optional: bool) -> Nesting:
    """Find the rows. With `text`, a string is a row and not a word. With `optional`, rows may be missing."""
    if isinstance(value, str | bytes):
        raise bare_string(name, value)
    if isinstance(value, Mapping):
        raise _dict_without_text(name, value)
    if not isinstance(value, Sequence):
        raise TypeError(f"{name} {describe(value)}; expected a tensor, an array or a list of rows.")
    # Walking a data set's column is slow, so it is walked once.
    value = value if type(value) in _PLAIN else list(value)
    if found := plain_nesting(value, text):
        return found
    rows, counts, any_nested = [], [], False
    for sample in value:
        own, nested = rows_of(sample, name, text, optional)
        rows += own
        counts.append(len(own))
        any_nested |= nested
    return Nesting(rows, counts if any_nested else None)


def plain_nesting(value: Sequence[Any], text: bool) -> Nesting | None:
    """A fast path for samples that are all nested alike, in built-in types. None for any other input."""
    types = set(map(type, value))
    if not types or (text and types == {str}):
        return Nesting(value, None)
    if not types <= _PLAIN:
        return None
    firsts = {type(sample[0]) for sample in value if sample}
    if firsts <= ({int} if text else {int, str}):
        return Nesting(value, None)
    if firsts <= _PLAIN | {str} and all(value):
        rows = list(chain.from_iterable(value))
        if (inner := plain_nesting(rows, text)) and inner.counts is None:
            return Nesting(rows, list(map(len, value)))
    return None


def first_token(rows: Sequence[Any]) -> Any:
    return next((row if isinstance(row, Tensor) else row[0] for row in rows if len(row)), None)


def pack_ids(rows: Sequence[Any], size: int, name: str) -> Tensor:
    """The IDs of all the rows, end to end."""
    if not _PLAIN.issuperset(map(type, rows)) and isinstance(
        tensor := next((row for row in rows if isinstance(row, Tensor) and len(row)), None), Tensor
    ):
        parts = [
            integer_ids(row, f"A row of {name}")
            if isinstance(row, Tensor)
            else pack_ids([row], len(row), name)
            for row in rows
        ]
        return torch.cat([part.to(tensor.device, torch.int64) for part in parts])
    ids = np.empty(size, dtype=np.int64)
    try:
        # Unlike NumPy, struct refuses floats and numeric strings, and it is twice as fast.
        struct.Struct(f"{size}q").pack_into(ids.data, 0, *chain.from_iterable(rows))
    except (struct.error, TypeError, OverflowError, RuntimeError):
        raise _not_an_id(name, next(filter(_unpackable, chain.from_iterable(rows)))) from None
    if isinstance(first := first_token(rows), bool):
        raise _not_an_id(name, first)
    return torch.from_numpy(ids)


def _unpackable(token: Any) -> bool:
    try:
        struct.pack("q", token)
    except (struct.error, TypeError, OverflowError, RuntimeError):
        return True
    return False


def _dict_without_text(name: str, value: Any) -> TypeError:
    keys = list(value if isinstance(value, Mapping) else value[0])
    if "role" in keys or "content" in keys:
        fix = "To score a conversation's text, pass tokenize=, or use a class of tensor_metrics.text."
    elif "logits" in keys and "sequences" not in keys:
        fix = "For logits, use teacher_forced(output.logits, labels, shift=...)."
    else:
        fix = "Take its 'sequences', 'input_ids' or 'labels'."
    return TypeError(f"{name} has a dict with the keys {keys!r:.80} where rows of tokens belong. {fix}")


def _not_an_id(name: str, token: Any) -> Exception:
    if isinstance(token, int | np.integer) and not isinstance(token, bool):
        return ValueError(f"{name} holds the ID {token}; token IDs go up to 2**63 - 1.")
    return TypeError(
        f"{name} has {token!r:.40} where a token belongs. Rows hold only integer IDs or only words. "
        "For logits, use teacher_forced(logits, labels, shift=...)."
    )


# A dict with anything but a string under one of these keys is a tokenizer's or a model's output.
_MODEL_KEYS = frozenset({"input_ids", "sequences", "labels", "attention_mask", "logits", "last_hidden_state"})


def is_by_id(value: Any) -> bool:
    if not isinstance(value, Mapping) or is_message(value):
        return False
    return all(isinstance(value[key], str) for key in _MODEL_KEYS.intersection(value))


def is_lone_text(value: Any) -> bool:
    """A string, a message or a conversation. A list of only assistants' messages is a batch of messages."""
    if isinstance(value, str):
        return True
    if isinstance(value, Mapping):
        return is_message(value)
    return is_conversation(value) and any(
        isinstance(each, Mapping) and each.get("role", "assistant") != "assistant" for each in value
    )


def starts_with_text(value: Any, nested: bool = False) -> bool:
    """Whether the first sample is a string or a conversation or, if `nested`, a list of them."""
    value = unwrap(value)
    if isinstance(value, Mapping):
        value = value.values() if is_by_id(value) else [value] * is_message(value)
    elif not isinstance(value, Sequence):
        return False
    first = next((each for each in value if not (missing(each) or (type(each) is list and not each))), value)
    first = unwrap(first)
    return isinstance(first, str) or is_conversation(first) or (nested and starts_with_text(first))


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


def following(
    preds: Any, target: Any, mask: Any, text: bool, paired: bool, name: str = "target"
) -> tuple[Any, Any]:
    """`target` and its mask, laid out as `preds` is. With `paired`, each row has its own references."""
    if type(target) is list and (
        type(preds) is Tensor or (type(preds) is list and preds and type(preds[0]) is str)
    ):
        return target, mask  # The commonest input, which a small batch should not wait for.
    is_lone = text and paired and not isinstance(preds, Tensor) and is_lone_text(unwrap(preds))
    target = listed_references(target) if is_lone else target
    if is_by_id(preds) or is_by_id(target):
        return _ordered_like(preds, "preds", target, name), mask
    if is_lone:
        target = unwrap(target)
        if _is_one_sample(target):
            return _batch_of_one(target), _batch_of_one(unwrap(mask))
    return target, mask


def value_of_each_row(preds: Any, given: Any, name: str, rows: int) -> list[Any]:
    """An input that is laid out as `preds` is, or is a list in its order, as Python values."""
    if is_by_id(preds) and isinstance(given, Mapping):
        given = list(_ordered_like(preds, "preds", given, name).values())
    given = plain(given)
    is_list = isinstance(given, Sequence) and not isinstance(given, str | bytes)
    if not isinstance(preds, Tensor) and is_lone_text(unwrap(preds)) and not (is_list and len(given) == 1):
        given, is_list = [given], True
    if not is_list:
        raise TypeError(f"{name} {describe(given)}; expected a list with one entry for each row.")
    if len(given) != rows:
        raise ValueError(f"{name} has {len(given)} entries for {rows} rows; use None where a row has none.")
    return [None if missing(entry) else plain(entry) for entry in given]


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


def bare_string(name: str, text: str | bytes) -> TypeError:
    return TypeError(
        f"{name} has the bare string {text[:40]!r} where a sentence belongs. This call compares "
        "token IDs, as every Tensor* class does by default, also in a collection. Pass token IDs or "
        "lists of words (sentence.split()). To score text, pass tokenize='13a' or another splitter, or "
        "use a class of tensor_metrics.text. For the words of one sentence, pass [words]."
    )

"""Input that arrives as nested lists."""

import struct
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..support.checks import missing
from .conversations import is_conversation, text_of
from .tensors import describe, integer_ids, unwrap
from .words import bare_string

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
    value = unwrap(value)
    if isinstance(value, str) and text:
        return value
    if isinstance(value, str | bytes):
        raise bare_string(name, value)
    if is_conversation(value):
        if text:
            return text_of(value)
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

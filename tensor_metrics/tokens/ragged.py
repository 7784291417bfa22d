"""Input that arrives as nested lists."""

import struct
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .limits import check_rows_per_sample, check_width
from .tensors import describe, integer_ids, unwrap
from .words import bare_string

_PLAIN = {list, tuple}


class Layout(NamedTuple):
    rows: Sequence[Any]
    """The same number for each sample. Empty rows stand in for those that a sample lacks."""
    counts: list[int] | None
    """The rows that each sample brought, or None if no sample was a list of rows."""
    bounds: NDArray[np.int64]


def _sequence(value: Any, name: str) -> Any:
    """A row, or a list of rows."""
    value = unwrap(value)
    if isinstance(value, str | bytes):
        raise bare_string(name, value)
    if isinstance(value, Tensor) and value.ndim > 1:
        raise ValueError(
            f"{name} is a list holding a tensor of shape {tuple(value.shape)}, which could be a batch "
            "or one sample's references. For one tensor per reference, use torch.stack(references, "
            "dim=1); for one per sample, list(tensor)."
        )
    if isinstance(value, Sequence) or (isinstance(value, Tensor) and value.ndim):
        return value
    raise TypeError(
        f"{name} has {value!r:.40} where a row belongs; expected a list of rows. For one sentence, "
        "pass [sentence]."
    )


def _holds_rows(sample: Any) -> bool:
    if isinstance(sample, Tensor) or not sample:
        return False
    first = sample[0]
    if isinstance(first, Tensor | np.ndarray):
        return first.ndim > 0
    return first is None or (isinstance(first, Sequence) and not isinstance(first, str | bytes))


def _rows(values: Sequence[Any], name: str, optional: bool) -> Sequence[Any]:
    if _PLAIN.issuperset(map(type, values)):
        return values
    return [() if value is None and optional else _sequence(value, name) for value in values]


def layout(value: Any, name: str, references: bool) -> Layout:
    """Find the rows. With `references`, None is a row that is absent."""
    if isinstance(value, str | bytes):
        raise bare_string(name, value)
    if not isinstance(value, Sequence):
        fix = " Take its 'sequences' or 'input_ids'." if isinstance(value, Mapping) else ""
        raise TypeError(f"{name} {describe(value)}; expected a tensor, an array or a list of rows.{fix}")
    rows, counts = _rows(value, name, references), None
    firsts = {type(row[0]) for row in rows if not isinstance(row, Tensor) and row}
    if not firsts <= {int, str} and any(nested := list(map(_holds_rows, rows))):
        samples = [
            _rows(sample, name, references) if inner else (sample,)
            for sample, inner in zip(rows, nested, strict=True)
        ]
        counts = list(map(len, samples))
        filler = [()] * check_rows_per_sample(max(counts), name, references)
        rows = [row for sample in samples for row in chain(sample, filler[len(sample) :])]
    return Layout(rows, counts, bounds_of(rows))


def bounds_of(rows: Sequence[Any]) -> NDArray[np.int64]:
    """Where each row starts when they lie end to end, and where the last one ends."""
    return np.fromiter(chain([0], map(len, rows)), np.int64, len(rows) + 1).cumsum()


def checked_width(bounds: NDArray[np.int64], name: str) -> int:
    """The length of the longest row, if it is within the limit."""
    width = int((bounds[1:] - bounds[:-1]).max(initial=0))
    check_width(width, name)
    return width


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


def _not_an_id(name: str, token: Any) -> Exception:
    if isinstance(token, int | np.integer) and not isinstance(token, bool):
        return ValueError(f"{name} holds the ID {token}; token IDs go up to 2**63 - 1.")
    return TypeError(
        f"{name} has {token!r:.40} where a token belongs. Rows hold only integer IDs or only words. "
        "For logits, use teacher_forced(logits, labels, shift=...)."
    )

"""Turns `preds` or `target`, in whatever form the user passed it, into an `Argument`."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..kernels.backend import counting_device
from ..kernels.types import Rows
from ..support.ragged import Ints, bounds_of
from .limits import MAX_LENGTH, check_rows_per_sample, check_width
from .lists_and_dicts import as_samples, first_token, nesting, pack_ids
from .tensors import checked_mask, describe, integer_ids, unwrap

Form = Literal["rows", "references", "groups"]
Content = Literal["token IDs", "words", "text"]
Kept = TypeVar("Kept")

_SHAPES = {
    "rows": "(batch, length)",
    "references": "(batch, length) or (batch, references, length)",
    "groups": "(batch, length) or (groups, k, length)",
}


@dataclass(eq=False, slots=True)
class Argument:
    """One argument, checked and laid out, before anything decides what counts as a token."""

    name: str
    kind: Content | None
    """None if it holds no token at all."""
    content: Any
    """`Rows` of IDs, or the rows of words or the strings, end to end."""
    samples: int
    per_sample: int = 1
    """The most rows that a sample has."""
    grouped: bool = False
    """Whether a sample was a list of rows, or the tensor had a dimension for that."""
    counts: Ints | None = None
    """How many rows each sample has, if the samples differ in that."""
    absent: Ints | None = None
    """For each missing reference, the index of its sample. An empty row stands in for the reference."""
    mask: Tensor | None = None
    """The mask, if `content` is words. The mask of token IDs is inside their `Rows`."""
    device: torch.device | None = None
    """Where the user's tensors lay."""
    ended: Any = True
    """Whether the rows came to their end and were not cut off: one flag for all, or an array."""
    labels: "Argument | None" = None
    """On both sides of a teacher-forced pair that is scored as text, its target."""
    forced: Sequence[int] = ()
    """With `labels`, the rows that are teacher-forced."""
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    def remember(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` gave, which is never None, at the first call with this key."""
        kept = self._remembered.get(key)
        if kept is None:
            kept = self._remembered[key] = make()
        return kept

    @property
    def rows(self) -> int:
        return self.samples * self.per_sample if self.counts is None else int(self.counts.sum())

    def row_counts(self) -> Ints:
        return np.full(self.samples, self.per_sample) if self.counts is None else self.counts

    def present_counts(self) -> Ints:
        """How many rows each sample has, not counting missing references."""
        counts = self.row_counts()
        return counts if self.absent is None else counts - np.bincount(self.absent, minlength=self.samples)


def ragged_rows(ids: Tensor, bounds: Ints, name: str, mask: Tensor | None = None) -> Rows:
    """Rows that lie end to end, one for each sample."""
    return Rows(ids, len(bounds) - 1, 1, _checked_width(bounds, name), bounds, mask)


def _checked_width(bounds: Ints, name: str) -> int:
    return check_width(int(np.maximum.reduce(bounds[1:] - bounds[:-1], initial=0)), name)


def plain_rows(value: Any) -> Rows | None:
    """The commonest input, a padded matrix of int64. None for any other, which needs `read`."""
    if type(value) is not Tensor or value.dtype is not torch.int64 or value.is_nested or value.is_mps:
        return None
    shape = value.shape
    return Rows(value, shape[0], 1, shape[1]) if len(shape) == 2 and 0 < shape[1] <= MAX_LENGTH else None


def read(value: Any, mask: Any, name: str, form: Form = "rows", text: bool = False) -> Argument:
    """With `text`, a string or a conversation is a row. Otherwise a string is a word."""
    if text and mask is None and type(value) is list and set(map(type, value)) == {str}:
        return Argument(name, "text", value, len(value))
    value = unwrap(value)
    if isinstance(value, Tensor):
        argument = _tensor(value, name, form)
    else:
        value, mask = as_samples(value, mask, name, text, one_row_each=form == "rows")
        argument = _lists(value, name, form, text)
    if mask is not None:
        _attach_mask(argument, unwrap(mask), form)
    if isinstance(rows := argument.content, Rows):
        argument.device = device = rows.ids.device
        if not rows.ids.is_cpu and (counting := counting_device(device)) is not device:
            argument.content = rows.to(counting)
    return argument


def _tensor(ids: Tensor, name: str, form: Form) -> Argument:
    ids, shape = integer_ids(ids, name), ids.shape
    if len(shape) == 2:
        rows = Rows(ids, shape[0], 1, shape[1])
    elif len(shape) == 3 and form != "rows":
        if shape[1] > 1 and shape[2] == 1:
            raise ValueError(
                f"{name} {describe(ids)}, which reads as {shape[1]} rows of one token each. For "
                f"one row, use {name}.squeeze(-1). For one-token rows, pass lists or add a pad column."
            )
        rows = Rows(ids, shape[0], check_rows_per_sample(shape[1], name, form == "references"), shape[2])
    elif shape == (0,):
        rows = Rows(ids, 0, 1, 0)
    else:
        fix = (
            "For one sentence, use unsqueeze(0)" if len(shape) < 2 else "Merge extra ones with flatten(0, -2)"
        )
        raise ValueError(f"{name} {describe(ids)}; expected the dimensions {_SHAPES[form]}. {fix}.")
    kind: Content | None = "token IDs" if check_width(rows.width, name) and rows.samples else None
    return Argument(name, kind, rows, rows.samples, rows.per_sample, len(shape) == 3)


def _lists(value: Any, name: str, form: Form, text: bool) -> Argument:
    rows, counts = nesting(value, name, text, optional=form == "references")
    argument = Argument(name, None, None, len(value))
    if counts:
        _note_counts(argument, counts, form, text)
    types = set(map(type, rows))
    others = {each for each in types if not issubclass(each, str)}
    as_text = others != types
    # Among strings an empty list is a sample without references. Among IDs it is an empty row.
    if type(None) in types or (as_text and others):
        lacking = np.array(
            [row is None or (as_text and type(row) in others and not len(row)) for row in rows]
        )
        argument.absent = np.repeat(np.arange(argument.samples), argument.row_counts())[lacking]
        rows = [("" if as_text else ()) if lacks else row for row, lacks in zip(rows, lacking, strict=True)]

    if as_text:
        if others and not all(isinstance(row, str) for row in rows):
            raise TypeError(f"{name} mixes strings with lists of tokens; pass all its rows in one form.")
        argument.kind, argument.content = "text", rows
    elif isinstance(first_token(rows), str):
        if text:
            raise TypeError(f"{name} holds lists of words where sentences belong. Join them with ' '.join.")
        argument.kind, argument.content = "words", rows
    else:
        bounds = bounds_of(rows)
        argument.kind = "token IDs" if _checked_width(bounds, name) else None
        argument.content = ragged_rows(pack_ids(rows, int(bounds[-1]), name), bounds, name)
    return argument


def _note_counts(argument: Argument, counts: list[int], form: Form, text: bool) -> None:
    if form == "rows":
        fix = "Join words with ' '.join. " if text else ""
        raise ValueError(
            f"{argument.name} holds lists of rows; expected one row for each sample, {_SHAPES[form]}. "
            f"{fix}Are the predictions and the references swapped?"
        )
    fewest, most = min(counts), max(counts)
    if form == "groups" and fewest != most:
        raise ValueError(
            f"{argument.name} has groups of {fewest} to {most} rows; groups must be of one size."
        )
    argument.per_sample, argument.grouped = (
        check_rows_per_sample(most, argument.name, form == "references"),
        True,
    )
    argument.counts = None if fewest == most else np.array(counts)


def _attach_mask(argument: Argument, mask: Any, form: Form) -> None:
    """Lay the mask out like the tokens, on their device."""
    name, rows = f"{argument.name}_mask", argument.content
    if argument.kind == "text" and any(rows):
        raise TypeError(f"{name} arrived with text, which has no padding to mask. Leave it out.")
    if not isinstance(rows, Rows):
        bounds = bounds_of(rows)
        rows = ragged_rows(torch.empty(bounds[-1], dtype=torch.bool, device="cpu"), bounds, argument.name)
    if isinstance(mask, Tensor):
        arrived = describe(mask)
        if rows.bounds is None:
            fits = mask.shape == rows.ids.shape
        else:
            fits = mask.ndim > 1 and (len(mask), mask.shape[-1]) == (argument.samples, rows.width)
            fits = fits and mask.numel() == argument.samples * argument.per_sample * rows.width
    else:
        masks = [() if row is None else row for row in nesting(mask, name, False, form == "references").rows]
        bounds = bounds_of(masks)
        arrived = f"has {len(mask)} entries, with rows of lengths {np.diff(bounds[:9]).tolist()}"
        fits = len(mask) == argument.samples and np.array_equal(
            np.unique(bounds), np.unique(rows.row_bounds())
        )
        try:
            parts = [torch.as_tensor(row, device=rows.ids.device) for row in masks if len(row)]
        except (RuntimeError, TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold only booleans, or 0 and 1: {error}") from None
        mask = torch.cat(parts) if parts else rows.ids.new_empty(0)
    if not fits or mask.numel() != rows.ids.numel():
        lengths = np.diff(rows.row_bounds()[:9]).tolist()
        wanted = describe(rows.ids) if rows.bounds is None else f"has rows of lengths {lengths}"
        raise ValueError(
            f"{name} {arrived}, but {argument.name} {wanted}. A mask must be shaped like its input."
        )
    mask = checked_mask(mask, name).to(rows.ids.device)
    mask = mask if mask.shape == rows.ids.shape else mask.reshape(rows.ids.shape)
    if isinstance(argument.content, Rows):
        argument.content = rows._replace(mask=mask)
    else:
        argument.mask = mask

"""Reads a reward's arguments, in which each row may have references in text, in token IDs or none."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from ..support.checks import missing, plain
from .containers import as_samples, following
from .conversations import is_conversation, text_of
from .lists import plain_nesting, rows_of
from .tensors import unwrap


class Selection(NamedTuple):
    """Some rows of a batch, and their references."""

    rows: Sequence[int]
    references: Any


def one_entry_a_row(value: Any, name: str, count: int | None = None, needed: bool = True) -> Any:
    """An argument as a sequence, checked to have `count` entries. One that is not `needed` may be None."""
    if value is None:
        if needed:
            raise ValueError(
                f"{name} did not arrive. Text references need completions; IDs and score_eos "
                "need completion_ids."
            )
        return ()
    value = unwrap(value) if type(value) in (Tensor, np.ndarray) else value
    # Making lists of padded IDs would cost twenty times as much as scoring them.
    value = value if _is_padded(value) else plain(value)
    if isinstance(value, str) or not isinstance(value, Sequence | Tensor):
        raise TypeError(f"{name} is {value!r:.40}; expected a list with one entry for each row.")
    if count is not None and len(value) != count:
        raise ValueError(f"{name} has {len(value)} rows but the references have {count}.")
    return value


def as_batch(completions: Any, references: Any, prompts: Any) -> tuple[Any, Any, Any]:
    """A lone text as a batch of one, and dicts by ID as lists, just as a metric reads them."""
    if prompts is not None:
        prompts = following(completions, prompts, None, text=True, paired=False)[0]
        prompts = as_samples(prompts, None, "prompts", text=True, one_row_each=True)[0]
    if type(completions) is list and type(references) is list and completions and type(completions[0]) is str:
        return completions, references, prompts
    if isinstance(completions, list | tuple) and completions and isinstance(completions[0], Integral):
        raise TypeError("completions is one row of token IDs; expected a list of rows. Pass [ids].")
    if references is not None:
        references = following(completions, references, None, text=True, paired=True)[0]
        references = as_samples(references, None, "references", text=True, one_row_each=False)[0]
    return as_samples(completions, None, "completions", text=True, one_row_each=True)[0], references, prompts


def holds_ids(completions: Any) -> bool:
    """Whether the rows are token IDs, as opposed to texts or conversations."""
    if not isinstance(completions, list | tuple | np.ndarray):
        return isinstance(completions, Tensor)
    if not len(completions) or isinstance(completions[0], str):
        return False
    first: Any = next((row for row in completions if not isinstance(row, list) or row), None)
    is_row = isinstance(first, list | tuple | Tensor | np.ndarray) and len(first := plain(first)) > 0
    return is_row and isinstance(first[0], Integral)


def sorted_by_form(
    references: Sequence[Any], *, has_text: bool, has_ids: bool, scores_silence: bool
) -> tuple[Selection, Selection]:
    """The rows whose references are text, and those whose references are IDs. A row with none is in neither.

    `has_text` and `has_ids` tell in which forms the completions can be scored.
    """
    if _all_ids(references):
        return Selection((), ()), Selection(range(len(references)), references)
    samples = [[sample] if type(sample) is str else _references_of(sample) for sample in references]
    forms = [{isinstance(each, str) for each in listed if len(each)} for listed in samples]
    # An empty reference has the form of the others. An empty list alone is IDs, if those can be scored.
    any_text = any(isinstance(each, str) for listed in samples for each in listed)
    empty_is_text = has_text and (any_text or not ({False} in forms or has_ids))
    in_text: tuple[list[int], list[Any]] = [], []
    in_ids: tuple[list[int], list[Any]] = [], []
    for row, (listed, form) in enumerate(zip(samples, forms, strict=True)):
        if len(form) > 1:
            raise TypeError("A row has references as text and as token IDs; give all of a row's in one form.")
        if True in form or (empty_is_text and not form):
            (rows, target), listed = in_text, [text_of(each) for each in listed if isinstance(each, str)]
            # `[]` counts as the reference "", unless the score would reward matching "".
            listed = listed or [""] * (bool(samples[row]) and not scores_silence)
        else:
            (rows, target), listed = in_ids, [each if len(each) else [] for each in listed]
        if listed:
            rows.append(row)
            target.append(listed)
    return Selection(*in_text), Selection(*in_ids)


def _all_ids(references: Any) -> bool:
    """A quick test that all references are token IDs, which spares inspecting each row."""
    if isinstance(references, Tensor):
        return True
    found = plain_nesting(references, text=True)
    return bool(found and found.rows and type(found.rows[0]) is not str and any(found.rows))


def _references_of(sample: Any) -> list[Any]:
    """A row's references that are not missing, with each conversation replaced by its last reply."""
    sample = _as_text(sample if missing(sample) else plain(sample))
    if isinstance(sample, list | tuple) and sample and not isinstance(plain(sample[0]), Integral):
        sample = [_as_text(each if missing(each) else plain(each)) for each in sample]
    return [each for each in rows_of(sample, "references", text=True)[0] if each is not None]


def _as_text(value: Any) -> Any:
    stays = missing(value) or (isinstance(value, Sequence) and not is_conversation(value))
    return value if stays else text_of(value)


def _is_padded(value: Any) -> bool:
    return isinstance(value, Tensor) and value.ndim > 1 and value.shape[-1] > 1 and value.numel() > 0

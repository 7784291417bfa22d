"""From what users pass to the rows that the kernels take."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ..kernels.contract import Roles, Rows, Sides
from .limits import check_rows_per_sample, check_width
from .ragged import checked_width, first_token, layout, pack_ids
from .rule import TokenRule
from .tensors import checked_mask, describe, integer_ids, unwrap
from .words import Words

Tokens = Tensor | np.ndarray | Sequence[Any]
"""A padded tensor or array of IDs, or lists of rows: of IDs, of 1-D tensors, or of words."""

Form = Literal["rows", "references", "groups"]
_SHAPES = {
    "rows": "(batch, length)",
    "references": "(batch, length) or (batch, references, length)",
    "groups": "(batch, length) or (groups, k, length)",
}


class Reader:
    """Reads the inputs of one call, which must be all IDs or all words."""

    def __init__(
        self, rule: TokenRule, pool_words: Mapping[str, int] | None = None, *, pool: bool = False
    ) -> None:
        """With `pool`, the references were read earlier: as `pool_words`, or else as IDs."""
        self._rule, self._pool_words = rule, pool_words
        self.words: Words | None = None
        # The name of an input that held each kind.
        self._with_words: str | None = "references" if pool_words else None
        self._with_ids: str | None = "references" if pool and not pool_words else None
        self.grouped: dict[str, list[int] | None] = {}
        """The inputs that had several rows for each sample. For lists, how many each sample brought."""

    @property
    def roles(self) -> Roles:
        """The rule for what has been read."""
        if self._with_words and self._with_ids:
            raise TypeError(
                f"{self._with_words} holds words but {self._with_ids} holds token IDs, so nothing could "
                "match. Pass IDs on both sides, or words on both."
            )
        if self._with_ids:
            return self._rule.for_ids()
        return self._rule.roles if self.words is None else self._rule.for_words(self.words.ids)

    def refuse_words(self, reason: str) -> None:
        if self._with_words:
            raise TypeError(f"{self._with_words} holds words, but {reason}.")

    def read(self, value: Any, mask: Any, name: str, form: Form = "rows") -> Rows:
        value = unwrap(value)
        rows = (
            self._padded(value, name, form) if isinstance(value, Tensor) else self._ragged(value, name, form)
        )
        if mask is not None:
            rows = rows._replace(mask=_read_mask(unwrap(mask), rows, name, form))
        return rows.never_empty(at_least=int(form != "groups"))

    def _padded(self, ids: Tensor, name: str, form: Form) -> Rows:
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
            self.grouped[name] = None
        elif shape == (0,):
            rows = Rows(ids, 0, 1, 0)
        else:
            fix = (
                "For one sentence, use unsqueeze(0)"
                if len(shape) < 2
                else "Merge extra ones with flatten(0, -2)"
            )
            raise ValueError(f"{name} {describe(ids)}; expected the dimensions {_SHAPES[form]}. {fix}.")
        check_width(rows.width, name)
        if rows.samples and rows.width:
            self._with_ids = name
        return rows

    def _ragged(self, value: Any, name: str, form: Form) -> Rows:
        rows, counts, bounds = layout(value, name, form == "references")
        if counts:
            if form == "rows":
                raise ValueError(
                    f"{name} holds lists of rows; expected one row for each sample, {_SHAPES[form]}. "
                    "Are the predictions and the references swapped?"
                )
            if form == "groups" and min(counts) != max(counts):
                raise ValueError(
                    f"{name} has groups of {min(counts)} to {max(counts)} rows; groups must be of one size."
                )
            self.grouped[name] = counts
        width = checked_width(bounds, name)
        if isinstance(first_token(rows), str):
            self.words = self.words or Words(self._pool_words)
            ids, self._with_words = self.words.encode_checked(rows, name), name
        else:
            ids = pack_ids(rows, int(bounds[-1]), name)
            self._with_ids = name if width else self._with_ids
        return Rows(ids, len(value), max(counts) if counts else 1, width, bounds)


def _read_mask(mask: Any, rows: Rows, name: str, form: Form) -> Tensor:
    """The mask, laid out like `rows.ids` and on its device."""
    if isinstance(mask, Tensor):
        arrived = describe(mask)
        if rows.bounds is None:
            fits = mask.shape == rows.ids.shape
        else:
            fits = mask.ndim > 1 and (len(mask), mask.shape[-1]) == (rows.samples, rows.width)
            fits = fits and mask.numel() == len(rows.ids) == rows.samples * rows.per_sample * rows.width
    else:
        masks, _, bounds = layout(mask, f"{name}_mask", form == "references")
        arrived = f"has {len(mask)} entries, with rows of lengths {np.diff(bounds[:9]).tolist()}"
        fits = len(mask) == rows.samples and np.array_equal(bounds, rows.row_bounds())
        try:
            parts = [torch.as_tensor(row, device=rows.ids.device) for row in masks if len(row)]
        except (RuntimeError, TypeError, ValueError) as error:
            raise TypeError(f"{name}_mask must hold only booleans, or 0 and 1: {error}") from None
        mask = torch.cat(parts) if parts else rows.ids.new_empty(0)
    if not fits or mask.numel() != rows.ids.numel():
        lengths = np.diff(rows.row_bounds()[:9]).tolist()
        wanted = describe(rows.ids) if rows.bounds is None else f"has rows of lengths {lengths}"
        raise ValueError(f"{name}_mask {arrived}, but {name} {wanted}. A mask must be shaped like its input.")
    mask = checked_mask(mask, f"{name}_mask").to(rows.ids.device)
    return mask if mask.shape == rows.ids.shape else mask.reshape(rows.ids.shape)


def read_batch(
    preds: Any, target: Any, preds_mask: Any, target_mask: Any, rule: TokenRule, ids_only: str = ""
) -> Sides:
    """Predictions and their references, on the device of the predictions.

    `ids_only` is the reason to refuse words, if there is one.
    """
    reader = Reader(rule)
    rows = reader.read(preds, preds_mask, "preds")
    references = reader.read(target, target_mask, "target", "references")
    if ids_only:
        reader.refuse_words(ids_only)
    return pair_up(rows, references, reader.roles)


def pair_up(preds: Rows, target: Rows, roles: Roles) -> Sides:
    if preds.samples != target.samples:
        raise ValueError(
            f"preds has {preds.samples} rows but target has {target.samples}; batch sizes must be "
            "equal. For k predictions of each prompt, use target.repeat_interleave(k, dim=0). Several "
            "references go inside each sample: (batch, references, length)."
        )
    device = preds.ids.device
    return Sides(preds, target if target.ids.device == device else target.to(device), roles)

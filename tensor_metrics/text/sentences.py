"""From strings to the rows that the kernels take."""

from collections.abc import Callable, Sequence, Sized
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..kernels.contract import Roles, Rows, Sides
from ..options import missing
from ..tokens.limits import check_rows_per_sample
from ..tokens.ragged import bounds_of, checked_width
from ..tokens.tensors import describe, unwrap
from ..tokens.words import Words

_NO_SPECIAL_IDS = Roles()


class Sentences(NamedTuple):
    preds: Sequence[str]
    references: Sequence[str]
    """`per_sample` for each prediction. An absent one is empty."""
    per_sample: int

    def map(self, change: Callable[[str], str]) -> "Sentences":
        return Sentences(list(map(change, self.preds)), list(map(change, self.references)), self.per_sample)

    def characters(self) -> Sides:
        return self._batch(self.preds, self.references, _code_points)

    def words(self, split: Callable[[str], list[str]]) -> Sides:
        return self._batch(list(map(split, self.preds)), list(map(split, self.references)), Words().encode)

    def _batch(self, preds: Sequence[Any], references: Sequence[Any], encode: Callable[..., Tensor]) -> Sides:
        sides = []
        for name, rows, per_sample in (("preds", preds, 1), ("target", references, self.per_sample)):
            bounds = bounds_of(rows)
            width = checked_width(bounds, name)
            sides.append(Rows(encode(rows), len(preds), per_sample, width, bounds).never_empty())
        return Sides(sides[0], sides[1], _NO_SPECIAL_IDS)


def _code_points(texts: Sequence[str]) -> Tensor:
    encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
    return torch.from_numpy(np.frombuffer(encoded, dtype="<u4").astype(np.int64))


def _listed(value: Any, name: str) -> Sequence[Any]:
    value = unwrap(value)
    if isinstance(value, str):
        raise TypeError(
            f"{name} is the bare string {value[:40]!r}; expected a list. For one sentence, pass [sentence]."
        )
    if not isinstance(value, Sequence):
        raise TypeError(
            f"{name} {describe(value)}; expected a list of strings. For token IDs, use TensorBLEU."
        )
    return value


def read_sentences(preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Sentences:
    if preds_mask is not None or target_mask is not None:
        raise TypeError("A mask arrived with text, which has no padding to mask. Leave the masks out.")
    preds, target = _listed(preds, "preds"), _listed(target, "target")
    samples = [
        (row,) if isinstance(row, str) or missing(row) else _listed(row, "A row of target") for row in target
    ]
    if len(preds) != len(samples):
        fix = "pass one string, or one list of references, for each prediction"
        if samples and all(
            isinstance(row, Sized) and not isinstance(row, str) and len(row) == len(preds) for row in target
        ):
            fix = "it looks like sacreBLEU's layout, one list for each reference. Pass list(zip(*target))"
        raise ValueError(f"preds has {len(preds)} rows but target has {len(samples)}; {fix}.")
    per_sample = check_rows_per_sample(max(map(len, samples), default=1) or 1, "target", references=True)
    filler = [None] * per_sample
    references: list[Any] = [
        "" if missing(text) else text for sample in samples for text in chain(sample, filler[len(sample) :])
    ]
    for name, texts in (("preds", preds), ("target", references)):
        for text in texts:
            if not isinstance(text, str):
                raise TypeError(
                    f"{name} has {text!r:.40} where a string belongs. For token IDs or words, use TensorBLEU."
                )
    return Sentences(preds, references, per_sample)

"""The user's input, read on demand and remembered, so that several metrics pay for it once."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..kernels import per_sample
from ..kernels.across_rows import stream
from ..kernels.backend import HOST
from ..kernels.contract import Counts, Roles, Rows, Sides, Stream
from ..kernels.lcs_union import lcs_union
from .arranging import arranged, similar_sizes, taken, with_empty_rows
from .limits import MAX_COMPARED, MAX_COMPARED_BY_SENTENCE, check_width
from .ragged import Ints, runs
from .reader import Argument, Form, read
from .tokenization import Tokenized, Units

_shared: ContextVar[dict[tuple[int, ...], "Batch"] | None] = ContextVar("shared_batches", default=None)


class sharing_batches:
    """Inside, `Batch.of` gives the same batch for the same objects.

    Not a generator, which an interrupt could leave to be finished later, in another context.
    """

    def __enter__(self) -> None:
        self._token = _shared.set({})

    def __exit__(self, *unused: object) -> None:
        _shared.reset(self._token)


class Batch:
    """Predictions and their references. Every count takes the `units` to count in."""

    forms: ClassVar[dict[str, Form]] = {"preds": "rows", "target": "references"}

    def __init__(
        self, preds: Any, target: Any = None, preds_mask: Any = None, target_mask: Any = None
    ) -> None:
        self._given = {"preds": (preds, preds_mask), "target": (target, target_mask)}
        self._sides: dict[tuple[str, bool], Argument] = {}
        self._numbered: dict[Units, Tokenized] = {}
        self._paired: dict[Units, tuple[Sides, dict[Any, Counts]]] = {}
        self._parts: dict[bool, list[Part]] = {}
        self.device = HOST
        """That of the predictions, once they are read."""

    @staticmethod
    def of(*inputs: Any) -> "Batch":
        shared = _shared.get()
        if shared is None:
            return Batch(*inputs)
        # A batch holds its inputs, so no other object can take their place in memory.
        return shared.setdefault(tuple(map(id, inputs)), Batch(*inputs))

    # Reading

    def side(self, name: str, units: Units) -> Argument:
        text = units.reads_text
        side = self._sides.get((name, text))
        if side is None:
            side = self._sides[name, text] = read(*self._given[name], name, self.forms[name], text)
            if side.kind == "token IDs":
                self._sides[name, not text] = side
            if name == "preds":
                self.device = side.device or HOST
        return side

    def both(self, units: Units) -> tuple[Argument, Argument]:
        preds, target = self.side("preds", units), self.side("target", units)
        if preds.samples != target.samples:
            raise _unequal_sizes(preds, target)
        return preds, target

    def tokenized(self, units: Units, *sides: Argument) -> Tokenized:
        return units.tokenized(*sides)

    def preds_stream(self, units: Units) -> Stream:
        """The kept tokens of the predictions alone."""
        (rows,), roles, _ = self.tokenized(units, self.side("preds", units))
        return stream(rows.never_empty(at_least=0), roles)

    def numbering(self, units: Units) -> Tokenized:
        """Both sides' tokens, and what their IDs stand for."""
        tokens = self._numbered.get(units)
        if tokens is None:
            tokens = self._numbered[units] = self.tokenized(units, *self.both(units))
        return tokens

    def _arranged(self, units: Units) -> tuple[Rows, Rows, Roles]:
        (preds, target), roles, _ = self.numbering(units)
        return preds, arranged(target, self.side("target", units)), roles

    def _pair(self, units: Units) -> tuple[Sides, dict[Any, Counts]]:
        paired = self._paired.get(units)
        if paired is None:
            paired = self._paired[units] = pair_up(*self._arranged(units)), {}
        return paired

    def sides(self, units: Units) -> Sides:
        """The rows as the kernels take them."""
        return self._pair(units)[0]

    def by_row(self, units: Units, measure: Callable[["Batch"], Tensor]) -> Tensor:
        """`measure(batch)`, which has a result for each row.

        Kernels give every sample as many references as the fullest has. Where that would cost much,
        samples with similar numbers of references are measured apart.
        """
        counts = self.side("target", units).counts
        if counts is None:
            return measure(self)
        if units.reads_text not in self._parts:
            self._parts[units.reads_text] = [Part(self, samples) for samples in similar_sizes(counts)]
        if not (parts := self._parts[units.reads_text]):
            return measure(self)
        results = torch.cat([measure(part) for part in parts])
        order = np.concatenate([part.samples for part in parts]).argsort()
        return results[torch.from_numpy(order).to(results.device)]

    # Counting

    def ngrams(self, units: Units, order: int, *, each_reference: bool = False) -> Counts:
        """Clipped matches of orders 1 to `order`. A count of higher orders serves the lower ones too."""
        sides, counted = self._pair(units)
        apart = each_reference and sides.target.per_sample > 1
        counts = counted.get(apart)
        if counts is None or counts.values.shape[-1] < order:
            counts = counted[apart] = per_sample.count_ngrams(sides, order, each_reference=apart)
        elif counts.values.shape[-1] > order:
            counts = Counts(counts.values[..., :order], counts.lengths)
        return counts if apart == each_reference else Counts(counts.values[:, None], counts.lengths)

    def _compared(self, units: Units, kernel: Callable[[Sides], Counts], limit: int, metric: str) -> Counts:
        sides, counted = self._pair(units)
        if kernel not in counted:
            check_width(sides.target.width, "target", limit, metric)
            check_width(sides.preds.width, "preds", limit, metric)
            counted[kernel] = kernel(sides)
        return counted[kernel]

    def lcs(self, units: Units) -> Counts:
        return self._compared(units, per_sample.lcs, MAX_COMPARED, "rougeL")

    def lcs_union(self, units: Units) -> Counts:
        return self._compared(units, lcs_union, MAX_COMPARED_BY_SENTENCE, "rougeLsum")

    def edits(self, units: Units) -> Counts:
        return self._compared(units, per_sample.edits, MAX_COMPARED, "edit distance")


class Part(Batch):
    """Some samples of a batch. The whole is still read, checked and split at once."""

    def __init__(self, whole: Batch, samples: Ints) -> None:
        super().__init__(None)
        self._whole, self.samples = whole, samples

    def numbering(self, units: Units) -> Tokenized:
        return self._whole.numbering(units)

    def _arranged(self, units: Units) -> tuple[Rows, Rows, Roles]:
        (preds, target), roles, _ = self.numbering(units)
        if target.bounds is None:
            return taken(preds, self.samples), taken(target, self.samples), roles
        counts = self._whole.side("target", units).row_counts()
        references = taken(target, runs((counts.cumsum() - counts)[self.samples], counts[self.samples]))
        return taken(preds, self.samples), with_empty_rows(references, counts[self.samples]), roles


def pair_up(preds: Rows, target: Rows, roles: Roles) -> Sides:
    """On the device of the predictions."""
    device = preds.ids.device
    target = target if target.ids.device == device else target.to(device)
    return Sides(preds.never_empty(), target.never_empty(), roles)


def _unequal_sizes(preds: Argument, target: Argument) -> ValueError:
    fix = (
        "For k predictions of each prompt, use target.repeat_interleave(k, dim=0). Several references "
        "go inside each sample: (batch, references, length)."
    )
    if target.kind == "text":
        fix = "Pass one string, or one list of references, for each prediction."
        if target.grouped and target.counts is None and target.per_sample == preds.samples:
            fix = "It looks like sacreBLEU's layout, one list for each reference. Pass list(zip(*target))."
    return ValueError(
        f"preds has {preds.samples} rows but target has {target.samples}; batch sizes must be equal. {fix}"
    )

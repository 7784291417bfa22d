"""All that a metric holds, and the rules by which it counts once across ranks and checkpoints."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import record
from .tally import Tally


class UnusableStateError(RuntimeError, ValueError):
    """A metric has been given counts that would make its score wrong."""


def _problem(saved: Tensor, fingerprint: int) -> str | None:
    """Why a metric with this fingerprint cannot use a record, if it cannot."""
    header = record.header(saved)
    if header is None:
        return "in a format that this version cannot read. Upgrade tensor_metrics, or load an intact file"
    if header.fingerprint != fingerprint:
        return "of another metric, or made under other options. Build the metric as it was when saved"
    if not header.whole:
        return (
            "that are only one rank's share. Save the whole by taking state_dict() inside "
            "metric.sync_context() on every rank (in Lightning, in on_save_checkpoint)"
        )
    return None


def _usable(saved: Tensor, fingerprint: int) -> Tally:
    if problem := _problem(saved, fingerprint):
        raise UnusableStateError(f"The metric has loaded counts {problem}; or call reset() to count afresh.")
    return record.decode(saved)


class Ledger(NamedTuple):
    own: Tally
    """What this rank has counted."""
    restored: Tensor
    """Empty, or a record that every rank may hold too, as after loading a checkpoint.

    Kept apart, it joins the total once, even if it came before the process group did. It is kept as it
    came, so that counts which cannot be used are refused at `compute` and not at loading.
    """
    partial: Tensor
    """Not empty once `own` was counted beside other ranks. A size can be read without a GPU sync."""

    @classmethod
    def empty(cls, statistics: int, device: torch.device) -> "Ledger":
        sums = torch.zeros(1 + statistics, dtype=torch.int64, device=device)
        return cls(Tally(sums, [], [], []), sums[:0], sums[:0])

    def plus(self, tally: Tally, partial: bool) -> "Ledger":
        mark = tally.sums.new_ones(1) if partial and not self.partial.numel() else self.partial
        return Ledger(self.own.plus(tally), self.restored, mark)

    def folded(self, fingerprint: int, records: Sequence[Tensor] = ()) -> "Ledger":
        """With each distinct record added to `own`. If one is unusable, it stays in `restored`."""
        distinct: list[Tensor] = []
        for saved in filter(torch.numel, [self.restored, *records]):
            if _problem(saved, fingerprint):
                return self._replace(restored=saved)
            if not any(record.same_counts(saved, other) for other in distinct):
                distinct.append(saved)
        total = reduce(Tally.plus, [*map(record.decode, distinct), self.own])
        return Ledger(total, self.restored[:0], self.partial)

    def total(self, fingerprint: int) -> Tally:
        return _usable(self.restored, fingerprint).plus(self.own) if self.restored.numel() else self.own

    def gathered(self, fingerprint: int, gather: Callable[[Tensor], list[Tensor]]) -> "Ledger":
        """All ranks' ledgers as one. Each sends one message, never empty, so idle ranks are ordinary."""
        own = record.encode(self.own, fingerprint)
        messages = gather(torch.cat([own.new_tensor([len(own)]), own, self.restored]))
        shares, records = zip(*(each[1:].tensor_split([int(each[0])]) for each in messages), strict=True)
        if any(_problem(share, fingerprint) for share in shares):
            raise UnusableStateError(
                "Another rank is syncing a different metric, or one with other options. Build the same "
                "metrics on every rank, and compute them in the same order."
            )
        total = reduce(Tally.plus, map(record.decode, shares))
        return Ledger(total, own[:0], own[:0]).folded(fingerprint, records)

    def merged(self, other: "Ledger", fingerprint: int) -> "Ledger":
        """The sum of two ledgers. What either had restored is still common to all ranks."""
        device = self.restored.device
        merged = self.plus(other.own.to(device), bool(other.partial.numel()))
        if not other.restored.numel():
            return merged
        records = filter(torch.numel, (self.restored, other.restored.to(device)))
        common = reduce(Tally.plus, [_usable(saved, fingerprint) for saved in records])
        return merged._replace(restored=record.encode(common, fingerprint))

    def saved(self, fingerprint: int, whole: bool, updates: int) -> Tensor:
        """One record of it all. An unusable record is saved as it came, and so stays unusable."""
        own, unusable, partial = self.folded(fingerprint)
        if unusable.numel():
            return unusable.clone()
        return record.encode(own, fingerprint, whole and not partial.numel(), updates)

    def loaded(self, saved: Any) -> tuple["Ledger", int]:
        """This empty ledger with a checkpoint's entry, whatever that is, and its number of updates."""
        header = record.header(saved)
        if header is None:
            return self._replace(restored=self.restored.new_zeros(1)), 0
        if not record.decode(saved).sums[0]:
            return self, 0
        return self._replace(restored=saved.to(self.restored.device, copy=True)), max(1, header.updates)

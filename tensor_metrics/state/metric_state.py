"""All that a metric holds, and the rules by which it counts once across ranks and checkpoints."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import serialisation
from .fixed_point import OutOfRangeError, in_range
from .ranks import own_rank
from .step_log import as_in_one_process, loaders_only, refuse_mixed_loaders
from .totals import Log, Totals, as_log, extended, moved

PARTIAL = torch.ones(1, dtype=torch.int64, device="cpu")


class UnusableStateError(RuntimeError, ValueError):
    """A metric has been given counts that would make its score wrong."""


def _problem(saved: Tensor, fingerprint: int) -> str | None:
    """Why a metric with this fingerprint cannot use a record, if it cannot."""
    header = serialisation.header(saved)
    if header is None:
        return (
            "that this version cannot read: they are damaged, or in a later format. Load an intact file, "
            "or upgrade tensor_metrics"
        )
    if header.fingerprint != fingerprint:
        return "of another metric, or made under other options. Build the metric as it was when saved"
    if not header.flags & serialisation.WHOLE:
        return (
            "that are only one rank's share. Save the whole by taking state_dict() inside "
            "metric.sync_context() on every rank (with sync_on_compute=False, load each rank's own)"
        )
    return None


def _usable(saved: Tensor, fingerprint: int) -> Totals:
    if problem := _problem(saved, fingerprint):
        raise UnusableStateError(f"The metric has loaded counts {problem}; or call reset() to count afresh.")
    return serialisation.decode(saved)


def _is_finished(saved: Tensor) -> bool:
    header = serialisation.header(saved)
    return header is not None and bool(header.flags & serialisation.FINISHED)


class MetricState(NamedTuple):
    own: Totals
    """What this rank has counted."""
    restored: Tensor
    """Empty, or a record that every rank may hold too, as after loading a checkpoint.

    Kept apart, it joins the total once, even if it came before the process group did. It is kept as it
    came, so that counts which cannot be used are refused at `compute` and not at loading.
    """
    partial: Tensor
    """Not empty once `own` was counted beside other ranks. A size can be read without a GPU sync."""
    trail: Log
    """Where in an evaluation loop `own` was counted."""

    @classmethod
    def empty(cls, statistics: int, device: torch.device) -> "MetricState":
        sums = torch.zeros(1 + statistics, dtype=torch.int64, device=device)
        return cls(Totals(sums, [], [], [], []), sums[:0], sums[:0], [])

    @classmethod
    def of_fields(cls, fields: Sequence[Any]) -> "MetricState":
        """From the tally's fields, followed by the ledger's others."""
        return cls(Totals(*fields[:-3]), *fields[-3:])

    def to(self, device: torch.device) -> "MetricState":
        trail = [moved(chunk, device) for chunk in self.trail]
        return MetricState(
            self.own.to(device), moved(self.restored, device), moved(self.partial, device), trail
        )

    def plus(self, other: "MetricState") -> "MetricState":
        """With what `other` has counted itself. A ledger on the host follows the other to its GPU."""
        ours, theirs = self.own.sums, other.own.sums
        if not (ours.is_cpu and theirs.is_cpu) and ours.device != theirs.device:
            return self.to(theirs.device).plus(other) if ours.is_cpu else self.plus(other.to(ours.device))
        mark = other.partial if other.partial.numel() else self.partial
        return MetricState(self.own.plus(other.own), self.restored, mark, extended(self.trail, other.trail))

    def _current(self, records: Sequence[Tensor]) -> list[Tensor]:
        """The records that still count."""
        return [
            saved for saved in records if saved.numel() and not (_is_finished(saved) and self.own.sums[0])
        ]

    def folded(self, fingerprint: int, records: Sequence[Tensor] = ()) -> "MetricState":
        """With each distinct record added to `own`. If one is unusable, it stays in `restored`.

        So does a finished one, which is all there is to score until new rows replace it.
        """
        distinct: list[Tensor] = []
        for saved in self._current([self.restored, *records]):
            saved = moved(saved, self.own.sums.device)
            if _problem(saved, fingerprint) or _is_finished(saved):
                return self._replace(restored=saved)
            if not any(serialisation.same_counts(saved, other) for other in distinct):
                distinct.append(saved)
        total = reduce(Totals.plus, [*map(serialisation.decode, distinct), self.own])
        return self._replace(own=total, restored=self.restored[:0])

    def total(self, fingerprint: int) -> Totals:
        """All that is here to score. Raises if that would give a wrong score."""
        refuse_mixed_loaders(self.trail)
        total = self.own
        for saved in self._current([self.restored]):
            total = _usable(moved(saved, total.sums.device), fingerprint).plus(total)
        if not in_range(total.sums):
            raise OutOfRangeError
        return total

    def gathered(
        self, fingerprint: int, gather: Callable[[Tensor], list[Tensor]], step: int = 0
    ) -> "MetricState":
        """All ranks' ledgers as one. Each sends one message, never empty, so idle ranks are ordinary.

        `step` numbers the calls of `forward` that sync, so that no rank takes another's step for its own.
        """
        own, trail = serialisation.encode(self.own, fingerprint), self.own.joined(self.trail)
        head = own.new_tensor([step, len(own), len(own) + len(trail)])
        messages = gather(torch.cat([head, own, trail, moved(self.restored, own.device)]))
        steps, shares, trails, records = zip(
            *((int(each[0]), *each[3:].tensor_split(each[1:3].tolist())) for each in messages), strict=True
        )
        if any(_problem(share, fingerprint) for share in shares):
            raise UnusableStateError(
                "Another rank is syncing a different metric, or one with other options. Build the same "
                "metrics on every rank, and compute them in the same order."
            )
        if set(steps) != {step}:
            raise UnusableStateError(
                "The ranks are out of step. With dist_sync_on_step=True, every rank must call the metric "
                "equally often, if need be with an empty batch, before any calls compute."
            )
        total, logs = reduce(Totals.plus, map(serialisation.decode, shares)), list(map(as_log, trails))
        if len(shares) > 1 and not step:
            total = as_in_one_process(total, logs)
        return MetricState(total, own[:0], own[:0], loaders_only(logs, own.device)).folded(
            fingerprint, records
        )

    def merged(self, other: "MetricState", fingerprint: int) -> "MetricState":
        """The sum of two ledgers. What either had restored is still common to all ranks."""
        merged, theirs = self.plus(other), other._current([other.restored])
        if theirs:
            records = [
                moved(each, merged.own.sums.device) for each in self._current([self.restored]) + theirs
            ]
            common = reduce(Totals.plus, [_usable(saved, fingerprint) for saved in records])
            merged = merged._replace(restored=serialisation.encode(common, fingerprint))
        if not in_range(merged.own.sums):
            raise OutOfRangeError
        return merged

    def saved(self, fingerprint: int, flags: int, updates: int) -> Tensor:
        """One record of it all. An unusable or finished record is saved as it came, and so stays that."""
        own, as_it_came, *_ = self.folded(fingerprint)
        return (
            as_it_came.clone()
            if as_it_came.numel()
            else serialisation.encode(own, fingerprint, flags, updates)
        )

    def loaded(
        self,
        saved: Any,
        fingerprints: Sequence[int],
        layout: serialisation.Layout,
        scores_alone: bool,
        group: Any,
    ) -> tuple["MetricState", int]:
        """This empty ledger with a checkpoint's entry, whatever that is, and its number of updates.

        `fingerprints` has the metric's own first. One that `scores_alone` takes back its rank's share.
        """
        header, damaged = serialisation.header(saved), (self._replace(restored=self.restored.new_zeros(1)), 0)
        if header is None:
            return damaged
        saved = saved.as_subclass(Tensor).to(self.restored.device, copy=True)
        if not serialisation.has_right_checksum(saved):
            return damaged
        if header.flags & serialisation.BUNDLE:
            shares, rank = serialisation.unbundled(saved), own_rank(group) or 0
            if rank >= len(shares):
                return self, 0
            return self.loaded(shares[rank], fingerprints, layout, scores_alone, group)
        tally = serialisation.decode(saved)
        fits, flags, updates = header.fingerprint in fingerprints, header.flags, max(1, header.updates)
        if fits and not serialisation.is_intact(tally, layout):
            return damaged
        if not tally.sums[0]:
            return self, 0
        if fits and scores_alone and serialisation.is_share_of(own_rank(), flags):
            if not flags & serialisation.FINISHED:
                return self._replace(own=tally.off_trail(), partial=PARTIAL), updates
            flags = serialisation.WHOLE | serialisation.FINISHED
        fingerprint = fingerprints[0] if fits else header.fingerprint
        return self._replace(restored=serialisation.encode(tally, fingerprint, flags, updates)), updates

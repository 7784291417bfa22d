"""All that a metric holds, and the rules by which a row counts once across ranks and checkpoints."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels.backend import counting_device
from . import saved_format
from .fixed_point import OutOfRangeError, in_range
from .step_log import Step, log_of_update, marked_as_merged, refuse_mixed_loaders
from .totals import ID_IN_STEP_LOG, Log, Totals, extended, moved

PARTIAL = torch.ones(1, dtype=torch.int64, device="cpu")
"""The value of `MetricState.partial` that means yes."""


class UnusableStateError(RuntimeError, ValueError):
    """A metric has been given counts that would make its score wrong."""


def why_unusable(saved: Tensor, fingerprint: int) -> str | None:
    """Why a metric with this fingerprint cannot use serialised totals, or None if it can."""
    header = saved_format.header(saved)
    if header is None:
        return (
            "that this version cannot read: they are damaged, or in a later format. Load an intact file, "
            "or upgrade tensor_metrics"
        )
    if header.fingerprint != fingerprint:
        return "of another metric, or made under other options. Build the metric as it was when saved"
    if not header.flags & saved_format.WHOLE:
        return (
            "that are only one rank's share. Save the whole by taking state_dict() inside "
            "metric.sync_context() on every rank (with sync_on_compute=False, load each rank's own)"
        )
    return None


def _decoded_if_usable(saved: Tensor, fingerprint: int) -> Totals:
    if reason := why_unusable(saved, fingerprint):
        raise UnusableStateError(f"The metric has loaded counts {reason}; or call reset() to count afresh.")
    return saved_format.decode(saved)


class MetricState(NamedTuple):
    """Never changed in place: metrics share the tensors, and those made in inference mode are read-only."""

    own: Totals
    """What this rank has counted."""
    restored: Tensor
    """Empty, or serialised totals that every rank may hold too, as after loading a checkpoint.

    The totals stay apart from `own` so that a sync adds them once, and not once for each rank. They stay
    serialised so that unusable counts can be held, and refused at `compute` instead of at loading.
    """
    partial: Tensor
    """Not empty if `own` was counted beside other ranks, and so is only a share of the whole.

    The flag is a tensor's size because TorchMetrics' states are tensors, and a size needs no GPU sync.
    """
    step_log: Log
    """In which steps of an evaluation loop `own` was counted."""

    @classmethod
    def empty(cls, statistics: int, device: torch.device) -> "MetricState":
        sums = torch.zeros(1 + statistics, dtype=torch.int64, device=device)
        return cls(Totals(sums, [], [], [], []), sums[:0], sums[:0], [])

    def to(self, device: torch.device) -> "MetricState":
        step_log = [moved(chunk, device) for chunk in self.step_log]
        return MetricState(
            self.own.to(device), moved(self.restored, device), moved(self.partial, device), step_log
        )

    def plus(self, other: "MetricState", signed: bool = True) -> "MetricState":
        """This state with `other.own` added. If only one of the two is on a GPU, the sum is there too."""
        ours, theirs = self.own.sums, other.own.sums
        if not (ours.is_cpu and theirs.is_cpu) and ours.device != theirs.device:
            device = theirs.device if ours.is_cpu else ours.device
            return self.to(device).plus(other.to(device), signed)
        return MetricState(
            self.own.plus(other.own, signed),
            self.restored,
            other.partial if other.partial.numel() else self.partial,
            extended(self.step_log, other.step_log),
        )

    def _still_counting(self, restored: Sequence[Tensor]) -> list[Tensor]:
        """`restored` without empty vectors and, once `own` has rows, without totals flagged `FINISHED`."""
        return [
            saved
            for saved in restored
            if saved.numel() and not (saved_format.is_finished(saved) and self.own.sums[0])
        ]

    def folded(self, fingerprint: int, from_other_ranks: Sequence[Tensor] = ()) -> "MetricState":
        """Add this rank's and other ranks' restored totals to `own`. Identical totals are added only once.

        Totals that are unusable or finished cannot be added, so they become the result's `restored`.
        """
        distinct: list[Tensor] = []
        for saved in self._still_counting([self.restored, *from_other_ranks]):
            saved = moved(saved, self.own.sums.device)
            if why_unusable(saved, fingerprint) or saved_format.is_finished(saved):
                return self._replace(restored=saved)
            if not any(saved_format.same_counts(saved, other) for other in distinct):
                distinct.append(saved)
        totals = reduce(Totals.plus, [*map(saved_format.decode, distinct), self.own])
        return self._replace(own=totals, restored=self.restored[:0])

    def total(self, fingerprint: int) -> Totals:
        """The own and restored totals together. Raises if scoring them would give a wrong result."""
        refuse_mixed_loaders(self.step_log)
        totals = self.own
        for saved in self._still_counting([self.restored]):
            totals = _decoded_if_usable(moved(saved, totals.sums.device), fingerprint).plus(totals)
        if not in_range(totals.sums):
            raise OutOfRangeError
        return totals

    def to_merge(self, fingerprint: int, *, synced: bool, may_mix_loaders: bool) -> "MetricState":
        """This state of another metric, made ready for `merged`.

        `synced` says that it holds all ranks' counts. `may_mix_loaders` says that the user asked for the
        merge, so counts from different data loaders are no mistake.
        """
        state = self.to(counting_device(self.own.sums.device))
        sums = state.own.sums
        if may_mix_loaders:
            state = state._replace(step_log=marked_as_merged(state.step_log, sums.device))
        if not synced:
            return state
        # Every rank merges these same counts. As restored counts, they join a later sync only once.
        whole = saved_format.encode(state.total(fingerprint), fingerprint)
        return MetricState.empty(len(sums) - 1, sums.device)._replace(restored=whole)

    def merged(self, other: "MetricState", fingerprint: int) -> "MetricState":
        """The sum of two states. Their restored totals are summed apart, as every rank may hold them."""
        merged, theirs = self.plus(other), other._still_counting([other.restored])
        if theirs:
            restored = [
                _decoded_if_usable(moved(saved, merged.own.sums.device), fingerprint)
                for saved in self._still_counting([self.restored]) + theirs
            ]
            merged = merged._replace(restored=saved_format.encode(reduce(Totals.plus, restored), fingerprint))
        if not in_range(merged.own.sums):
            raise OutOfRangeError
        return merged


class BatchStatistics(NamedTuple):
    """One batch, ready to be added. Its tensors may lie on any device."""

    stats: Tensor
    """int64 `(rows, statistics)`."""
    tokens: Tensor | None = None
    """The rows' tokens end to end, for a metric that keeps them."""
    sample_ids: Tensor | None = None
    """Each row's index in the data set, if the user gave it."""
    reference_hashes: Tensor | None = None
    """One for each row. Equal references have equal hashes."""
    identities: Tensor | None = None
    """`(rows, 2)` hashes of references and predictions, in a step that has a repeated row or its original."""


def state_of_batch(
    batch: BatchStatistics, step: Step | None, empty: MetricState, keeps_samples: bool, scores_alone: bool
) -> MetricState:
    """What a metric that was `empty` holds after this batch. `step` is None outside an evaluation loop."""
    stats, tokens, ids, hashes, identities = batch
    if not stats.is_cpu:
        stats = stats.to(counting_device(stats.device))
    step_log: Log = []
    if step is not None:
        if ids is not None or scores_alone:
            # Sample IDs already reveal a sampler's repeats, and a rank that scores alone has none. Such a
            # metric logs only which loader the batch is from.
            step = Step(step.run, step.loader, step.number)
        step_log = log_of_update(step, stats, identities, keeps_samples)
        if keeps_samples and step.places:
            ids = stats.new_full(stats.shape[:1], ID_IN_STEP_LOG)
    if keeps_samples:
        ids, tokens, hashes = (
            each if each is None else moved(each, stats.device) for each in (ids, tokens, hashes)
        )
    return empty._replace(own=Totals.of(stats, keeps_samples, ids, tokens, hashes), step_log=step_log)


class SampleIdGuard:
    """Refuses a batch that reuses a sample ID for a different row, as soon as the batch arrives.

    `compute` makes the same check, but by then the bad batch could no longer be left out.
    """

    def __init__(self) -> None:
        self._hash_by_id: dict[int, int] = {}
        """The hash of each sample ID's references. It may also hold the IDs of refused batches."""

    def check(self, held: MetricState, more: MetricState, fingerprint: int) -> None:
        """Raise if `more` reuses an ID for other references. State on a GPU is not read back for this."""
        new = more.folded(fingerprint).own if more.restored.numel() else more.own
        if not (new.sample_ids and new.hashes and new.sums.is_cpu and held.own.sums.is_cpu):
            return
        if not self._hash_by_id:
            self._hash_by_id.update(held.folded(fingerprint).own.ids_with_hashes())
        pairs = new.ids_with_hashes()
        if any(self._hash_by_id.setdefault(each, known) != known for each, known in pairs):
            # The clash may be with a refused batch, so the slow check of the state itself decides.
            held.folded(fingerprint).own.plus(new).without_repeats()
            self._hash_by_id.update(pairs)

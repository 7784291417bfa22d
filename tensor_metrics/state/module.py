"""The TorchMetrics module. It holds the values that the other files here define, and applies their rules.

No other file here takes a metric, and no other file of the package uses a private name of TorchMetrics.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import partial, wraps
from types import MethodType
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Module
from torchmetrics import Metric, MetricCollection
from torchmetrics.utilities import rank_zero_warn
from torchmetrics.utilities.data import apply_to_collection
from torchmetrics.utilities.distributed import gather_all_tensors
from torchmetrics.utilities.exceptions import TorchMetricsUserError
from typing_extensions import Self

from ..kernels.backend import HOST, counting_device
from ..support.callers import is_listing_model_state
from ..support.compile_handles import new_handle
from ..support.cuda_graphs import WARM_UP, StayingOnTheGpu, cannot_capture, is_capturing
from ..support.fingerprint import digest, is_users_own
from ..support.public_calls import Tokens, are_tensors, eager, traceable
from . import checkpoints, ranks, replays, saved_format, syncing
from .fixed_point import summed, with_rows
from .metric_state import PARTIAL, BatchStatistics, MetricState, SampleIdGuard, state_of_batch
from .saved_format import Layout
from .slots import Slots
from .step_log import current_step
from .totals import Totals
from .undo import Lock, Snapshot, holding, undone_on_error

Result = TypeVar("Result")

UPDATE_ARGUMENTS = ("preds", "target", "preds_mask", "target_mask", "sample_ids")
_IDENTITY_PREFIX = "identity_of_options_"


def stop_syncing(metrics: Module) -> None:
    """Make `compute` score this rank alone, for a metric of any library or for all in a collection."""
    for each in metrics.modules():
        if isinstance(each, Metric):
            each.sync_on_compute = each._to_sync = False


def share_states(collection: MetricCollection) -> None:
    """A collection updates only the first member of each compute group. Give the others its state."""
    if not collection._state_is_copy:
        collection._compute_groups_create_state_ref()


def refuse_capture_of_first_update(collection: MetricCollection) -> None:
    if is_capturing() and collection._enable_compute_groups and not collection._groups_checked:
        raise cannot_capture("a collection's first update, which compares the members' counts", WARM_UP)


def refuse_capture_of_copies(collection: MetricCollection) -> None:
    """Handing out a member, TorchMetrics copies a compute group's state. A replay would copy it again."""
    copies = not collection._state_is_copy and any(len(each) > 1 for each in collection._groups.values())
    if copies and is_capturing():
        raise cannot_capture("taking a member out of a collection", "Take it out before capturing.")


def all_or_nothing(metrics: Module, add: Callable[[], Result], *, only_appends: bool) -> Result:
    """Call `add` while other threads wait. If it raises, every metric in `metrics` is put back as it was."""
    members = [each for each in metrics.modules() if isinstance(each, Metric)]

    def snapshot(metric: Metric) -> Snapshot:
        # A `MetricState` never changes in place, so in our metrics only a subclass's states need a copy.
        in_place = metric._subclass_state_names if isinstance(metric, StatefulMetric) else metric.metric_state
        if in_place and is_capturing():
            raise cannot_capture(
                f"{type(metric).__name__}, which keeps {', '.join(in_place)} up to date in Python"
            )
        return Snapshot(vars(metric), in_place, only_appends)

    # Taking the locks in one order keeps two collections that share members from blocking each other.
    locks = sorted((each._state_lock for each in members if isinstance(each, StatefulMetric)), key=id)
    return holding(locks, lambda: undone_on_error(list(map(snapshot, members)), add))


def in_step_with_other_ranks(members: Iterable[Module], forward: Callable[[], Result]) -> Result:
    """Call `forward`. If it raises, the members sync an empty batch, so that no other rank waits for ever."""
    ours = [each for each in members if isinstance(each, StatefulMetric) and each._syncs_on_step()]
    if ours and is_capturing():
        raise cannot_capture("a call with dist_sync_on_step=True, which waits for the host")
    counts_before = [each._step_syncs.count for each in ours]
    try:
        return forward()
    except Exception:
        if not any(each._step_syncs.failed for each in ours):
            for metric, count in zip(ours, counts_before, strict=True):
                if metric._step_syncs.count == count:
                    metric._gathered_step(metric._empty_state, metric._default_subclass_states())
        raise


def outputs_of_update(metric: Module, *args: Any, **kwargs: Any) -> tuple[()] | None:
    """What `torch.compile` must know of an `update`: whether it can be traced."""
    return () if _traced_preds(args, kwargs) is not None else None


def outputs_of_forward(metric: Any, *args: Any, **kwargs: Any) -> Tensor | None:
    """What `torch.compile` must know of a `forward`: the shape of its result, if it can be traced."""
    preds = _traced_preds(args, kwargs)
    return None if preds is None else metric._empty_result(preds.shape[0])


def _traced_preds(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor | None:
    preds = args[0] if args else kwargs.get("preds")
    return preds if are_tensors(preds, *args, *kwargs.values()) else None


class StatefulMetric(Metric):
    """A metric that holds a `MetricState`. A subclass counts in `_count`, and scores totals in `_result`.

    The state changes in one `dict.update`, under a lock, so a batch counts whole or not at all.
    """

    is_differentiable = False
    full_state_update = False
    higher_is_better: bool | None = True
    plot_lower_bound: float | None = 0.0
    plot_upper_bound: float | None = 1.0

    _slot_names: frozenset[str] = frozenset()
    _forward_state: MetricState | None = None
    """While `forward` runs a subclass's `update` and `compute`, the state of that one batch."""
    _forward_has_ids = False
    """Whether `_forward_state` has the user's sample IDs. Only then is a GPU read to look for repeats."""
    _prepared_checkpoint: Tensor | None = None
    """While a trainer saves, what `state_dict` returns: the counts that it has gathered from all ranks."""
    _counter: replays.Counter | None = None
    """What a CUDA graph adds to. A capture cannot make it, so the first batch on a GPU does."""

    def __init__(
        self,
        count_options: Mapping[str, Any],
        layout: Layout,
        **torchmetrics_options: Any,
    ) -> None:
        """Start with no counts.

        Args:
            count_options: The options that affect the counts. Their hash is the metric's fingerprint.
                Only metrics with equal fingerprints share, merge or load each other's counts.
            layout: What the totals hold.
            torchmetrics_options: Passed to `torchmetrics.Metric`.
        """
        super().__init__(**torchmetrics_options)
        self._fingerprint = checkpoints.fingerprint_of(count_options, layout)
        self._layout, self._state_lock = layout, Lock()
        self._id_guard, self._step_syncs = SampleIdGuard(), syncing.StepSyncs()
        self._subclass_state_names: tuple[str, ...] = ()
        self._handle = new_handle(self)
        self._is_extended = any(
            getattr(type(self), name) is not getattr(StatefulMetric, name) for name in ("update", "compute")
        )
        """Whether a subclass overrides `update` or `compute`, or has called `add_state`."""
        self._slots = Slots(self._fingerprint, type(self))
        for name, default, reduction in self._slots.declarations(layout):
            super().add_state(name, default, reduction)
        self._slot_names = frozenset({*self._slots.names, self._slots.readings})
        self._empty_state = MetricState.empty(layout.statistics, self._state_device())
        self._store(self._empty_state)
        self._declare_identity()

    # What a subclass gives

    def _count(
        self,
        preds: Tokens,
        target: Tokens | None,
        preds_mask: Tokens | None,
        target_mask: Tokens | None,
        sample_ids: Tokens | None,
        **inputs: Any,
    ) -> BatchStatistics:
        """Check and count the arguments of `update`, without changing the state."""
        raise NotImplementedError

    def _result(self, totals: Totals) -> Tensor:
        """What `compute` returns for these totals."""
        raise NotImplementedError

    def _earlier_count_options(self) -> Iterable[Mapping[str, Any]]:
        """The `count_options` as past releases spelt them, so that their checkpoints load."""
        return ()

    def _identity(self) -> str:
        """Names what affects the counts but cannot be in the fingerprint, such as a function's address.

        Metrics with different identities never share a compute group, but do load each other's state.
        """
        return ""

    def _empty_result(self, rows: int) -> Tensor | None:
        """For `torch.compile`: an empty tensor like the score of so many rows, or None if that is unknown."""
        return None

    def _gives_each_row(self) -> bool:
        """Whether the result has an entry for each row."""
        return False

    def _check_keywords(self, keywords: Iterable[str]) -> None:
        """Raise if one of the keywords that a collection was given is a mistake."""

    def _input_names(self) -> tuple[str, ...]:
        """The `inputs` that `update` takes."""
        return ()

    # Counting and scoring

    @traceable(outputs_of_update)
    def update(
        self,
        preds: Tokens,
        target: Tokens | None = None,
        preds_mask: Tokens | None = None,
        target_mask: Tokens | None = None,
        sample_ids: Tokens | None = None,
        **inputs: Any,
    ) -> None:
        """Add a batch. A metric that needs no `target` ignores it.

        `sample_ids` gives each row's index in the data set. A row that any rank has seen counts once.
        `inputs` are those that the score names, such as a source sentence.
        """
        self._add(self._count(preds, target, preds_mask, target_mask, sample_ids, **inputs))

    @torch.jit.unused
    @traceable(outputs_of_forward)
    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        """Add a batch as `update` does, and return the score of that batch alone."""
        if not (self._is_extended or self.dist_sync_on_step):
            return self._forward(*args, **kwargs)
        forward = partial(self._forward_through_update, args, kwargs)
        if not (self._subclass_state_names or self.dist_sync_on_step):
            return forward()
        return in_step_with_other_ranks([self], partial(all_or_nothing, self, forward, only_appends=True))

    def _forward(
        self,
        preds: Tokens,
        target: Tokens | None = None,
        preds_mask: Tokens | None = None,
        target_mask: Tokens | None = None,
        sample_ids: Tokens | None = None,
        **inputs: Any,
    ) -> Tensor:
        return self._add(
            self._count(preds, target, preds_mask, target_mask, sample_ids, **inputs), with_score=True
        )

    def _add(self, counted: BatchStatistics, with_score: bool = False) -> Any:
        """Add a batch and, `with_score`, return its score. If anything raises, nothing is added."""
        held, stats, step, layout = self.__dict__, counted.stats, current_step(), self._layout
        with self._state_lock:
            if is_capturing():
                if stats.is_cpu:
                    raise cannot_capture(f"{type(self).__name__}, whose counts are made on the host")
                if self._forward_state is None:
                    return self._capture(summed(stats), with_score)
            elif not stats.is_cpu:
                self._prepare_counter(stats.device)
            sums = held[self._slots.sums]
            on_one_device = (stats.is_cpu and sums.is_cpu) or stats.device == sums.device
            if step or layout.keeps_samples or self._is_synced or self._forward_state or not on_one_device:
                state = state_of_batch(
                    counted, step, self._empty_state, layout.keeps_samples, not self.sync_on_compute
                )
                state = state._replace(partial=PARTIAL) if self._has_other_ranks() else state
                return self._add_state(state, counted, with_score)
            # Most batches change only the sums, which is quicker without building a `MetricState`.
            batch, sums = with_rows(sums, stats, layout.signed)
            changes: dict[str, Any] = {self._slots.sums: sums, "_update_count": self._update_count + 1}
            if self._has_other_ranks():
                changes[self._slots.partial] = PARTIAL
            if with_score:
                changes["_forward_cache"] = self._result(Totals(batch, [], [], [], []))
            held.update(changes)
        return changes.get("_forward_cache")

    def _add_state(self, batch: MetricState, counted: BatchStatistics, with_score: bool) -> Tensor | None:
        has_ids, so_far = counted.sample_ids is not None, self._forward_state
        self._check_addition(batch, has_ids)
        if with_score:
            score = self._result(self._totals_of_batch(batch) if has_ids else batch.own)
            self._finish_forward(batch, score, {})
            return score
        if so_far is None:
            self._store(self._stored.plus(batch, self._layout.signed), self._update_count + 1)
        else:
            batch = batch if so_far is self._empty_state else so_far.plus(batch)
            self.__dict__.update(_forward_state=batch, _forward_has_ids=has_ids)
        return None

    def _refuse_if_synced(self) -> None:
        if self._is_synced:
            raise TorchMetricsUserError(
                "The metric is synced, so new counts would be lost. Call unsync() first."
            )

    def _check_addition(self, more: MetricState, has_ids: bool) -> None:
        self._refuse_if_synced()
        if has_ids:
            self._id_guard.check(self._stored, more, self._fingerprint)

    def _finish_forward(self, batch: MetricState, score: Any, subclass_states: dict[str, Any]) -> None:
        state, updates = self._stored, self._update_count
        if is_capturing():
            self._capture(batch.own.sums, with_score=False)
        else:
            state, updates = state.plus(batch, self._layout.signed), updates + 1
        self._store(state, updates, **subclass_states, _forward_state=None, _forward_cache=score)

    @eager
    def compute(self) -> Tensor:
        """The score of all that every rank has seen. Under DDP, call it on every rank.

        The result is never cached: a rank that answered from a cache would leave the others waiting.
        """
        totals = self._total()
        if not self._update_count and self._forward_state is None and not totals.sums[0]:
            rank_zero_warn(
                f"The ``compute`` method of metric {type(self).__name__} was called before the "
                "``update`` method, so it has nothing to score.",
                UserWarning,
            )
        return self._result(totals)

    def _totals_of_batch(self, batch: MetricState) -> Totals:
        """Rows with the same sample ID count once, but a vector of scores keeps the batch's rows."""
        return batch.own if self._gives_each_row() else batch.own.without_repeats()

    def _total(self) -> Totals:
        """What `compute` scores. Under DDP this is a collective call, and leaves the state as it is."""
        with self._state_lock:
            if (batch := self._forward_state) is not None:
                return self._totals_of_batch(batch) if self._forward_has_ids else batch.own
            if is_capturing():
                raise cannot_capture("compute, which waits for the host")
            state, syncs = self._state, self._syncs_on_compute()
        state = self._gathered(state) if syncs else state
        return state.total(self._fingerprint).without_repeats()

    def _total_in_known_order(self, purpose: str) -> Totals:
        """`_total`, for a caller that needs the rows in the data set's order. Errors name `purpose`."""
        totals = self._total()
        if not self.sync_on_compute and self._has_other_ranks() and not self._is_synced:
            return totals
        # Counts made beside other ranks, and not gathered here, may be several ranks' shares merged by hand.
        holds_shares = not self._syncs_on_compute() and self._state.partial.numel()
        if not (totals.unordered() if holds_shares else totals).is_in_known_order():
            raise ValueError(
                f"{purpose} matches labels to rows by their order in the data set, which is unknown for rows "
                "counted on several ranks. Pass each row's index to update as sample_ids."
            )
        return totals

    def _draw(self, values: Any, axes: Any) -> Any:
        return self._plot(values, axes)

    def _filter_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        if not kwargs:
            return kwargs
        self._check_keywords(kwargs)
        if type(self).update is not StatefulMetric.update:
            return super()._filter_kwargs(**kwargs)
        # TorchMetrics would hand every keyword to `**inputs`.
        return {name: kwargs[name] for name in (*UPDATE_ARGUMENTS, *self._input_names()) if name in kwargs}

    # CUDA graphs. `replays.py` says how their counts reach the state.

    def _prepare_counter(self, device: torch.device) -> None:
        if self._counter is None or self._counter.values.device != device:
            self._counter = replays.Counter(self._layout.statistics, device)

    def _capturing(self, reads_text: bool, preds: Any, *others: Any) -> StayingOnTheGpu:
        """The context to count these inputs in. Raises unless a replay would count them afresh."""
        inputs, name = [preds, *(each for each in others if each is not None)], type(self).__name__
        if reads_text:
            raise cannot_capture(f"{name} on text, which is counted on the host")
        if not all(
            isinstance(each, Tensor) and each.is_cuda and each.device == preds.device for each in inputs
        ):
            raise cannot_capture(f"{name} on lists or host tensors", "Pass tensors that lie on one GPU.")
        if self._layout.keeps_samples:
            raise cannot_capture(f"{name} while it keeps each row, since its state grows with every batch")
        if (step := current_step()) and step.places:
            raise cannot_capture(
                f"{name} in an evaluation on several ranks, whose repeated rows must be noted"
            )
        if self._counter is None or self._counter.values.device != preds.device:
            raise cannot_capture(f"the first batch of {name} on {preds.device}", WARM_UP)
        self._refuse_if_synced()
        return StayingOnTheGpu(name)

    def _capture(self, sums: Tensor, with_score: bool) -> Tensor | None:
        """Have each replay add a batch's sums. The capture itself adds nothing."""
        assert self._counter
        changes: dict[str, Any] = {}
        if with_score:
            changes["_forward_cache"] = self._result(Totals(sums, [], [], [], []))
        changes[self._slots.readings] = self._counter.capture(sums, self._readings, self._has_other_ranks())
        self.__dict__.update(changes)
        return changes.get("_forward_cache")

    @property
    def _readings(self) -> replays.Readings:
        return self.__dict__[self._slots.readings]

    @property
    def update_count(self) -> int:
        """The number of batches since the last `reset`. For replayed ones, this waits for the GPU."""
        return self._update_count + replays.replayed_batches(self._readings)

    @property
    def update_called(self) -> bool:
        """Whether a batch has arrived since the last `reset`."""
        return self._update_count > 0 or self.update_count > 0

    # Holding the state

    @property
    def _stored(self) -> MetricState:
        """What `_store` was given. A new state is made from this one."""
        return self._slots.read(self.__dict__)

    @property
    def _state(self) -> MetricState:
        """All that the metric has counted, replays included. A synced state holds those already."""
        state, readings = self._stored, self._readings
        return replays.with_replays(state, readings) if readings and not self._is_synced else state

    def _exported(self) -> dict[str, Any]:
        """The attributes that hold `_state` as it is now, and follow no graph."""
        if not self._readings:
            return {}
        return {**dict(self._slots.attributes_of(self._state)), self._slots.readings: []}

    def _store(self, state: MetricState, updates: int | None = None, **attributes: Any) -> None:
        """Replace the state, and if given the number of updates and other attributes, in one step."""
        attributes.update(self._slots.attributes_of(state))
        self.__dict__.update(attributes, _update_count=self._update_count if updates is None else updates)

    def __setattr__(self, name: str, value: Any) -> None:
        # A compute group assigns these at each update, and `Module.__setattr__` is slow.
        if name in self._slot_names or name in ("_computed", "_update_count"):
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def _declare_identity(self) -> None:
        """Put `_identity` in the name of an empty state, as a collection groups metrics by such names."""
        for name in [name for name in self._defaults if name.startswith(_IDENTITY_PREFIX)]:
            for table in (self._defaults, self._reductions, self._persistent, vars(self)):
                del table[name]
        if identity := self._identity():
            super().add_state(_IDENTITY_PREFIX + digest(identity), self._empty_state.partial, "cat")

    def reset(self) -> None:
        if is_capturing():
            raise cannot_capture("reset, which a replay would skip")
        with self._state_lock:
            name, readings = self._slots.readings, replays.read_again(self._readings)
            fresh: dict[str, Any] = {
                name: [],
                "_id_guard": SampleIdGuard(),
                "_step_syncs": syncing.StepSyncs(),
            }
            try:
                # TorchMetrics' reset empties lists in place, so first let go of those that are shared.
                self._store(self._empty_state, **fresh)
                super().reset()
            finally:
                self.__dict__[name] = readings

    @property
    def metric_state(self) -> dict[str, Any]:
        """The states by name, as they are at one moment."""
        with self._state_lock:
            states, exported = super().metric_state, self._exported()
            return {name: exported.get(name, value) for name, value in states.items()}

    @eager
    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add the counts of another metric with the same options, or of its `metric_state`."""
        states = incoming_state.metric_state if isinstance(incoming_state, Metric) else incoming_state
        updates = getattr(incoming_state, "update_count", 1)
        synced = getattr(incoming_state, "_is_synced", False)
        self._merge(states, updates, synced=synced, may_mix_loaders=True)

    def _reduce_states(self, incoming_state: dict[str, Any]) -> None:
        self._merge(incoming_state, 1, synced=False, may_mix_loaders=False)

    def _merge(self, states: Any, updates: int, *, synced: bool, may_mix_loaders: bool) -> None:
        """Add `states`, the `metric_state` of a metric that has had this many `updates`."""
        names, fingerprint = self._subclass_state_names, self._fingerprint
        is_complete = isinstance(states, Mapping) and all(name in states for name in names)
        incoming = self._slots.read_exported(states, self._layout) if is_complete else None
        if incoming is None:
            raise ValueError(
                f"Cannot merge into this {type(self).__name__}: expected a metric of the same kind "
                "with the same options, or its metric_state."
            )
        incoming = incoming.to_merge(fingerprint, synced=synced, may_mix_loaders=may_mix_loaders)
        with self._state_lock:
            self._check_addition(incoming, has_ids=True)
            updates += self._update_count
            subclass_states = self._merged_subclass_states(
                self._subclass_states(), {name: states[name] for name in names}, max(1, updates)
            )
            self._store(self._stored.merged(incoming, fingerprint), updates, **subclass_states)

    # Subclasses that override `update` or `compute`, or add states. Such a subclass is written as for
    # TorchMetrics: it may change its states in place, and expects `forward` to call its two methods.

    def add_state(self, name: str, *args: Any, **kwargs: Any) -> None:
        """As in TorchMetrics: the state is merged, synced, saved and reset."""
        super().add_state(name, *args, **kwargs)
        self._subclass_state_names = tuple(dict.fromkeys([*self._subclass_state_names, name]))
        self._is_extended = True
        self.update = self._wrap_update(MethodType(type(self).update, self))  # type: ignore[method-assign]

    # TorchMetrics' own wrappers would count a refused batch, cache the result, and squeeze a vector of one.
    def _wrap_update(self, update: Callable[..., None]) -> Callable[..., None]:
        """A subclass's `update` counts as one update, and is undone if it raises."""
        if not (is_users_own(update) or vars(self).get("_subclass_state_names")):
            return update

        def update_once(*args: Any, **kwargs: Any) -> None:
            updates = self._update_count + (self._forward_state is None and not is_capturing())
            with torch.no_grad():
                update(*args, **kwargs)
            self._store(self._stored, updates)

        @wraps(update)
        def guarded(*args: Any, **kwargs: Any) -> None:
            all_or_nothing(self, partial(update_once, *args, **kwargs), only_appends=True)

        return eager(guarded)

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        """A user's `compute` sees the subclass's states from all ranks, while other threads wait."""
        if not is_users_own(type(self)):
            return compute

        @wraps(compute)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            with self._state_lock:
                if not self._subclass_state_names or self._forward_state is not None:
                    return compute(*args, **kwargs)
                syncs = self._syncs_on_compute()
                with self.sync_context(should_sync=syncs, should_unsync=syncs):
                    # The result may be a state itself, which the next update would change.
                    return apply_to_collection(compute(*args, **kwargs), Tensor, Tensor.clone)

        return eager(guarded)

    def _forward_through_update(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run `update` and `compute` on empty states, and then add the batch to the states from before."""
        attributes = vars(self)
        with self._state_lock:
            try:
                earlier = self._subclass_states()
                attributes.update(self._default_subclass_states(), _forward_state=self._empty_state)
                self.update(*args, **kwargs)
                batch, states = attributes["_forward_state"], self._subclass_states()
                if self._syncs_on_step():
                    all_batches, all_states = self._gathered_step(batch, states)
                    attributes.update(all_states, _forward_state=all_batches, _forward_has_ids=True)
                score = self.compute()
                if earlier and self.full_state_update is not False:
                    # This subclass's `update` reads its states, so it must run again on the real ones.
                    attributes.update(earlier, _forward_state=self._empty_state)
                    self.update(*args, **kwargs)
                    states = self._subclass_states()
                elif earlier:
                    states = self._merged_subclass_states(earlier, states, self.update_count + 1)
                self._finish_forward(batch, score, states)
            except BaseException:
                attributes["_forward_state"] = None
                raise
        return score

    def _subclass_states(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._subclass_state_names}

    def _default_subclass_states(self) -> dict[str, Any]:
        defaults = {name: self._defaults[name] for name in self._subclass_state_names}
        return {name: each.clone() if isinstance(each, Tensor) else [] for name, each in defaults.items()}

    def _stand_in(self, states: dict[str, Any], **attributes: Any) -> Self:
        """A shallow copy that has only `states`, so that TorchMetrics' own code can merge or sync them."""
        stand_in = object.__new__(type(self))
        vars(stand_in).update(vars(self), **states, **attributes)
        for table in ("_defaults", "_reductions"):
            vars(stand_in)[table] = {name: vars(self)[table][name] for name in states}
        return stand_in

    def _merged_subclass_states(
        self, earlier: dict[str, Any], later: dict[str, Any], updates: int
    ) -> dict[str, Any]:
        stand_in = self._stand_in(later, _update_count=updates)
        Metric._reduce_states(stand_in, earlier)
        return stand_in._subclass_states()

    def _gathered_subclass_states(
        self, states: dict[str, Any], gather: Any = None, group: Any = None
    ) -> dict[str, Any]:
        if not states:
            return {}
        stand_in = self._stand_in(states)
        Metric._sync_dist(stand_in, self._gather_function(gather), group)
        return stand_in._subclass_states()

    # Syncing

    def _has_other_ranks(self) -> bool:
        if not self.distributed_available_fn():
            return False
        return not (dist.is_initialized() and dist.get_world_size(self.process_group) == 1)

    def _syncs_on_compute(self) -> bool:
        return self.sync_on_compute and not self._is_synced and self.distributed_available_fn()

    def _syncs_on_step(self) -> bool:
        return self.dist_sync_on_step and not self._is_synced and self.distributed_available_fn()

    def _gather_function(self, given: ranks.Gather | None = None) -> ranks.Gather:
        # `Metric.sync` passes TorchMetrics' default function even where the metric has a `dist_sync_fn`.
        return ranks.gather_with(
            self.dist_sync_fn if given in (None, gather_all_tensors) else given, self.device
        )

    def _gathered(
        self, state: MetricState, gather: ranks.Gather | None = None, group: Any = None, step: int = 0
    ) -> MetricState:
        group = group or self.process_group
        return syncing.gathered(state, self._fingerprint, self._gather_function(gather), group, step)

    def _gathered_step(
        self, batch: MetricState, states: dict[str, Any]
    ) -> tuple[MetricState, dict[str, Any]]:
        """For `dist_sync_on_step`: the current batch of all ranks, and a subclass's states for it."""
        return self._step_syncs.counting(
            lambda step: (self._gathered(batch, step=step), self._gathered_subclass_states(states))
        )

    @eager
    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        state = self._gathered(self._state, dist_sync_fn, process_group)
        others = self._gathered_subclass_states(self._subclass_states(), dist_sync_fn, process_group)
        self._store(state, **others)

    @contextmanager
    def sync_context(
        self,
        dist_sync_fn: Callable[..., Any] | None = None,
        process_group: Any = None,
        should_sync: bool = True,
        should_unsync: bool = True,
        distributed_available: Callable[..., Any] | None = None,
    ) -> Iterator[None]:
        """As in TorchMetrics, but other threads wait, and an exception does not leave the metric synced."""
        with self._state_lock:
            self.sync(dist_sync_fn, process_group, should_sync, distributed_available)
            try:
                yield
            finally:
                self.unsync(self._is_synced and should_unsync)

    # Copying

    def __getstate__(self) -> dict[str, Any]:
        with self._state_lock:
            return {
                **super().__getstate__(),
                **self._exported(),
                "_update_count": self.update_count,
                "_counter": None,
                "_id_guard": SampleIdGuard(),
                "_prepared_checkpoint": None,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._handle = new_handle(self)
        # An identity may hold addresses, which differ in a copy.
        self._declare_identity()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A process group cannot be copied, and a clone belongs in the same one.
        memo[id(self.process_group)] = self.process_group
        clone = memo[id(self)] = object.__new__(type(self))
        clone.__setstate__(deepcopy(self.__getstate__(), memo))
        return clone

    # `torch.jit.script` compiles all properties and attributes of a model's modules, but for those listed.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        properties = inspect.getmembers(cls, lambda member: isinstance(member, property))
        cls.__jit_unused_properties__ = sorted({*cls.__jit_unused_properties__, *dict(properties)})

    @property
    def __jit_ignored_attributes__(self) -> list[str]:  # type: ignore[override]
        return sorted(vars(self).keys() - vars(Module()).keys())

    # Devices and dtypes

    def _state_device(self) -> torch.device:
        """Where the state starts. State on the host later follows the batches to their GPU."""
        return HOST if self._device.type == "meta" else counting_device(self._device)

    def set_dtype(self, dst_type: str | torch.dtype) -> Self:
        """Does nothing: counts are always int64, and `score_dtype` sets the dtype of the result."""
        return self

    def _apply(self, fn: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Self:
        """Follow a change of device, and ignore one of dtype. State on the meta device starts afresh."""
        was_meta = self.device.type == "meta"
        device = fn(torch.zeros(1, device="cpu" if was_meta else self.device)).device
        with self._state_lock:
            super()._apply(
                lambda held: torch.zeros_like(held, device=device) if held.is_meta else held.to(device),
                exclude_state=tuple(self._defaults.keys() - set(self._subclass_state_names)),
            )
            empty = MetricState.empty(self._layout.statistics, self._state_device())
            state = empty if device.type == "meta" else self._stored.to(self._state_device())
            self._store(state, _empty_state=empty)
        return self

    # Checkpoints

    def _persistent_names(self) -> list[str]:
        return [name for name, persistent in self._persistent.items() if persistent]

    @property
    @eager
    def tally(self) -> Tensor:
        """The vector that `state_dict` holds under this name after `persistent(True)`."""
        return self._serialised()

    def _serialised(
        self, gather: ranks.Gather | None = None, finished: bool = False, state: MetricState | None = None
    ) -> Tensor:
        """The counts as one vector.

        Args:
            gather: Makes this a collective call, which saves all ranks' counts: summed, or side by side if
                each rank scores alone. Without it, a rank saves what it holds.
            finished: Whether the metric is about to be reset.
            state: An earlier state to save in place of the current one.
        """
        with self._state_lock:
            state = state or self._state
            has_all_ranks = self._is_synced or not self._has_other_ranks()
        if gather and not has_all_ranks and self.sync_on_compute:
            state, has_all_ranks = self._gathered(state, gather), True
        saved = checkpoints.serialised(
            state, self._fingerprint, self.update_count, has_all_ranks=has_all_ranks, finished=finished
        )
        if has_all_ranks or not gather:
            return saved
        shares = self._gather_function(gather)(saved, group=self.process_group)
        return saved_format.bundle(shares, self._fingerprint, finished * saved_format.FINISHED)

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """Empty, or after `persistent(True)` one vector, whose key does not depend on the options."""
        return Module.state_dict(self, *args, **kwargs)

    @eager
    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if not (persistent := self._persistent_names()):
            return
        with self._state_lock:
            saved = self._prepared_checkpoint
            if saved is None:
                saved = self._serialised(gather_all_tensors if checkpoints.every_rank_is_saving() else None)
            states = (
                self._default_subclass_states()
                if saved_format.is_finished(saved)
                else self._subclass_states()
            )
            destination.update(
                {prefix + name: deepcopy(states[name]) for name in persistent if name in states}
            )
        length_varies = self._layout.keeps_samples or not self.sync_on_compute
        destination[prefix + checkpoints.KEY] = (
            saved.as_subclass(checkpoints.AnyLength) if length_varies else saved
        )

    def named_buffers(self, prefix: str = "", *args: Any, **kwargs: Any) -> Iterator[tuple[str, Tensor]]:
        yield from super().named_buffers(prefix, *args, **kwargs)
        # `set_model_state_dict` restores the prefix of a wrapper, such as DDP's, only to keys that are here.
        if self._persistent_names() and is_listing_model_state():
            yield checkpoints.KEY, checkpoints.placeholder()

    @eager
    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        with self._state_lock:
            if prefix + checkpoints.KEY in state_dict:
                self._load(state_dict.pop(prefix + checkpoints.KEY))
            super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
            # TorchMetrics loads tensors without a copy, so an update would change the checkpoint.
            copy = partial(Tensor.to, device=self.device, copy=True)
            vars(self).update(apply_to_collection(self._subclass_states(), Tensor, copy))

    def _load(self, saved: Any) -> None:
        if checkpoints.is_placeholder(saved):
            return
        if self.device.type == "meta":
            self.cpu()
        self.reset()
        loader = checkpoints.Loader(
            self._empty_state,
            self._layout,
            self._fingerprint,
            self._earlier_count_options,
            scores_alone=not self.sync_on_compute,
            rank_in_group=ranks.own_rank(self.process_group) or 0,
        )
        self._store(*loader.loaded(saved))

"""Holds a ledger as TorchMetrics state, behind TorchMetrics' hooks for syncing, moving and saving.

No other file of the package uses a private name of TorchMetrics.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial, wraps
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn import Module
from torchmetrics import Metric, MetricCollection
from torchmetrics.utilities import rank_zero_warn
from torchmetrics.utilities.data import apply_to_collection
from torchmetrics.utilities.distributed import gather_all_tensors
from torchmetrics.utilities.exceptions import TorchMetricsUserError
from typing_extensions import Self

from ..kernels.backend import HOST, counting_device
from ..support.eager import eager
from ..support.fingerprint import digest, spelled
from . import ranks, serialisation, sharded
from .locks import Lock, holding
from .metric_state import PARTIAL, MetricState
from .serialisation import Layout
from .step_log import Step, as_merged, current_step, noted
from .totals import ON_TRAIL, Totals, moved

Result = TypeVar("Result")

_CHECKPOINT_KEY = "tally"
_IDENTITY = "identity_of_options_"
_ABSENT = object()


class Counted(NamedTuple):
    """One batch, ready to be added. Its tensors may lie on any device."""

    stats: Tensor
    """int64 `(rows, statistics)`."""
    tokens: Tensor | None = None
    sample_ids: Tensor | None = None
    reference_hashes: Tensor | None = None
    """One for each row. Equal references have equal hashes."""


def stop_syncing(metrics: Module) -> None:
    """Make `compute` score this rank alone, for a metric of any library or for all in a collection."""
    for each in metrics.modules():
        if isinstance(each, Metric):
            each.sync_on_compute = each._to_sync = False


def share_states(collection: MetricCollection) -> None:
    """Bring each compute group's members up to date with the one that counts for them."""
    if not collection._state_is_copy:
        collection._compute_groups_create_state_ref()


def all_or_nothing(metrics: Module, add: Callable[[], Result], *, only_appends: bool) -> Result:
    """Call `add` while other threads wait. If it raises, every metric in `metrics` is put back as it was.

    With `only_appends`, lists of state are cut back instead of being copied, which takes constant time.
    """
    members = [each for each in metrics.modules() if isinstance(each, Metric)]

    def add_or_undo() -> Result:
        before, lengths = [dict(vars(each)) for each in members], []
        for metric, state in zip(members, before, strict=True):
            # A sync that other ranks took part in cannot be undone.
            for name in ("_synced_steps", "_sync_failed"):
                state.pop(name, None)
            # A ledger is only ever rebound. Any other state may be changed in place.
            for name in metric._added_names if isinstance(metric, StatefulMetric) else metric._defaults:
                if isinstance(value := state.get(name), Tensor):
                    state[name] = value.clone()
                elif isinstance(value, list) and only_appends:
                    lengths.append((value, len(value)))
                elif isinstance(value, list):
                    state[name] = list(value)
        try:
            return add()
        except BaseException:
            for values, length in lengths:
                del values[length:]
            for metric, state in zip(members, before, strict=True):
                vars(metric).update(state)
            raise

    locks = [each._state_lock for each in members if isinstance(each, StatefulMetric)]
    return holding(sorted(locks, key=id), add_or_undo)


def in_step_with_other_ranks(members: Iterable[Module], forward: Callable[[], Result]) -> Result:
    """Call `forward`. If it refuses its batch, the syncs that other ranks wait in are made without one."""
    waited_for = [
        (each, each._synced_steps)
        for each in members
        if isinstance(each, StatefulMetric) and each._syncs_steps()
    ]
    try:
        return forward()
    except Exception:
        if not any(metric._sync_failed for metric, _ in waited_for):
            for metric, steps in waited_for:
                if metric._synced_steps == steps:
                    metric._gathered_step(metric._blank, metric._fresh_added())
        raise


class StatefulMetric(Metric):
    """A subclass hands each batch to `_add` in its `update`, and scores a tally in `_result`.

    State changes in one `dict.update`, under a lock, so a batch counts whole or not at all. States that
    a user's subclass adds are left to TorchMetrics' own code.
    """

    is_differentiable = False
    full_state_update = False
    higher_is_better: bool | None = True
    plot_lower_bound = 0.0
    plot_upper_bound: float | None = 1.0

    _names: tuple[str, ...] = ()
    """Those of the ledger's states."""
    _added_names: tuple[str, ...] = ()
    """Those of a subclass's own states."""
    _batch_ledger: MetricState | None = None
    """During `forward`, the ledger of its batch, which `update` and `compute` then use."""
    _got_ids = False
    """Whether that batch came with sample IDs. Looking for repeats reads from a GPU."""
    _synced_steps = 0
    """Since the last reset."""
    _sync_failed = False
    """Whether the last of those broke off, so that no rank waits for another."""
    _to_save: Tensor | None = None
    """Set by a trainer's integration, while it saves."""

    def __init__(
        self,
        counted: Mapping[str, Any],
        layout: Layout,
        earlier: Sequence[Mapping[str, Any]],
        **kwargs: Any,
    ) -> None:
        """`counted` holds the options that affect the state, and `earlier` their forms in past releases."""
        super().__init__(**kwargs)
        fingerprint, *accepted = (
            digest(spelled({**options, "keep": layout.keeps_samples})) for options in (counted, *earlier)
        )
        self._fingerprint, self._layout, self._state_lock = int(fingerprint, 16), layout, Lock()
        self._earlier_fingerprints = [int(each, 16) for each in accepted]
        self._hash_by_id: dict[int, int] = {}
        # A collection groups metrics whose states have equal names and, so far, equal values.
        # A user's subclass may count differently, so it gets names of its own.
        if self._is_users_class():
            fingerprint = digest(f"{fingerprint} {type(self).__module__}.{type(self).__qualname__}")
        names = {field: f"{field}_{fingerprint}" for field in (*Totals._fields, *MetricState._fields[1:])}
        logs = ("samples", "sample_ids", "hashes") * layout.keeps_samples + ("tokens",) * layout.keeps_tokens
        empty = MetricState.empty(layout.statistics, HOST)
        super().add_state(names["sums"], empty.own.sums, "sum")
        for field in ("restored", "partial"):
            super().add_state(names[field], empty.restored, "cat")
        for field in (*logs, "trail"):
            super().add_state(names[field], [], "cat")
        self._names, self._read_states = tuple(names.values()), itemgetter(*names.values())
        self._blank = empty.to(self._home())
        self._store(self._blank)
        self._name_identity()

    def _identity(self) -> str:
        """Metrics that differ in this never share a compute group, but do load each other's state.

        It may hold addresses, so a copy works it out afresh.
        """
        return ""

    def _name_identity(self) -> None:
        for name in [name for name in self._defaults if name.startswith(_IDENTITY)]:
            for table in (self._defaults, self._reductions, self._persistent, vars(self)):
                del table[name]
        if identity := self._identity():
            super().add_state(_IDENTITY + digest(identity), self._blank.partial, "cat")

    def _result(self, total: Totals) -> Tensor:
        raise NotImplementedError

    def _gives_each_row(self) -> bool:
        """Whether the result has an entry for each row."""
        return False

    def _check_keywords(self, keywords: Iterable[str]) -> None:
        """Raise if one of the keywords that a collection was given is a mistake."""

    # Counting

    def _needs_hashes(self) -> bool:
        """Kept rows, and the repeats of a sampler, are told apart by their references."""
        return self._layout.keeps_samples or ((step := current_step()) is not None and step.needs_hashes())

    def _add(self, counted: Counted) -> None:
        stats, tokens, ids, hashes = counted
        stats = stats if stats.is_cpu else stats.to(counting_device(stats.device))
        blank, keeps, step, trail = self._blank, self._layout.keeps_samples, current_step(), []
        if step is not None:
            # Otherwise only the loader matters.
            step = step if ids is None and self.sync_on_compute else Step(step.run, step.loader, step.number)
            trail = noted(step, stats, hashes, keeps)
            if keeps and step.places:
                ids = stats.new_full(stats.shape[:1], ON_TRAIL)
        if keeps:
            ids, tokens, hashes = (
                each if each is None else moved(each, stats.device) for each in (ids, tokens, hashes)
            )
        mark = PARTIAL if self._beside_other_ranks() else blank.partial
        batch = MetricState(Totals.of(stats, keeps, ids, tokens, hashes), blank.restored, mark, trail)
        with self._state_lock:
            self._refuse_if_synced()
            if counted.sample_ids is not None:
                self._refuse_ids_of_other_rows(batch.own)
            if self._batch_ledger is None:
                self._store(self._ledger.plus(batch), _update_count=self._update_count + 1)
            else:
                batch = batch if self._batch_ledger is blank else self._batch_ledger.plus(batch)
                self.__dict__.update(_batch_ledger=batch, _got_ids=counted.sample_ids is not None)

    def _refuse_ids_of_other_rows(self, new: Totals) -> None:
        """Refuse at once what `compute` would. The dict only tells when to look, so it may be out of date."""
        if not (new.sample_ids and new.hashes and new.sums.is_cpu and self._ledger.own.sums.is_cpu):
            return
        if not self._hash_by_id:
            self._hash_by_id.update(self._ledger.folded(self._fingerprint).own.ids_with_hashes())
        pairs = new.ids_with_hashes()
        if any(self._hash_by_id.setdefault(each, known) != known for each, known in pairs):
            self._ledger.folded(self._fingerprint).own.plus(new).without_repeats()
            self._hash_by_id.update(pairs)

    @eager
    def compute(self) -> Tensor:
        """The score of all that every rank has seen. Under DDP, call it on every rank.

        It is never cached: a rank that answered from a cache would leave the others waiting.
        """
        total = self._total()
        if not self._update_count and self._batch_ledger is None and not total.sums[0]:
            rank_zero_warn(
                f"The ``compute`` method of metric {type(self).__name__} was called before the "
                "``update`` method, so it has nothing to score.",
                UserWarning,
            )
        return self._result(total)

    def _total(self) -> Totals:
        """What `compute` scores. Under DDP this is a collective call, and leaves the state as it is."""
        with self._state_lock:
            batch = self._batch_ledger
            if batch is not None:
                # A vector of scores stays in the batch's order.
                may_repeat = batch.own.sample_ids and self._got_ids and not self._gives_each_row()
                return batch.own.without_repeats() if may_repeat else batch.own
            ledger, syncs = self._ledger, self._syncs()
        return (self._gathered(ledger) if syncs else ledger).total(self._fingerprint).without_repeats()

    def _total_in_known_order(self, purpose: str) -> Totals:
        """The total, if its rows are in the data set's order."""
        total = self._total()
        if not self.sync_on_compute and self._beside_other_ranks() and not self._is_synced:
            return total
        holds_shares = not self._syncs() and self._ledger.partial.numel()
        if not (total.unordered() if holds_shares else total).is_in_known_order():
            raise ValueError(
                f"{purpose} matches labels to rows by their order in the data set, which is unknown for rows "
                "counted on several ranks. Pass each row's index to update as sample_ids."
            )
        return total

    @eager
    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        """Add a batch as `update` does, and return the score of that batch alone."""
        if not (self._added_names or self.dist_sync_on_step):
            return self._forward(args, kwargs)
        forward = partial(all_or_nothing, self, partial(self._forward, args, kwargs), only_appends=True)
        return in_step_with_other_ranks([self], forward)

    def _forward(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor:
        state = self.__dict__
        with self._state_lock:
            try:
                earlier, updates = self._added(), self._update_count + 1
                state.update(self._fresh_added() if earlier else (), _batch_ledger=self._blank)
                self.update(*args, **kwargs)
                batch, added = state["_batch_ledger"], self._added()
                if self.dist_sync_on_step and self._syncs_steps():
                    state.update(self._gathered_step(batch, added))
                value = self.compute()
                if earlier and self.full_state_update is not False:
                    state.update(earlier, _batch_ledger=self._blank)
                    self.update(*args, **kwargs)
                    added = self._added()
                elif earlier:
                    added = self._reduced(earlier, added, updates)
                ledger = self._ledger.plus(batch)
                self._store(ledger, **added, _batch_ledger=None, _update_count=updates, _forward_cache=value)
            except BaseException:
                state["_batch_ledger"] = None
                raise
        return value

    def _draw(self, values: Any, axes: Any) -> Any:
        return self._plot(values, axes)

    def _filter_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        self._check_keywords(kwargs)
        return super()._filter_kwargs(**kwargs) if kwargs else kwargs

    # The ledger as state

    def _home(self) -> torch.device:
        """Where the ledger starts. From the host it follows the batches to their GPU."""
        return HOST if self._device.type == "meta" else counting_device(self._device)

    @property
    def _ledger(self) -> MetricState:
        return MetricState.of_fields(self._read_states(self.__dict__))

    def _store(self, ledger: MetricState, **more: Any) -> None:
        """Rebinds and never mutates: tensors may be shared, or have been made in inference mode."""
        more.update(zip(self._names, ledger.own + ledger[1:], strict=True))
        self.__dict__.update(more)

    def __setattr__(self, name: str, value: Any) -> None:
        # A compute group assigns each state at each update, and a module's own checks are slow.
        if name in self._names or name in ("_computed", "_update_count"):
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def reset(self) -> None:
        with self._state_lock:
            # First, because TorchMetrics empties lists in place, and a compute group shares them.
            self._store(self._blank, _hash_by_id={}, _synced_steps=0, _sync_failed=False)
            super().reset()

    # A subclass's own states

    def _is_users_class(self) -> bool:
        return not type(self).__module__.startswith("tensor_metrics.")

    def add_state(self, name: str, *args: Any, **kwargs: Any) -> None:
        """As in TorchMetrics: the state is merged, synced, saved and reset."""
        super().add_state(name, *args, **kwargs)
        self._added_names = tuple(dict.fromkeys([*self._added_names, name]))

    def _added(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._added_names} if self._added_names else {}

    def _fresh_added(self) -> dict[str, Any]:
        defaults = {name: self._defaults[name] for name in self._added_names}
        return {name: each.clone() if isinstance(each, Tensor) else [] for name, each in defaults.items()}

    def _changed_by(
        self, method: Callable[..., None], added: dict[str, Any], *args: Any, **more: Any
    ) -> dict[str, Any]:
        """What one of TorchMetrics' methods makes of these states, on a twin that has no others."""
        twin = object.__new__(type(self))
        tables = {
            table: {name: vars(self)[table][name] for name in added} for table in ("_defaults", "_reductions")
        }
        vars(twin).update(vars(self), **tables, **added, **more)
        method(twin, *args)
        return twin._added()

    def _reduced(self, earlier: dict[str, Any], later: dict[str, Any], updates: int) -> dict[str, Any]:
        return self._changed_by(Metric._reduce_states, later, earlier, _update_count=updates)

    # TorchMetrics' wrappers count a batch that was refused, cache, and squeeze a vector of one.
    def _wrap_update(self, update: Callable[..., None]) -> Callable[..., None]:
        if not self._is_users_class():
            return update

        def counted(*args: Any, **kwargs: Any) -> None:
            updates = self._update_count + (self._batch_ledger is None)
            with torch.no_grad():
                update(*args, **kwargs)
            self._update_count = updates

        @wraps(update)
        def whole(*args: Any, **kwargs: Any) -> None:
            all_or_nothing(self, partial(counted, *args, **kwargs), only_appends=True)

        return eager(whole)

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        if not self._is_users_class():
            return compute

        @wraps(compute)
        def synced(*args: Any, **kwargs: Any) -> Any:
            with self._state_lock:
                if not self._added_names or self._batch_ledger is not None:
                    return compute(*args, **kwargs)
                syncs = self._syncs()
                with self.sync_context(should_sync=syncs, should_unsync=syncs):
                    # The result may be a state itself, which the next update would change.
                    return apply_to_collection(compute(*args, **kwargs), Tensor, Tensor.clone)

        return eager(synced)

    # Syncing

    def _beside_other_ranks(self) -> bool:
        if not self.distributed_available_fn():
            return False
        distributed = torch.distributed
        return not (distributed.is_initialized() and distributed.get_world_size(self.process_group) == 1)

    def _syncs(self) -> bool:
        return self.sync_on_compute and not self._is_synced and self.distributed_available_fn()

    def _syncs_steps(self) -> bool:
        return self.dist_sync_on_step and not self._is_synced and self.distributed_available_fn()

    def _refuse_if_synced(self) -> None:
        if self._is_synced:
            raise TorchMetricsUserError(
                "The metric is synced, so new counts would be lost. Call unsync() first."
            )

    def _gather(self, given: ranks.Gather | None = None) -> ranks.Gather:
        # `sync` fills in TorchMetrics' function even where the metric was given its own.
        theirs = self.dist_sync_fn if given in (None, gather_all_tensors) else given
        if theirs in (None, gather_all_tensors):
            return ranks.gather
        return lambda values, group: [
            each.to(values.device) for each in theirs(values.to(self._device), group=group)
        ]

    def _gathered(
        self, ledger: MetricState, gather: Any = None, group: Any = None, step: int = 0
    ) -> MetricState:
        gather = partial(self._gather(gather), group=group or self.process_group)
        return ledger.gathered(self._fingerprint, gather, step)

    def _gathered_added(self, added: dict[str, Any], gather: Any = None, group: Any = None) -> dict[str, Any]:
        return self._changed_by(Metric._sync_dist, added, self._gather(gather), group) if added else {}

    def _gathered_step(self, batch: MetricState, added: dict[str, Any]) -> dict[str, Any]:
        """The attributes that make `compute` score all ranks' batches."""
        vars(self).update(_synced_steps=self._synced_steps + 1, _sync_failed=True)
        gathered = {
            "_batch_ledger": self._gathered(batch, step=self._synced_steps),
            "_got_ids": True,
            **self._gathered_added(added),
        }
        self._sync_failed = False
        return gathered

    @eager
    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        ledger = self._gathered(self._ledger, dist_sync_fn, process_group)
        self._store(ledger, **self._gathered_added(self._added(), dist_sync_fn, process_group))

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

    # Merging and copying

    @property
    def metric_state(self) -> dict[str, Any]:
        """The states by name, as they are at one moment."""
        with self._state_lock:
            return super().metric_state

    @eager
    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add the counts of another metric with the same options, or of its `metric_state`."""
        state = incoming_state.metric_state if isinstance(incoming_state, Metric) else incoming_state
        updates = getattr(incoming_state, "update_count", 1)
        self._merge(state, getattr(incoming_state, "_is_synced", False), updates, pools_loaders=True)

    def _reduce_states(self, incoming_state: dict[str, Any]) -> None:
        self._merge(incoming_state, False, 1, pools_loaders=False)

    def _merge(self, state: Any, synced: bool, updates: int, pools_loaders: bool) -> None:
        if not isinstance(state, Mapping) or not state.keys() >= {
            *self._added_names,
            *self._defaults.keys() & self._names,
        }:
            raise ValueError(
                f"Cannot merge into this {type(self).__name__}: expected a metric of the same kind "
                "with the same options, or its metric_state."
            )
        incoming = MetricState.of_fields([state.get(name, []) for name in self._names])
        incoming = incoming.to(counting_device(incoming.own.sums.device))
        if pools_loaders:
            incoming = incoming._replace(trail=as_merged(incoming.trail, incoming.own.sums.device))
        if synced:
            # Every rank holds this same whole.
            whole = serialisation.encode(incoming.total(self._fingerprint), self._fingerprint)
            incoming = self._blank._replace(restored=whole)
        with self._state_lock:
            self._refuse_if_synced()
            updates += self._update_count
            added = self._reduced(
                self._added(), {name: state[name] for name in self._added_names}, max(1, updates)
            )
            self._refuse_ids_of_other_rows(incoming.folded(self._fingerprint).own)
            self._store(self._ledger.merged(incoming, self._fingerprint), **added, _update_count=updates)

    def __getstate__(self) -> dict[str, Any]:
        with self._state_lock:
            return {**super().__getstate__(), "_hash_by_id": {}, "_to_save": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._name_identity()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A process group cannot be copied, and a clone belongs in the same one.
        memo[id(self.process_group)] = self.process_group
        clone = memo[id(self)] = object.__new__(type(self))
        clone.__setstate__(deepcopy(self.__getstate__(), memo))
        return clone

    # Devices and dtypes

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
                exclude_state=tuple(self._defaults.keys() - set(self._added_names)),
            )
            blank = MetricState.empty(self._layout.statistics, self._home())
            self._store(blank if device.type == "meta" else self._ledger.to(self._home()), _blank=blank)
        return self

    # Checkpoints

    def _is_persistent(self) -> bool:
        return any(self._persistent.values())

    def _record(
        self, gather: ranks.Gather | None = None, finished: bool = False, earlier: MetricState | None = None
    ) -> Tensor:
        """What is saved. With `gather` this is a collective call, which saves what every rank scores."""
        with self._state_lock:
            ledger, whole = earlier or self._ledger, self._is_synced or not self._beside_other_ranks()
        if gather and not whole and self.sync_on_compute:
            ledger, whole = self._gathered(ledger, gather), True
        flags = (
            serialisation.WHOLE
            if whole and not ledger.partial.numel()
            else serialisation.share_of(ranks.own_rank())
        )
        saved = ledger.saved(self._fingerprint, flags | finished * serialisation.FINISHED, self._update_count)
        if whole or not gather:
            return saved
        shares = self._gather(gather)(saved, group=self.process_group)
        return serialisation.bundle(shares, self._fingerprint, finished * serialisation.FINISHED)

    @property
    @eager
    def tally(self) -> Tensor:
        """The vector that `state_dict` holds under this name after `persistent(True)`."""
        return self._record()

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """Empty, or after `persistent(True)` one vector, whose key does not depend on the options."""
        return Module.state_dict(self, *args, **kwargs)

    @eager
    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if not self._is_persistent():
            return
        with self._state_lock:
            saved = self._to_save
            if saved is None:
                saved = self._record(gather_all_tensors if sharded.every_rank_is_saving() else None)
            header = serialisation.header(saved)
            added = self._fresh_added() if header and header.flags & serialisation.FINISHED else self._added()
            destination.update(
                {prefix + name: deepcopy(added[name]) for name in added if self._persistent[name]}
            )
        varies = self._layout.keeps_samples or not self.sync_on_compute
        destination[prefix + _CHECKPOINT_KEY] = saved.as_subclass(sharded.AnyLength) if varies else saved

    def named_buffers(self, prefix: str = "", *args: Any, **kwargs: Any) -> Iterator[tuple[str, Tensor]]:
        yield from super().named_buffers(prefix, *args, **kwargs)
        if self._is_persistent() and sharded.is_listing_state():
            yield _CHECKPOINT_KEY, sharded.placeholder()

    @eager
    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        with self._state_lock:
            saved = state_dict.pop(prefix + _CHECKPOINT_KEY, _ABSENT)
            if saved is not _ABSENT and not sharded.is_placeholder(saved):
                if self.device.type == "meta":
                    self.cpu()
                self.reset()
                fingerprints = [self._fingerprint, *self._earlier_fingerprints]
                ledger, updates = self._blank.loaded(
                    saved, fingerprints, self._layout, not self.sync_on_compute, self.process_group
                )
                self._store(ledger, _update_count=updates)
            super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
            # TorchMetrics takes the very tensors of the checkpoint, which an update would change.
            vars(self).update(
                apply_to_collection(self._added(), Tensor, lambda held: held.to(self._device, copy=True))
            )

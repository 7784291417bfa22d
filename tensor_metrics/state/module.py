"""Holds a ledger as TorchMetrics state, behind TorchMetrics' hooks for syncing, moving and saving."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import rank_zero_warn
from torchmetrics.utilities.distributed import gather_all_tensors
from torchmetrics.utilities.exceptions import TorchMetricsUserError
from typing_extensions import Self

from ..eager import eager
from ..fingerprint import digest, recipe
from . import record
from .ledger import Ledger
from .tally import Tally

_CHECKPOINT_KEY = "tally"


class Layout(NamedTuple):
    """What a metric's tally holds."""

    statistics: int
    keeps_samples: bool
    keeps_tokens: bool


class Counted(NamedTuple):
    """One batch, ready to be added. Its tensors may lie on any device."""

    stats: Tensor
    """int64 `(rows, statistics)`."""
    tokens: Tensor | None = None
    sample_ids: Tensor | None = None
    reference_hashes: Tensor | None = None
    """One for each row. Equal references have equal hashes."""


@contextmanager
def all_or_nothing(collection: torch.nn.Module) -> Iterator[None]:
    """If the block raises, every metric in the collection is put back as it was."""
    before = [(each, dict(vars(each))) for each in collection.modules() if isinstance(each, Metric)]
    for metric, state in before:
        if not isinstance(metric, LedgerMetric):
            state.update(metric._copy_state_dict())
    try:
        yield
    except BaseException:
        for metric, state in before:
            vars(metric).update(state)
        raise


class LedgerMetric(Metric):
    """A subclass hands each batch to `_add` in its `update`, and scores a tally in `_result`."""

    is_differentiable = False
    full_state_update = False
    higher_is_better: bool | None = True
    plot_lower_bound = 0.0
    plot_upper_bound: float | None = 1.0

    def __init__(
        self,
        counted: Mapping[str, Any],
        layout: Layout,
        earlier: Sequence[Mapping[str, Any]],
        identity: str,
        **kwargs: Any,
    ) -> None:
        """`counted` holds the options that affect the state, and `earlier` their forms in past releases.

        Metrics that differ in `identity` never share a compute group, but do load each other's state.
        """
        super().__init__(**kwargs)
        fingerprint, *accepted = (
            digest(recipe({**options, "keep": layout.keeps_samples})) for options in (counted, *earlier)
        )
        self._fingerprint, self._layout = int(fingerprint, 16), layout
        self._earlier_fingerprints = [int(each, 16) for each in accepted]
        logs = ("samples", "sample_ids") * layout.keeps_samples + ("tokens",) * layout.keeps_tokens
        # A collection groups metrics whose states have equal names and, so far, equal values.
        # A user's subclass may count differently, so it gets names of its own.
        if not type(self).__module__.startswith("tensor_metrics."):
            fingerprint = digest(f"{fingerprint} {type(self).__module__}.{type(self).__qualname__}")
        self._names = [f"{field}_{fingerprint}" for field in (*Tally._fields, *Ledger._fields[1:])]
        empty, (sums, *_, restored, mark) = self._empty(), self._names
        self.add_state(sums, empty.own.sums, "sum")
        self.add_state(restored, empty.restored, "cat")
        self.add_state(mark, empty.partial, "cat")
        for log in logs:
            self.add_state(f"{log}_{fingerprint}", [], "cat")
        if identity:
            self.add_state(f"identity_{digest(identity)}", empty.partial, "cat")

    def _result(self, total: Tally) -> Tensor:
        raise NotImplementedError

    def _check_keywords(self, keywords: Iterable[str]) -> None:
        """Raise if one of the keywords that a collection was given is a mistake."""

    def _add(self, counted: Counted) -> None:
        """State changes only once nothing more can raise."""
        self._refuse_if_synced()
        tokens, ids, _ = (None if each is None else each.to(self._device) for each in counted[1:])
        batch = Tally.of(counted.stats.to(self._device), self._layout.keeps_samples, ids, tokens)
        self._store(self._ledger.plus(batch, self._beside_other_ranks()))
        self.__dict__["_update_count"] += 1

    @eager
    def compute(self) -> Tensor:
        """The score of all that every rank has seen. Under DDP, call it on every rank.

        It is never cached: a rank that answered from a cache would leave the others waiting.
        """
        total = self._total()
        if not self._update_count and not total.sums[0]:
            rank_zero_warn(
                f"The ``compute`` method of metric {type(self).__name__} was called before the "
                "``update`` method, so it has nothing to score.",
                UserWarning,
            )
        return self._result(total)

    @eager
    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        """Add a batch as `update` does, and return the score of that batch alone."""
        state, before = self.__dict__, self._ledger
        settings = {name: state[name] for name in ("_to_sync", "_update_count")}
        self._store(self._empty())
        try:
            self.update(*args, **kwargs)
            state["_to_sync"] = self.dist_sync_on_step
            value, batch = self.compute(), self._ledger
        finally:
            self._store(before)
            state.update(settings)
        self._store(before.merged(batch, self._fingerprint))
        state.update(_update_count=settings["_update_count"] + 1, _forward_cache=value)
        return value

    def _draw(self, values: Any, axes: Any) -> Any:
        return self._plot(values, axes)

    # TorchMetrics' wrappers count a batch that was refused, cache, and squeeze a vector of one.
    def _wrap_update(self, update: Callable[..., None]) -> Callable[..., None]:
        return update

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        return compute

    def _filter_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        self._check_keywords(kwargs)
        return super()._filter_kwargs(**kwargs) if kwargs else kwargs

    def _empty(self) -> Ledger:
        return Ledger.empty(self._layout.statistics, self._device)

    def _ledger_in(self, state: Mapping[str, Any]) -> Ledger:
        *tally, restored, mark = [state.get(name, []) for name in self._names]
        return Ledger(Tally(*tally), restored, mark)

    @property
    def _ledger(self) -> Ledger:
        return self._ledger_in(self.__dict__)

    def _store(self, ledger: Ledger) -> None:
        """Rebinds and never mutates: tensors may be shared, or have been made in inference mode."""
        for name, value in zip(self._names, (*ledger.own, *ledger[1:]), strict=True):
            if name in self._defaults:
                self.__dict__[name] = value

    def reset(self) -> None:
        # First, because TorchMetrics empties lists in place, and a compute group shares them.
        self._store(self._empty())
        super().reset()

    # Syncing

    def _beside_other_ranks(self) -> bool:
        if not self.distributed_available_fn():
            return False
        distributed = torch.distributed
        return not (distributed.is_initialized() and distributed.get_world_size(self.process_group) == 1)

    def _refuse_if_synced(self) -> None:
        if self._is_synced:
            raise TorchMetricsUserError(
                "The metric is synced, so new counts would be lost. Call unsync() first."
            )

    def _gathered(self, gather: Callable[..., list[Tensor]] | None = None, group: Any = None) -> Ledger:
        gather = partial(gather or self.dist_sync_fn or gather_all_tensors, group=group or self.process_group)
        return self._ledger.gathered(self._fingerprint, gather)

    def _total(self) -> Tally:
        """What `compute` scores. Under DDP this is a collective call, and leaves the state as it is."""
        syncs = self._to_sync and not self._is_synced and self.distributed_available_fn()
        return (self._gathered() if syncs else self._ledger).total(self._fingerprint).without_repeats()

    def _total_in_known_order(self, purpose: str) -> Tally:
        """The total, if its rows are in the data set's order."""
        total = self._total()
        if self._to_sync and self._beside_other_ranks() and not total.all_have_ids():
            raise ValueError(
                f"{purpose} matches labels to rows by their order in the data set, which is unknown on "
                "several ranks. Pass each row's index to update as sample_ids."
            )
        return total

    @eager
    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        # `sync` fills in the default function even where the metric was given its own.
        self._store(
            self._gathered(None if dist_sync_fn is gather_all_tensors else dist_sync_fn, process_group)
        )

    @contextmanager
    def sync_context(
        self,
        dist_sync_fn: Callable[..., Any] | None = None,
        process_group: Any = None,
        should_sync: bool = True,
        should_unsync: bool = True,
        distributed_available: Callable[..., Any] | None = None,
    ) -> Iterator[None]:
        """As in TorchMetrics, but an exception inside does not leave the metric synced."""
        self.sync(dist_sync_fn, process_group, should_sync, distributed_available)
        try:
            yield
        finally:
            self.unsync(self._is_synced and should_unsync)

    # Merging and copying

    @eager
    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add the counts of another metric with the same options, or of its `metric_state`."""
        state = incoming_state.metric_state if isinstance(incoming_state, Metric) else incoming_state
        self._reduce_states(state, getattr(incoming_state, "_is_synced", False))
        self._update_count += getattr(incoming_state, "update_count", 1)

    def _reduce_states(self, incoming_state: dict[str, Any], synced: bool = False) -> None:
        self._refuse_if_synced()
        if (
            not isinstance(incoming_state, Mapping)
            or not incoming_state.keys() >= self._defaults.keys() & self._names
        ):
            raise ValueError(
                f"Cannot merge into this {type(self).__name__}: expected a metric of the same kind "
                "with the same options, or its metric_state."
            )
        incoming = self._ledger_in(incoming_state)
        if synced:
            # Every rank holds this same whole.
            whole = record.encode(incoming.total(self._fingerprint), self._fingerprint)
            incoming = self._empty()._replace(restored=whole)
        self._store(self._ledger.merged(incoming, self._fingerprint))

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
        super()._apply(lambda held: torch.zeros_like(held, device=device) if was_meta else held.to(device))
        return self

    # Checkpoints

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """Empty, or after `persistent(True)` one vector, whose key does not depend on the options."""
        return torch.nn.Module.state_dict(self, *args, **kwargs)

    @eager
    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if any(self._persistent.values()):
            whole = self._is_synced or not self._beside_other_ranks()
            destination[prefix + _CHECKPOINT_KEY] = self._ledger.saved(
                self._fingerprint, whole, self._update_count
            )

    @eager
    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if prefix + _CHECKPOINT_KEY in state_dict:
            if self.device.type == "meta":
                self.cpu()
            self.reset()
            saved = state_dict.pop(prefix + _CHECKPOINT_KEY)
            if (header := record.header(saved)) and header.fingerprint in self._earlier_fingerprints:
                saved = record.encode(
                    record.decode(saved), self._fingerprint, bool(header.whole), header.updates
                )
            ledger, self._update_count = self._ledger.loaded(saved)
            self._store(ledger)
        super()._load_from_state_dict(state_dict, prefix, *args)


def stop_syncing(metrics: torch.nn.Module) -> None:
    """Make a metric, or all in a collection, score only what this rank has seen."""
    for member in metrics.modules():
        if isinstance(member, Metric):
            member.sync_on_compute = member._to_sync = False

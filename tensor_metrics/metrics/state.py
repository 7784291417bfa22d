"""Holds a ledger as TorchMetrics state, behind TorchMetrics' hooks for syncing, moving and saving."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors
from torchmetrics.utilities.exceptions import TorchMetricsUserError

from ..fingerprint import digest, recipe
from . import record
from .ledger import Ledger
from .tally import Tally

_CHECKPOINT_KEY = "tally"


class LedgerState(Metric):
    def __init__(
        self, counted: Mapping[str, Any], statistics: int, logs: tuple[str, ...], **kwargs: Any
    ) -> None:
        """`counted` holds every option that affects the state. `logs` names the tally's logs in use."""
        super().__init__(**kwargs)
        fingerprint = digest(recipe({**counted, "keep": bool(logs)}))
        self._fingerprint, self._statistics = int(fingerprint, 16), statistics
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

    def _empty(self) -> Ledger:
        return Ledger.empty(self._statistics, self._device)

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

    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add the counts of another metric with the same options, or of its `metric_state`."""
        state = incoming_state.metric_state if isinstance(incoming_state, Metric) else incoming_state
        self._reduce_states(state, getattr(incoming_state, "_is_synced", False))
        self._update_count += getattr(incoming_state, "update_count", 1)

    def _reduce_states(self, incoming_state: dict[str, Any], synced: bool = False) -> None:
        self._refuse_if_synced()
        if not isinstance(incoming_state, Mapping) or not incoming_state.keys() >= self._defaults.keys():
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
        if device.type != "meta":
            self._move_tables(device)
        return self

    def _move_tables(self, device: torch.device) -> None:
        """Move the look-up tables, if any. As buffers, `Module.type` would turn them into floats."""

    # Checkpoints

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """Empty, or after `persistent(True)` one vector, whose key does not depend on the options."""
        return torch.nn.Module.state_dict(self, *args, **kwargs)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if any(self._persistent.values()):
            whole = self._is_synced or not self._beside_other_ranks()
            destination[prefix + _CHECKPOINT_KEY] = self._ledger.saved(
                self._fingerprint, whole, self._update_count
            )

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if prefix + _CHECKPOINT_KEY in state_dict:
            if self.device.type == "meta":
                self.cpu()
            self.reset()
            ledger, self._update_count = self._ledger.loaded(state_dict.pop(prefix + _CHECKPOINT_KEY))
            self._store(ledger)
        super()._load_from_state_dict(state_dict, prefix, *args)

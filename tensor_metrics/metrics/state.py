"""Holds a tally as TorchMetrics state, and syncs, moves, merges, saves and loads it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import reduce
from typing import Any, Self

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from ..fingerprint import digest, recipe
from . import record
from .record import UnusableStateError
from .tally import Tally

_CHECKPOINT_KEY = "tally"


class TallyState(Metric):
    """State is this rank's own tally, and apart from it the record that a checkpoint brought.

    Every rank loads the same checkpoint, perhaps before the process group exists. Kept apart, its
    counts join the total once, and can be refused at `compute` rather than at loading.
    """

    def __init__(
        self, counted: Mapping[str, Any], statistics: int, keep: tuple[str, ...], **kwargs: Any
    ) -> None:
        """`counted` holds every option that affects the state. `keep` names the logs in use."""
        super().__init__(**kwargs)
        fingerprint = digest(recipe({**counted, "keep": bool(keep)}))
        self._fingerprint = int(fingerprint, 16)
        # A collection groups metrics whose states have equal names and, so far, equal values.
        self._names = {field: f"{field}_{fingerprint}" for field in (*Tally._fields, "restored")}
        self._statistics = statistics
        self.add_state(self._names["sums"], self._zeros(1 + statistics), "sum")
        self.add_state(self._names["restored"], self._zeros(0), "cat")
        for log in keep:
            self.add_state(self._names[log], [], "cat")

    def _zeros(self, size: int) -> Tensor:
        return torch.zeros(size, dtype=torch.int64, device=self.device)

    def _tally_in(self, state: Mapping[str, Any]) -> Tally:
        return Tally(*(state.get(self._names[field], []) for field in Tally._fields))

    @property
    def _own(self) -> Tally:
        return self._tally_in(self.__dict__)

    @property
    def _restored(self) -> Tensor:
        return self.__dict__[self._names["restored"]]

    def _store(self, own: Tally, restored: Tensor) -> None:
        """Rebinds and never mutates: tensors may be shared, or have been made in inference mode."""
        for name, value in zip(self._names.values(), (*own, restored), strict=True):
            if name in self._defaults:
                self.__dict__[name] = value

    def _clear(self) -> None:
        self._store(Tally(self._zeros(1 + self._statistics), [], [], []), self._zeros(0))

    def reset(self) -> None:
        # First, because TorchMetrics empties lists in place, and a compute group shares them.
        self._clear()
        super().reset()

    # Totals

    def _folded(self, own: Tally, records: list[Tensor]) -> tuple[Tally, Tensor]:
        """Add each distinct saved record to `own`, unless one is unusable: that one is returned."""
        distinct: list[Tensor] = []
        for saved in filter(torch.numel, records):
            if record.problem(saved, self._fingerprint):
                return own, saved
            if not any(record.same_counts(saved, other) for other in distinct):
                distinct.append(saved)
        return reduce(Tally.plus, [*map(record.decode, distinct), own]), records[0][:0]

    def _gathered(self, gather: Callable[..., list[Tensor]] | None, group: Any) -> tuple[Tally, Tensor]:
        """All ranks' state, from one message each. It is never empty, so idle ranks are no special case."""
        own = record.encode(self._own, self._fingerprint, False, 0)
        message = torch.cat([own.new_tensor([len(own)]), own, self._restored])
        messages = (gather or gather_all_tensors)(message, group=group or self.process_group)
        shares, records = zip(*(each[1:].tensor_split([int(each[0])]) for each in messages), strict=True)
        if not all(record.counted_by(share, self._fingerprint) for share in shares):
            raise UnusableStateError(
                f"Another rank is syncing a different metric, or a {type(self).__name__} with other "
                "options. Build the same metrics on every rank, and compute them in the same order."
            )
        return self._folded(reduce(Tally.plus, map(record.decode, shares)), list(records))

    def _usable(self, tally: Tally, unusable: Tensor) -> Tally:
        if unusable.numel():
            raise UnusableStateError(
                f"{type(self).__name__} has loaded counts {record.problem(unusable, self._fingerprint)}; "
                "or call reset() to count afresh."
            )
        return tally

    def _total(self) -> Tally:
        """What `compute` scores. Under DDP this is a collective call, and leaves the state as it is."""
        if self._to_sync and not self._is_synced and self.distributed_available_fn():
            total = self._usable(*self._gathered(self.dist_sync_fn, None))
        elif self._restored.numel():
            total = self._usable(*self._folded(self._own, [self._restored]))
        else:
            total = self._own
        return total.without_repeats()

    # TorchMetrics' own hooks

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        # `sync` fills in the default function even where the metric was given its own.
        gather = self.dist_sync_fn if dist_sync_fn is gather_all_tensors else dist_sync_fn
        self._store(*self._gathered(gather, process_group))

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

    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add the counts of another metric with the same options, or of its `metric_state`."""
        state = incoming_state.metric_state if isinstance(incoming_state, Metric) else incoming_state
        self._reduce_states(state)
        self._update_count += getattr(incoming_state, "update_count", 1)

    def _reduce_states(self, incoming_state: dict[str, Any]) -> None:
        if not isinstance(incoming_state, Mapping) or not incoming_state.keys() >= self._defaults.keys():
            raise ValueError(
                f"Cannot merge into this {type(self).__name__}: expected a metric of the same kind "
                "with the same options, or its metric_state."
            )
        restored = incoming_state[self._names["restored"]]
        incoming = self._usable(*self._folded(self._tally_in(incoming_state), [restored]))
        self._store(self._own.plus(incoming.to(self.device)), self._restored)

    def set_dtype(self, dst_type: str | torch.dtype) -> Self:
        """Does nothing: counts are always int64, and `score_dtype` sets the dtype of the result."""
        return self

    def _apply(self, fn: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Self:
        """Follow a change of device, and ignore one of dtype."""
        was_meta, device = self.device.type == "meta", fn(self._zeros(1)).device
        super()._apply(lambda held: torch.zeros_like(held, device=device) if was_meta else held.to(device))
        if device.type != "meta":
            self._move_tables(device)
        return self

    def _move_tables(self, device: torch.device) -> None:
        """Move the look-up tables, if any. As buffers, `Module.type` would turn them into floats."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A process group cannot be copied, and a clone belongs in the same one.
        memo[id(self.process_group)] = self.process_group
        clone = memo[id(self)] = object.__new__(type(self))
        clone.__setstate__(deepcopy(self.__getstate__(), memo))
        return clone

    # Checkpoints

    def _is_share(self) -> bool:
        if self._is_synced or not self.distributed_available_fn():
            return False
        distributed = torch.distributed
        return not (distributed.is_initialized() and distributed.get_world_size(self.process_group) == 1)

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """Empty, or after `persistent(True)` one vector, whose key does not depend on the options."""
        return torch.nn.Module.state_dict(self, *args, **kwargs)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if any(self._persistent.values()):
            tally, unusable = self._folded(self._own, [self._restored])
            saved = record.encode(tally, self._fingerprint, not self._is_share(), self._update_count)
            destination[prefix + _CHECKPOINT_KEY] = unusable.clone() if unusable.numel() else saved

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        if prefix + _CHECKPOINT_KEY in state_dict:
            saved = state_dict.pop(prefix + _CHECKPOINT_KEY)
            self.reset()
            if not record.readable(saved):
                self._store(self._own, self._zeros(1))
            elif not record.is_empty(saved):
                self._store(self._own, saved.to(self.device, copy=True))
                self._update_count = max(1, record.updates(saved))
        super()._load_from_state_dict(state_dict, prefix, *args)

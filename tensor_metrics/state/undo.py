"""Undoes a batch that failed half way, and keeps other threads out meanwhile."""

import _thread
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from torch import Tensor
from torch.nn import Module
from torchmetrics import Metric

Result = TypeVar("Result")


class Lock(_thread.RLock):  # type: ignore[misc]
    """A re-entrant lock. Copying or pickling it gives a new lock that nobody holds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


def holding(locks: Sequence[Lock], call: Callable[[], Result]) -> Result:
    """Run `call` with all `locks` held.

    Each lock gets a real `with`, since Ctrl-C can stop an `ExitStack` between taking a lock and noting it.
    """
    if not locks:
        return call()
    with locks[0]:
        return holding(locks[1:], call)


class _Snapshot:
    """A metric of any library, as it was before a batch."""

    def __init__(self, metric: Metric, only_appends: bool) -> None:
        self._metric, self._attributes = metric, dict(vars(metric))
        self._list_lengths: list[tuple[list[Tensor], int]] = []
        # A `MetricState` never changes in place, so in our metrics only a subclass's states need a copy.
        names = self._attributes.get("_subclass_state_names")
        for name in metric.metric_state if names is None else names:
            if isinstance(value := self._attributes.get(name), Tensor):
                self._attributes[name] = value.clone()
            elif isinstance(value, list) and only_appends:
                self._list_lengths.append((value, len(value)))
            elif isinstance(value, list):
                self._attributes[name] = list(value)

    def restore(self) -> None:
        for values, length in self._list_lengths:
            del values[length:]
        vars(self._metric).update(self._attributes)


def all_or_nothing(metrics: Module, add: Callable[[], Result], *, only_appends: bool) -> Result:
    """Call `add` while other threads wait. If it raises, every metric in `metrics` is put back as it was.

    `only_appends` promises that `add` only appends to list states. The lists are then not copied,
    which would take longer with every batch.
    """
    members = [each for each in metrics.modules() if isinstance(each, Metric)]

    def add_or_undo() -> Result:
        snapshots = [_Snapshot(each, only_appends) for each in members]
        try:
            return add()
        except BaseException:
            for snapshot in snapshots:
                snapshot.restore()
            raise

    # Taking the locks in one order keeps two collections that share members from blocking each other.
    locks = [vars(each)["_state_lock"] for each in members if "_state_lock" in vars(each)]
    return holding(sorted(locks, key=id), add_or_undo)

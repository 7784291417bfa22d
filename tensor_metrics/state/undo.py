"""Undoes a batch that failed half way, and keeps other threads out meanwhile."""

import _thread
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from torch import Tensor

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


class Snapshot:
    """An object's attributes as they were before a batch. `in_place` names those that it may change in place.

    `only_appends` promises that lists only grow. They are then not copied, which would take longer with
    every batch.
    """

    def __init__(self, attributes: dict[str, Any], in_place: Iterable[str], only_appends: bool) -> None:
        self._attributes, self._before = attributes, dict(attributes)
        self._list_lengths: list[tuple[list[Tensor], int]] = []
        for name in in_place:
            if isinstance(value := attributes.get(name), Tensor):
                self._before[name] = value.clone()
            elif isinstance(value, list) and only_appends:
                self._list_lengths.append((value, len(value)))
            elif isinstance(value, list):
                self._before[name] = list(value)

    def restore(self) -> None:
        for values, length in self._list_lengths:
            del values[length:]
        self._attributes.update(self._before)


def undone_on_error(snapshots: Sequence[Snapshot], call: Callable[[], Result]) -> Result:
    try:
        return call()
    except BaseException:
        for snapshot in snapshots:
            snapshot.restore()
        raise

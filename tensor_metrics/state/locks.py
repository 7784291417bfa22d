"""Locks that survive copying, and that an interrupt cannot leave held."""

import _thread
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Result = TypeVar("Result")


class Lock(_thread.RLock):  # type: ignore[misc]
    """A copy of its owner gets a new one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


def holding(locks: Sequence[Lock], call: Callable[[], Result]) -> Result:
    """Each has a real `with`: Ctrl-C can stop an `ExitStack` between taking a lock and noting that it did."""
    if not locks:
        return call()
    with locks[0]:
        return holding(locks[1:], call)

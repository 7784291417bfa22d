"""Locks that survive copying, and that an interrupt cannot leave held."""

import _thread
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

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

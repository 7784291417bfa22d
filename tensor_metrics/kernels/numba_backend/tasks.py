"""Shares out calls of a host loop, which cannot draw from a queue by itself as a kernel does."""

from collections.abc import Callable, Sequence
from typing import Any

from .threads import share_rows


def map_on_threads(function: Callable[[Any], Any], tasks: Sequence[Any], tokens: int) -> list[Any]:
    results: list[Any] = [None] * len(tasks)
    waiting = iter(range(len(tasks)))

    def work(*unused: Any) -> None:
        for index in waiting:
            results[index] = function(tasks[index])

    share_rows(work, len(tasks), tokens)
    return results

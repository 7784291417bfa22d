"""Runs a serial kernel on several Python threads, which draw rows from one counter.

Numba's own thread pools are either unsafe across a fork or unsafe under concurrent callers.
"""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

# Waking a thread costs about as much as counting this many tokens.
TOKENS_PER_WAKE = 8_192
TOKENS_PER_DRAW = 4_096
# Threads that work on neighbouring rows write to the same cache lines, so a large job takes larger draws.
_DRAWS_PER_THREAD = 32


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="tensor_metrics")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def useful_threads(tokens: int) -> int:
    """On k threads a job takes `tokens / k + k * TOKENS_PER_WAKE`, which is least at this k."""
    return math.isqrt(tokens // TOKENS_PER_WAKE)


def share_rows(work: Callable[[NDArray[np.int64]], None], rows: int, tokens: int) -> None:
    """Call `work(queue)` on as many threads as the job repays and PyTorch is allowed.

    `queue` holds the next row, the rows in one draw, and the number of rows.
    """
    queue = np.array((0, 1 + rows * TOKENS_PER_DRAW // (tokens + 1), rows), dtype=np.int64)
    threads = min(useful_threads(tokens), rows)
    if threads < 2:
        work(queue)
        return
    threads, helpers = min(threads, torch.get_num_threads()), []
    queue[1] = max(queue[1], rows // (threads * _DRAWS_PER_THREAD))
    # No thread can start once the interpreter is shutting down. This one then does all the rows.
    with suppress(RuntimeError):
        for _ in range(threads - 1):
            helpers.append(_pool().submit(work, queue))
    work(queue)
    for helper in helpers:
        # The queue is empty by now, so a helper that has not started is not needed.
        if not helper.cancel():
            helper.result()


def map_on_threads(function: Callable[[Any], Any], tasks: Sequence[Any], tokens: int) -> list[Any]:
    results: list[Any] = [None] * len(tasks)
    waiting = iter(range(len(tasks)))

    def work(*unused: Any) -> None:
        for index in waiting:
            results[index] = function(tasks[index])

    share_rows(work, len(tasks), tokens)
    return results

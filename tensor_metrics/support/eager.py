"""The decorator of every public call: no tracing by `torch.compile`, and no hang after a fork."""

import os
import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import torch

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Linux sets this flag of a process when it is forked, and clears it when it starts a new program.
_FORKED_WITHOUT_EXEC = 0x40


def _forked_before_import() -> bool:
    try:
        status = Path("/proc/self/stat").read_bytes()
    except OSError:
        return False
    return bool(int(status.rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)


_forked = _forked_before_import()


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def eager(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Like `torch.compiler.disable`, but without loading the compiler at import, and safe after a fork.

    A forked child's main thread inherits PyTorch's OpenMP pool without the threads in it, and would
    wait for them for ever. So there the call runs on one thread.
    """

    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        run = after_fork if _forked else function
        return (torch.compiler.disable(run) if torch.compiler.is_compiling() else run)(*args, **kwargs)

    def after_fork(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        threads = torch.get_num_threads()
        if threads == 1 or threading.current_thread() is not threading.main_thread():
            return function(*args, **kwargs)
        try:
            torch.set_num_threads(1)
            return function(*args, **kwargs)
        finally:
            torch.set_num_threads(threads)

    return call

"""What every public call shares: the type of its rows, and a decorator for `torch.compile` and forks."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor

Tokens = Tensor | np.ndarray | Sequence[Any] | Mapping[Any, Any]
"""A padded tensor or array of IDs, or a list of rows: of IDs, of words or, with `tokenize`, strings."""


Arguments = ParamSpec("Arguments")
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


def eager(
    function: Callable[Arguments, Result], outputs_of: Callable[..., Any] | None = None
) -> Callable[Arguments, Result]:
    """Make a call run as plain Python under `torch.compile`, and be safe after a fork.

    The call is a graph break, or one operator if `outputs_of` knows what it returns. That function takes
    the same arguments, and gives empty tensors laid out like the result, `()` for no result, or None if
    these arguments cannot be traced.

    A forked child's main thread inherits PyTorch's OpenMP pool without the threads in it, and would
    wait for them for ever. So there the call runs on one thread.
    """

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not torch.compiler.is_compiling():
            return (fork_safe if _forked else function)(*args, **kwargs)
        outputs = None if outputs_of is None else outputs_of(*args, **kwargs)
        if outputs is not None:
            from .compile_operator import as_operator

            if as_operator(fork_safe, args, kwargs, outputs):
                return None if isinstance(outputs, tuple) and not len(outputs) else outputs  # type: ignore[return-value]
        return torch.compiler.disable(fork_safe)(*args, **kwargs)

    @wraps(function)
    def fork_safe(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        threads = torch.get_num_threads()
        if not _forked or threads == 1 or threading.current_thread() is not threading.main_thread():
            return function(*args, **kwargs)
        try:
            torch.set_num_threads(1)
            return function(*args, **kwargs)
        finally:
            torch.set_num_threads(threads)

    return call


def traceable(
    outputs_of: Callable[..., Any],
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """`eager`, as a decorator that takes `outputs_of`."""
    return lambda function: eager(function, outputs_of)


def are_tensors(*inputs: Any) -> bool:
    """Whether a call's inputs can enter a graph: all are tensors or None, and the first is a batch."""
    first = inputs[0]
    if isinstance(first, tuple):
        # BLEU's statistics are a tuple of tensors.
        return hasattr(first, "_fields") and all(isinstance(each, torch.Tensor) for each in first)
    is_batch = isinstance(first, torch.Tensor) and first.ndim > 1
    return is_batch and all(each is None or isinstance(each, torch.Tensor) for each in inputs)

"""The one place that picks a back end."""

import importlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args

import torch

from ..support.cuda_graphs import WARM_UP, cannot_capture, is_capturing
from . import torch as torch_backend
from .self_checks import self_check
from .types import Backend, Name

PLAIN: Backend = torch_backend
HOST = torch.device("cpu")

if TYPE_CHECKING:
    from . import numba as numba_backend
    from . import triton as triton_backend

    _held_to_the_protocol: tuple[Backend, ...] = (numba_backend, triton_backend)

Loop = TypeVar("Loop", bound=Callable[..., Any])

_PREFERRED: dict[str, Name] = {"cpu": "numba", "cuda": "triton"}
_forced: ContextVar[Name | None] = ContextVar("tensor_metrics_backend", default=None)
_started: dict[tuple[Name | None, torch.device, str], Backend] = {}
_failed: dict[tuple[Name, torch.device], Exception] = {}
_warned: set[Name] = set()
_NO_CHANGE = nullcontext()


@contextmanager
def use_backend(name: Name) -> Iterator[None]:
    """Force a back end in this thread or task. It then runs or raises, and never falls back."""
    if name not in get_args(Name):
        raise ValueError(f"Unknown back end {name!r}; choose one of {get_args(Name)}.")
    with _forcing(name):
        yield


@contextmanager
def _forcing(name: Name | None) -> Iterator[None]:
    token = _forced.set(name)
    try:
        yield
    finally:
        _forced.reset(token)


def on_host() -> AbstractContextManager[None]:
    """For work that only the host can do. Forcing Triton, which cannot run there, does not apply to it."""
    return _forcing(None) if _forced.get() == "triton" else _NO_CHANGE


def host_only(function: Loop) -> Loop:
    """`on_host`, as a decorator."""

    @wraps(function)
    def call(*args: Any) -> Any:
        with on_host():
            return function(*args)

    return cast(Loop, call)


def select(device: torch.device, kernel: str) -> Backend:
    """The back end whose `kernel` serves tensors on `device`. Its first use there checks its answer."""
    key = _forced.get(), device, kernel
    return _started.get(key) or _started.setdefault(key, _start(*key))


def _start(forced: Name | None, device: torch.device, kernel: str) -> Backend:
    name = forced or _PREFERRED.get(device.type, "torch")
    if name == "torch":
        return PLAIN
    if device.type == "cuda" and is_capturing():
        raise cannot_capture("a kernel's first use, which reads its answer back to check it", WARM_UP)
    if (name, device) not in _failed:
        try:
            backend = cast(Backend, importlib.import_module(f".{name}", __package__))
            backend.check_device(device)
            self_check(backend, kernel, device)
            return backend
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # A missing compiler or a version clash may raise anything.
            _failed[name, device] = error
    cause = _failed[name, device]
    reason = f"The {name} back end cannot start on {device}: {type(cause).__name__}: {cause}"
    if forced:
        raise RuntimeError(reason) from cause
    if name not in _warned:
        _warned.add(name)
        warnings.warn(f"{reason}. Using plain PyTorch, which is as exact but slower.", stacklevel=2)
    return PLAIN


def host_loop(function: Loop) -> Loop:
    """A loop over NumPy arrays, written once: Numba compiles it, and without Numba it runs as Python."""
    compiled: Callable[..., Any] = cache(lambda backend: backend.compile_for_host(function))

    @wraps(function)
    def call(*args: Any) -> Any:
        # Entering `on_host` costs more than a short loop does, so it is entered only where it matters.
        if _forced.get() == "triton":
            with on_host():
                return call(*args)
        return compiled(select(HOST, "compile_for_host"))(*args)

    return cast(Loop, call)


def counting_device(device: torch.device) -> torch.device:
    """Where tensors on `device` are counted. An Apple GPU lacks operators, and shares host memory."""
    return HOST if device.type == "mps" else device


def small_job_device(device: torch.device) -> torch.device:
    """Where to count a small job that waits for the host anyway. A forced back end keeps its device."""
    return device if _forced.get() else HOST

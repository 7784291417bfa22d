"""The one place that picks a back end."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Literal, get_args

import torch

Backend = Literal["torch", "numba", "triton"]

# Triton's n-gram count is quadratic in length. Wider rows go to PyTorch's sort.
TRITON_MAX_WIDTH = 4096

_PREFERRED: dict[str, Backend] = {"cpu": "numba", "cuda": "triton"}
_forced: ContextVar[Backend | None] = ContextVar("tensor_metrics_backend", default=None)
_started: dict[tuple[Backend, torch.device], ModuleType | Exception] = {}
_warned: set[Backend] = set()


@contextmanager
def use_backend(name: Backend) -> Iterator[None]:
    """Force a back end in this thread or task. It then runs or raises, and never falls back."""
    if name not in get_args(Backend):
        raise ValueError(f"Unknown back end {name!r}; choose one of {get_args(Backend)}.")
    token = _forced.set(name)
    try:
        yield
    finally:
        _forced.reset(token)


def _start(name: Backend, device: torch.device) -> ModuleType | Exception:
    if (name, device) not in _started:
        try:
            module = importlib.import_module(f".{name}_backend", __package__)
            module.probe(device)
            _started[name, device] = module
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # A missing compiler or a version clash may raise anything.
            _started[name, device] = error
    return _started[name, device]


def select(device: torch.device, width: int = 0) -> tuple[Backend, ModuleType]:
    """The back end for tensors on `device`. Give the rows' `width` for an n-gram count."""
    forced = _forced.get()
    name = forced or _PREFERRED.get(device.type, "torch")
    if name == "triton" and not forced and width > TRITON_MAX_WIDTH:
        name = "torch"
    started = _start(name, device)
    if isinstance(started, ModuleType):
        return name, started
    reason = f"The {name} back end cannot start on {device}: {type(started).__name__}: {started}"
    if forced:
        raise RuntimeError(reason) from started
    if name not in _warned:
        _warned.add(name)
        warnings.warn(f"{reason}. Using plain PyTorch, which is as exact but slower.", stacklevel=2)
    with use_backend("torch"):
        return select(device)

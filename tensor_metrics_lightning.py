"""The callback that Lightning gives every Trainer, through an entry point.

This file is outside the package, so that Lightning need not import the package. Until the program itself
imports tensor_metrics, no model can have its metrics, and each hook returns at once. The work is done in
`tensor_metrics.integrations.lightning.evaluation_steps`.
"""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

_HOOKS = {"on_fit_start": "start", "on_train_batch_start": "train_batch_start", "on_exception": "stop"} | {
    f"on_{loop}_{event}": event
    for loop in ("validation", "test", "predict")
    for event in ("start", "batch_start")
}


def _hook(event: str) -> Callable[..., None]:
    def hook(self: Any, trainer: Any, model: Any, *args: Any, **kwargs: Any) -> None:
        if self.watcher is None and "tensor_metrics" in sys.modules:
            self.watcher = import_module("tensor_metrics.integrations.lightning.evaluation_steps").Watcher()
        if self.watcher is not None:
            getattr(self.watcher, event)(trainer, model, *args, **kwargs)

    return hook


@cache
def _callback_class(package: str) -> type:
    """Each of Lightning's two packages wants a subclass of its own `Callback`."""
    members = {name: _hook(event) for name, event in _HOOKS.items()}
    more = {"watcher": None, "__module__": __name__, "__reduce__": lambda self: (callback, (package,))}
    return type("TensorMetricsCallback", (import_module(package).Callback,), members | more)


def callback(package: str = "lightning.pytorch") -> Any:
    # Every installed Lightning calls this entry point, but version 1 has other hooks and loops.
    return [] if import_module(package).__version__.startswith("1.") else _callback_class(package)()


def pytorch_lightning_callback() -> Any:
    return callback("pytorch_lightning")

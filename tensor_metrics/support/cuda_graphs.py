"""While a CUDA graph is captured, kernels are noted and not run. A replay runs them, and no Python."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

WARM_UP = "Make the same call once before capturing."
_READS = {"item", "tolist", "numpy", "cpu", "nonzero", "__bool__", "__int__", "__float__", "__index__"}


def is_capturing() -> bool:
    """Whether the current stream is being captured. This never starts CUDA, so a forked worker may ask."""
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def cannot_capture(cause: str, fix: str = "Make this call outside the graph.") -> RuntimeError:
    """Raise this before CUDA does: its own error names no cause, and spoils the capture."""
    return RuntimeError(f"A CUDA graph cannot capture {cause}. {fix}")


class StayingOnTheGpu(TorchFunctionMode):
    """In this context, the usual ways to take values to or from the host raise, in the name of `caller`.

    CUDA itself refuses the others.
    """

    def __init__(self, caller: str) -> None:
        super().__init__()
        self._caller = caller

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if args and isinstance(tensor := args[0], Tensor):
            devices = [each for each in (*args, *kwargs.values()) if isinstance(each, str | torch.device)]
            moves = name == "to" and any(torch.device(each).type != tensor.device.type for each in devices)
            if moves or (name in _READS and tensor.is_cuda):
                raise cannot_capture(f"{self._caller}, since part of its count is made on the host")
        return func(*args, **kwargs)

"""Under `torch.compile`, a whole public call becomes one operator, which runs the eager code.

This module is imported only while compiling, since it loads the compiler.
"""

import ctypes
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torchmetrics import MetricCollection

from .handles import members_of, owner_of

Description = tuple[str, Any]
"""An argument without its tensors: its kind, and whatever of it is constant."""

_calls: dict[str, Description] = {}
"""Each traced call, by the name under which the graph asks for it."""
_objects: list[Any] = []
"""The functions, tokenizers and other objects that traced calls refer to."""

# The operator writes to outputs that the graph has allocated. So the graph itself states their shapes and
# dtypes, and a cache of compiled graphs can never confuse two calls. It also declares that it writes to the
# metrics' handles, which keeps an `update` from being dropped as dead code, and updates in their order.
_library = torch.library.Library("tensor_metrics", "DEF")
_library.define(
    "call(str name, Tensor[] inputs, Tensor(a!)[] handles, Tensor(b!)[] outputs) -> ()",
    # A CUDA graph would replay the kernels without the Python code that adds to a metric's state.
    tags=[torch.Tag.cudagraph_unsafe] if hasattr(torch.Tag, "cudagraph_unsafe") else [],
)


# While tracing


def as_operator(function: Callable[..., Any], args: Any, kwargs: dict[str, Any], outputs: Any) -> Any:
    """Put a call in the graph. `outputs` has empty tensors laid out like its result, or is `()` for none."""
    inputs: list[Tensor] = []
    handles: list[Tensor] = []
    call = _described([function, args, list(kwargs.items())], inputs, handles)
    tensors = _tensors_in(outputs)
    torch.ops.tensor_metrics.call(_registered(call), inputs, handles, tensors)
    return outputs if tensors else None


def _described(value: Any, inputs: list[Tensor], handles: list[Tensor]) -> Description:
    """The value's tensors and metrics go to `inputs` and `handles`, and leave their index there."""
    if isinstance(value, Tensor):
        inputs.append(value.detach())
        return "tensor", len(inputs) - 1
    if isinstance(value, (list, tuple)):
        items = tuple([_described(each, inputs, handles) for each in value])
        return "list" if isinstance(value, list) else "tuple", items
    if value is None or isinstance(value, (bool, str, torch.dtype)):
        return "constant", value
    if isinstance(value, (int, float)):
        # With `dynamic=True` a number arrives as a symbol. These two calls make the compiler fix its value.
        return "constant", operator.index(value) if isinstance(value, int) else math.fsum([value])
    if isinstance(value, MetricCollection):
        handles += [each._handle for each in members_of(value)]
    elif isinstance(value, torch.nn.Module) and isinstance(handle := getattr(value, "_handle", None), Tensor):
        handles.append(handle)
        return "metric", len(handles) - 1
    # Only constants can leave the trace, so an object leaves as its address.
    return "object", id(value)


@torch.compiler.assume_constant_result
def _registered(call: Description) -> str:
    """Remember a call, and return its name. The compiler runs this once, and does not trace it."""
    call = _with_numbered_objects(call)
    _calls[repr(call)] = call
    return repr(call)


def _with_numbered_objects(description: Description) -> Description:
    """Objects are numbered by first use, so a program that runs again finds its graphs in the cache."""
    kind, value = description
    if kind in ("list", "tuple"):
        return kind, tuple(map(_with_numbered_objects, value))
    if kind != "object":
        return description
    if value not in map(id, _objects):
        # The object is alive, since the code that is being traced holds it.
        _objects.append(ctypes.cast(value, ctypes.py_object).value)
    return kind, list(map(id, _objects)).index(value)


def _tensors_in(result: Any) -> list[Tensor]:
    if isinstance(result, Tensor):
        return [result]
    return list(result.values() if isinstance(result, dict) else result or ())


# When the graph runs


def _rebuilt(description: Description, inputs: list[Tensor], handles: list[Tensor]) -> Any:
    kind, value = description
    if kind in ("list", "tuple"):
        items: Iterator[Any] = (_rebuilt(each, inputs, handles) for each in value)
        return list(items) if kind == "list" else tuple(items)
    if kind == "metric":
        return owner_of(handles[value])
    return inputs[value] if kind == "tensor" else _objects[value] if kind == "object" else value


def _run(name: str, inputs: list[Tensor], handles: list[Tensor], outputs: list[Tensor]) -> None:
    function, args, kwargs = _rebuilt(_calls[name], inputs, handles)
    for output, computed in zip(outputs, _tensors_in(function(*args, **dict(kwargs))), strict=True):
        if (output.shape, output.dtype) != (computed.shape, computed.dtype):
            raise RuntimeError(f"{function.__name__} gave a result that the compiled graph did not expect.")
        output.copy_(computed)


_library.impl("call", _run, "CompositeExplicitAutograd")
torch.library.register_fake("tensor_metrics::call", lambda *unused: None, lib=_library)

"""Under `torch.compile`, a whole public call becomes one operator, which runs the eager code.

This module is imported only while compiling, since it loads the compiler.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

import torch
from torch import Tensor
from torchmetrics import MetricCollection

from .compile_handles import members_of, owner_of

Description = tuple[str, Any]
"""An argument without its tensors: its kind, and whatever of it is constant."""

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}
_BUILDERS = {
    **_CONTAINERS,
    "method": lambda parts: MethodType(*parts),
    "partial": lambda parts: partial(parts[0], *parts[1], **dict(parts[2])),
}
"""For each kind of argument that is described by its parts, what puts them together again."""

_calls: dict[str, Description] = {}
"""Each traced call, by the name under which the graph asks for it."""
_noted: dict[int, Any] = {}
"""By address, the objects in the call that is being traced."""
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


def as_operator(function: Callable[..., Any], args: Any, kwargs: dict[str, Any], outputs: Any) -> bool:
    """Put a call in the graph, to fill in `outputs`. False if an argument cannot enter a graph."""
    inputs: list[Tensor] = []
    handles: list[Tensor] = []
    name = _registered(_described([function, args, list(kwargs.items())], inputs, handles))
    if name:
        torch.ops.tensor_metrics.call(name, inputs, handles, _tensors_in(outputs))
    return bool(name)


def _described(value: Any, inputs: list[Tensor], handles: list[Tensor]) -> Description:
    """The value's tensors and metrics go to `inputs` and `handles`, and leave their index there."""
    if isinstance(value, Tensor):
        inputs.append(value.detach() if value.requires_grad else value)
        return "tensor", len(inputs) - 1
    for kind, container in _CONTAINERS.items():
        if isinstance(value, container):
            return kind, tuple([_described(each, inputs, handles) for each in value])
    if value is None or isinstance(value, (bool, str, range, torch.dtype)):
        return "constant", value
    if isinstance(value, (int, float)):
        # With `dynamic=True` a number arrives as a symbol. These two calls make the compiler fix its value.
        return "constant", operator.index(value) if isinstance(value, int) else math.fsum([value])
    if isinstance(value, MethodType):
        return "method", _described([value.__func__, value.__self__], inputs, handles)[1]
    if isinstance(value, partial):
        return "partial", _described([value.func, value.args, list(value.keywords.items())], inputs, handles)[
            1
        ]
    if isinstance(value, torch.nn.Module) and isinstance(handle := getattr(value, "_handle", None), Tensor):
        members = members_of(value) if isinstance(value, MetricCollection) else []
        handles += [*[each._handle for each in members], handle]
        return "metric", len(handles) - 1
    # Only constants can leave the trace, so any other object is noted, and leaves as its address.
    address = id(value)  # A graph break, if the step itself has defined this function.
    if not isinstance(value, _NotedInstance):
        _note(value)
    return "object", address


@torch.compiler.assume_constant_result
def _note(value: Any) -> bool:
    """The compiler runs this untraced, on the real function or class."""
    _noted[id(value)] = value
    return True


class _Noting(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return _note(value)


class _NotedInstance(metaclass=_Noting):
    """PyTorch 2.7 cannot pass an instance, such as a tokenizer, to `_note`. It does pass it to this check."""


@torch.compiler.assume_constant_result
def _registered(call: Description) -> str:
    """Remember a call and return its name, or "" if it cannot be. The compiler runs this, untraced."""
    try:
        call = _with_numbered_objects(call)
    except KeyError:
        # An object that the step itself makes does not exist while tracing.
        return ""
    finally:
        _noted.clear()
    _calls[repr(call)] = call
    return repr(call)


def _with_numbered_objects(description: Description) -> Description:
    """Objects are numbered by first use, so a program that runs again finds its graphs in the cache."""
    kind, value = description
    if kind in _BUILDERS:
        return kind, tuple(map(_with_numbered_objects, value))
    if kind != "object":
        return description
    if value not in map(id, _objects):
        _objects.append(_noted[value])
    return kind, list(map(id, _objects)).index(value)


def _tensors_in(result: Any) -> list[Tensor]:
    if isinstance(result, Tensor):
        return [result]
    return list(result.values() if isinstance(result, dict) else result or ())


# When the graph runs


def _rebuilt(description: Description, inputs: list[Tensor], handles: list[Tensor]) -> Any:
    kind, value = description
    if kind in _BUILDERS:
        items = [_rebuilt(each, inputs, handles) for each in value]
        return _BUILDERS[kind](items)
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

"""Tells which library function has led to a call, for libraries that have no hook."""

import inspect
from types import FrameType
from typing import Any


def calling_frame(function: str, module: str) -> FrameType | None:
    """The nearest frame of a function with this name, in a module whose name ends in `module`."""
    frame = inspect.currentframe()
    while frame and not (frame.f_code.co_name == function and frame.f_globals["__name__"].endswith(module)):
        frame = frame.f_back
    return frame


def calling_instance(kind: type) -> Any:
    """The nearest object of this type whose method has led to the call, or None."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_varnames[:1] == ("self",) and isinstance(
            found := frame.f_locals.get("self"), kind
        ):
            return found
        frame = frame.f_back
    return None

"""Tells which library function has led to a call, for libraries that have no hook."""

import inspect
from types import FrameType


def calling_frame(function: str, module: str) -> FrameType | None:
    """The nearest frame of a function with this name, in a module whose name ends in `module`."""
    frame = inspect.currentframe()
    while frame and not (frame.f_code.co_name == function and frame.f_globals["__name__"].endswith(module)):
        frame = frame.f_back
    return frame

"""Checks for option values. Each returns the value in a plain Python type, or raises."""

import math
import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, cast

import torch


def plain(value: Any) -> Any:
    """A tensor or an array as Python lists and numbers, and anything else as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def missing(value: Any) -> bool:
    """None, or what NumPy and pandas have in its place: NaN, `NA`, `NaT` or a masked entry."""
    # The usual cases first, since the check for `Real` is slow.
    if value is None or type(value) in (str, list):
        return value is None
    if isinstance(value, Real):
        return value != value
    return type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is not valid; choose one of {', '.join(map(repr, choices))}.")
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{name}={value!r} is not valid; expected True or False.")
    return value


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    # The check for `Integral` is slow.
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name}={value!r} is not valid; expected an integer.")
    if not low <= int(value) <= high:
        raise ValueError(f"{name}={value} is out of range; expected {_span(low, high)}.")
    return int(value)


def real_number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name}={value!r} is not valid; expected a number.")
    if not low <= cast(float, value) <= min(high, sys.float_info.max):
        raise ValueError(f"{name}={value} is out of range; expected a finite number, {_span(low, high)}.")
    return float(value)


def _span(low: float, high: float) -> str:
    return f"{low} or more" if high == math.inf else f"from {low} to {high}"


def float_dtype(name: str, value: Any) -> torch.dtype:
    """A dtype, or its name as a YAML file gives it."""
    dtype = getattr(torch, value.removeprefix("torch."), None) if isinstance(value, str) else value
    if not isinstance(dtype, torch.dtype) or not dtype.is_floating_point:
        raise TypeError(f"{name}={value!r} is not valid; expected one such as torch.float64.")
    return dtype


def optional_callable(name: str, value: Any, meaning: str) -> Any:
    if value is not None and not callable(value):
        raise TypeError(f"{name}={value!r:.60} is not valid; expected a callable from {meaning}.")
    return value


def settle(options: Any, **values: Any) -> None:
    """Replace fields of a frozen dataclass by their checked values, from its `__post_init__`."""
    vars(options).update(values)

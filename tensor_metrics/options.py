"""Checks for option values. Each returns the value in a plain Python type, or raises."""

import math
import sys
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypedDict, cast

import torch


class ScoreOptions(TypedDict, total=False):
    score_dtype: torch.dtype
    """The dtype of the result: float32 unless given."""


def refuse_unknown(options: Mapping[str, Any], schema: Any) -> None:
    """Raise if `options` has a name that the TypedDict `schema` lacks."""
    known = schema.__optional_keys__
    if not known.issuperset(options):
        name = min(options.keys() - known)
        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, n=1))
        raise TypeError(f"Unknown option {name!r}.{hint} Options: {', '.join(sorted(known))}.")


def plain(value: Any) -> Any:
    """A tensor or an array as Python lists and numbers, and anything else as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def missing(value: Any) -> bool:
    """None, or the NaN that pandas has in its place."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is not valid; choose one of {', '.join(map(repr, choices))}.")
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{name}={value!r} is not valid; expected True or False.")
    return value


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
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


def score_dtype(options: Mapping[str, Any]) -> torch.dtype:
    dtype = options.get("score_dtype", torch.float32)
    if not isinstance(dtype, torch.dtype) or not dtype.is_floating_point:
        raise TypeError(f"score_dtype={dtype!r} is not valid; expected one such as torch.float64.")
    return dtype

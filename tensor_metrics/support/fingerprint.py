"""Names for a metric's options. They identify saved state, so they must never change."""

import hashlib
import re
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from functools import partial
from numbers import Real
from types import FunctionType
from typing import Any

from torch import Tensor

NO_REFERENCES = 2**63 - 1
"""Stands for the hash of a row's references, where a metric was given none."""


def spelled(options: Mapping[str, Any]) -> str:
    return "|".join(f"{name}:{value}" for name, value in options.items())


def digest(data: str | bytes) -> str:
    """60 bits in hexadecimal, which fit an int64."""
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:15]


def tensor_digest(values: Tensor) -> str:
    return digest(values.cpu().numpy().astype("<i8").tobytes())


def name_of(value: Any) -> Any:
    """A callable by a name that is the same on every rank and in every run. Anything else as it is."""
    if not callable(value):
        return value
    function = value.func if isinstance(value, partial) else value
    return getattr(function, "__name__", type(function).__name__) + "()"


def lasting_name(value: Any) -> str:
    """Any value as short text that is the same on every rank and in every run."""
    text = _spelled_out(value)
    return text if len(text) <= 60 else digest(text.encode("utf-8", "surrogatepass"))


def _spelled_out(value: Any) -> str:
    # The repr of a tensor leaves out entries, that of a set has no fixed order, and many hold an address.
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    if isinstance(value, partial):
        return name_of(value) + _spelled_out([value.args, value.keywords])
    if isinstance(value, re.Pattern):
        value = [value.pattern, value.flags]
    if isinstance(value, FunctionType):
        # Functions from one factory differ only in what they have captured.
        captured = [*(cell.cell_contents for cell in value.__closure__ or ()), *(value.__defaults__ or ())]
        return name_of(value) + _spelled_out([each for each in captured if isinstance(each, str | Real)])
    if isinstance(value, Mapping):
        value = [list(item) for item in value.items()]
    if isinstance(value, Set):
        return f"{{{','.join(sorted(map(_spelled_out, value)))}}}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled_out, value))}]"
    if is_dataclass(value) and not isinstance(value, type):
        return type(value).__name__ + _spelled_out([getattr(value, each.name) for each in fields(value)])
    if isinstance(value, str) or " at 0x" not in repr(value):
        return repr(value)
    return name_of(value) if callable(value) else type(value).__name__


def is_users_own(class_or_function: Any) -> bool:
    return not class_or_function.__module__.startswith("tensor_metrics.")

"""Names for a metric's options. They identify saved state, so they must never change."""

import hashlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import Tensor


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

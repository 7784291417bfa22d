"""Checks for input that arrives as a tensor or an array."""

from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np
import torch
from torch import Tensor

_INTEGERS = {
    *(torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
}


def unwrap(value: Any) -> Any:
    """Numeric arrays as tensors, and arrays of objects or words as lists."""
    if isinstance(value, Tensor):
        return value.unbind() if value.is_nested else value
    if not hasattr(value, "__array__"):
        return value
    array = np.asarray(np.ma.filled(value.astype(np.int64), -1) if _masked_ids(value) else value)
    # pandas makes a column of floats from references that are all missing.
    if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and array.size and np.isnan(array).all()):
        return array.tolist()
    native = np.dtype(f"{array.dtype.kind}{array.itemsize}")
    return torch.from_numpy(np.require(array, native, ["C", "W"]).view(native))


def _masked_ids(value: Any) -> bool:
    return isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "iu"


def describe(value: Any) -> str:
    if isinstance(value, Tensor):
        return f"has shape {tuple(value.shape)} and dtype {str(value.dtype).removeprefix('torch.')}"
    return "is None" if value is None else f"is of type {type(value).__name__}"


def integer_ids(ids: Tensor, name: str) -> Tensor:
    """Refuse anything but integers. An empty tensor, which is float by default, passes."""
    if ids.dtype not in _INTEGERS:
        if not ids.numel():
            return ids.detach().long()
        raise TypeError(
            f"{name} {describe(ids)}; expected integer token IDs of shape (batch, length). For "
            "logits, use teacher_forced(logits, labels, shift=...); for IDs held as floats, .long()."
        )
    if ids.dtype is torch.uint64 and ids.is_cpu and (ids.view(torch.int64) < 0).any():
        raise ValueError(f"{name} holds an ID of 2**63 or more; token IDs go up to 2**63 - 1.")
    return ids


def checked_mask(mask: Tensor, name: str) -> Tensor:
    """Refuse values other than 0 and 1, where looking costs no read from a GPU."""
    if mask.dtype is not torch.bool and mask.is_cpu and (mask != mask.bool().to(mask.dtype)).any():
        raise ValueError(
            f"{name} {describe(mask)}, with values other than 0 and 1. Mark the positions to keep "
            "with True or 1, as in labels != -100."
        )
    return mask.detach()


def integer_vector(value: Any, name: str, meaning: str) -> Tensor:
    """A list, array or tensor of integers as a 1-D int64 tensor."""
    vector = unwrap(value)
    if isinstance(vector, Sequence) and all(hasattr(type(item), "__index__") for item in vector):
        vector = torch.tensor(list(map(index, vector)), dtype=torch.int64, device="cpu")
    if not isinstance(vector, Tensor) or vector.ndim != 1 or (len(vector) and vector.dtype not in _INTEGERS):
        raise TypeError(f"{name} is {value!r:.60}; expected a vector of integers: {meaning}.")
    return vector.long()

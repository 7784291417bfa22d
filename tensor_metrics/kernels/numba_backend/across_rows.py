"""Numbering and overlap across the rows of a batch."""

import numpy as np
import torch
from torch import Tensor

from ..contract import Holdings, Numbering
from .jit import Array, address, kernel
from .table import insert, slots_for


@kernel
def _number(keys: Array, rows: Array, table: Array, shift: int, out: Array, latest: Array) -> None:
    for index in range(len(rows)):
        first = rank = -1
        if keys[index + 1] >= 0:
            first, rank = insert(address(table), shift, address(keys), index + 1) - 1, 0
            if first != index and rows[latest[first]] == rows[index]:
                rank = out[1, latest[first]] + 1
            latest[first] = index
        out[0, index], out[1, index] = first, rank


def number(keys: Tensor, rows: Tensor) -> Numbering:
    from_one = np.concatenate([[0], keys.numpy()])
    slots = slots_for(int(np.count_nonzero(from_one >= 0)))
    table, latest = np.zeros(slots, dtype=np.int32), np.empty(len(keys), dtype=np.int32)
    out = np.empty((2, len(keys)), dtype=np.int64)
    _number(from_one, rows.numpy(), table, 65 - slots.bit_length(), out, latest)
    return Numbering(*torch.from_numpy(out))


@kernel
def _overlap(items: Array, rows: Array, starts: Array, holders: Array, out: Array) -> None:
    for index in range(len(items)):
        if items[index] >= 0:
            for entry in range(starts[items[index]], starts[items[index] + 1]):
                out[rows[index], holders[entry]] += 1


def overlap(left: Holdings, starts: Tensor, holders: Tensor, out: Tensor) -> None:
    _overlap(left.items.numpy(), left.rows.numpy(), starts.numpy(), holders.numpy(), out.numpy())

"""Numbering, look-up and overlap across the rows of a batch."""

import numpy as np
import torch
from torch import Tensor

from ..contract import Holdings, Numbering
from .jit import Array, address, choose, hash_bits, kernel, prefetch, shifted
from .table import GOLDEN, insert, slots_for

# A large table misses the cache, so a key's slot is fetched this many keys early, and what the slot
# points to half as many.
_AHEAD = 32


@kernel
def _number(
    keys: Array, rows: Array, table: Array, shift: int, latest: Array, ids: Array, ranks: Array
) -> None:
    key, row, slots, last = address(keys), address(rows), address(table), address(latest)
    row_start = 0
    for index in range(len(rows)):
        prefetch(shifted(slots, hash_bits(key[index + 1 + _AHEAD], GOLDEN, shift)))
        soon = slots[hash_bits(key[index + 1 + _AHEAD // 2], GOLDEN, shift)]
        prefetch(shifted(key, soon))
        prefetch(shifted(last, soon))
        if row[index] != row[row_start]:
            row_start = index
        first = rank = -1
        if key[index + 1] >= 0:
            first = insert(slots, shift, key, index + 1) - 1
            last[index] = -1
            rank = ranks[last[first]] + 1 if last[first] >= row_start else 0
            last[first] = index
        ids[index], ranks[index] = first, rank


def number(keys: Tensor, rows: Tensor) -> Numbering:
    padded = np.concatenate([[-1], keys.numpy(), [-1] * _AHEAD])
    slots = slots_for(int(np.count_nonzero(padded >= 0)))
    table, latest = np.zeros(slots, dtype=np.int32), np.empty(len(keys), dtype=np.int32)
    ids, ranks = (np.empty(len(keys), dtype=np.int64) for _ in range(2))
    _number(padded, rows.numpy(), table, 65 - slots.bit_length(), latest, ids, ranks)
    return Numbering(torch.from_numpy(ids), torch.from_numpy(ranks))


@kernel
def _search(ascending: Array, keys: Array, found: Array) -> None:
    # All the binary searches take each step together, so that their cache misses overlap.
    known, key, low, size = address(ascending), address(keys), address(found), len(ascending)
    while size > 1:
        half = size >> 1
        for index in range(len(keys)):
            low[index] += choose(known[low[index] + half] <= key[index], half, 0)
        size -= half
    for index in range(len(keys)):
        low[index] = choose(known[low[index]] == key[index], low[index], -1)


def locate(ascending: Tensor, keys: Tensor) -> Tensor:
    wanted = np.flatnonzero(keys.numpy() >= 0)
    found, out = np.zeros(len(wanted), dtype=np.int64), np.full(len(keys), -1, dtype=np.int64)
    _search(ascending.numpy(), keys.numpy()[wanted], found)
    out[wanted] = found
    return torch.from_numpy(out)


@kernel
def _overlap(items: Array, rows: Array, starts: Array, holders: Array, out: Array) -> None:
    for index in range(len(items)):
        if items[index] >= 0:
            for entry in range(starts[items[index]], starts[items[index] + 1]):
                out[rows[index], holders[entry]] += 1


def overlap(left: Holdings, starts: Tensor, holders: Tensor, out: Tensor) -> None:
    _overlap(left.items.numpy(), left.rows.numpy(), starts.numpy(), holders.numpy(), out.numpy())

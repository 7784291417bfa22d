"""The token rule, applied to one row at a time inside each kernel."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..types import BREAK, DROP, END, PREDS_BLANK, SEPARATOR, UNKNOWN, Roles, Rows, Stream
from .jit import (
    Array,
    Pointer,
    address,
    as_int64,
    bit_length,
    choose,
    helper,
    keep_rolled,
    kernel,
    prefetch,
    shifted,
)
from .lanes import EVERY_LANE, LANES, load, store

# The rule's table opens with one bit for each value of an ID's low 16 bits, set if a special ID
# has that value. Ordinary tokens are thus passed by one test, whatever the number of special IDs.
_FILTER_WORDS = 1024
_GAP_START, _GAP_END, _HIGHEST, _COUNT, _SPECIAL_IDS = range(_FILTER_WORDS, _FILTER_WORDS + 5)

# How much of a row to prefetch: more than this stalls the CPU. Both count int32 entries.
_PREFETCHED, _CACHE_LINE = 2048, 16
_SPARE_TOKENS = 48

_INT32 = np.dtype(np.int32)
_NO_MASK = np.empty(0, dtype=np.bool_)
_NO_BOUNDS = np.empty(0, dtype=np.int64)


@lru_cache(maxsize=64)
def rule_table(roles: Roles) -> NDArray[np.int64]:
    """The filter, the widest gap between special IDs, the highest, their number, the IDs, their roles."""
    ids = np.array(roles.ids, dtype=np.int64)
    bits = np.zeros(_FILTER_WORDS, dtype=np.int64)
    np.bitwise_or.at(bits, (ids >> 6) % _FILTER_WORDS, 1 << (ids & 63))
    edges = (-1, -1, *roles.ids)
    gap = max(pairwise(edges), key=lambda ends: ends[1] - ends[0])
    return np.concatenate([bits, [*gap, edges[-1], len(ids), *roles.ids, *roles.roles]])


class RowSource(NamedTuple):
    """What `host_arrays` gives, inside a kernel."""

    ids: Pointer
    """int32, or int64 in halves, so that one compiled kernel takes both."""
    is_int64: bool
    mask: Pointer
    masked: bool
    bounds: Pointer
    width: int
    """Negative if the rows are ragged."""


def host_arrays(rows: Rows) -> tuple[NDArray[np.int32], bool, NDArray[np.bool_], NDArray[np.int64], int]:
    """The rows end to end, as kernels take them. Contiguous int32 or int64 IDs are not copied.

    Conversions are NumPy's, because PyTorch's threads can hang in a forked process.
    """
    ids, mask, dtype = rows.ids.numpy().ravel(), _NO_MASK, rows.ids.dtype
    is_int64 = dtype is not torch.int32
    if is_int64:
        ids = (ids if dtype is torch.int64 else ids.astype(np.int64)).view(_INT32)
    if rows.mask is not None:
        given = rows.mask.expand_as(rows.ids)
        # NumPy lacks most of PyTorch's small float types.
        small_float = given.is_floating_point() and given.element_size() < 4
        mask = (given.bool() if small_float else given).numpy().astype(np.bool_, copy=False).ravel()
    if rows.bounds is None:
        return ids, is_int64, mask, _NO_BOUNDS, rows.width
    return ids, is_int64, mask, rows.bounds, -1


@helper
def _role_of(token: int, rule: Pointer) -> int:
    special, count = shifted(rule, _SPECIAL_IDS), rule[_COUNT]
    low, size = 0, count
    while size > 1:
        half = size >> 1
        low += half * (special[low + half] <= token)
        size -= half
    return special[count + low] * (special[low] == token)


@helper
def _span(side: RowSource, row: int) -> tuple[int, int]:
    """Where a row starts, and its size."""
    if side.width >= 0:
        return row * side.width, side.width
    return side.bounds[row], side.bounds[row + 1] - side.bounds[row]


@helper
def prefetch_after(side: RowSource, row: int, kept: int) -> None:
    """Start to load the next row, so that it arrives while this one is being compared.

    Padding is seldom read, so the tokens that this row `kept` say how much of the next to load.
    """
    start, size = _span(side, row)
    following = shifted(side.ids, (start + size) << side.is_int64)
    for offset in range(0, min(min(size, kept + _SPARE_TOKENS) << side.is_int64, _PREFETCHED), _CACHE_LINE):
        keep_rolled()
        prefetch(shifted(following, offset))


@helper
def keep_tokens(side: RowSource, row: int, rule: Pointer, blank: int, staged: Pointer, kept: Pointer) -> int:
    """Write what the rule keeps of a row to `kept`, and return its length. `staged` is scratch for a row."""
    start, size = _span(side, row)
    ids = shifted(as_int64(side.ids), start)
    if not side.is_int64:
        for position in range(size):
            staged[position] = side.ids[start + position]
        ids = staged
    if side.masked:
        # Negative IDs are dropped.
        for position in range(size):
            staged[position] = ids[position] | (side.mask[start + position] - 1)
        ids = staged

    gap_start, gap_end, highest = rule[_GAP_START], rule[_GAP_END], rule[_HIGHEST]
    position = length = role = 0
    last_special, stretch = -1, LANES
    while position < size:
        # Copy whole blocks while they lie in the two ranges that hold nearly all ordinary IDs.
        while position + LANES <= size:
            block = load(shifted(ids, position))
            store(shifted(kept, length), block)
            ordinary = (block > gap_start) & (block < gap_end) | (block > highest)
            if ordinary != EVERY_LANE:
                leading = bit_length(ordinary & ~(ordinary + 1))
                position, length = position + leading, length + leading
                break
            position, length, stretch = position + LANES, length + LANES, LANES

        # Then go token by token, for longer each time that no block was copied.
        stop, stretch = min(position + stretch, size), 2 * stretch
        while position < stop:
            token = ids[position]
            position += 1
            dropped = token < 0
            if not dropped and (rule[(token >> 6) & (_FILTER_WORDS - 1)] >> (token & 63)) & 1:
                if token != last_special:
                    last_special, role = token, _role_of(token, rule)
                if role == END and length:
                    return length
                dropped = (role == END) | (role == DROP) | ((role == SEPARATOR) & (length == 0))
                if role and not dropped:
                    token = choose(role == UNKNOWN, blank, BREAK)
            if not dropped:
                kept[length] = token
                length += 1
            elif size >= LANES and ids[min(position + 2, size - 1)] == token:
                # Padding comes in runs. The last block overlaps the one before.
                while position + LANES < size and (load(shifted(ids, position)) == token) == EVERY_LANE:
                    position += LANES
                if position + LANES >= size and (load(shifted(ids, size - LANES)) == token) == EVERY_LANE:
                    return length
    return length


@kernel
def _stream(
    ids: Array, is_int64: bool, mask: Array, bounds: Array, width: int,
    rule: Array, staged: Array, out: Array, lengths: Array,
) -> int:  # fmt: skip
    side = RowSource(address(ids), is_int64, address(mask), mask.size > 0, address(bounds), width)
    size = 0
    for row in range(len(lengths)):
        kept = shifted(address(out), size)
        length = keep_tokens(side, row, address(rule), PREDS_BLANK, address(staged), kept)
        kept[length] = PREDS_BLANK
        lengths[row] = length
        size += length + 1
    return size


def stream(rows: Rows, roles: Roles) -> Stream:
    lengths = np.empty(rows.samples * rows.per_sample, dtype=np.int64)
    staged, out = (np.empty(size, dtype=np.int64) for size in (rows.width, rows.ids.numel() + len(lengths)))
    size = _stream(*host_arrays(rows), rule_table(roles), staged, out, lengths)
    # The copy lets a metric keep the tokens without the room that their padding took.
    return Stream(*map(torch.from_numpy, (out[:size].copy(), lengths, lengths + 1)))

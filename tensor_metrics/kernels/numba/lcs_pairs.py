"""The longest common subsequence of every pair of rows in a group, bit-parallel (Hyyrö, 2004).

Eight left rows of similar length lie side by side in the lanes of a vector, with a bit for each token.
Each token of a right row then advances all eight at once. Longer left rows are taken in strips.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from torch import Tensor

from ...support.ragged import bounds_from
from ..types import BREAK, Stream
from .across_rows import number
from .jit import Array, Pointer, address, clear, helper, keep_rolled, kernel, opaque, operation, shifted
from .lanes import LANES, lane, load, repeat, store, where
from .ngram_table import next_group
from .threads import share_rows

# The tokens of a strip. A lane's highest bit is left free for the carry.
_STRIP = 63
_STRIP_BITS = (1 << _STRIP) - 1
# A thread takes eight left rows against this many right rows at a time.
_RIGHT_ROWS = 1024
# IDs below this index a table directly. Any others are numbered first.
_LARGEST_VOCABULARY = 1 << 19


@operation(lambda lanes: lanes, None)
def _popcounts(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`_popcounts(lanes)`: the number of set bits in each."""
    kind = ir.FunctionType(args[0].type, [args[0].type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{LANES}i64"), args)


@helper
def _mark_strip(
    tokens: Pointer, starts: Pointer, lengths: Pointer, rows: Pointer, count: int, skipped: int,
    slots: Pointer, marked: Pointer, masks: Pointer,
) -> int:  # fmt: skip
    """Give each token of the strip a mask, at `masks + slots[token]`, with a bit for each of its places.

    Lists those tokens in `marked`, and returns their number. Slot 0 is the empty mask of all the others.
    """
    distinct = 0
    for index in range(count):
        strip = shifted(tokens, starts[rows[index]] + skipped)
        for bit in range(min(lengths[rows[index]] - skipped, _STRIP)):
            token = strip[bit]
            if token < 0:
                continue
            if not slots[token]:
                marked[distinct] = token
                distinct += 1
                slots[token] = distinct * LANES
                store(shifted(masks, distinct * LANES), repeat(0))
            masks[slots[token] + index] |= 1 << bit
    return distinct


@helper
def _compare(
    tokens: Pointer, length: int, slots: Pointer, masks: Pointer, carries: Pointer, carry: bool
) -> Any:
    """What the strip adds to each lane's subsequence with one right row.

    `carries` has a byte for each token, with a bit for each lane. Rows of one strip need no `carry`.
    """
    unmatched = repeat(-1)
    if carry:
        unmatched = repeat(_STRIP_BITS)
        for index in range(length):
            keep_rolled()
            hits = unmatched & load(shifted(masks, slots[tokens[index]]))
            total = where(carries[index], unmatched + 1, unmatched) + hits
            carries[index] = total < 0
            unmatched = (total | (unmatched ^ hits)) & _STRIP_BITS
    else:
        for index in range(length):
            keep_rolled()
            hits = unmatched & load(shifted(masks, slots[tokens[index]]))
            unmatched = (unmatched + hits) | (unmatched ^ hits)
    return _popcounts((unmatched ^ -1) & _STRIP_BITS)


@kernel
def _lcs_pairs(
    queue: Array, slots: Array, marked: Array, masks: Array, carries: Array,
    left: Array, left_starts: Array, left_lengths: Array, by_length: Array,
    right: Array, right_starts: Array, right_lengths: Array, out: Array,
) -> None:  # fmt: skip
    """`by_length` has each group's left rows, the longest first."""
    (_, height), width = by_length.shape, out.shape[1]
    blocks, runs = -(-height // LANES), -(-width // _RIGHT_ROWS)
    # Unknown tokens and sentence breaks are negative, so the table has places before that of ID 0.
    slot_of, mask_of = shifted(address(slots), -BREAK), address(masks)
    task = next_group(queue, opaque(-1))
    while task >= 0:
        group, block, run = task // (blocks * runs), task // runs % blocks * LANES, task % runs * _RIGHT_ROWS
        rows, count = shifted(address(by_length), group * height + block), min(LANES, height - block)
        starts = shifted(address(right_starts), group * width + run)
        lengths = shifted(address(right_lengths), group * width + run)
        columns, longest = min(_RIGHT_ROWS, width - run), left_lengths[rows[0]]
        if longest > _STRIP:
            clear(address(carries), starts[columns] - starts[0])
        for skipped in range(0, longest, _STRIP):
            distinct = _mark_strip(
                address(left), address(left_starts), address(left_lengths), rows, count, skipped,
                slot_of, address(marked), mask_of,
            )  # fmt: skip
            for column in range(columns):
                found = _compare(
                    shifted(address(right), starts[column]), lengths[column], slot_of, mask_of,
                    shifted(address(carries), starts[column] - starts[0]), longest > _STRIP,
                )  # fmt: skip
                results = shifted(address(out), run + column)
                for index in range(count):
                    keep_rolled()
                    results[rows[index] * width] += lane(found, index)
            for index in range(distinct):
                slot_of[marked[index]] = 0
        task = next_group(queue, task)


def lcs_pairs(left: Stream, right: Stream, groups: int) -> Tensor:
    height, width = len(left.lengths) // groups, len(right.lengths) // groups
    ids = [rows.ids.numpy() for rows in (left, right)]
    largest = max(each.max() for each in ids)
    if largest >= _LARGEST_VOCABULARY:
        both = torch.from_numpy(np.concatenate(ids))
        ids, largest = np.split(number(both, torch.zeros_like(both)).ids.numpy(), [len(ids[0])]), len(both)
    starts = [bounds_from(rows.spans.numpy()) for rows in (left, right)]
    lengths = [rows.lengths.numpy() for rows in (left, right)]
    by_length = (-lengths[0].reshape(groups, height)).argsort(1) + height * np.arange(groups)[:, None]
    out = np.zeros((groups * height, width), np.int32)

    def work(queue: Array) -> None:
        marked, masks = np.empty(LANES * _STRIP, np.int64), np.zeros(LANES * (LANES * _STRIP + 1), np.int64)
        _lcs_pairs(
            queue, np.zeros(largest + 1 - BREAK, np.int16), marked, masks, np.empty(len(ids[1]), np.uint8),
            ids[0], starts[0], lengths[0], by_length, ids[1], starts[1], lengths[1], out,
        )  # fmt: skip

    blocks, runs = -(-height // LANES), -(-width // _RIGHT_ROWS)
    # A step costs about a fourth as much as counting a token's n-grams.
    share_rows(work, groups * blocks * runs, (blocks * len(ids[1]) + runs * len(ids[0])) // 4)
    return torch.from_numpy(out)

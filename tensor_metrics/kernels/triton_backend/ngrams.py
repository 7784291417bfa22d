"""Clipped n-gram matches by direct comparison: quadratic in length, but with no tables.

A program takes a tile of prediction positions. It compares them with 32 tokens at a time, of the
earlier prediction and of each reference, and holds the results as bits. An n-gram occurs where the
bits of n neighbouring positions line up, so all orders come from one comparison of each token pair.
"""

import torch
import triton
import triton.language as tl

from .. import torch_backend
from ..contract import Counts, Sides
from .rule import PREDS_BLANK, TARGET_BLANK, keep_tokens, launching_on

BLOCK = 128
# Wider rows go to PyTorch's sort.
MAX_WIDTH = 4096


@triton.jit
def popcount(bits: tl.tensor) -> tl.tensor:
    # The interpreter has no libdevice, and the compiler knows this idiom as one instruction.
    bits = bits - ((bits >> 1) & 0x55555555)
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return ((((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24).to(tl.int32)


@triton.jit
def _occurrences(
    tile: tl.tensor,
    row: tl.tensor,
    length: tl.tensor,
    before: tl.tensor,
    ORDER: tl.constexpr,
    BLOCK: tl.constexpr,
) -> tl.tuple:
    """For each order, how often each n-gram of the tile starts in `row[:before]`."""
    STEP: tl.constexpr = 33 - ORDER
    lane = tl.arange(0, BLOCK)
    counts = (tl.zeros([BLOCK], tl.int32),) * ORDER
    start = length * 0
    while start < length:
        equal = tl.zeros([BLOCK], tl.uint32)
        for bit in tl.static_range(32):
            token = tl.load(row + start + bit, start + bit < length, TARGET_BLANK)
            equal = tl.where(tile == token, equal | (1 << bit), equal)
        starts = tl.minimum(tl.maximum(before - start, 0), STEP)
        run = equal & ((tl.full([BLOCK], 1, tl.int64) << starts) - 1).to(tl.uint32)
        updated = (counts[0] + popcount(run),)
        for n in tl.static_range(1, ORDER):
            run &= tl.gather(equal, tl.minimum(lane + n, BLOCK - 1), 0) >> n
            updated = updated + (counts[n] + popcount(run),)  # type: ignore[assignment]  # noqa: RUF005
        counts = updated
        start += STEP
    return counts


@triton.jit(do_not_specialize=["references", "together", "preds_width", "target_width", "tiles"])
def count_kernel(
    tokens: tl.tensor,
    lengths: tl.tensor,
    values: tl.tensor,
    flags: tl.tensor,
    references: tl.tensor,
    together: tl.tensor,
    preds_width: tl.tensor,
    target_width: tl.tensor,
    tiles: tl.tensor,
    ORDER: tl.constexpr,
    FLAGS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    # Tiles overlap, since the last n-gram that a tile owns needs the tokens after its start.
    OWNED: tl.constexpr = BLOCK + 1 - ORDER
    group, first = (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles * OWNED
    sample, reference = group * together // references, group * together % references
    preds = tokens + sample * (preds_width + references * target_width)
    row_lengths = lengths + sample * (1 + references)
    length = tl.load(row_lengths).to(tl.int32)
    position = first + tl.arange(0, BLOCK)
    owned = position < first + OWNED
    marks = tl.zeros([BLOCK], tl.int32)
    if first < length:
        tile = tl.load(preds + position, position < length, PREDS_BLANK)
        earlier = _occurrences(tile, preds, tl.minimum(length, first + BLOCK), position, ORDER, BLOCK)
        stop = reference + together
        while reference < stop:
            size = tl.load(row_lengths + 1 + reference).to(tl.int32)
            row = preds + preds_width + reference * target_width
            found = _occurrences(tile, row, size, size, ORDER, BLOCK)
            for n in tl.static_range(ORDER):
                marks |= (owned & (earlier[n] < found[n])).to(tl.int32) << n
            reference += 1
        # Integer sums are the same in any order.
        for n in tl.static_range(ORDER):
            total = tl.sum((marks >> n) & 1, 0).to(tl.int64)
            tl.atomic_add(values + group * ORDER + n, total, sem="relaxed")
    if FLAGS:
        tl.store(flags + sample * preds_width + position, marks, owned & (position < preds_width))


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    preds, target, _ = sides
    if max(preds.width, target.width) > MAX_WIDTH:
        return torch_backend.count_ngrams(sides, order, each_reference, flags)
    groups, together = (target.per_sample, 1) if each_reference else (1, target.per_sample)
    tiles = -(-preds.width // (BLOCK + 1 - order))
    with launching_on(preds.ids.device):
        kept = keep_tokens(sides, order, each_reference)
        marks = kept.values.new_empty(preds.samples, preds.width, dtype=torch.int32) if flags else None
        count_kernel[(preds.samples * groups * tiles,)](
            *kept, marks, target.per_sample, together, preds.width, target.width, tiles,
            order, flags, BLOCK, num_warps=1,
        )  # fmt: skip
    return Counts(kept.values, kept.lengths, marks)

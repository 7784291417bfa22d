"""N-grams across the rows of a stream, by hashing. A thread takes one *entry*: an order and a position.

Each order has a hash table of positions, filled by compare-and-swap. The first position to claim a slot
is the *holder* of its n-gram, and all equal n-grams are counted under it. N-grams are compared token by
token, so any IDs are exact and no order waits for another.

Which position holds an n-gram depends on the order of threads. No result does.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..types import Stream
from .launch import Kernel
from .ngrams import MULTIPLIER

# One entry for each thread.
BLOCK, WARPS = 128, 4
# The slots of a table for each position, so that it is at most half full.
SLOTS = tl.constexpr(2)
# The positions of a row that `weigh_kernel` adds at once. This alone decides how its sums round.
STEP = tl.constexpr(64)


@triton.jit
def _entries(size: tl.tensor, order: tl.tensor, BLOCK: tl.constexpr) -> tl.tuple:
    """This program's entries, the order of each counted from 0, its position, and whether it exists."""
    entry = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    n = entry // size
    return entry, n, entry - n * size, n < order


@triton.jit
def _holder(
    tokens: tl.tensor, rows: tl.tensor, table: tl.tensor, size: tl.tensor, order: tl.tensor,
    position: tl.tensor, n: tl.tensor, wanted: tl.tensor, group: tl.tensor, group_size: tl.tensor,
    CLAIM: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """The holder, among the rows of `group`, of the `n + 1` tokens from `position`, at most `order`.

    It is -1 if a token is negative or, unless `position` may `CLAIM` it, if the n-gram has none. A slot of
    `table` has a position plus 1, or 0 while it is empty. Without `rows`, all are in one group.
    """
    wanted &= position + n < size
    hashed, offset = (tl.zeros_like(position) + group) * MULTIPLIER, 0
    while offset < order:
        token = tl.load(tokens + position + offset, wanted & (offset <= n), 0)
        wanted &= token >= 0
        hashed = (hashed ^ (hashed >> 29) ^ token) * MULTIPLIER
        offset += 1
    slots = size * SLOTS
    hashed = (hashed ^ (hashed >> 32)) * MULTIPLIER
    slot = (((hashed >> 32) & 0xFFFFFFFF) * slots >> 32) & 0xFFFFFFFF

    holder = tl.full(position.shape, -1, tl.int32)
    while tl.max(wanted.to(tl.int32), 0) > 0:
        # A filled slot never changes. Reading it first keeps a common n-gram's threads from queueing there.
        held = tl.load(table + slot, wanted, 0, cache_modifier=".cg")
        if CLAIM:
            claims, own = wanted & (held == 0), position.to(tl.int32) + 1
            if tl.max(claims.to(tl.int32), 0) > 0:
                # The swap takes no mask. The other threads expect -1, which no slot has, each in its own.
                place, expected = tl.where(claims, slot, position), tl.where(claims, 0, -1)
                before = tl.atomic_cas(table + place, expected, own, sem="relaxed")
                held = tl.where(claims, tl.where(before == 0, own, before), held)
        wanted &= held > 0
        other = (held - 1).to(tl.int64)
        equal, offset = wanted, 0
        if rows is not None:
            equal &= tl.load(rows + other, wanted, 0).to(tl.int32) // group_size == group
        while offset < order:
            compared = equal & (offset <= n)
            theirs = tl.load(tokens + other + offset, compared, 0)
            equal &= theirs == tl.load(tokens + position + offset, compared, 0)
            offset += 1
        holder = tl.where(equal, held - 1, holder)
        wanted &= holder < 0
        slot = tl.where(slot + 1 < slots, slot + 1, 0)
    return holder


@Kernel
def distinct_kernel(
    tokens: tl.tensor, table: tl.tensor, out: tl.tensor, size: tl.int64, order: tl.int32, BLOCK: tl.constexpr
) -> None:
    _, _, position, inside = _entries(size, 1, BLOCK)
    group = tl.full([BLOCK], 0, tl.int32)
    holder = _holder(tokens, None, table, size, order, position, group + order - 1, inside, group, 1, True)
    tl.atomic_add(out, tl.sum((holder == position).to(tl.int64), 0), sem="relaxed")
    tl.atomic_add(out + 1, tl.sum((holder >= 0).to(tl.int64), 0), sem="relaxed")


@Kernel
def tally_kernel(
    tokens: tl.tensor, rows: tl.tensor, tables: tl.tensor, counts: tl.tensor, size: tl.int64, order: tl.int32,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    _, n, position, inside = _entries(size, order, BLOCK)
    row, table = tl.load(rows + position).to(tl.int32), tables + tl.where(inside, n, 0) * size * SLOTS
    holder = _holder(tokens, rows, table, size, order, position, n, inside, row, 1, True)
    tl.atomic_add(counts + n * size + holder, 1, holder >= 0, sem="relaxed")


@Kernel
def runner_up_kernel(
    tokens: tl.tensor, rows: tl.tensor, counts: tl.tensor, tables: tl.tensor, holders: tl.tensor,
    most: tl.tensor, second: tl.tensor, size: tl.int64, order: tl.int32, group_size: tl.int32,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Each n-gram's two largest counts in the rows of a group, under its holder in that group."""
    entry, n, position, inside = _entries(size, order, BLOCK)
    count, group = tl.load(counts + entry, inside, 0), tl.load(rows + position).to(tl.int32) // group_size
    table, counted = tables + tl.where(inside, n, 0) * size * SLOTS, count > 0
    holder = _holder(tokens, rows, table, size, order, position, n, counted, group, group_size, True)
    tl.store(holders + entry, holder, counted)
    before = tl.atomic_max(most + n * size + holder, count, counted, sem="relaxed")
    tl.atomic_max(second + n * size + holder, tl.minimum(before, count), counted, sem="relaxed")


@Kernel
def clip_kernel(
    rows: tl.tensor, counts: tl.tensor, limits: tl.tensor, holders: tl.tensor, matches: tl.tensor,
    size: tl.int64, order: tl.int32, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Add each count, up to its limit, to its row's matches. With `holders`, the limit lies at the holder."""
    entry, n, position, inside = _entries(size, order, BLOCK)
    count = tl.load(counts + entry, inside, 0)
    if holders is not None:
        entry = n * size + tl.load(holders + entry, count > 0, 0)
    clipped = tl.minimum(count, tl.load(limits + entry, count > 0, 0)).to(tl.int64)
    tl.atomic_add(matches + tl.load(rows + position) * order + n, clipped, clipped > 0, sem="relaxed")


@Kernel
def look_up_kernel(
    tokens: tl.tensor, known: tl.tensor, measures: tl.tensor, indices: tl.tensor, out: tl.tensor,
    size: tl.int64, n: tl.int32, count: tl.int32, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """One order's indices in the `count` ascending keys that are `known`, or -1, and their measures."""
    _, _, position, inside = _entries(size, 1, BLOCK)
    entry = n * size + position
    if n == 0:
        key = tl.load(tokens + position, inside, -1)
    else:
        first = tl.load(indices + entry - size, inside & (position + 1 < size), -1)
        key = first.to(tl.int64) << 32 | tl.load(indices + entry - size + 1, first >= 0, -1)
    index = tl.full([BLOCK], 0, tl.int32)
    while count > 1:
        half = count // 2
        index = tl.where(tl.load(known + index + half, key >= 0, 0) <= key, index + half, index)
        count -= half
    found = (key >= 0) & (tl.load(known + index) == key)
    tl.store(indices + entry, tl.where(found, index, -1), inside)
    tl.store(out + entry, tl.load(measures + tl.where(found, index, 0)), inside)


@Kernel
def overlap_kernel(
    tokens: tl.tensor, rows: tl.tensor, tables: tl.tensor, counts: tl.tensor,
    own: tl.tensor, shared: tl.tensor,
    size: tl.int64, order: tl.int32, samples: tl.int32, per_sample: tl.int32, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """For each entry, its n-gram's count in its `own` row, and how many of those its prediction has too."""
    entry, n, position, inside = _entries(size, order, BLOCK)
    row, table, counts = tl.load(rows + position).to(tl.int32), tables + n * size * SLOTS, counts + n * size
    here = _holder(tokens, rows, table, size, order, position, n, inside, row, 1, False)
    sought, sample = (here >= 0) & (row >= samples), (row - samples) // per_sample
    there = _holder(tokens, rows, table, size, order, position, n, sought, sample, 1, False)
    there = tl.where(row < samples, here, there)
    # An n-gram with an unknown token has no holder, and occurs once.
    count = tl.load(counts + here, here >= 0, 1)
    tl.store(own + entry, count, inside)
    tl.store(shared + entry, tl.minimum(count, tl.load(counts + there, there >= 0, 0)), inside)


@Kernel
def weigh_kernel(
    own: tl.tensor, shared: tl.tensor, squares: tl.tensor, ends: tl.tensor, lengths: tl.tensor,
    products: tl.tensor, norms: tl.tensor, size: tl.int64, order: tl.int32, ORDERS: tl.constexpr,
) -> None:  # fmt: skip
    """One program sums a row, in an order that depends on nothing but the row."""
    row, n = tl.program_id(0).to(tl.int64), tl.arange(0, ORDERS)
    first, length = tl.load(ends + row - 1, row > 0, 0), tl.load(lengths + row)
    product, norm = tl.full([ORDERS, STEP], 0, tl.float64), tl.full([ORDERS, STEP], 0, tl.float64)
    start = length * 0
    while start < length:
        offset = start + tl.arange(0, STEP)[None, :]
        entry, inside = (
            n[:, None] * size + first + offset,
            (n[:, None] < order) & (offset + n[:, None] < length),
        )
        # Each of an n-gram's occurrences adds an equal share of its term.
        square = tl.load(squares + entry, inside, 0)
        product += square * tl.load(shared + entry, inside, 0).to(tl.float64)
        norm += square * tl.load(own + entry, inside, 0).to(tl.float64)
        start += STEP
    tl.store(products + row * order + n, tl.sum(product, 1), n < order)
    tl.store(norms + row * order + n, tl.sum(norm, 1), n < order)


def _launch(kernel: Kernel, entries: int, tensors: tuple[Tensor | None, ...], *integers: int) -> None:
    kernel.launch(-(-entries // BLOCK), tensors, integers, (BLOCK,), WARPS)


def _zeros(like: Tensor, *sizes: int) -> tuple[Tensor, ...]:
    """int32 vectors of these sizes, which one launch clears."""
    return like.new_zeros(sum(sizes), dtype=torch.int32).split_with_sizes(sizes)


class _Tally(NamedTuple):
    """How often each row has each of its n-grams."""

    tokens: Tensor
    rows: Tensor
    """The row of each position."""
    tables: Tensor
    counts: Tensor
    """For each entry, its n-gram's count in its row if it is the holder there, and otherwise 0."""


def _tally(rows: Stream, order: int) -> _Tally:
    size = len(rows.ids)
    tables, counts = _zeros(rows.ids, SLOTS.value * order * size, order * size)
    tally = _Tally(rows.ids.contiguous(), rows.row_numbers(), tables, counts)
    _launch(tally_kernel, order * size, tally, size, order)
    return tally


def _look_up(tokens: Tensor, keys: list[Tensor], measures: list[Tensor]) -> Tensor:
    """For each entry, the measure of its n-gram in an index, or the first measure if it is not there."""
    size = len(tokens)
    indices, out = (
        tokens.new_empty(len(keys) * size, dtype=torch.int32),
        measures[0].new_empty(len(keys) * size),
    )
    for n, (known, values) in enumerate(zip(keys, measures, strict=True)):
        _launch(look_up_kernel, size, (tokens, known, values, indices, out), size, n, len(known))
    return out


def count_distinct(rows: Stream, order: int) -> Tensor:
    size = len(rows.ids)
    out, table = rows.ids.new_zeros(2), rows.ids.new_zeros(SLOTS.value * size, dtype=torch.int32)
    _launch(distinct_kernel, size, (rows.ids.contiguous(), table, out), size, order)
    return out


def match_other_rows(rows: Stream, order: int, group_size: int) -> Tensor:
    """The row with the largest count matches the second largest, and any other matches all of its own."""
    (tokens, row, _, counts), size = _tally(rows, order), len(rows.ids)
    entries, matches = len(counts), tokens.new_zeros(len(rows.lengths), order)
    tables, holders, most, second = _zeros(tokens, SLOTS.value * entries, entries, entries, entries)
    tensors = tokens, row, counts, tables, holders, most, second
    _launch(runner_up_kernel, entries, tensors, size, order, group_size)
    _launch(clip_kernel, entries, (row, counts, second, holders, matches), size, order)
    return matches


def match_pool(rows: Stream, keys: list[Tensor], most: list[Tensor]) -> Tensor:
    tokens, row, _, counts = _tally(rows, len(keys))
    limits, matches = _look_up(tokens, keys, most), tokens.new_zeros(len(rows.lengths), len(keys))
    _launch(clip_kernel, len(counts), (row, counts, limits, None, matches), len(tokens), len(keys))
    return matches


def weighted_matches(
    rows: Stream, samples: int, per_sample: int, keys: list[Tensor], squares: list[Tensor]
) -> tuple[Tensor, Tensor]:
    count, size, order = len(rows.lengths), len(rows.ids), len(keys)
    tally = _tally(rows, order)
    own, shared = torch.empty_like(tally.counts), torch.empty_like(tally.counts)
    _launch(overlap_kernel, order * size, (*tally, own, shared), size, order, samples, max(per_sample, 1))
    weights, ends = _look_up(tally.tokens, keys, squares), rows.spans.cumsum(0)
    products, norms = weights.new_empty(count, order), weights.new_empty(count, order)
    tensors = own, shared, weights, ends, rows.lengths.contiguous(), products, norms
    weigh_kernel.launch(count, tensors, (size, order), (triton.next_power_of_2(order),), WARPS)
    return products, norms

"""Clipped n-gram matches by hashing. One program takes a sample through the orders in turn.

Each n-gram has an int64 key, which is negative if it cannot match. Equal keys get one ID, a position
in the prediction that holds that key, and are counted under it. The key of an (n+1)-gram is then
the pair of IDs of the two n-grams in it.

Threads share memory only across a barrier, or by atomic sums and maxima whose results they do not
read. So every step gives the same values in any order of threads.
"""

import torch
import triton
import triton.language as tl

from ..contract import Counts, Sides
from .launch import launch
from .rule import keep_tokens

# Positions taken at once. Long rows need many loads in flight, and short ones few idle threads.
# The kernel picks by the kept lengths, so a new width compiles nothing.
SHORT_BLOCK, LONG_BLOCK = tl.constexpr(128), tl.constexpr(1024)
SHORT_ROW = tl.constexpr(384)
FLAG_BLOCK = tl.constexpr(64)
# For each token of the prediction, the scratch space has three counters and this many hash slots.
SLOTS = tl.constexpr(4)
SCRATCH = tl.constexpr(3 + SLOTS.value)
# Entries of the hash table grow from round to round. At this value it is cleared, before they overflow.
LAST_BASE = tl.constexpr(1 << 30)
# 2**64 divided by the golden ratio, as an int64.
MULTIPLIER = tl.constexpr(0x9E3779B97F4A7C15 - 2**64)


@triton.jit
def _clear(out: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> None:
    start = 0
    while start < size:
        index = start + tl.arange(0, BLOCK)
        tl.store(out + index, 0, index < size)
        start += BLOCK


@triton.jit
def _unnumbered(
    keys: tl.tensor,
    ids: tl.tensor,
    position: tl.tensor,
    length: tl.tensor,
    again: tl.tensor,
    multiplier: tl.tensor,
    slots: tl.tensor,
) -> tl.tuple:
    """The keys at some positions, which of them still need an ID, and their slots in this round."""
    key = tl.load(keys + position, position < length, -1)
    waiting = (key >= 0) & (tl.load(ids + position, (position < length) & again, -1) < 0)
    hashed = ((key * multiplier) >> 32).to(tl.uint32)
    return key, waiting, tl.umulhi(hashed, slots.to(tl.uint32)).to(tl.int32)


@triton.jit
def _number(
    tokens: tl.tensor,
    all_ids: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    references: tl.tensor,
    table: tl.tensor,
    base: tl.tensor,
    predicted: tl.tensor,
    BLOCK: tl.constexpr,
) -> tl.tensor:
    """Give an ID to each key that the prediction holds, and -1 to the rest. Returns the next `base`.

    In a round, the prediction's keys bid for a slot with `base` plus their position, which beats
    all bids of earlier rounds. A key that equals its slot's winner takes that position as its ID.
    The losers, about a tenth, go on to a round with another hash, so two or three rounds are usual.
    `predicted` gets each ID's count in the prediction.
    """
    first, length = tl.load(starts), tl.load(lengths).to(tl.int32)
    slots, multiplier = length * SLOTS, tl.full([], MULTIPLIER, tl.int64)
    losers, rounds = length, 0
    while losers > 0:
        if base >= LAST_BASE:
            _clear(table, slots, BLOCK)
            base = 1
            tl.debug_barrier()
        start = 0
        while start < length:
            position = start + tl.arange(0, BLOCK)
            _key, bids, place = _unnumbered(
                tokens + first, all_ids + first, position, length, rounds > 0, multiplier, slots
            )
            tl.atomic_max(table + place, base + position, bids, sem="relaxed", scope="cta")
            start += BLOCK
        tl.debug_barrier()

        lost = tl.full([BLOCK], 0, tl.int32)
        row = 0
        while row <= references:
            offset, size = tl.load(starts + row), tl.load(lengths + row).to(tl.int32)
            start = 0
            while start < size:
                position = start + tl.arange(0, BLOCK)
                key, waiting, slot = _unnumbered(
                    tokens + offset, all_ids + offset, position, size, rounds > 0, multiplier, slots
                )
                winner = tl.load(table + slot, waiting, 0) - base
                found = waiting & (tl.load(tokens + first + winner, winner >= 0, -1) == key)
                changed = found | ((position < size) & (rounds == 0))
                tl.store(all_ids + offset + position, tl.where(found, winner, -1), changed)
                if row == 0:
                    tl.atomic_add(predicted + winner, 1, found, sem="relaxed", scope="cta")
                    lost += (waiting ^ found).to(tl.int32)
                start += BLOCK
            row += 1
        tl.debug_barrier()
        losers = tl.sum(lost, 0)
        base += length
        multiplier *= MULTIPLIER
        rounds += 1
    return base


@triton.jit
def _flag(ids: tl.tensor, length: tl.tensor, allowed: tl.tensor, flags: tl.tensor, bit: tl.tensor) -> None:
    """Set `bit` at the first `allowed[id]` occurrences of each ID. This uses `allowed` up."""
    lane = tl.arange(0, FLAG_BLOCK)
    start = 0
    while start < length:
        position = start + lane
        own = tl.load(ids + position, position < length, -1)
        earlier = tl.sum(((own[:, None] == own[None, :]) & (lane[:, None] < lane[None, :])).to(tl.int32), 0)
        matched = earlier < tl.load(allowed + own, own >= 0, 0)
        before = tl.load(flags + position, position < length)
        tl.debug_barrier()
        tl.store(flags + position, before | bit, matched)
        tl.atomic_add(allowed + own, -1, matched, sem="relaxed", scope="cta")
        tl.debug_barrier()
        start += FLAG_BLOCK


@triton.jit
def _clip(
    keys: tl.tensor,
    ids: tl.tensor,
    size: tl.tensor,
    predicted: tl.tensor,
    length: tl.tensor,
    each_reference: tl.tensor,
    BLOCK: tl.constexpr,
) -> tl.tensor:
    """One reference's matches, or those that it adds to the ones before. Writes its next keys too."""
    seen, most = predicted + length, predicted + 2 * length
    start = 0
    while start < size:
        position = start + tl.arange(0, BLOCK)
        own = tl.load(ids + position, position < size, -1)
        following = tl.load(ids + 1 + position, position < size - 1, -1)
        tl.atomic_add(seen + own, 1, own >= 0, sem="relaxed", scope="cta")
        tl.store(keys + position, own.to(tl.int64) << 32 | following, position < size)
        start += BLOCK
    tl.debug_barrier()

    matches = tl.full([BLOCK], 0, tl.int32)
    start = 0
    while start < length:
        position = start + tl.arange(0, BLOCK)
        inside = position < length
        count = tl.minimum(tl.load(seen + position, inside, 0), tl.load(predicted + position, inside, 0))
        before = tl.load(most + position, inside, 0)
        matches += tl.where(each_reference != 0, count, tl.maximum(count - before, 0))
        tl.store(most + position, count, count > before)
        tl.store(seen + position, 0, count > 0)
        start += BLOCK
    tl.debug_barrier()
    return tl.sum(matches, 0)


@triton.jit
def _count_sample(
    tokens: tl.tensor,
    ids: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    scratch: tl.tensor,
    values: tl.tensor,
    flags: tl.tensor,
    references: tl.tensor,
    order: tl.tensor,
    each_reference: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    first, length = tl.load(starts), tl.load(lengths).to(tl.int32)
    # By ID: the count in the prediction, the count in one reference, and the most matches in any.
    predicted = scratch + first * SCRATCH
    most, table = predicted + 2 * length, predicted + 3 * length
    base, n, matches = tl.full([], LAST_BASE, tl.int32), 0, length
    # An order without matches leaves none for the orders above it.
    while (n < order) & (matches > 0):
        _clear(predicted, 3 * length, BLOCK)
        base = _number(tokens, ids, starts, lengths, references, table, base, predicted, BLOCK)

        matches, row = 0, 1
        while row <= references:
            offset, size = tl.load(starts + row), tl.load(lengths + row).to(tl.int32)
            if size > 0:
                gained = _clip(tokens + offset, ids + offset, size, predicted, length, each_reference, BLOCK)
                matches += gained
                if each_reference != 0:
                    tl.store(values + (row - 1) * order + n, gained)
            row += 1
        if each_reference == 0:
            tl.store(values + n, matches)

        start = 0
        while (start < length) & (n + 1 < order):
            position = start + tl.arange(0, BLOCK)
            own = tl.load(ids + first + position, position < length, -1)
            following = tl.load(ids + first + 1 + position, position < length - 1, -1)
            # Only an n-gram whose two parts are in a reference can be there itself.
            shared = tl.minimum(
                tl.load(most + own, own >= 0, 0), tl.load(most + following, following >= 0, 0)
            )
            pair = tl.where(shared > 0, own.to(tl.int64) << 32 | following, -1)
            tl.store(tokens + first + position, pair, position < length)
            start += BLOCK
        tl.debug_barrier()
        if flags is not None:
            _flag(ids + first, length, most, flags, 1 << n)
        n += 1


@triton.jit(do_not_specialize=["references", "order", "each_reference", "width"])
def count_kernel(
    tokens: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    ids: tl.tensor,
    scratch: tl.tensor,
    values: tl.tensor,
    flags: tl.tensor,
    references: tl.tensor,
    order: tl.tensor,
    each_reference: tl.tensor,
    width: tl.tensor,
) -> None:
    sample = tl.program_id(0).to(tl.int64)
    starts, lengths = starts + sample * (1 + references), lengths + sample * (1 + references)
    outputs = tl.where(each_reference != 0, references, 1) * order
    values += sample * outputs
    _clear(values, outputs, SHORT_BLOCK)
    if flags is not None:
        flags += sample * width
        _clear(flags, width, SHORT_BLOCK)
    if tl.maximum(tl.load(lengths), tl.load(lengths + 1)) <= SHORT_ROW:
        _count_sample(
            tokens,
            ids,
            starts,
            lengths,
            scratch,
            values,
            flags,
            references,
            order,
            each_reference,
            SHORT_BLOCK,
        )
    else:
        _count_sample(
            tokens,
            ids,
            starts,
            lengths,
            scratch,
            values,
            flags,
            references,
            order,
            each_reference,
            LONG_BLOCK,
        )


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    preds, references = sides.preds, sides.target.per_sample
    kept = keep_tokens(sides)
    empty = kept.tokens.new_empty
    values = empty(preds.samples, references, order) if each_reference else empty(preds.samples, order)
    marks = empty(preds.samples, preds.width, dtype=torch.int32) if flags else None
    ids = empty(kept.tokens.shape, dtype=torch.int32)
    scratch = empty(SCRATCH.value * preds.ids.numel(), dtype=torch.int32)
    launch(
        count_kernel, preds.samples,
        *kept, ids, scratch, values, marks, references, order, int(each_reference), preds.width,
    )  # fmt: skip
    return Counts(values, kept.lengths, marks)

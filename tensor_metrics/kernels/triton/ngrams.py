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

from ..types import Counts, Sides
from .launch import Kernel
from .padding_and_eos import PREDS_BLANK, TARGET_BLANK, keep_row, rule_arguments, span

# The positions that a program takes at once. It has a warp for every 64.
SMALL_BLOCK, MEDIUM_BLOCK, LARGE_BLOCK = 64, 256, 1024
FLAG_BLOCK = tl.constexpr(64)
# For each token of the prediction, the scratch space has three counters and this many hash slots.
SLOTS = tl.constexpr(4)
SCRATCH = tl.constexpr(3 + SLOTS.value)
# Entries of the hash table grow from round to round. At this value it is cleared, before they overflow.
LAST_BASE = tl.constexpr(1 << 30)
# 2**64 divided by the golden ratio, as an int64.
MULTIPLIER = tl.constexpr(0x9E3779B97F4A7C15 - 2**64)
# In place of an ID: the prediction lacks the key, or another key has won its slot.
ABSENT, WAITING = tl.constexpr(-1), tl.constexpr(-2)


@triton.jit
def clear(out: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> None:
    start = 0
    while start < size:
        index = start + tl.arange(0, BLOCK)
        tl.store(out + index, 0, index < size)
        start += BLOCK


@triton.jit
def _waiting(
    keys: tl.tensor,
    ids: tl.tensor,
    position: tl.tensor,
    size: tl.tensor,
    multiplier: tl.tensor,
    slots: tl.tensor,
    FIRST: tl.constexpr,
) -> tl.tuple:
    """The keys at some positions, or -1 for those that need no ID, and their slots in this round."""
    wanted = position < size
    if not FIRST:
        wanted = tl.load(ids + position, wanted, ABSENT) == WAITING
    key = tl.load(keys + position, wanted, -1)
    hashed = ((key * multiplier) >> 32).to(tl.uint32)
    return key, tl.umulhi(hashed, slots.to(tl.uint32)).to(tl.int32)


@triton.jit
def _round(
    keys: tl.tensor,
    ids: tl.tensor,
    length: tl.tensor,
    size: tl.tensor,
    predicted: tl.tensor,
    base: tl.tensor,
    multiplier: tl.tensor,
    FIRST: tl.constexpr,
    BLOCK: tl.constexpr,
) -> tl.tuple:
    """One round of giving IDs. Returns how many of the prediction's keys still wait, and the next `base`.

    The first `length` keys, the prediction's, bid for a slot with `base` plus their position, which beats
    all bids of earlier rounds. Each of the `size` keys that equals its slot's winner takes that position
    as its ID. `predicted` gets each ID's count in the prediction.
    """
    table, slots = predicted + 3 * length, length * SLOTS
    if base >= LAST_BASE:
        clear(table, slots, BLOCK)
        base = 1
        tl.debug_barrier()
    start = 0
    while start < length:
        bidder = start + tl.arange(0, BLOCK)
        bid, place = _waiting(keys, ids, bidder, length, multiplier, slots, FIRST)
        tl.atomic_max(table + place, base + bidder, bid >= 0, sem="relaxed", scope="cta")
        start += BLOCK
    tl.debug_barrier()

    losers = tl.full([BLOCK], 0, tl.int32)
    start = 0
    while start < size:
        position = start + tl.arange(0, BLOCK)
        key, slot = _waiting(keys, ids, position, size, multiplier, slots, FIRST)
        winner = tl.load(table + slot, key >= 0, 0) - base
        taken = winner >= 0
        own = tl.where(taken, tl.where(tl.load(keys + winner, taken) == key, winner, WAITING), ABSENT)
        tl.store(ids + position, own, (position < size) if FIRST else (key >= 0))
        tl.atomic_add(predicted + own, 1, (own >= 0) & (position < length), sem="relaxed", scope="cta")
        losers += ((own == WAITING) & (position < length)).to(tl.int32)
        start += BLOCK
    tl.debug_barrier()
    return tl.sum(losers, 0), base + length


@triton.jit
def give_ids(
    keys: tl.tensor,
    ids: tl.tensor,
    length: tl.tensor,
    size: tl.tensor,
    predicted: tl.tensor,
    base: tl.tensor,
    BLOCK: tl.constexpr,
) -> tl.tensor:
    """Clear the counters, and run all the rounds. Returns the next `base`; the first is `LAST_BASE`."""
    clear(predicted, 3 * length, BLOCK)
    multiplier = tl.full([], MULTIPLIER, tl.int64)
    losers, base = _round(keys, ids, length, size, predicted, base, multiplier, True, BLOCK)
    # Under a tenth of the keys lose, so a second round with another hash is usually the last.
    while losers > 0:
        multiplier *= MULTIPLIER
        losers, base = _round(keys, ids, length, size, predicted, base, multiplier, False, BLOCK)
    return base


@triton.jit
def ranks_in_block(own: tl.tensor, SIZE: tl.constexpr) -> tl.tensor:
    """For each of `SIZE` IDs, how many before it are equal."""
    lane = tl.arange(0, SIZE)
    return tl.sum(((own[:, None] == own[None, :]) & (lane[:, None] < lane[None, :])).to(tl.int32), 0)


@triton.jit
def _flag(ids: tl.tensor, length: tl.tensor, allowed: tl.tensor, flags: tl.tensor, bit: tl.tensor) -> None:
    """Set `bit` at the first `allowed[id]` occurrences of each ID. This uses `allowed` up."""
    lane = tl.arange(0, FLAG_BLOCK)
    start = 0
    while start < length:
        position = start + lane
        own = tl.load(ids + position, position < length, -1)
        matched = ranks_in_block(own, FLAG_BLOCK) < tl.load(allowed + own, own >= 0, 0)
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
def _next_keys(
    keys: tl.tensor, ids: tl.tensor, length: tl.tensor, most: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """The prediction's keys of the next order."""
    start = 0
    while start < length:
        position = start + tl.arange(0, BLOCK)
        own = tl.load(ids + position, position < length, -1)
        following = tl.load(ids + 1 + position, position < length - 1, -1)
        # Only an n-gram whose two parts are in a reference can be there itself.
        shared = tl.minimum(tl.load(most + own, own >= 0, 0), tl.load(most + following, following >= 0, 0))
        pair = tl.where(shared > 0, own.to(tl.int64) << 32 | following, -1)
        tl.store(keys + position, pair, position < length)
        start += BLOCK
    tl.debug_barrier()


@triton.jit
def _count_sample(
    keys: tl.tensor,
    ids: tl.tensor,
    length: tl.tensor,
    size: tl.tensor,
    lengths: tl.tensor,
    predicted: tl.tensor,
    values: tl.tensor,
    flags: tl.tensor,
    order: tl.tensor,
    each_reference: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """`keys` starts as the `length` tokens of the prediction, followed by the references': `size` in all."""
    # By ID: the count in the prediction, the count in one reference, and the most matches in any.
    most = predicted + 2 * length
    base, n, matches = tl.full([], LAST_BASE, tl.int32), 0, length
    # An order without matches leaves none for the orders above it.
    while (n < order) & (matches > 0):
        base = give_ids(keys, ids, length, size, predicted, base, BLOCK)
        matches, reference, start = 0, 0, length
        while start < size:
            held = tl.load(lengths + 1 + reference).to(tl.int32)
            if held > 0:
                gained = _clip(keys + start, ids + start, held, predicted, length, each_reference, BLOCK)
                matches += gained
                if each_reference != 0:
                    tl.store(values + reference * order + n, gained)
            start += held
            reference += 1
        if each_reference == 0:
            tl.store(values + n, matches)
        if n + 1 < order:
            _next_keys(keys, ids, length, most, BLOCK)
        if flags is not None:
            _flag(ids, length, most, flags, 1 << n)
        n += 1


@Kernel
def count_kernel(
    preds: tl.tensor, preds_mask: tl.tensor, preds_bounds: tl.tensor,
    target: tl.tensor, target_mask: tl.tensor, target_bounds: tl.tensor,
    table: tl.tensor, scratch: tl.tensor, values: tl.tensor, lengths: tl.tensor, flags: tl.tensor,
    preds_stride: tl.int64, preds_step: tl.int64, preds_width: tl.int32,
    target_stride: tl.int64, target_step: tl.int64, target_width: tl.int32,
    specials: tl.int32, references: tl.int32, entries: tl.int64, order: tl.int32, each_reference: tl.int32,
    BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    sample = tl.program_id(0).to(tl.int64)
    outputs = tl.where(each_reference != 0, references, 1) * order
    values, lengths = values + sample * outputs, lengths + sample * (1 + references)
    clear(values, outputs, FLAG_BLOCK)
    if flags is not None:
        flags += sample * preds_width
        clear(flags, preds_width, BLOCK)

    # The scratch space has an int64 key for each entry of the input, then as many IDs, then the counters.
    preds_start = span(preds_bounds, sample, preds_width)[0]
    start = preds_start + span(target_bounds, sample * references, target_width)[0]
    keys, ids = scratch + start, (scratch + entries).to(tl.pointer_type(tl.int32))
    length = keep_row(
        preds, preds_mask, preds_bounds, preds_stride, preds_step, preds_width,
        sample, table, specials, keys, PREDS_BLANK, BLOCK,
    )  # fmt: skip
    tl.store(lengths, length)
    size, reference = length, 0
    while reference < references:
        held = keep_row(
            target, target_mask, target_bounds, target_stride, target_step, target_width,
            sample * references + reference, table, specials, keys + size, TARGET_BLANK, BLOCK,
        )  # fmt: skip
        tl.store(lengths + 1 + reference, held)
        size += held
        reference += 1
    tl.debug_barrier()
    counters = ids + entries + preds_start * SCRATCH
    _count_sample(
        keys, ids + start, length, size, lengths, counters, values, flags, order, each_reference, BLOCK
    )


def block_for(samples: int, width: int) -> int:
    """A few rows fill a GPU only with large programs. For many rows, smaller ones leave fewer threads idle.

    Wide rows may be full or mostly padding, and the medium size is never far from the best for either.
    """
    if samples <= width:
        return LARGE_BLOCK
    return SMALL_BLOCK if width <= 2 * SMALL_BLOCK else MEDIUM_BLOCK


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    preds, target, _ = sides
    samples, references, predicted = preds.samples, target.per_sample, preds.ids.numel()
    entries = predicted + target.ids.numel()
    tensors, integers = rule_arguments(sides)
    empty = tensors[-1].new_empty
    scratch = empty(entries + (entries + SCRATCH.value * predicted + 1) // 2)
    values = empty(samples, references, order) if each_reference else empty(samples, order)
    lengths = empty(samples, 1 + references)
    marks = empty(samples, preds.width, dtype=torch.int32) if flags else None
    block = block_for(samples, max(preds.width, target.width))
    count_kernel.launch(
        samples,
        (*tensors, scratch, values, lengths, marks),
        (*integers, references, entries, order, int(each_reference)),
        (block,),
        block // 64,
    )
    return Counts(values, lengths, marks)

"""Pairs equal tokens, last with last, and counts the pairs and their contiguous runs.

One program takes a sample through its references. It numbers the tokens as the n-gram count does, and lists
the prediction's positions by ID. The reference's tokens then take those positions in turn.
"""

import triton
import triton.language as tl
from torch import Tensor

from ..types import Counts, Sides
from .launch import Kernel
from .ngrams import LAST_BASE, MEDIUM_BLOCK, SCRATCH, block_for, clear, give_ids, ranks_in_block
from .padding_and_eos import PREDS_BLANK, TARGET_BLANK, keep_row, rule_arguments, span

# The positions that are compared with each other at once. More would not fit in the registers.
RANK_BLOCK = tl.constexpr(32)


@triton.jit
def _take_turns(own: tl.tensor, cursors: tl.tensor, STEP: tl.constexpr) -> tl.tensor:
    """Each of a block's IDs in turn reads its cursor, and moves it by `STEP`."""
    place = tl.load(cursors + own, own >= 0, 0) + STEP * ranks_in_block(own, RANK_BLOCK)
    tl.debug_barrier()
    tl.atomic_add(cursors + own, STEP, own >= 0, sem="relaxed", scope="cta")
    tl.debug_barrier()
    return place


@triton.jit
def _pair(
    keys: tl.tensor, ids: tl.tensor, length: tl.tensor, size: tl.tensor, counters: tl.tensor,
    partners: tl.tensor, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Pair equal keys, and blank them. A reference's key gets its partner's position, counted from 1.

    The first `length` of the `size` keys are the prediction's.
    """
    # Triton 3.3 takes a bare call for a `return`, which it refuses in a loop.
    _ = give_ids(keys, ids, length, size, counters, tl.full([], LAST_BASE, tl.int32), BLOCK)
    # Each ID gets a stretch of `listed` as long as its count. The list then takes the place of the counts.
    listed, cursors, ends = counters, counters + length, counters + 2 * length
    start, total = 0, 0
    while start < length:
        index = start + tl.arange(0, BLOCK)
        count = tl.load(counters + index, index < length, 0)
        end = total + tl.cumsum(count, 0)
        tl.store(cursors + index, end, index < length)
        tl.store(ends + index, end, index < length)
        total += tl.sum(count, 0)
        start += BLOCK
    tl.debug_barrier()

    # A stretch fills from its end, so it opens with the ID's last occurrence.
    start = 0
    while start < length:
        position = start + tl.arange(0, RANK_BLOCK)
        own = tl.load(ids + position, position < length, -1)
        tl.store(listed + _take_turns(own, cursors, -1) - 1, position, own >= 0)
        start += RANK_BLOCK
    tl.debug_barrier()

    stop = size
    while stop > length:
        position = stop - 1 - tl.arange(0, RANK_BLOCK)
        own = tl.load(ids + position, position >= length, -1)
        place = _take_turns(own, cursors, 1)
        paired = (own >= 0) & (place < tl.load(ends + own, own >= 0, 0))
        partner = tl.load(listed + place, paired, 0)
        tl.store(partners + position - length, partner + 1, paired)
        tl.store(keys + position, TARGET_BLANK, paired)
        tl.store(keys + partner, PREDS_BLANK, paired)
        stop -= RANK_BLOCK
    tl.debug_barrier()


@triton.jit
def _to_classes(
    keys: tl.tensor, size: tl.tensor, classes: tl.tensor, classified: tl.tensor, BLOCK: tl.constexpr
) -> None:
    start = 0
    while start < size:
        position = start + tl.arange(0, BLOCK)
        key = tl.load(keys + position, position < size, -1)
        found = tl.load(classes + key, (key >= 0) & (key < classified), -1)
        tl.store(keys + position, found, position < size)
        start += BLOCK
    tl.debug_barrier()


@triton.jit
def _pairs_and_runs(partners: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> tl.tuple:
    pairs, runs = tl.full([BLOCK], 0, tl.int32), tl.full([BLOCK], 0, tl.int32)
    start = 0
    while start < size:
        position = start + tl.arange(0, BLOCK)
        partner = tl.load(partners + position, position < size, 0)
        previous = tl.load(partners + position - 1, (position > 0) & (position < size), 0)
        pairs += (partner > 0).to(tl.int32)
        runs += ((partner > 0) & ((previous == 0) | (partner != previous + 1))).to(tl.int32)
        start += BLOCK
    return tl.sum(pairs, 0), tl.sum(runs, 0)


@Kernel
def align_kernel(
    preds: tl.tensor, preds_mask: tl.tensor, preds_bounds: tl.tensor,
    target: tl.tensor, target_mask: tl.tensor, target_bounds: tl.tensor,
    table: tl.tensor, classes: tl.tensor, scratch: tl.tensor, values: tl.tensor, lengths: tl.tensor,
    preds_stride: tl.int64, preds_step: tl.int64, preds_width: tl.int32,
    target_stride: tl.int64, target_step: tl.int64, target_width: tl.int32,
    specials: tl.int32, references: tl.int32, entries: tl.int64, classified: tl.int64, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    sample = tl.program_id(0).to(tl.int64)
    # The scratch space has an int64 key for each entry of the input, as many IDs and partners, and counters.
    preds_start = span(preds_bounds, sample, preds_width)[0]
    start = preds_start + span(target_bounds, sample * references, target_width)[0]
    keys, narrow = scratch + start, (scratch + entries).to(tl.pointer_type(tl.int32))
    ids, partners = narrow + start, narrow + entries + start
    counters = narrow + 2 * entries + preds_start * SCRATCH
    reference = 0
    while reference < references:
        row = sample * references + reference
        # Pairing blanks the prediction's keys, so each reference needs them afresh.
        length = keep_row(
            preds, preds_mask, preds_bounds, preds_stride, preds_step, preds_width,
            sample, table, specials, keys, PREDS_BLANK, BLOCK,
        )  # fmt: skip
        held = keep_row(
            target, target_mask, target_bounds, target_stride, target_step, target_width,
            row, table, specials, keys + length, TARGET_BLANK, BLOCK,
        )  # fmt: skip
        tl.store(lengths + sample * (1 + references), length)
        tl.store(lengths + sample + 1 + row, held)
        clear(partners, held, BLOCK)
        tl.debug_barrier()
        stages = tl.where(length > 0, 1 + (classified > 0).to(tl.int32), 0)
        while stages > 0:
            _pair(keys, ids, length, length + held, counters, partners, BLOCK)
            stages -= 1
            if stages > 0:
                _to_classes(keys, length + held, classes, classified, BLOCK)
        pairs, runs = _pairs_and_runs(partners, held, BLOCK)
        tl.store(values + 2 * row, pairs)
        tl.store(values + 2 * row + 1, runs)
        tl.debug_barrier()
        reference += 1


def align(sides: Sides, classes: Tensor | None) -> Counts:
    preds, target, _ = sides
    samples, references, predicted = preds.samples, target.per_sample, preds.ids.numel()
    entries = predicted + target.ids.numel()
    tensors, integers = rule_arguments(sides)
    empty = tensors[-1].new_empty
    scratch = empty(2 * entries + (SCRATCH.value * predicted + 1) // 2)
    values, lengths = empty(samples, references, 2), empty(samples, 1 + references)
    # Ranking goes one small block at a time, so a larger program would mostly wait.
    block = min(block_for(samples, max(preds.width, target.width)), MEDIUM_BLOCK)
    classes = empty(0) if classes is None else classes.contiguous()
    align_kernel.launch(
        samples,
        (*tensors, classes, scratch, values, lengths),
        (*integers, references, entries, len(classes)),
        (block,),
        block // 64,
    )
    return Counts(values, lengths)

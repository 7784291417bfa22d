"""Bit-parallel longest common subsequence (Hyyrö, 2004) and edit distance (Myers, 1999).

One warp takes a pair of rows, and so needs no barrier between steps. Each thread holds some tokens of
a strip of the prediction, and their column of the table as the bits of a word. Word `w` reads the
reference `w` steps late, so its carry is ready from the step before. Carries between strips pass
through memory.
"""

import triton
import triton.language as tl

from ..types import Counts, Sides
from .launch import Kernel
from .padding_and_eos import PREDS_BLANK, TARGET_BLANK, keep_row, rule_arguments, span

WORDS = tl.constexpr(32)
BLOCK = tl.constexpr(128)
# The bits of a word. A step compares every bit's token, so short rows take short words.
SHORT_WORD, LONG_WORD = tl.constexpr(8), tl.constexpr(32)


@triton.jit
def _popcount(bits: tl.tensor) -> tl.tensor:
    # The interpreter has no libdevice, and the compiler knows this idiom as one instruction.
    bits = bits - ((bits >> 1) & 0x55555555)
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return ((((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24).to(tl.int32)


@triton.jit
def _strip(tokens: tl.tensor, position: tl.tensor, length: tl.tensor, BITS: tl.constexpr) -> tl.tensor:
    """`(words, BITS)`: the tokens from each position on.

    One load of that shape would spread a word over the threads. A join stays within a thread.
    """
    parts = ()
    for bit in tl.static_range(BITS):
        parts += (tl.load(tokens + bit + position, position < length - bit, PREDS_BLANK),)  # type: ignore[assignment]
    for level in tl.static_range(1, 6):
        if BITS >> level:
            joined = ()
            for part in tl.static_range(BITS >> level):
                joined += (tl.join(parts[part], parts[part + (BITS >> level)]),)  # type: ignore[assignment]
            parts = joined
    return tl.reshape(parts[0], [WORDS, BITS])  # type: ignore[misc]


@triton.jit
def _largest(tokens: tl.tensor, length: tl.tensor) -> tl.tensor:
    largest = tl.full([BLOCK], 0, tl.int64)
    start = 0
    while start < length:
        position = start + tl.arange(0, BLOCK)
        largest = tl.maximum(largest, tl.load(tokens + position, position < length, 0))
        start += BLOCK
    return largest


@triton.jit
def _sweep(
    preds: tl.tensor,
    length: tl.tensor,
    text: tl.tensor,
    text_length: tl.tensor,
    spill: tl.tensor,
    EDITS: tl.constexpr,
    BITS: tl.constexpr,
    TOKEN: tl.constexpr,
) -> tl.tensor:
    """One pair's result, in words of `BITS` bits. Tokens are compared as the type `TOKEN`."""
    word = tl.arange(0, WORDS)
    zeros = tl.full([WORDS], 0, tl.uint32)
    full = (zeros + 0xFFFFFFFF) >> (32 - BITS)
    bits = tl.full([1, BITS], 1, tl.uint32) << tl.arange(0, BITS)[None, :].to(tl.uint32)

    total = text_length * EDITS
    start = length * 0
    while start < length:
        pattern = _strip(preds, start + word * BITS, length, BITS).to(TOKEN)
        # Strips alternate between two halves of the spill, so none reads what it writes.
        half = start // (WORDS * BITS) % 2
        carries_in, carries_out = spill + half * text_length, spill + (1 - half) * text_length
        # Down a column of edit distances, `rises` and `falls` mark the steps of +1 and -1. For the
        # subsequence, `rises` marks the tokens that add nothing to it.
        rises, falls, carry = full, zeros, zeros
        steps = text_length + tl.minimum(WORDS, (length - start + BITS - 1) // BITS) - 1
        upcoming = tl.load(text - word, word < tl.minimum(text_length, 1), TARGET_BLANK)
        step = length * 0
        while step < steps:
            index = step - word
            reading = index.to(tl.uint32) < text_length
            # Loaded a step ahead, so that the wait for memory overlaps with the comparisons.
            token = upcoming.to(TOKEN)
            upcoming = tl.load(text + 1 + index, (index + 1).to(tl.uint32) < text_length, TARGET_BLANK)
            # Along the table's top edge, an edit distance rises by 1 and a subsequence stays 0.
            above = tl.load(carries_in + step, (start > 0) & (step < text_length), EDITS).to(tl.uint32)
            carry = tl.where(word == 0, above, tl.gather(carry, tl.maximum(word - 1, 0), 0))
            equal = tl.sum(tl.where(pattern == token[:, None], bits, 0), 1)
            if EDITS:
                # The carry is the step along the row above: bit 0 for +1, and bit 1 for -1.
                # A word's unused high bits may hold anything, since nothing moves down from them.
                seeds = equal | (carry >> 1)
                level = (((seeds & rises) + rises) ^ rises) | seeds
                gains, losses = falls | ((level | rises) ^ full), rises & level
                gained, lost = (gains << 1) | (carry & 1), (losses << 1) | (carry >> 1)
                carry = (gains >> (BITS - 1) & 1) | (losses >> (BITS - 1) & 1) << 1
                equal |= falls
                rises = tl.where(reading, lost | ((equal | gained) ^ full), rises)
                falls = tl.where(reading, gained & equal, falls)
            else:
                hits = rises & equal
                added = rises.to(tl.uint64) + hits + carry
                rises, carry = added.to(tl.uint32) & full | (rises ^ hits), (added >> BITS).to(tl.uint32)
            tl.store(carries_out + index, carry.to(tl.int8), reading & (word == WORDS - 1))
            step += 1
        if EDITS:
            held = tl.minimum(tl.maximum(length - start - word * BITS, 0), BITS)
            inside = ((tl.full([WORDS], 1, tl.int64) << held) - 1).to(tl.uint32)
            total += tl.sum(_popcount(rises & inside) - _popcount(falls & inside), 0)
        else:
            total += tl.sum(_popcount(rises ^ full), 0)
        tl.debug_barrier()
        start += WORDS * BITS
    return total


@Kernel
def wavefront_kernel(
    preds: tl.tensor, preds_mask: tl.tensor, preds_bounds: tl.tensor,
    target: tl.tensor, target_mask: tl.tensor, target_bounds: tl.tensor,
    table: tl.tensor, scratch: tl.tensor, values: tl.tensor, lengths: tl.tensor,
    preds_stride: tl.int64, preds_step: tl.int64, preds_width: tl.int32,
    target_stride: tl.int64, target_step: tl.int64, target_width: tl.int32,
    specials: tl.int32, references: tl.int32, preds_entries: tl.int64, entries: tl.int64,
    EDITS: tl.constexpr,
) -> None:  # fmt: skip
    pair = tl.program_id(0).to(tl.int64)
    sample = (tl.program_id(0) // references).to(tl.int64)
    # The scratch space has the kept predictions, the kept references, and two carries for each of theirs.
    # The pairs of one sample all write its prediction, with the same values.
    start = span(target_bounds, pair, target_width)[0]
    pattern, text = scratch + span(preds_bounds, sample, preds_width)[0], scratch + preds_entries + start
    spill = (scratch + entries).to(tl.pointer_type(tl.int8)) + 2 * start
    length = keep_row(
        preds, preds_mask, preds_bounds, preds_stride, preds_step, preds_width,
        sample, table, specials, pattern, PREDS_BLANK, BLOCK,
    )  # fmt: skip
    text_length = keep_row(
        target, target_mask, target_bounds, target_stride, target_step, target_width,
        pair, table, specials, text, TARGET_BLANK, BLOCK,
    )  # fmt: skip
    tl.store(lengths + sample * (1 + references), length)
    tl.store(lengths + sample + 1 + pair, text_length)
    tl.debug_barrier()

    if tl.max(tl.maximum(_largest(pattern, length), _largest(text, text_length)), 0) >> 31 != 0:
        total = _sweep(pattern, length, text, text_length, spill, EDITS, SHORT_WORD, tl.int64)
    elif length <= WORDS * SHORT_WORD:
        total = _sweep(pattern, length, text, text_length, spill, EDITS, SHORT_WORD, tl.int32)
    else:
        total = _sweep(pattern, length, text, text_length, spill, EDITS, LONG_WORD, tl.int32)
    tl.store(values + pair, total)


def _compare(sides: Sides, edits: bool) -> Counts:
    preds, target, _ = sides
    samples, references, predicted = preds.samples, target.per_sample, preds.ids.numel()
    entries = predicted + target.ids.numel()
    tensors, integers = rule_arguments(sides)
    empty = tensors[-1].new_empty
    scratch = empty(entries + (entries - predicted + 3) // 4)
    values, lengths = empty(samples, references, 1), empty(samples, 1 + references)
    wavefront_kernel.launch(
        samples * references,
        (*tensors, scratch, values, lengths),
        (*integers, references, predicted, entries),
        (int(edits),),
        warps=1,
    )
    return Counts(values, lengths)


def lcs(sides: Sides) -> Counts:
    return _compare(sides, edits=False)


def edits(sides: Sides) -> Counts:
    return _compare(sides, edits=True)

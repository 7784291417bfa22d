"""Bit-parallel longest common subsequence (Hyyrö, 2004) and edit distance (Myers, 1999).

One warp takes a pair of rows, and so needs no barrier between steps. Each thread holds 32 tokens of
a strip of the prediction, and their column of the table as the bits of a word. Word `w` reads the
reference `w` steps late, so its carry is ready from the step before. Carries between strips pass
through memory.
"""

import torch
import triton
import triton.language as tl

from ..contract import Counts, Sides
from .launch import launch
from .rule import PREDS_BLANK, TARGET_BLANK, keep_tokens

WORDS = 32


@triton.jit
def _popcount(bits: tl.tensor) -> tl.tensor:
    # The interpreter has no libdevice, and the compiler knows this idiom as one instruction.
    bits = bits - ((bits >> 1) & 0x55555555)
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return ((((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24).to(tl.int32)


@triton.jit
def _strip(tokens: tl.tensor, position: tl.tensor, length: tl.tensor) -> tl.tensor:
    """`(words, 32)`: the tokens from each position on.

    One load of that shape would spread a word over the threads. A join stays within a thread.
    """
    parts = ()
    for bit in tl.static_range(32):
        parts += (tl.load(tokens + bit + position, position < length - bit, PREDS_BLANK),)  # type: ignore[assignment]
    for level in tl.static_range(5):
        joined = ()
        for part in tl.static_range(16 >> level):
            joined += (tl.join(parts[part], parts[part + (16 >> level)]),)  # type: ignore[assignment]
        parts = joined
    return tl.reshape(parts[0], [position.shape[0], 32])  # type: ignore[misc]


@triton.jit(do_not_specialize=["references"])
def wavefront_kernel(
    tokens: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    values: tl.tensor,
    spill: tl.tensor,
    references: tl.tensor,
    EDITS: tl.constexpr,
    WORDS: tl.constexpr,
) -> None:
    pair = tl.program_id(0)
    row = (pair // references).to(tl.int64) * (1 + references)
    other = row + 1 + pair % references
    preds, length = tokens + tl.load(starts + row), tl.load(lengths + row).to(tl.int32)
    text, text_length = tokens + tl.load(starts + other), tl.load(lengths + other).to(tl.int32)
    spill += 2 * tl.load(starts + other)
    word = tl.arange(0, WORDS)
    zeros = tl.full([WORDS], 0, tl.uint32)
    bits = tl.full([1, 32], 1, tl.uint32) << tl.arange(0, 32)[None, :].to(tl.uint32)

    total = text_length * EDITS
    start = length * 0
    while start < length:
        pattern = _strip(preds, start + word * 32, length)
        # Strips alternate between two halves of the spill, so none reads what it writes.
        half = start // (WORDS * 32) % 2
        carries_in, carries_out = spill + half * text_length, spill + (1 - half) * text_length
        # Down a column of edit distances, `rises` and `falls` mark the steps of +1 and -1. For the
        # subsequence, `rises` marks the tokens that add nothing to it.
        rises, falls, carry = zeros + 0xFFFFFFFF, zeros, zeros
        steps = text_length + tl.minimum(WORDS, (length - start + 31) // 32) - 1
        upcoming = tl.load(text - word, word < tl.minimum(text_length, 1), TARGET_BLANK)
        step = length * 0
        while step < steps:
            index = step - word
            reading = index.to(tl.uint32) < text_length
            # Loaded a step ahead, so that the wait for memory overlaps with the comparisons.
            token = upcoming
            upcoming = tl.load(text + 1 + index, (index + 1).to(tl.uint32) < text_length, TARGET_BLANK)
            # Along the table's top edge, an edit distance rises by 1 and a subsequence stays 0.
            above = tl.load(carries_in + step, (start > 0) & (step < text_length), EDITS).to(tl.uint32)
            carry = tl.where(word == 0, above, tl.gather(carry, tl.maximum(word - 1, 0), 0))
            equal = tl.sum(tl.where(pattern == token[:, None], bits, 0), 1)
            if EDITS:
                # The carry is the step along the row above: bit 0 for +1, and bit 1 for -1.
                seeds = equal | (carry >> 1)
                level = (((seeds & rises) + rises) ^ rises) | seeds
                gains, losses = falls | ((level | rises) ^ 0xFFFFFFFF), rises & level
                gained, lost = (gains << 1) | (carry & 1), (losses << 1) | (carry >> 1)
                carry = (gains >> 31) | (losses >> 31 << 1)
                equal |= falls
                rises = tl.where(reading, lost | ((equal | gained) ^ 0xFFFFFFFF), rises)
                falls = tl.where(reading, gained & equal, falls)
            else:
                hits = rises & equal
                added = rises.to(tl.uint64) + hits + carry
                rises, carry = added.to(tl.uint32) | (rises ^ hits), (added >> 32).to(tl.uint32)
            tl.store(carries_out + index, carry.to(tl.int8), reading & (word == WORDS - 1))
            step += 1
        if EDITS:
            held = tl.minimum(tl.maximum(length - start - word * 32, 0), 32)
            inside = ((tl.full([WORDS], 1, tl.int64) << held) - 1).to(tl.uint32)
            total += tl.sum(_popcount(rises & inside) - _popcount(falls & inside), 0)
        else:
            total += tl.sum(32 - _popcount(rises), 0)
        tl.debug_barrier()
        start += WORDS * 32
    tl.store(values + pair, total)


def _compare(sides: Sides, edits: bool) -> Counts:
    samples, references = sides.preds.samples, sides.target.per_sample
    kept = keep_tokens(sides)
    values = kept.tokens.new_empty(samples, references, 1)
    spill = kept.tokens.new_empty(2 * len(kept.tokens), dtype=torch.int8)
    launch(
        wavefront_kernel,
        samples * references,
        *kept,
        values,
        spill,
        references,
        int(edits),
        WORDS,
        num_warps=1,
    )
    return Counts(values, kept.lengths)


def lcs(sides: Sides) -> Counts:
    return _compare(sides, edits=False)


def edits(sides: Sides) -> Counts:
    return _compare(sides, edits=True)

"""Bit-parallel longest common subsequence (Hyyrö, 2004): one program for each pair of rows.

A strip of the prediction lies in `WORDS` 32-bit words, and word `w` reads the reference `w` steps
late, so its carry is ready from the step before. Carries between strips pass through memory.
"""

import torch
import triton
import triton.language as tl

from ..contract import Counts, Sides
from .ngrams import popcount
from .rule import PREDS_BLANK, TARGET_BLANK, keep_tokens, launching_on

WORDS = 32


@triton.jit(do_not_specialize=["references", "preds_width", "target_width"])
def lcs_kernel(
    tokens: tl.tensor,
    lengths: tl.tensor,
    values: tl.tensor,
    spill: tl.tensor,
    references: tl.tensor,
    preds_width: tl.tensor,
    target_width: tl.tensor,
    WORDS: tl.constexpr,
) -> None:
    pair = tl.program_id(0).to(tl.int64)
    sample, reference = pair // references, pair % references
    preds = tokens + sample * (preds_width + references * target_width)
    text = preds + preds_width + reference * target_width
    length = tl.load(lengths + sample * (1 + references)).to(tl.int32)
    text_length = tl.load(lengths + sample * (1 + references) + 1 + reference).to(tl.int32)
    word, bit = tl.arange(0, WORDS), tl.arange(0, 32)
    bits = tl.full([32], 1, tl.uint32) << bit.to(tl.uint32)

    common = length * 0
    start = length * 0
    while start < length:
        position = start + word[:, None] * 32 + bit[None, :]
        pattern = tl.load(preds + position, position < length, PREDS_BLANK)
        # Strips alternate between two halves of the spill, so none reads what it writes.
        half = start // (WORDS * 32) % 2
        carries_in = spill + (2 * pair + half) * target_width
        carries_out = spill + (2 * pair + 1 - half) * target_width
        unmatched = tl.full([WORDS], 0xFFFFFFFF, tl.int64)
        carry = tl.zeros([WORDS], tl.int32)
        steps = text_length + tl.minimum(WORDS, (length - start + 31) // 32) - 1
        step = length * 0
        while step < steps:
            index = step - word
            reading = (index >= 0) & (index < text_length)
            token = tl.load(text + index, reading, TARGET_BLANK)
            hits = unmatched & tl.sum(tl.where(pattern == token[:, None], bits[None, :], 0), 1).to(tl.int64)
            spilled = tl.load(carries_in + step, (start > 0) & (step < text_length), 0).to(tl.int32)
            total = (
                unmatched + hits + tl.where(word == 0, spilled, tl.gather(carry, tl.maximum(word - 1, 0), 0))
            )
            unmatched = (total & 0xFFFFFFFF) | (unmatched ^ hits)
            carry = (total >> 32).to(tl.int32)
            tl.store(carries_out + index, carry.to(tl.int8), reading & (word == WORDS - 1))
            step += 1
        common += tl.sum(32 - popcount(unmatched.to(tl.uint32)), 0)
        tl.debug_barrier()
        start += WORDS * 32
    tl.store(values + pair, common)


def lcs(sides: Sides) -> Counts:
    preds, target, _ = sides
    pairs = preds.samples * target.per_sample
    with launching_on(preds.ids.device):
        kept = keep_tokens(sides, 1, each_reference=True)
        spill = kept.values.new_empty(pairs, 2, target.width, dtype=torch.int8)
        lcs_kernel[(pairs,)](*kept, spill, target.per_sample, preds.width, target.width, WORDS)
    return Counts(kept.values, kept.lengths)

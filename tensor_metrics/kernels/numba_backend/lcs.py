"""Bit-parallel longest common subsequence (Hyyrö, 2004), one word of the prediction at a time."""

import numpy as np

from ..contract import WORD_BITS, WORD_MASK, Counts, Sides
from .jit import Pointer, clear, helper, popcount, shifted
from .samples import Sample, SampleKernel
from .table import find, insert, shift_for


@helper
def _lcs(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_size: int) -> None:
    table, length, reference = sample.table, sample.length, sample.references
    ids, masks, carries = sample.narrow, sample.wide, shifted(sample.narrow, sample.room)
    shift = shift_for(length, sample.slots)
    clear(table, 1 << (64 - shift))
    for index in range(1, length + 1):
        ids[index] = insert(table, shift, sample.tokens, index)
    shared = 0
    for index in range(sample.reference_lengths[0]):
        token = table[find(table, shift, sample.tokens, reference[index])]
        reference[shared] = token
        shared += token != 0

    clear(masks, length + 1)
    clear(carries, shared)
    for start in range(1, length + 1, WORD_BITS):
        stop = min(start + WORD_BITS, length + 1)
        for index in range(start, stop):
            masks[ids[index]] |= 1 << (index - start)
        unmatched = WORD_MASK
        for index in range(shared):
            hits = unmatched & masks[reference[index]]
            total = unmatched + carries[index] + hits
            carries[index] = total >> WORD_BITS
            unmatched = (total & WORD_MASK) | (unmatched ^ hits)
        out[0] += WORD_BITS - popcount(unmatched)
        for index in range(start, stop):
            masks[ids[index]] = 0


_kernel = SampleKernel(_lcs)


def lcs(sides: Sides) -> Counts:
    return _kernel(sides, 1, np.empty(0, dtype=np.int64), each_reference=True)

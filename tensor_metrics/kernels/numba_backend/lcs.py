"""Longest common subsequence (Hyyrö, 2004) and edit distance (Myers, 1999), both bit-parallel.

Each fills a table with a row for each predicted token and a column for each reference token. A
column is held as bits, and the table is filled in strips of as many rows as a word has bits.
"""

import numpy as np

from ..contract import WORD_BITS, WORD_MASK, Counts, Sides
from .jit import Pointer, clear, helper, popcount, shifted
from .samples import Sample, SampleKernel
from .table import find, insert, shift_for

_NOTHING = np.empty(0, dtype=np.int64)


@helper
def _number(sample: Sample, ids: Pointer) -> None:
    table, reference = sample.table, sample.references
    shift = shift_for(sample.length, sample.slots)
    clear(table, 1 << (64 - shift))
    for index in range(1, sample.length + 1):
        ids[index] = insert(table, shift, sample.tokens, index)
    for index in range(sample.reference_lengths[0]):
        reference[index] = table[find(table, shift, sample.tokens, reference[index])]


@helper
def _lcs(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_size: int) -> None:
    length, reference = sample.length, sample.references
    ids, masks, carries = sample.narrow, sample.wide, shifted(sample.narrow, sample.room)
    _number(sample, ids)
    shared = 0
    for index in range(sample.reference_lengths[0]):
        token = reference[index]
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


@helper
def _edits(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_size: int) -> None:
    length, reference, columns = sample.length, sample.references, sample.reference_lengths[0]
    ids, masks, carries = sample.narrow, sample.wide, shifted(sample.narrow, sample.room)
    _number(sample, ids)
    clear(masks, length + 1)
    for index in range(columns):
        carries[index] = 1
    out[0] = columns
    for start in range(1, length + 1, WORD_BITS):
        stop = min(start + WORD_BITS, length + 1)
        for index in range(start, stop):
            masks[ids[index]] |= 1 << (index - start)
        rises, falls = WORD_MASK, 0
        for index in range(columns):
            rose, fell = carries[index] & 1, carries[index] >> 1
            equal = masks[reference[index]] | fell
            same = ((((equal & rises) + rises) ^ rises) | equal | falls) & WORD_MASK
            more, less = (falls | ~(same | rises)) & WORD_MASK, rises & same
            carries[index] = (more >> (WORD_BITS - 1)) | (less >> (WORD_BITS - 1) << 1)
            more, less = more << 1 | rose, less << 1 | fell
            rises, falls = (less | ~(same | more)) & WORD_MASK, more & same
        rows = (1 << (stop - start)) - 1
        out[0] += popcount(rises & rows) - popcount(falls & rows)
        for index in range(start, stop):
            masks[ids[index]] = 0


_lcs_kernel, _edits_kernel = SampleKernel(_lcs), SampleKernel(_edits)


def lcs(sides: Sides) -> Counts:
    return _lcs_kernel(sides, 1, _NOTHING, each_reference=True)


def edits(sides: Sides) -> Counts:
    return _edits_kernel(sides, 1, _NOTHING, each_reference=True)

"""Longest common subsequence (Hyyrö, 2004) and edit distance (Myers, 1999), both bit-parallel.

Each fills a table with a row for each predicted token and a column for each reference token, in
strips of 512 rows. A strip's column is held as bits, 64 in each lane. A lane needs the carries of the
lane before, so it runs two columns behind it: with one, it would wait for them.
"""

import numpy as np

from ..contract import Counts, Sides
from .jit import Pointer, choose, clear, helper, popcount, shifted, wrapping_add
from .lanes import LANES, gather, lane, push, repeat
from .numbering import look_up, number
from .samples import Sample, SampleKernel

_BITS = 64
_STRIP = _BITS * LANES
_LAG = 2
# How far the last lane runs behind the first.
_TRAIL = _LAG * (LANES - 1)
_NOTHING = np.empty(0, dtype=np.int64)


@helper
def _read_strip(sample: Sample, start: int, columns: Pointer, matching_only: bool) -> int:
    """Make `sample.wide[columns[j]:]` the lanes of the strip's rows that equal reference token `j`.

    Return the number of columns. Those before and after them match nothing.
    """
    ids, masks, size = sample.narrow, sample.wide, sample.reference_lengths[0]
    rows = choose(sample.length - start < _STRIP, sample.length - start, _STRIP)
    look_up(number(sample.tables, shifted(sample.tokens, start), rows, ids), sample.references, size, columns)
    clear(masks, (rows + 1) * LANES)
    for row in range(rows):
        masks[ids[row + 1] * LANES + (row >> 6)] |= 1 << (row & 63)
    count = 0
    for index in range(size):
        token = columns[index]
        columns[count] = token * LANES
        count += (token != 0) | (not matching_only)
    clear(shifted(columns, -_TRAIL), _TRAIL)
    clear(shifted(columns, count), _TRAIL)
    return count


@helper
def _lcs(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_width: int) -> None:
    length, masks = sample.length, sample.wide
    columns = shifted(sample.narrow, 5 * sample.room + _TRAIL)
    carries = shifted(columns, sample.reference_room)
    # A column without a match changes nothing, unless a carry from the strip above enters it.
    one_strip = length <= _STRIP
    clear(carries, sample.reference_lengths[0] + _TRAIL)
    for start in range(0, length, _STRIP):
        count = _read_strip(sample, start, columns, one_strip)
        words = choose(length - start < _STRIP, (length - start + _BITS - 1) >> 6, LANES)
        unmatched, earlier, latest = repeat(-1), repeat(0), repeat(0)
        for step in range(count + _LAG * (words - 1)):
            hits = unmatched & gather(masks, shifted(columns, step), -_LAG)
            total = (unmatched + push(earlier, carries[step])) + hits
            earlier, latest = latest, (hits | unmatched & (total ^ -1)) >> 63
            carries[step - _TRAIL] = lane(latest, LANES - 1)
            unmatched = total | (unmatched ^ hits)
        for word in range(words):
            out[0] += popcount(~lane(unmatched, word))


@helper
def _edits(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_width: int) -> None:
    length, masks, count = sample.length, sample.wide, sample.reference_lengths[0]
    columns = shifted(sample.narrow, 5 * sample.room + _TRAIL)
    # Bit 0 is set where the row above the strip rises from one column to the next, bit 1 where it falls.
    carries = shifted(columns, sample.reference_room)
    for index in range(count + _TRAIL):
        carries[index] = 1
    # The distance is the last column's first cell, plus that column's rises, less its falls.
    out[0] = count
    for start in range(0, length, _STRIP):
        _read_strip(sample, start, columns, length < 0)
        rises, falls, earlier, latest = repeat(-1), repeat(0), repeat(0), repeat(0)
        step = 0
        for word in range(choose(length - start < _STRIP, (length - start + _BITS - 1) >> 6, LANES)):
            while step < count + _LAG * word:
                carried = push(earlier, carries[step])
                equal = gather(masks, shifted(columns, step), -_LAG) | carried >> 1
                diagonal = ((equal & rises) + rises ^ rises) | equal | falls
                right_rises, right_falls = falls | (diagonal | rises) ^ -1, rises & diagonal
                earlier, latest = latest, right_rises >> 63 | right_falls >> 63 << 1
                carries[step - _TRAIL] = lane(latest, LANES - 1)
                right_rises, right_falls = right_rises << 1 | carried & 1, right_falls << 1 | carried >> 1
                rises, falls = right_falls | (diagonal | right_rises) ^ -1, right_rises & diagonal
                step += 1
            left = length - start - _BITS * word
            rows = choose(left < _BITS, wrapping_add(1 << (left & 63), -1), -1)
            out[0] += popcount(lane(rises, word) & rows) - popcount(lane(falls, word) & rows)


_lcs_kernel, _edits_kernel = (SampleKernel(each, wide=(_STRIP + 1) * LANES) for each in (_lcs, _edits))


def lcs(sides: Sides) -> Counts:
    return _lcs_kernel(sides, 1, _NOTHING, each_reference=True)


def edits(sides: Sides) -> Counts:
    return _edits_kernel(sides, 1, _NOTHING, each_reference=True)

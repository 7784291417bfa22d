"""Longest common subsequence (Hyyrö, 2004) and edit distance (Myers, 1999), both bit-parallel.

Each fills a table with a row for each predicted token and a column for each reference token, in
strips of 512 rows. A strip's column is held as bits, 64 in each lane. A lane needs the carries of the
lane before, so it runs two columns behind it: with one, it would wait for them.

Tokens with which both sides start or end are matched with each other, and need no table.
"""

import numpy as np

from ..types import Counts, Sides
from .jit import (
    Pointer,
    clear,
    helper,
    inlined,
    keep_rolled,
    low_bits,
    opaque,
    popcount,
    shifted,
    wrapping_add,
)
from .lanes import EVERY_LANE, LANES, apart, fill, gather, lane, load, load_chosen, push, repeat, store, where
from .numbering import look_up, mark_places, number
from .samples import Sample, SampleKernel

_BITS = 64
_STRIP = _BITS * LANES
_LAG = 2
# How far the last lane runs behind the first.
_TRAIL = _LAG * (LANES - 1)
# Lanes stored from here put the last of them `_TRAIL` entries on.
_LAST_LANE = _TRAIL - (LANES - 1)
_TOP_BIT = -(2**63)
_NOTHING = np.empty(0, dtype=np.int64)


@inlined
def _number_middles(sample: Sample, columns: Pointer) -> tuple[int, int]:
    """Number what lies between the two sides' shared start and shared end, and return both its lengths.

    The prediction's IDs go to `sample.narrow`, and the reference's to `columns`.
    """
    tokens, reference = sample.tokens, sample.references
    length, size, start = sample.length, sample.reference_lengths[0], 0
    # Once the prediction fits one word, going on would cost more than it saves.
    while length > _BITS and size and tokens[length] == reference[size - 1]:
        length, size = length - 1, size - 1
    while start < min(length - _BITS, size) and tokens[start + 1] == reference[start]:
        start += 1
    numbered = number(sample.tables, shifted(tokens, start), length - start, sample.narrow)
    look_up(numbered, shifted(reference, start), size - start, columns)
    return length - start, size - start


@helper
def _point_to_masks(sample: Sample, length: int, columns: Pointer, size: int, also: int) -> int:
    """Write where the mask starts for each reference token that the prediction has, and count them.

    With `EVERY_LANE` as `also`, the other tokens get a column too.
    A token's mask is the lanes that have a bit set for each row of the strip that holds it.
    """
    count = 0
    for index in range(0, size, LANES):
        keep_rolled()
        ids = shifted(columns, index)
        chosen = ((load(ids) > 0) | also) & low_bits(size - index)
        kept = load_chosen(ids, chosen)
        store(shifted(columns, count), where(kept > 0, kept, repeat(0)) * LANES)
        count += popcount(chosen)
    # Lanes that have not started, or have finished, read columns that match nothing.
    clear(shifted(columns, -_TRAIL), _TRAIL)
    clear(shifted(columns, count), _TRAIL)
    clear(sample.wide, (length + 1) * LANES)
    return count


@helper
def _start_strip(sample: Sample, length: int, start: int) -> int:
    """Replace the masks of the strip above with this one's, and return its number of rows."""
    ids, masks = shifted(sample.narrow, start), sample.wide
    for row in range(-_STRIP if start else 0, 0):
        keep_rolled()
        store(shifted(masks, ids[row] * LANES), repeat(0))
    rows = min(length - start, _STRIP)
    for word in range((rows + _BITS - 1) >> 6):
        words, bit = shifted(masks, word), 1
        for row in range(word * _BITS, min(rows, (word + 1) * _BITS)):
            keep_rolled()
            words[ids[row] * LANES] |= bit
            bit <<= 1
    return rows


@helper
def _first_carries(sample: Sample, count: int) -> Pointer:
    """What enters each column from the strip above: column `c` has index `-c`. It replaces the reference.

    A strip stores all its lanes at `_LAST_LANE - step`, which is cheaper than picking out the last.
    Since the columns run backwards, later steps overwrite all the lanes but that one.
    """
    fill(sample.references, count + _TRAIL + 1, opaque(0))
    return shifted(sample.references, count + _TRAIL)


@inlined
def _lcs(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_width: int) -> None:
    masks, columns = sample.wide, shifted(sample.narrow, 4 * sample.room + _TRAIL)
    length, size = _number_middles(sample, columns)
    out[0] = sample.length - length
    if length <= _BITS:
        # One word needs no lanes, and takes half the time without them.
        places, free = shifted(masks, LANES), -1
        mark_places(sample.narrow, length, places)
        for index in range(size):
            keep_rolled()
            hit = free & places[columns[index]]
            free = wrapping_add(free, hit) | (free ^ hit)
        out[0] += popcount(~free)
        return

    count = _point_to_masks(sample, length, columns, size, opaque(0))
    carries = _first_carries(sample, count)
    for start in range(0, length, _STRIP):
        words = (_start_strip(sample, length, start) + _BITS - 1) >> 6
        unmatched, earlier, latest = repeat(-1), repeat(0), repeat(0)
        for step in range(count + _LAG * (words - 1)):
            keep_rolled()
            hits = unmatched & gather(masks, shifted(columns, step), -_LAG, 1)
            total = (unmatched + push(earlier, carries[-step])) + hits
            earlier, latest = latest, (hits | unmatched & (total ^ -1)) >> 63
            store(shifted(carries, _LAST_LANE - step), latest)
            unmatched = total | (unmatched ^ hits)
        for word in range(words):
            keep_rolled()
            out[0] += popcount(~lane(unmatched, word))


@helper
def _edits_in_one_word(places: Pointer, length: int, columns: Pointer, size: int) -> int:
    """The steps of `_edits`, for a prediction that needs no lanes."""
    rises = no_falls = -1
    for index in range(size):
        keep_rolled()
        equal = places[columns[index]]
        hits, neither = equal & rises, opaque(no_falls & ~equal)
        summed = wrapping_add(hits, rises)
        entering_no_rises = (no_falls & (summed | opaque(rises | equal))) << 1
        rises, no_falls = summed ^ rises ^ hits | neither & entering_no_rises, neither | entering_no_rises
    return size + popcount(rises & low_bits(length)) - popcount(~no_falls & low_bits(length))


@inlined
def _edits(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_width: int) -> None:
    masks, columns = sample.wide, shifted(sample.narrow, 4 * sample.room + _TRAIL)
    length, size = _number_middles(sample, columns)
    if length <= _BITS:
        mark_places(sample.narrow, length, shifted(masks, LANES))
        out[0] = _edits_in_one_word(shifted(masks, LANES), length, columns, size)
        return

    # The distance is the last column's first cell, plus that column's rises, less its falls.
    out[0] = count = _point_to_masks(sample, length, columns, size, opaque(EVERY_LANE))
    # A carry tells of the row above. Bit 0 is set where it falls, and the top bit where it does not rise.
    carries = _first_carries(sample, count)
    for start in range(0, length, _STRIP):
        rows, step = _start_strip(sample, length, start), 0
        # From one cell to the next, down a column or along a row, the distance rises, falls or stays.
        # Each step waits for the one before, so bits are held inverted where that saves an operation.
        rises = no_falls = repeat(-1)
        earlier = latest = repeat(_TOP_BIT)
        for word in range((rows + _BITS - 1) >> 6):
            while step < count + _LAG * word:
                keep_rolled()
                above, equal = push(earlier, carries[-step]), gather(masks, shifted(columns, step), -_LAG, 1)
                hits, neither = equal & rises, apart(no_falls & (equal ^ -1))
                summed = hits + apart(rises + (above & 1))
                row_no_rises = no_falls & (summed | apart(rises | equal))
                row_falls = rises & (summed ^ -1 | equal)
                earlier, latest = latest, row_no_rises & _TOP_BIT | row_falls >> 63
                store(shifted(carries, _LAST_LANE - step), latest)
                # The sum's carries are the row's falls, already moved down by one.
                entering_falls = apart(summed ^ rises ^ hits)
                entering_no_rises = apart(row_no_rises << 1 | above >> 63)
                rises, no_falls = entering_falls | neither & entering_no_rises, neither | entering_no_rises
                step += 1
            used = low_bits(rows - _BITS * word)
            out[0] += popcount(lane(rises, word) & used) - popcount(~lane(no_falls, word) & used)


_lcs_kernel, _edits_kernel = SampleKernel(_lcs, wide=LANES), SampleKernel(_edits, wide=LANES)


def lcs(sides: Sides) -> Counts:
    return _lcs_kernel(sides, 1, _NOTHING, each_reference=True)


def edits(sides: Sides) -> Counts:
    return _edits_kernel(sides, 1, _NOTHING, each_reference=True)

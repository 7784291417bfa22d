"""Longest common subsequence (Hyyrö, 2004) and edit distance (Myers, 1999), both bit-parallel.

Each fills a table with a row for each predicted token and a column for each reference token, in
strips of 512 rows. A strip's column is held as bits, 64 in each lane. A lane needs the carries of the
lane before, so it runs two columns behind it: with one, it would wait for them.
"""

import numpy as np

from ..contract import Counts, Sides
from .jit import Pointer, clear, helper, keep_rolled, low_bits, opaque, popcount, shifted, wrapping_add
from .lanes import EVERY_LANE, LANES, fill, gather, lane, load, load_chosen, push, repeat, store, where
from .numbering import look_up, mark_places, number
from .samples import Sample, SampleKernel

_BITS = 64
_STRIP = _BITS * LANES
_LAG = 2
# How far the last lane runs behind the first.
_TRAIL = _LAG * (LANES - 1)
_NOTHING = np.empty(0, dtype=np.int64)


@helper
def _number_columns(sample: Sample, columns: Pointer, also: int) -> int:
    """Write where the mask starts for each reference token that the prediction has, and count them.

    With `EVERY_LANE` as `also`, the other tokens get a column too.
    A token's mask is the lanes that have a bit set for each row of the strip that holds it.
    """
    size, count = sample.reference_lengths[0], 0
    look_up(
        number(sample.tables, sample.tokens, sample.length, sample.narrow), sample.references, size, columns
    )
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
    clear(sample.wide, (sample.length + 1) * LANES)
    return count


@helper
def _start_strip(sample: Sample, start: int) -> int:
    """Replace the masks of the strip above with this one's, and return its number of rows."""
    ids, masks = shifted(sample.narrow, start), sample.wide
    for row in range(-_STRIP if start else 0, 0):
        keep_rolled()
        store(shifted(masks, ids[row] * LANES), repeat(0))
    rows = min(sample.length - start, _STRIP)
    for row in range(rows):
        keep_rolled()
        masks[ids[row] * LANES + (row >> 6)] |= 1 << (row & 63)
    return rows


@helper
def _lcs(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_width: int) -> None:
    if sample.length <= _BITS:
        # One word needs no lanes, and takes half the time without them.
        ids, places, size = sample.narrow, shifted(sample.wide, LANES), sample.reference_lengths[0]
        numbered = number(sample.tables, sample.tokens, sample.length, ids)
        mark_places(ids, sample.length, places)
        look_up(numbered, sample.references, size, ids)
        free = -1
        for index in range(size):
            keep_rolled()
            hit = free & places[ids[index]]
            free = wrapping_add(free, hit) | (free ^ hit)
        out[0] = popcount(~free)
        return

    masks, columns = sample.wide, shifted(sample.narrow, 4 * sample.room + _TRAIL)
    carries = shifted(columns, sample.reference_room)
    count = _number_columns(sample, columns, opaque(0))
    clear(carries, count + _TRAIL)
    for start in range(0, sample.length, _STRIP):
        words = (_start_strip(sample, start) + _BITS - 1) >> 6
        unmatched, earlier, latest = repeat(-1), repeat(0), repeat(0)
        for step in range(count + _LAG * (words - 1)):
            keep_rolled()
            hits = unmatched & gather(masks, shifted(columns, step), -_LAG, 1)
            total = (unmatched + push(earlier, carries[step])) + hits
            earlier, latest = latest, (hits | unmatched & (total ^ -1)) >> 63
            carries[step - _TRAIL] = lane(latest, LANES - 1)
            unmatched = total | (unmatched ^ hits)
        for word in range(words):
            keep_rolled()
            out[0] += popcount(~lane(unmatched, word))


@helper
def _edits(sample: Sample, out: Pointer, outputs: int, extra: Pointer, extra_width: int) -> None:
    masks, columns = sample.wide, shifted(sample.narrow, 4 * sample.room + _TRAIL)
    # The distance is the last column's first cell, plus that column's rises, less its falls.
    out[0] = count = _number_columns(sample, columns, opaque(EVERY_LANE))
    # Bit 0 is set where the row above the strip rises from one column to the next, bit 1 where it falls.
    carries = shifted(columns, sample.reference_room)
    fill(carries, count + _TRAIL, 1)
    for start in range(0, sample.length, _STRIP):
        rows, step = _start_strip(sample, start), 0
        # From one cell to the next, down a column or along a row, the distance rises, falls or stays.
        rises, falls = repeat(-1), repeat(0)
        earlier_rises = earlier_falls = row_rises = row_falls = repeat(0)
        for word in range((rows + _BITS - 1) >> 6):
            while step < count + _LAG * word:
                keep_rolled()
                above_rises = push(earlier_rises, carries[step] << 63)
                above_falls = push(earlier_falls, carries[step] << 62)
                earlier_rises, earlier_falls = row_rises, row_falls
                equal = gather(masks, shifted(columns, step), -_LAG, 1) | above_falls >> 63
                summed, free = (equal & rises) + rises, equal | falls
                row_rises = falls | (summed | rises | equal) ^ -1
                row_falls = rises & (summed ^ -1 | equal)
                if rows == _STRIP:
                    carries[step - _TRAIL] = lane(row_rises >> 63 | row_falls >> 63 << 1, LANES - 1)
                entering = row_rises << 1 | above_rises >> 63
                rises = row_falls << 1 | above_falls >> 63 | (free | entering) ^ -1
                falls = entering & free
                step += 1
            used = low_bits(rows - _BITS * word)
            out[0] += popcount(lane(rises, word) & used) - popcount(lane(falls, word) & used)


_lcs_kernel, _edits_kernel = SampleKernel(_lcs, wide=LANES), SampleKernel(_edits, wide=LANES)


def lcs(sides: Sides) -> Counts:
    return _lcs_kernel(sides, 1, _NOTHING, each_reference=True)


def edits(sides: Sides) -> Counts:
    return _edits_kernel(sides, 1, _NOTHING, each_reference=True)

"""Clipped n-gram matches, one sample at a time.

A short prediction is compared as sets of positions, held as bits. In a long one, an (n+1)-gram is
the pair of IDs of the two n-grams in it, and each order visits only the positions whose two n-grams
both occur on the other side.
"""

import numpy as np
import torch

from ..contract import MAX_ORDER, Counts, Sides
from .jit import Pointer, choose, clear, hash_bits, helper, popcount, shifted, wrapping_add
from .lanes import EVERY_LANE, LANES, load, load_chosen, store
from .numbering import look_up, number
from .samples import Sample, SampleKernel

_NO_FLAGS = np.empty((0, 0), dtype=np.int32)
_SHORT = 64
# Added to the count of an n-gram that a reference has, so that it stays positive while it is used up.
_PRESENT = 1 << 30


@helper
def _claim(free: int, starts: int) -> int:
    """`free` without the lowest of `starts` that is in it."""
    return free & (~starts | wrapping_add(free & starts, -1))


@helper
def _count_short(sample: Sample, matches: Pointer, orders: int, flags: Pointer, flagged: bool) -> None:
    """Each n-gram of a reference claims the first unclaimed position where the prediction has it."""
    length, reference, ids = sample.length, sample.references, sample.narrow
    places, claimed = shifted(sample.wide, MAX_ORDER), sample.wide
    numbered = number(sample.tables, sample.tokens, length, ids)
    clear(claimed, MAX_ORDER + length + 1)
    for index in range(length):
        places[ids[index + 1]] |= 1 << index

    for each in range(sample.reference_count):
        size = sample.reference_lengths[each]
        look_up(numbered, reference, size, ids)
        # Four orders at a time, so that their claims overlap. `reference` passes on where the
        # longest so far could begin one token earlier.
        for order in range(0, orders, 4):
            free_1 = free_2 = free_3 = free_4 = -1
            starts_1 = starts_2 = starts_3 = 0
            following = 0
            for index in range(size - 1, -1, -1):
                here = places[ids[index]]
                starts_4, starts_3 = here & hash_bits(starts_3, 1, 1), here & hash_bits(starts_2, 1, 1)
                starts_2, starts_1 = here & hash_bits(starts_1, 1, 1), here & choose(order > 0, following, -1)
                following, reference[index] = reference[index], hash_bits(starts_4, 1, 1)
                free_1, free_2 = _claim(free_1, starts_1), _claim(free_2, starts_2)
                free_3, free_4 = _claim(free_3, starts_3), _claim(free_4, starts_4)
            claimed[order] |= ~free_1
            claimed[order + 1] |= ~free_2
            claimed[order + 2] |= ~free_3
            claimed[order + 3] |= ~free_4
        reference = shifted(reference, size + LANES)

    for order in range(orders):
        bits = claimed[order]
        matches[order] = popcount(bits)
        while flagged and bits:
            below = wrapping_add(bits, -1)
            flags[popcount(below & ~bits)] |= 1 << order
            bits &= below


@helper
def _pair_up(ids: Pointer, wanted: Pointer, positions: Pointer, count: int, pairs: Pointer) -> int:
    """List the pairs of IDs at adjacent positions that are both wanted, and keep only their positions."""
    written = 0
    for index in range(0, count - 1, LANES):
        position, left = shifted(positions, index), count - 1 - index
        chosen = (load(shifted(wanted, index)) > 0) & (load(shifted(wanted, index + 1)) > 0)
        chosen &= (load(position) + 1 == load(shifted(position, 1))) & choose(
            left < LANES, (1 << (left & 63)) - 1, EVERY_LANE
        )
        first, second = load_chosen(shifted(ids, index), chosen), load_chosen(shifted(ids, index + 1), chosen)
        store(shifted(pairs, written), first << 32 | second)
        store(shifted(positions, written), load_chosen(position, chosen))
        written += popcount(chosen)
    return written


@helper
def _count_long(sample: Sample, matches: Pointer, orders: int, flags: Pointer, flagged: bool) -> None:
    room, ids, keys, live = sample.room, sample.narrow, sample.tokens, sample.length
    positions, most, seen = shifted(ids, room), shifted(ids, 2 * room), shifted(ids, 3 * room)
    unused, reference_ids = shifted(ids, 4 * room), shifted(ids, 5 * room)
    reference_positions = shifted(reference_ids, sample.reference_room)
    live_counts = shifted(reference_positions, sample.reference_room)
    for index in range(live):
        positions[index] = index

    for order in range(orders):
        numbered = number(sample.tables, keys, live, ids)
        start = 0
        for each in range(sample.reference_count):
            grams, places = shifted(sample.references, start), shifted(reference_positions, start)
            size = live_counts[each] if order else sample.reference_lengths[each]
            if not order:
                for index in range(size):
                    places[index] = index
            look_up(numbered, grams, size, reference_ids)
            counts = seen if each else most
            clear(counts, live + 1)
            for index in range(size):
                gram = reference_ids[index]
                counts[gram] = (counts[gram] | _PRESENT) + 1
            if each:
                for index in range(live + 1):
                    most[index] = seen[index] if seen[index] > most[index] else most[index]
            if order + 1 < orders:
                live_counts[each] = _pair_up(reference_ids, reference_ids, places, size, grams)
            start += sample.reference_lengths[each] + LANES

        total = 0
        for index in range(live):
            gram = ids[index + 1]
            unused[index] = left = most[gram]
            most[gram] = left - 1
            total += left > _PRESENT
        matches[order] = total
        if flagged:
            for index in range(live):
                flags[positions[index]] |= (unused[index] > _PRESENT) << order
        if total == 0 or order + 1 == orders:
            return
        keys = sample.wide
        live = _pair_up(shifted(ids, 1), unused, positions, live, shifted(keys, 1))


@helper
def _count(sample: Sample, matches: Pointer, orders: int, flags: Pointer, width: int) -> None:
    if sample.length <= _SHORT:
        _count_short(sample, matches, orders, shifted(flags, sample.row * width), width > 0)
    else:
        _count_long(sample, matches, orders, shifted(flags, sample.row * width), width > 0)


_kernel = SampleKernel(_count, wide=MAX_ORDER + _SHORT + 1)


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    if not flags:
        return _kernel(sides, order, _NO_FLAGS, each_reference)
    marks = np.zeros((sides.preds.samples, sides.preds.width), dtype=np.int32)
    return _kernel(sides, order, marks, each_reference)._replace(flags=torch.from_numpy(marks))

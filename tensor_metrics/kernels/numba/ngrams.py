"""Clipped n-gram matches, one sample at a time.

A short prediction is compared as sets of positions, held as bits. In a long one, an (n+1)-gram is
the pair of IDs of the two n-grams in it, and each order visits only the positions whose two n-grams
both occur on the other side.
"""

from typing import Any

import numpy as np
import torch

from ..types import Counts, Sides
from .jit import Pointer, clear, helper, inlined, keep_rolled, popcount, shifted, wrapping_add
from .lanes import LANES, count_from, gather, lane, load, load_chosen, push, repeat, store, total, where
from .numbering import look_up, mark_places, number
from .samples import Sample, SampleKernel

_NO_FLAGS = np.empty((0, 0), dtype=np.int32)
_SHORT = 64


@helper
def _claim(free: Any, starts: Any) -> Any:
    """`free` without the lowest bit that it shares with `starts`."""
    return free & (starts ^ -1 | (free & starts) - 1)


@inlined
def _count_short(sample: Sample, matches: Pointer, orders: int, flags: Pointer, flagged: bool) -> None:
    """Each n-gram of a reference claims the first unclaimed position where the prediction has it.

    Each order has a lane: the first eight in one variable, and the `high` ones in another.
    """
    length, reference, ids = sample.length, sample.references, sample.narrow
    places = shifted(sample.wide, LANES)
    numbered = number(sample.tables, sample.tokens, length, ids)
    mark_places(ids, length, places)
    unclaimed = unclaimed_high = repeat(-1)
    for each in range(sample.reference_count):
        size = sample.reference_lengths[each]
        look_up(numbered, reference, size, ids)
        free = free_high = repeat(-1)
        starts = starts_high = repeat(0)
        for index in range(size - 1, -1, -1):
            keep_rolled()
            # An n-gram starts where its first token is, just before the (n-1)-gram that is its rest.
            here = places[ids[index]]
            if orders > LANES:
                starts_high = push(starts_high >> 1, lane(starts >> 1, LANES - 1)) & here
                free_high = _claim(free_high, starts_high)
            starts = push(starts >> 1, -1) & here
            free = _claim(free, starts)
        unclaimed, unclaimed_high = unclaimed & free, unclaimed_high & free_high
        reference = shifted(reference, size + LANES)

    store(places, unclaimed)
    store(shifted(places, LANES), unclaimed_high)
    for order in range(orders):
        keep_rolled()
        claimed = ~places[order]
        matches[order] = popcount(claimed)
        while flagged and claimed:
            keep_rolled()
            below = wrapping_add(claimed, -1)
            flags[popcount(below & ~claimed)] |= 1 << order
            claimed &= below


@helper
def _tally(ids: Pointer, size: int, counts: Pointer, highest: int) -> None:
    """Count each of the IDs from 1 to `highest`."""
    clear(counts, highest + 1 + LANES)
    for block in range(0, size, LANES):
        keep_rolled()
        for offset in range(LANES):
            counts[ids[block + offset]] += 1


@helper
def _pair_up(
    ids: Pointer, wanted: Pointer, positions: Pointer, size: int, first: bool, pairs: Pointer
) -> int:
    """List the pairs of IDs at adjacent positions where `wanted` is positive, and keep only their positions.

    The `first` time, the positions are not yet written.
    """
    for block in range(0, size if first else 0, LANES):
        keep_rolled()
        store(shifted(positions, block), count_from(block))
    written = 0
    for block in range(0, size, LANES):
        keep_rolled()
        position = shifted(positions, block)
        chosen = (load(shifted(wanted, block)) > 0) & (load(shifted(wanted, block + 1)) > 0)
        # The mask lets LLVM compare 32 bits, twice as many at once.
        chosen &= load(shifted(position, 1)) - load(position) & 0xFFFFFFFF == 1
        left, right = load_chosen(shifted(ids, block), chosen), load_chosen(shifted(ids, block + 1), chosen)
        # The difference is mostly 1, which keeps the keys, and so their slots, close together.
        store(shifted(pairs, written), right - left << 32 | left)
        store(shifted(positions, written), load_chosen(position, chosen))
        written += popcount(chosen)
    return written


@inlined
def _count(sample: Sample, matches: Pointer, orders: int, all_flags: Pointer, width: int) -> None:
    flags, flagged = shifted(all_flags, sample.row * width), width > 0
    if sample.length <= _SHORT:
        _count_short(sample, matches, orders, flags, flagged)
        return

    room, ids, keys, live = sample.room, sample.narrow, sample.tokens, sample.length
    positions, most, seen = shifted(ids, room), shifted(ids, 2 * room), shifted(ids, 3 * room)
    reference_ids = shifted(ids, 4 * room)
    reference_positions = shifted(reference_ids, sample.reference_room)
    live_counts = shifted(reference_positions, sample.reference_room)

    for order in range(orders):
        # `most` gets each n-gram's highest count in any reference. References' n-grams replace their tokens.
        numbered, start = number(sample.tables, keys, live, ids), 0
        for each in range(sample.reference_count):
            grams, places = shifted(sample.references, start), shifted(reference_positions, start)
            size = live_counts[each] if order else sample.reference_lengths[each]
            look_up(numbered, grams, size, reference_ids)
            _tally(reference_ids, size, seen if each else most, live)
            for gram in range(1, live + 1 if each else 0, LANES):
                keep_rolled()
                these, others = load(shifted(seen, gram)), load(shifted(most, gram))
                store(shifted(most, gram), where(these > others, these, others))
            if order + 1 < orders:
                live_counts[each] = _pair_up(reference_ids, reference_ids, places, size, order == 0, grams)
            start += sample.reference_lengths[each] + LANES

        _tally(ids, live, seen, live)
        clipped = repeat(0)
        for gram in range(1, live + 1, LANES):
            keep_rolled()
            predicted, allowed = load(shifted(seen, gram)), load(shifted(most, gram))
            clipped = clipped + where(predicted < allowed, predicted, allowed)
        matches[order] = total(clipped)
        # Backwards, `seen` counts the n-gram's occurrences up to this one.
        for index in range(live - 1 if flagged else -1, -1, -1):
            keep_rolled()
            gram = ids[index]
            flags[positions[index] if order else index] |= (seen[gram] <= most[gram]) << order
            seen[gram] -= 1
        if matches[order] == 0 or order + 1 == orders:
            break

        # Only the n-grams that some reference has go on to the next order.
        for block in range(0, live, LANES):
            keep_rolled()
            store(shifted(seen, block), gather(most, shifted(ids, block), 1, 0))
        store(shifted(seen, live), repeat(0))
        keys = sample.wide
        live = _pair_up(ids, seen, positions, live, order == 0, shifted(keys, 1))


_kernel = SampleKernel(_count)


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    if not flags:
        return _kernel(sides, order, _NO_FLAGS, each_reference)
    marks = np.zeros((sides.preds.samples, sides.preds.width), dtype=np.int32)
    return _kernel(sides, order, marks, each_reference)._replace(flags=torch.from_numpy(marks))

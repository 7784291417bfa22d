"""Clipped n-gram matches, one sample at a time.

An (n+1)-gram is the pair of IDs of the two n-grams in it. Each order visits only the positions
whose two n-grams both occur on the other side. The inner loops have no data-dependent branch: an
entry is always written, and the write position advances only if the entry is wanted.
"""

import numpy as np
import torch

from ..contract import Counts, Sides
from .jit import Pointer, choose, clear, helper, shifted
from .samples import Sample, SampleKernel
from .table import find, insert, shift_for

_NO_FLAGS = np.empty(0, dtype=np.int32)


@helper
def _count(sample: Sample, matches: Pointer, orders: int, flags: Pointer, flags_size: int) -> None:
    room, table, references = sample.room, sample.table, sample.reference_count
    ids = sample.narrow
    positions, most, seen = shifted(ids, room), shifted(ids, 2 * room), shifted(ids, 3 * room)
    live_counts = shifted(ids, 4 * room)
    reference_positions = shifted(live_counts, references)
    grams = sample.references
    row_flags = shifted(flags, sample.row * (room - 2))

    keys, pairs, live = sample.tokens, sample.wide, sample.length
    for index in range(live):
        positions[index + 1] = index
    start = 0
    for reference in range(references):
        live_counts[reference] = sample.reference_lengths[reference]
        start += live_counts[reference]
    for index in range(start):
        reference_positions[index] = index

    for order in range(orders):
        shift = shift_for(live, sample.slots)
        clear(table, 1 << (64 - shift))
        for index in range(1, live + 1):
            ids[index] = insert(table, shift, keys, index)

        # Count each reference's n-grams under the prediction's IDs, and pair them for the next order.
        clear(most, live + 1)
        start = written = 0
        for reference in range(references):
            stop, first_written = start + live_counts[reference], written
            counts = seen if reference else most
            clear(seen, live + 1)
            # A loop of its own, so that cache misses overlap.
            for index in range(start, stop):
                grams[index] = table[find(table, shift, keys, grams[index])]
            previous, follows = 0, -1
            for index in range(start, stop):
                gram, position = grams[index], reference_positions[index]
                counts[gram] += 1
                grams[written] = (previous << 32) | gram
                reference_positions[written] = position
                written += (follows == position) & (gram != 0)
                previous, follows = gram, choose(gram == 0, -1, position + 1)
            live_counts[reference], start = written - first_written, stop
            if reference:
                for index in range(live + 1):
                    most[index] = choose(seen[index] > most[index], seen[index], most[index])

        # Clip the prediction's n-grams, and pair those that some reference has.
        clear(seen, live + 1)
        total = previous = 0
        follows, written = -1, 1
        for index in range(1, live + 1):
            gram, position = ids[index], positions[index]
            allowed, earlier = most[gram], seen[gram]
            seen[gram] = earlier + 1
            total += earlier < allowed
            if flags_size:
                row_flags[position] |= (earlier < allowed) << order
            pairs[written] = (previous << 32) | gram
            positions[written] = position - 1
            written += (follows == position) & (allowed != 0)
            previous, follows = gram, choose(allowed == 0, -1, position + 1)
        matches[order] = total
        keys, live = pairs, written - 1


_kernel = SampleKernel(_count)


def count_ngrams(sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts:
    if not flags:
        return _kernel(sides, order, _NO_FLAGS, each_reference)
    marks = torch.zeros(sides.preds.samples, sides.preds.width, dtype=torch.int32, device="cpu")
    return _kernel(sides, order, marks.numpy().ravel(), each_reference)._replace(flags=marks)

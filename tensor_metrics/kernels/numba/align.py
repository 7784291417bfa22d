"""Pairs equal tokens, last with last, and counts the pairs and their contiguous runs."""

import numpy as np
from torch import Tensor

from ..types import PREDS_BLANK, TARGET_BLANK, Counts, Sides
from .jit import Pointer, helper, keep_rolled, popcount, shifted
from .lanes import LANES, fill, load
from .numbering import look_up, number
from .samples import Sample, SampleKernel


@helper
def _class_of(token: int, classes: Pointer, size: int, blank: int) -> int:
    return classes[token] if 0 <= token < size and classes[token] >= 0 else blank


@helper
def _align(sample: Sample, out: Pointer, outputs: int, classes: Pointer, size: int) -> None:
    length, room = sample.length, sample.room
    keys, reference, reference_length = sample.tokens, sample.references, sample.reference_lengths[0]
    # `last` and `before` chain the free occurrences of each token. Positions count from 1.
    partners = sample.narrow
    last, before = shifted(partners, room), shifted(partners, 2 * room)
    ids, reference_ids = shifted(partners, 3 * room), shifted(partners, 4 * room)
    fill(partners, length + LANES, 0)
    for stage in range(2 if size else 1):
        if stage:
            for index in range(1, length + 1):
                keep_rolled()
                token = PREDS_BLANK if partners[index] else keys[index]
                sample.wide[index] = _class_of(token, classes, size, PREDS_BLANK)
            for index in range(reference_length):
                keep_rolled()
                token = TARGET_BLANK if reference_ids[index] else reference[index]
                reference[index] = _class_of(token, classes, size, TARGET_BLANK)
            keys = sample.wide
        look_up(number(sample.tables, keys, length, ids), reference, reference_length, reference_ids)
        fill(shifted(last, 1 - LANES), LANES + length, 0)
        before[0] = 0
        for index in range(1, length + 1):
            keep_rolled()
            token = ids[index - 1]
            before[index], last[token] = last[token], index
        for index in range(reference_length - 1, -1, -1):
            keep_rolled()
            token = reference_ids[index]
            free = last[token]
            last[token] = before[free]
            partners[free] = index + 1
            reference_ids[index] = free

    pairs = runs = 0
    partners[0] = 0
    for block in range(0, length, LANES):
        keep_rolled()
        previous, partner = load(shifted(partners, block)), load(shifted(partners, block + 1))
        pairs += popcount(partner > 0)
        runs += popcount((partner > 0) & ~((previous > 0) & (partner - previous == 1)))
    out[0], out[1] = pairs, runs


_kernel = SampleKernel(_align)


def align(sides: Sides, classes: Tensor | None) -> Counts:
    table = np.empty(0, dtype=np.int64) if classes is None else classes.numpy().ravel()
    return _kernel(sides, 2, table, each_reference=True)

"""The loop over samples that the Numba kernels share: threads, scratch space and the token rule."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..contract import PREDS_BLANK, TARGET_BLANK, Counts, Sides
from .jit import Array, Pointer, address, fetch_add, kernel, opaque, shifted
from .rule import host_arrays, keep_tokens, rule_table
from .table import slots_for
from .threads import share_rows

_NARROW_ARRAYS = 4


class Sample(NamedTuple):
    """What a comparison is given: one prediction, references, and room to work."""

    row: int
    tokens: Pointer
    """The prediction's kept tokens, from index 1 as the table wants them. Read only."""
    length: int
    references: Pointer
    """The kept tokens of `reference_count` references, end to end. May be overwritten."""
    reference_lengths: Pointer
    reference_count: int
    table: Pointer
    slots: int
    room: int
    """More than the longest prediction."""
    wide: Pointer
    """int64 scratch of `room` entries."""
    narrow: Pointer
    """int32 scratch: four arrays of `room`, then an entry for each reference and each of its tokens."""


class SampleKernel:
    """A batch kernel, made from a compiled `compare(sample, out, outputs, extra, extra_size)`.

    `compare` writes `outputs` integers to `out`. `extra` is an array of its own.
    """

    def __init__(self, compare: Callable[..., None]) -> None:
        @kernel
        def run(
            preds: Array,
            preds_bounds: Array,
            target: Array,
            target_bounds: Array,
            rule: Array,
            lengths: Array,
            values: Array,
            extra: Array,
            queue: Array,
            wide: Array,
            narrow: Array,
            together: int,
            room: int,
            slots: int,
        ) -> None:
            references, groups, outputs = lengths.shape[1] - 1, values.shape[1], values.shape[2]
            tokens, table, draw = address(wide), address(narrow), address(queue)
            kept = shifted(tokens, 2 * room)
            row = stop = 0
            while True:
                if row == stop:
                    row = fetch_add(draw, draw[1])
                    stop = row + draw[1]
                if row >= draw[2]:
                    return
                length = shifted(address(lengths), row * (1 + references))
                bounds = shifted(address(preds_bounds), row)
                length[0] = keep_tokens(
                    address(preds), bounds, address(rule), opaque(PREDS_BLANK), shifted(tokens, 1)
                )
                for group in range(groups):
                    first, size = group * together, 0
                    for index in range(first, first + together):
                        bounds = shifted(address(target_bounds), row * references + index)
                        length[1 + index] = keep_tokens(
                            address(target), bounds, address(rule), opaque(TARGET_BLANK), shifted(kept, size)
                        )
                        size += length[1 + index]
                    sample = Sample(
                        row, tokens, length[0], kept, shifted(length, 1 + first), together,
                        table, slots, room, shifted(tokens, room), shifted(table, slots),
                    )  # fmt: skip
                    out = shifted(address(values), (row * groups + group) * outputs)
                    compare(sample, out, outputs, address(extra), extra.size)
                row += 1

        self._run = run

    def __call__(self, sides: Sides, outputs: int, extra: NDArray[Any], each_reference: bool) -> Counts:
        preds, target, roles = sides
        preds_ids, preds_bounds = host_arrays(preds)
        target_ids, target_bounds = host_arrays(target)
        groups, together = (target.per_sample, 1) if each_reference else (1, target.per_sample)
        lengths = np.empty((preds.samples, 1 + target.per_sample), dtype=np.int64)
        values = np.zeros((preds.samples, groups, outputs), dtype=np.int64)
        rule, room, slots = rule_table(roles), preds.width + 2, slots_for(preds.width)
        reference_room = min(together * target.width, len(target_ids)) + together

        def work(queue: NDArray[np.int64]) -> None:
            wide = np.empty(2 * room + reference_room, dtype=np.int64)
            narrow = np.empty(slots + _NARROW_ARRAYS * room + reference_room, dtype=np.int32)
            self._run(
                preds_ids, preds_bounds, target_ids, target_bounds, rule,
                lengths, values, extra, queue, wide, narrow, together, room, slots,
            )  # fmt: skip

        share_rows(work, preds.samples, len(preds_ids) * groups + len(target_ids))
        return Counts(torch.from_numpy(values if each_reference else values[:, 0]), torch.from_numpy(lengths))

"""The loop over samples that the Numba kernels share: threads, scratch space and the token rule."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..types import PREDS_BLANK, TARGET_BLANK, Counts, Sides
from .jit import Array, Pointer, address, as_int64, clear, fetch_add, kernel, opaque, shifted
from .lanes import LANES
from .numbering import Tables, table_sizes
from .padding_and_eos import RowSource, host_arrays, keep_tokens, prefetch_after, rule_table
from .threads import share_rows

# Entries to spare in each scratch array. Loops run a little over an array's end, or start before it.
_MARGIN = 8 * LANES


class Sample(NamedTuple):
    """What a comparison is given: one prediction, references, and room to work."""

    row: int
    tokens: Pointer
    """The prediction's kept tokens, from index 1 as `number` wants them. Read only."""
    length: int
    references: Pointer
    """The kept tokens of `reference_count` references, `LANES` entries apart. May be overwritten."""
    reference_lengths: Pointer
    reference_count: int
    tables: Tables
    room: int
    """More than the longest prediction."""
    reference_room: int
    """More than the entries of `references`."""
    wide: Pointer
    """int64 scratch: as many arrays of `room` as the kernel asked for."""
    narrow: Pointer
    """int32 scratch: four arrays of `room`, then three of `reference_room`."""


@lru_cache(maxsize=256)
def _layout(width: int, reference_tokens: int, wide: int) -> tuple[int, tuple[int, ...]]:
    """The size of the scratch in int32 entries, then the sizes of its parts."""
    room, reference_room = width + _MARGIN, reference_tokens + _MARGIN
    # The token rule stages rows of both sides in `wide`.
    wide, (first, second) = max(wide * room, reference_room), table_sizes(width)
    size = 2 * (room + reference_room + wide) + first + second + 5 * room + 3 * reference_room
    return size, (room, reference_room, wide, first, second)


class SampleKernel:
    """A batch kernel, made from a compiled `compare(sample, out, outputs, extra, extra_width)`.

    `compare` writes `outputs` integers to `out`. `extra` is an array of its own, and `wide` the
    number of int64 scratch arrays that it needs.
    """

    def __init__(self, compare: Callable[..., None], wide: int = 1) -> None:
        @kernel
        def run(
            queue: Array, scratch: Array,
            room: int, reference_room: int, wide_room: int, first_slots: int, second_slots: int,
            preds: Array, preds_int64: bool, preds_mask: Array, preds_bounds: Array, preds_width: int,
            target: Array, target_int64: bool, target_mask: Array, target_bounds: Array, target_width: int,
            rule: Array, lengths: Array, values: Array, outputs: int, extra: Array,
            groups: int, together: int,
        ) -> None:  # fmt: skip
            preds_side = RowSource(
                address(preds), preds_int64, address(preds_mask), preds_mask.size > 0,
                address(preds_bounds), preds_width,
            )  # fmt: skip
            target_side = RowSource(
                address(target), target_int64, address(target_mask), target_mask.size > 0,
                address(target_bounds), target_width,
            )  # fmt: skip
            table, draw, roles = address(scratch), address(queue), address(rule)
            tokens = as_int64(shifted(table, first_slots + second_slots))
            kept, wide = shifted(tokens, room), shifted(tokens, room + reference_room)
            losers = shifted(table, first_slots + second_slots + 2 * (room + reference_room + wide_room))
            tables = Tables(table, first_slots, shifted(table, first_slots), second_slots, losers)
            clear(table, first_slots)
            row = stop = 0
            while True:
                if row == stop:
                    row = fetch_add(draw, draw[1])
                    stop = row + draw[1]
                if row >= draw[2]:
                    return
                length = shifted(address(lengths), row * (1 + groups * together))
                length[0] = keep_tokens(preds_side, row, roles, opaque(PREDS_BLANK), wide, shifted(tokens, 1))
                for group in range(groups):
                    first, size = group * together, 0
                    for index in range(first, first + together):
                        length[1 + index] = keep_tokens(
                            target_side, row * groups * together + index, roles,
                            opaque(TARGET_BLANK), wide, shifted(kept, size),
                        )  # fmt: skip
                        size += length[1 + index] + LANES
                    prefetch_after(preds_side, row, length[0])
                    prefetch_after(target_side, (row * groups + group + 1) * together - 1, size)
                    sample = Sample(
                        row, tokens, length[0], kept, shifted(length, 1 + first), together,
                        tables, room, reference_room, wide, shifted(losers, room),
                    )  # fmt: skip
                    out = shifted(address(values), (row * groups + group) * outputs)
                    compare(sample, out, outputs, address(extra), extra.shape[-1])
                row += 1

        self._run, self._wide = run, wide

    def __call__(self, sides: Sides, outputs: int, extra: NDArray[Any], each_reference: bool) -> Counts:
        preds, target, roles = sides
        samples, references, target_tokens = preds.samples, target.per_sample, target.ids.numel()
        groups, together = (references, 1) if each_reference else (1, references)
        lengths = np.empty((samples, 1 + references), np.int64)
        values = np.zeros((samples, groups * outputs), np.int64)
        reference_tokens = min(together * target.width, target_tokens) + together * LANES
        size, parts = _layout(preds.width, reference_tokens, self._wide)
        rest = rule_table(roles), lengths, values, outputs, extra, groups, together
        arguments = parts + host_arrays(preds) + host_arrays(target) + rest
        share_rows(
            lambda queue: self._run(queue, np.empty(size, np.int32), *arguments),
            samples,
            preds.ids.numel() * groups + target_tokens,
        )
        shaped = values.reshape(samples, groups, outputs) if each_reference else values
        return Counts(torch.from_numpy(shaped), torch.from_numpy(lengths))

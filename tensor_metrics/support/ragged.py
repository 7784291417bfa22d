"""Rows of any length in one array: row `i` is `values[bounds[i]:bounds[i + 1]]`."""

from collections.abc import Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


def bounds_from(sizes: NDArray[Any]) -> Ints:
    """The bounds of rows with these sizes."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=bounds[1:], dtype=np.int64)
    return bounds


def bounds_of(rows: Sequence[Sized]) -> Ints:
    return bounds_from(np.fromiter(map(len, rows), np.int64, len(rows)))


def runs(starts: Ints, sizes: Ints) -> Ints:
    """`sizes[0]` indices from `starts[0]` on, then `sizes[1]` from `starts[1]` on, and so forth."""
    return np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())


def trimmed(values: NDArray[Any], bounds: Ints, dtype: type) -> tuple[NDArray[Any], Ints]:
    """The rows as the compiled loops take them: contiguous, and with nothing before or after them."""
    start, end = bounds.item(0), bounds.item(-1)
    bounds = np.ascontiguousarray(bounds - start if start else bounds, np.int64)
    return np.ascontiguousarray(values[start:end], dtype), bounds


class Seams(NamedTuple):
    """Where rows were cut into parts, so that the results for the parts can be joined again."""

    first: Ints
    """The index of each row's first part, followed by the total number of parts."""
    after: Ints
    """The index of the part that follows each cut."""

    @classmethod
    def between(cls, rows: Sequence[Sized]) -> "Seams":
        """For rows that are lists of one or more parts."""
        first = bounds_of(rows)
        return cls(first, np.delete(np.arange(first[-1] + 1), first))

    def join(self, values: NDArray[Any], bounds: Ints, marks: Ints | int) -> tuple[NDArray[Any], Ints]:
        """Whole rows from parts, with a mark at each cut."""
        cuts_before = self.first - np.arange(len(self.first))
        return np.insert(values, bounds[self.after], marks), bounds[self.first] + cuts_before


def cut_before(bounds: Ints, at: Ints) -> tuple[Ints, Seams]:
    """The bounds of the parts that the rows fall into, if a new part starts at each ascending position."""
    first = np.arange(len(bounds)) + at.searchsorted(bounds)
    seams = Seams(first, bounds.searchsorted(at, "right") + np.arange(len(at)))
    part_bounds = np.empty(len(bounds) + len(at), np.int64)
    part_bounds[seams.first], part_bounds[seams.after] = bounds, at
    return part_bounds, seams


def cut(values: NDArray[Any], bounds: Ints, at: Ints) -> tuple[NDArray[Any], Ints, Seams]:
    """The parts of the rows that lie between the ascending positions `at`, whose own values are dropped."""
    part_bounds, seams = cut_before(bounds, at)
    return np.delete(values, at), part_bounds - at.searchsorted(part_bounds), seams

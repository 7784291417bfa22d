"""Gives every sample the same number of rows, as the kernels need."""

import numpy as np
import torch

from ..kernels.contract import Rows
from .ragged import Ints, runs
from .reader import Argument, ragged_rows

# Below this many entries of padding, or this many times the real entries, splitting is not worth it.
_SPARE_ENTRIES = 20_000
_SPARE_FACTOR = 4


def arranged(rows: Rows, argument: Argument) -> Rows:
    if rows.bounds is None or argument.per_sample == 1:
        return rows
    if argument.counts is None:
        return rows._replace(samples=argument.samples, per_sample=argument.per_sample)
    return with_empty_rows(rows, argument.counts)


def with_empty_rows(rows: Rows, counts: Ints) -> Rows:
    """Sample `i` has `counts[i]` rows. Add empty rows until every sample has as many as the largest."""
    bounds, most = rows.row_bounds(), int(counts.max())
    starts = (counts.cumsum() - counts)[:, None] + np.minimum(np.arange(most), counts[:, None])
    return rows._replace(samples=len(counts), per_sample=most, bounds=np.append(bounds[starts], bounds[-1]))


def similar_sizes(*sizes: Ints) -> list[Ints]:
    """Indices, grouped so that each kind of size varies by at most a factor of two.

    There are no groups if padding all to the largest costs little.
    """
    if all(
        each.max(initial=0) * len(each) < max(_SPARE_ENTRIES, _SPARE_FACTOR * each.sum()) for each in sizes
    ):
        return []
    classes = sum(np.frexp(each)[1] * 64**kind for kind, each in enumerate(sizes))
    return [np.flatnonzero(classes == each) for each in np.unique(classes)]


def taken(rows: Rows, samples: Ints) -> Rows:
    """The rows of `samples` only. Ragged `rows` must not yet be grouped by `arranged`."""
    if rows.bounds is None:
        index, shape = samples, rows._replace(samples=len(samples))
    else:
        sizes = rows.bounds[samples + 1] - rows.bounds[samples]
        index, shape = (
            runs(rows.bounds[samples], sizes),
            ragged_rows(rows.ids, np.append(0, sizes.cumsum()), ""),
        )
    where = torch.from_numpy(index).to(rows.ids.device)
    return shape._replace(ids=rows.ids[where], mask=None if rows.mask is None else rows.mask[where])

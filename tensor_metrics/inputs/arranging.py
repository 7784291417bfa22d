"""From rows that lie end to end to the same number for each sample, which the kernels need."""

import numpy as np
import torch

from ..kernels.contract import Rows
from .ragged import Ints, runs
from .reader import Argument, ragged_rows

# Below this many entries of padding, or this many times the real entries, splitting is not worth it.
_SPARE_ENTRIES = 20_000
_SPARE_FACTOR = 4


def arranged(rows: Rows, side: Argument) -> Rows:
    if rows.bounds is None or side.per_sample == 1:
        return rows
    if side.counts is None:
        return rows._replace(samples=side.samples, per_sample=side.per_sample)
    return with_empty_rows(rows, side.counts)


def with_empty_rows(rows: Rows, counts: Ints) -> Rows:
    """Samples of `counts` rows each, filled up to the fullest."""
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
    """Those samples alone. Ragged rows must still be one for each sample."""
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

"""The longest common subsequence of every pair of rows, by handing copies of them to an `lcs` kernel."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..contract import Counts, Roles, Rows, Sides, Stream
from .wavefront import lcs

# These bound the memory of the indices and of the copies.
_PAIRS_AT_ONCE, _TOKENS_AT_ONCE = 1 << 18, 1 << 21


def _copies(rows: Stream, chosen: NDArray[np.int64], sizes: NDArray[np.int64]) -> Rows:
    """The first `sizes` entries of the chosen rows, end to end."""
    bounds, device = np.append(0, sizes.cumsum()), rows.ids.device
    chosen_rows, repeats, starts = torch.from_numpy(np.stack([chosen, sizes, bounds[:-1]])).to(device)
    moves = (rows.spans.cumsum(0) - rows.spans)[chosen_rows] - starts
    index = moves.repeat_interleave(repeats, output_size=bounds[-1]) + torch.arange(bounds[-1], device=device)
    return Rows(rows.ids[index], len(chosen), 1, int(sizes.max()), bounds)


def lcs_pairs(left: Stream, right: Stream, groups: int, lcs: Callable[[Sides], Counts] = lcs) -> Tensor:
    """The token rule drops the unknown tokens, which are negative here. No common subsequence has one."""
    height, width = len(left.lengths) // groups, len(right.lengths) // groups
    # With one entry of its filler, no row is empty.
    left_sizes, right_sizes = (rows.lengths.cpu().numpy() + 1 for rows in (left, right))
    out = left.ids.new_empty(groups * height * width, dtype=torch.int32)
    for start in range(0, len(out), _PAIRS_AT_ONCE):
        pairs = np.arange(start, min(start + _PAIRS_AT_ONCE, len(out)))
        lefts, rights = pairs // width, pairs // (height * width) * width + pairs % width
        blocks = (left_sizes[lefts] + right_sizes[rights]).cumsum() // _TOKENS_AT_ONCE
        for block in np.split(pairs - start, np.flatnonzero(np.diff(blocks)) + 1):
            preds = _copies(left, lefts[block], left_sizes[lefts[block]])
            target = _copies(right, rights[block], right_sizes[rights[block]])
            out[start + block[0] :][: len(block)] = lcs(Sides(preds, target, Roles())).values.flatten()
    return out.view(groups * height, width)

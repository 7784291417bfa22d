"""Narrows many reference lengths to the two that can be the closest."""

import torch
from torch import Tensor


def with_neighbours(lengths: Tensor, ascending: Tensor, *, leave_one_out: bool = False) -> Tensor:
    """`(..., 3)`: each length, with the nearest of `ascending` below it and from it upwards.

    0 stands for none, as it does for an absent reference. With `leave_one_out`, each length is
    itself in `ascending`, and that one entry is passed over.
    """
    above = torch.searchsorted(ascending, lengths.clamp(min=1))
    skipped = (lengths > 0) & leave_one_out
    padded = torch.nn.functional.pad(ascending, (1, 1))
    return torch.stack([lengths, padded.gather(-1, above), padded.gather(-1, above + 1 + skipped)], dim=-1)

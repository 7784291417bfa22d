"""Scores as integers, and sums that mark their own overflow. Nothing is read back from a GPU."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..types import LIMB, LIMIT


def fixed_point(scores: Tensor, guard: bool) -> Tensor:
    if guard:
        scores = scores.where(torch.linalg.vector_norm(scores, 1) < LIMIT / LIMB, LIMB / max(1, len(scores)))
    scaled = scores * LIMB
    return torch.stack([scaled, scaled.frac() * LIMB], dim=-1).long()


def column_sums(stats: Tensor) -> Tensor:
    """The number of rows, then the sum of each column."""
    return pad(stats.sum(0), (1, 0), value=stats.shape[0])


def add_or_mark(first: Tensor, second: Tensor, signed: bool) -> Tensor:
    """The sum of two vectors, with `LIMIT` wherever it or either term is out of range."""
    sums = first + second
    if not signed:
        return sums.clamp_(max=LIMIT)
    # Clamping is not enough here: a later negative term would bring a sum at `LIMIT` back into range.
    return sums.masked_fill_(torch.stack([first, second, sums]).abs_().amax(0) >= LIMIT, LIMIT)


def add_rows(sums: Tensor, stats: Tensor, signed: bool) -> tuple[Tensor, Tensor]:
    batch = column_sums(stats)
    return batch, add_or_mark(sums, batch, signed)

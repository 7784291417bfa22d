"""chrF as sacreBLEU defines it: an F-score over character and word n-grams."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..kernels.contract import Sides
from ..kernels.per_sample import count_ngrams
from .best_reference import best_reference
from .numerics import as_float


def chrf_stats(batches: Sequence[tuple[Sides, int]], beta: float) -> Tensor:
    """Each row's n-grams, its best reference's, and their matches: three counts for each order.

    `batches` holds the same rows in each kind of unit, with the highest order of that kind.
    """
    per_kind, present = [], []
    for batch, order in batches:
        counts = count_ngrams(batch, order, each_reference=True)
        totals = (counts.lengths[..., None] - torch.arange(order, device=counts.lengths.device)).clamp(min=0)
        # The prediction's n-grams do not count where the reference has none of that order.
        per_kind.append(torch.stack([totals[:, :1] * (totals[:, 1:] > 0), totals[:, 1:], counts.values], -1))
        present.append(counts.lengths[:, 1:] > 0)
    stats = torch.cat(per_kind, dim=2).flatten(2)
    return best_reference(
        stats, lambda: torch.where(torch.stack(present).any(0), 100 * chrf_score(stats, beta), -1)
    )


def chrf_score(stats: Tensor, beta: float) -> Tensor:
    preds, target, matches = as_float(stats).unflatten(-1, (-1, 3)).unbind(-1)
    orders = ((preds > 0) & (target > 0)).sum(-1)
    # The operations follow sacreBLEU's order, since rounding decides between tied references.
    precision, recall = (sum((matches / side.clamp(min=1)).unbind(-1)) / orders for side in (preds, target))
    return ((1 + beta**2) * precision * recall / (beta**2 * precision + recall)).nan_to_num()

"""BLEU in plain PyTorch: the reference for the fused copies in the other back ends."""

import torch
from torch import Tensor

from ..types import BleuFormula
from .tables import constant_table


def bleu_stats(matches: Tensor, lengths: Tensor) -> Tensor:
    length, references = lengths[:, :1], lengths[:, 1:]
    totals = (length - torch.arange(matches.shape[1], device=matches.device)).clamp(min=0)
    # A tie goes to the shorter reference, and an empty one is absent.
    distances = 2 * (references - length).abs() + (references > length) + (references == 0) * 2**40
    closest = references.gather(1, distances.argmin(1, keepdim=True))
    return torch.cat([matches, totals, totals == 0, length, closest], dim=1)


@constant_table
def formula_table(formula: BleuFormula, device: torch.device) -> Tensor:
    """The weights, then the coefficients."""
    return torch.tensor(formula.weights + formula.coefficients, dtype=torch.float64, device=device)


def bleu_score(values: Tensor, lengths: Tensor | None, formula: BleuFormula, dtype: torch.dtype) -> Tensor:
    stats = (
        values.reshape(-1, values.shape[-1]) if lengths is None else bleu_stats(values, lengths)
    ).double()
    order, given = formula.order, formula.coefficients
    matches, totals, too_short, length, closest = stats.split([order, order, order, 1, 1], dim=1)
    weights = formula_table(formula, stats.device)[:order]
    orders = torch.arange(order, dtype=stats.dtype, device=stats.device)

    added = given.add_k * orders.clamp(max=1)
    matches, totals = matches + added, (totals + too_short if given.nltk else totals) + added
    lacking = matches == 0
    floor = given.floor + given.floor_per_log_length * length.clamp(min=1).log()
    matches = torch.where(lacking, floor / given.decay ** lacking.cumsum(1, dtype=stats.dtype), matches)
    logs = torch.where((matches > 0) & (totals > 0), (matches / totals).log(), given.log_zero)

    if given.effective_order:
        remaining = weights * (length > orders if given.nltk else totals > 0)
        mean = (remaining * logs).sum(1) / remaining.sum(1) * weights.sum()
    else:
        mean = (weights * logs).sum(1)
    scores = (mean + given.brevity_weight * (1 - closest / length).clamp(max=0)[:, 0]).exp()
    # The mean is NaN where no weight remains.
    return torch.where(lacking[:, 0] | mean.isnan(), 0, scores).to(dtype).view(values.shape[:-1])

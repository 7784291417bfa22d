"""Is the difference between two systems real?"""

from typing import Literal

import torch

from .metrics.resampling import DEFAULT_SEED, coin_flips, resampled_sums, with_replacement
from .metrics.row_metric import RowMetric
from .options import one_of

# Differences this close are equal but for rounding.
_TIE = 1e-12


def paired_test(
    baseline: RowMetric,
    system: RowMetric,
    *,
    method: Literal["bootstrap", "randomization"] = "bootstrap",
    resamples: int = 1000,
    seed: int = DEFAULT_SEED,
) -> float:
    """The p-value of the difference between two metrics that kept their samples of one test set.

    The methods are sacreBLEU's paired bootstrap and approximate randomisation, except that a
    resample which ties with the observed difference counts: identical systems get p = 1.
    Under DDP, call it on every rank.
    """
    one_of("method", method, ("bootstrap", "randomization"))
    for metric in (baseline, system):
        if not isinstance(metric, RowMetric):
            raise TypeError(
                f"paired_test got a {type(metric).__name__}; expected a metric that scores row by row."
            )
    if baseline.signature != system.signature:
        raise ValueError(f"The metrics differ in their options:\n{baseline.signature}\n{system.signature}")
    (first, first_ids), (second, second_ids) = (
        metric._resampled("paired_test") for metric in (baseline, system)
    )
    rows, second = len(first), second.to(first.device)
    if rows != len(second):
        raise ValueError(
            f"baseline has {rows} rows but system has {len(second)}; score the same test set with both."
        )
    if not torch.equal(first_ids, second_ids):
        raise ValueError(
            "baseline and system differ in their sample_ids; pass the same ones to both, or none."
        )

    def difference(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        return (baseline._summary(one, rows) - baseline._summary(other, rows)).abs()

    if method == "bootstrap":
        sums = resampled_sums(torch.cat([first, second], dim=1), with_replacement, resamples, seed)
        by_chance = difference(*sums.chunk(2, dim=1))
        by_chance = by_chance - by_chance.mean()
    else:
        swapped = resampled_sums(second - first, coin_flips, resamples, seed)
        by_chance = difference(first.sum(0) + swapped, second.sum(0) - swapped)
    observed = difference(first.sum(0), second.sum(0))
    return (1 + int((by_chance >= observed - _TIE).sum())) / (1 + resamples)

"""Is the difference between two systems real, and how large is it?"""

from typing import Any, Literal, NamedTuple, overload

import torch
import torchmetrics
from torch import Tensor

from ..score import SetScore
from ..support.checks import one_of, real_number
from ..support.public_calls import eager
from .metric import ScoreMetric
from .resampling import DEFAULT_SEED, coin_flips, percentile_interval, resampled_sums, with_replacement

# Differences this close are equal but for rounding.
_TIE = 1e-12


class Comparison(NamedTuple):
    difference: float
    """The system's score minus the baseline's."""
    low: float
    high: float
    """With `low`, the paired bootstrap interval of the difference."""
    p_value: float


class _Paired:
    """Two metrics' statistics of the same rows."""

    def __init__(self, baseline: Any, system: Any, purpose: str) -> None:
        for metric in (baseline, system):
            if not isinstance(metric, ScoreMetric) or issubclass(metric.score_type, SetScore):
                raise TypeError(
                    f"{purpose} got a {type(metric).__name__}; expected a metric that scores row by row."
                )
        if baseline.signature != system.signature:
            raise ValueError(
                "The metrics differ in their options; build both alike.\n"
                f"{baseline.signature}\n{system.signature}"
            )
        (reducer, first, first_total), (_, second, second_total) = (
            each._to_resample(purpose) for each in (baseline, system)
        )
        if len(first) != len(second):
            raise ValueError(
                f"baseline has {len(first)} rows but system has {len(second)}; score one test set with both."
            )
        (ids, hashes), (other_ids, other_hashes) = first_total.row_identities(), second_total.row_identities()
        if not torch.equal(ids.cpu(), other_ids.cpu()):
            raise ValueError(
                "baseline and system differ in their sample_ids; pass the same ones to both, or none."
            )
        if (
            hashes is not None
            and other_hashes is not None
            and not torch.equal(hashes.cpu(), other_hashes.cpu())
        ):
            raise ValueError(
                "baseline and system were scored against different references. Score the same test set "
                "with both, in the same order or with sample_ids."
            )
        self._reducer, self._first, self._second = reducer, first, second.to(first.device)
        self.observed = self._difference(self._first.sum(0), self._second.sum(0))

    def _difference(self, first: Tensor, second: Tensor) -> Tensor:
        rows = len(self._first)
        return self._reducer.summary(second, rows) - self._reducer.summary(first, rows)

    def bootstrapped(self, resamples: int, seed: int) -> Tensor:
        both = torch.cat([self._first, self._second], dim=1)
        return self._difference(*resampled_sums(both, with_replacement, resamples, seed).chunk(2, dim=1))

    def randomized(self, resamples: int, seed: int) -> Tensor:
        swapped = resampled_sums(self._second - self._first, coin_flips, resamples, seed)
        return self._difference(self._first.sum(0) + swapped, self._second.sum(0) - swapped)

    def p_value(self, differences: Tensor, centred: bool) -> float:
        """`centred` subtracts the mean, since bootstrap differences lie around the observed one, not 0."""
        by_chance = differences.abs() - (differences.abs().mean() if centred else 0)
        return (1 + int((by_chance >= self.observed.abs() - _TIE).sum())) / (1 + len(differences))


@eager
def paired_test(
    baseline: ScoreMetric,
    system: ScoreMetric,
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
    bootstrap = one_of("method", method, ("bootstrap", "randomization")) == "bootstrap"
    paired = _Paired(baseline, system, "paired_test")
    return paired.p_value(
        (paired.bootstrapped if bootstrap else paired.randomized)(resamples, seed), bootstrap
    )


@overload
def compare(
    baseline: ScoreMetric,
    system: ScoreMetric,
    *,
    confidence: float = ...,
    resamples: int = ...,
    seed: int = ...,
) -> Comparison: ...


@overload
def compare(
    baseline: torchmetrics.MetricCollection,
    system: torchmetrics.MetricCollection,
    *,
    confidence: float = ...,
    resamples: int = ...,
    seed: int = ...,
) -> dict[str, Comparison]: ...


@eager
def compare(
    baseline: Any, system: Any, *, confidence: float = 0.95, resamples: int = 1000, seed: int = DEFAULT_SEED
) -> Comparison | dict[str, Comparison]:
    """By how much `system` scores above `baseline`, with a paired bootstrap interval and p-value.

    Both must have kept their samples of one test set. Two collections give a dict, under the baseline's
    names; their prefixes may differ. Under DDP, call it on every rank.
    """
    real_number("confidence", confidence, high=1)
    if all(isinstance(each, torchmetrics.MetricCollection) for each in (baseline, system)):
        ours, theirs = (dict(each.items(keep_base=True, copy_state=False)) for each in (baseline, system))
        if ours.keys() != theirs.keys():
            raise ValueError(
                f"baseline holds {list(ours)} but system holds {list(theirs)}; build both alike."
            )
        options: dict[str, Any] = {"confidence": confidence, "resamples": resamples, "seed": seed}
        shown = zip(baseline.keys(), ours, strict=True)
        return {name: compare(ours[member], theirs[member], **options) for name, member in shown}
    paired = _Paired(baseline, system, "compare")
    differences = paired.bootstrapped(resamples, seed)
    low, high = percentile_interval(differences, confidence).tolist()
    return Comparison(paired.observed.item(), low, high, paired.p_value(differences, centred=True))

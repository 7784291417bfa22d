"""Is the difference between two systems real, and how large is it?"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args, overload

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
    """What `compare` returns: the system's score minus the baseline's, its interval and its p-value."""

    difference: float
    """The system's score minus the baseline's."""
    low: float
    high: float
    """With `low`, the paired bootstrap interval of the difference."""
    p_value: float


class Paired:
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
        self.baseline: ScoreMetric = baseline
        self._reducer, self.first, self.second = reducer, first, second.to(first.device)
        self.observed = self._difference(self.first.sum(0), self.second.sum(0))

    def _difference(self, first: Tensor, second: Tensor) -> Tensor:
        return self.summary(second) - self.summary(first)

    def summary(self, sums: Tensor) -> Tensor:
        return self._reducer.summary(sums, len(self.first))

    def bootstrapped(self, resamples: int, seed: int) -> Tensor:
        both = torch.cat([self.first, self.second], dim=1)
        return self._difference(*resampled_sums(both, with_replacement, resamples, seed).chunk(2, dim=1))

    def randomized(self, resamples: int, seed: int) -> Tensor:
        swapped = resampled_sums(self.second - self.first, coin_flips, resamples, seed)
        return self._difference(self.first.sum(0) + swapped, self.second.sum(0) - swapped)

    def p_value(self, differences: Tensor, centred: bool) -> float:
        """`centred` subtracts the mean, since bootstrap differences lie around the observed one, not 0."""
        by_chance = differences.abs() - (differences.abs().mean() if centred else 0)
        return (1 + int((by_chance >= self.observed.abs() - _TIE).sum())) / (1 + len(differences))


def paired_members(baseline: Any, system: Any, purpose: str) -> dict[str, Paired]:
    """Two metrics, or the members of two collections, under the baseline's names."""
    if not all(isinstance(each, torchmetrics.MetricCollection) for each in (baseline, system)):
        paired = Paired(baseline, system, purpose)
        return {paired.baseline.log_name: paired}
    ours, theirs = (dict(each.items(keep_base=True, copy_state=False)) for each in (baseline, system))
    if ours.keys() != theirs.keys():
        raise ValueError(f"baseline holds {list(ours)} but system holds {list(theirs)}; build both alike.")
    shown = zip(baseline.keys(), ours, strict=True)
    return {name: Paired(ours[member], theirs[member], purpose) for name, member in shown}


def _for_each_member(baseline: Any, system: Any, purpose: str, test: Callable[[Paired], Any]) -> Any:
    results = {name: test(paired) for name, paired in paired_members(baseline, system, purpose).items()}
    return results if isinstance(baseline, torchmetrics.MetricCollection) else results.popitem()[1]


Method = Literal["bootstrap", "randomization"]


@overload
def paired_test(
    baseline: ScoreMetric, system: ScoreMetric, *, method: Method = ..., resamples: int = ..., seed: int = ...
) -> float: ...


@overload
def paired_test(
    baseline: torchmetrics.MetricCollection,
    system: torchmetrics.MetricCollection,
    *,
    method: Method = ...,
    resamples: int = ...,
    seed: int = ...,
) -> dict[str, float]: ...


@eager
def paired_test(
    baseline: Any,
    system: Any,
    *,
    method: Method = "bootstrap",
    resamples: int = 1000,
    seed: int = DEFAULT_SEED,
) -> float | dict[str, float]:
    """The p-value of the difference between two metrics that kept their samples of one test set.

    The methods are sacreBLEU's paired bootstrap and approximate randomisation, except that a
    resample which ties with the observed difference counts: identical systems get p = 1.
    Two collections give a dict, as in `compare`. Under DDP, call it on every rank.
    """
    bootstrap = one_of("method", method, get_args(Method)) == "bootstrap"

    def p_value(paired: Paired) -> float:
        resampled = paired.bootstrapped if bootstrap else paired.randomized
        return paired.p_value(resampled(resamples, seed), centred=bootstrap)

    return _for_each_member(baseline, system, "paired_test", p_value)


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

    def comparison(paired: Paired) -> Comparison:
        differences = paired.bootstrapped(resamples, seed)
        low, high = percentile_interval(differences, confidence).tolist()
        return Comparison(paired.observed.item(), low, high, paired.p_value(differences, centred=True))

    return _for_each_member(baseline, system, "compare", comparison)

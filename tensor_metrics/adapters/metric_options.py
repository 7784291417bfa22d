"""The options of a metric class, besides those of its score and the text options."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, make_dataclass
from functools import cache
from typing import Any, Literal

from ..inputs.options import TextOptions
from ..score import Score
from .parameters import Parameters
from .results import ResultOptions

_REDUCTIONS = {
    "corpus": "scores the counts of all rows together",
    "mean": "averages the sentence scores",
    "none": "returns the sentence scores as a vector",
}


@cache
def _reduction_option(choices: tuple[str, ...]) -> type:
    """A score with only one reduction has no such option."""
    explained = ";\n        ".join(f'"{name}" {_REDUCTIONS[name]}' for name in choices)
    declared = [("reduction", Literal[choices], field(default=choices[0], kw_only=True))]
    namespace = {"__doc__": f"How rows are combined.\n\nArgs:\n    reduction: {explained}."}
    return make_dataclass("Reduction", declared if len(choices) > 1 else [], namespace=namespace)


@dataclass(kw_only=True)
class _Keeping:
    """What a metric keeps besides its sums.

    Args:
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
    """

    keep_samples: bool = False


@dataclass(kw_only=True)
class _TorchMetricsOptions:
    """The options of every TorchMetrics metric. They affect no count, so they may be assigned later.

    Args:
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """

    sync_on_compute: bool = True
    dist_sync_on_step: bool = False
    process_group: Any = None
    dist_sync_fn: Callable[..., Any] | None = None
    distributed_available_fn: Any = None
    compute_with_cache: bool = True
    compute_on_cpu: bool = False


TORCHMETRICS_OPTIONS = tuple(each.name for each in fields(_TorchMetricsOptions))


def metric_parameters(score_type: type[Score]) -> Parameters:
    reduction = _reduction_option(score_type.reductions)
    groups = score_type, reduction, TextOptions, _Keeping, ResultOptions, _TorchMetricsOptions
    return Parameters.of(*groups).with_defaults(score_type.defaults)

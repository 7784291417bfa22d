"""Joins the states of all ranks, at `compute` or, with `dist_sync_on_step`, at each `forward`."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import torch
import torch.distributed as dist
from torch.nn import Module
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from . import ranks
from . import saved_format as serialisation
from .metric_state import MetricState, UnusableStateError, why_unusable
from .sampler_repeats import as_in_one_process
from .step_log import loaders_only
from .totals import Totals, as_log, moved

if TYPE_CHECKING:
    from .module import StatefulMetric

Result = TypeVar("Result")


def has_other_ranks(metric: Metric) -> bool:
    if not metric.distributed_available_fn():
        return False
    return not (dist.is_initialized() and dist.get_world_size(metric.process_group) == 1)


def syncs_on_compute(metric: "StatefulMetric") -> bool:
    return metric.sync_on_compute and not metric._holds_all_ranks() and metric.distributed_available_fn()


def syncs_on_step(metric: "StatefulMetric") -> bool:
    return metric.dist_sync_on_step and not metric._holds_all_ranks() and metric.distributed_available_fn()


def gather_function(metric: Metric, given: ranks.Gather | None = None) -> ranks.Gather:
    """How the metric gathers a tensor: by the `given` function, else its `dist_sync_fn`, else ours."""
    # `Metric.sync` passes TorchMetrics' default function even where the metric has a `dist_sync_fn`.
    users = metric.dist_sync_fn if given in (None, gather_all_tensors) else given
    if users in (None, gather_all_tensors):
        return ranks.gather
    return lambda values, group: [
        each.to(values.device) for each in users(values.to(metric.device), group=group)
    ]


def gathered(
    metric: "StatefulMetric",
    state: MetricState,
    gather: ranks.Gather | None = None,
    group: Any = None,
    step: int = 0,
) -> MetricState:
    """All ranks' `state` as one. Each rank sends one message, which even on an idle rank is not empty.

    `step` is 0 for `compute`. It numbers the calls of `forward` that sync, to detect ranks out of step.
    """
    fingerprint = metric._fingerprint
    own, step_log = serialisation.encode(state.own, fingerprint), state.own.joined(state.step_log)
    head = own.new_tensor([step, len(own), len(own) + len(step_log)])
    message = torch.cat([head, own, step_log, moved(state.restored, own.device)])
    messages = gather_function(metric, gather)(message, group=group or metric.process_group)
    steps, shares, step_logs, restored = zip(
        *((int(each[0]), *each[3:].tensor_split(each[1:3].tolist())) for each in messages), strict=True
    )
    if any(why_unusable(share, fingerprint) for share in shares):
        raise UnusableStateError(
            "Another rank is syncing a different metric, or one with other options. Build the same "
            "metrics on every rank, and compute them in the same order."
        )
    if set(steps) != {step}:
        raise UnusableStateError(
            "The ranks are out of step. With dist_sync_on_step=True, every rank must call the metric "
            "equally often, if need be with an empty batch, before any calls compute."
        )
    totals, logs = reduce(Totals.plus, map(serialisation.decode, shares)), list(map(as_log, step_logs))
    if len(shares) > 1 and not step:
        totals = as_in_one_process(totals, logs)
    return MetricState(totals, own[:0], own[:0], loaders_only(logs, own.device)).folded(fingerprint, restored)


def refuse_unknown_order(metric: "StatefulMetric", totals: Totals, purpose: str) -> None:
    """Raise if `totals` joins rows from several ranks, and their order in the data set is unknown."""
    if not metric.sync_on_compute and has_other_ranks(metric) and not metric._holds_all_ranks():
        return
    # Counts made beside other ranks, and not gathered here, may be several ranks' shares merged by hand.
    holds_shares = not syncs_on_compute(metric) and metric._state.partial.numel()
    if not (totals.unordered() if holds_shares else totals).is_in_known_order():
        raise ValueError(
            f"{purpose} matches labels to rows by their order in the data set, which is unknown for rows "
            "counted on several ranks. Pass each row's index to update as sample_ids."
        )


class StepSyncs:
    """Counts a metric's syncs in `forward`. An undone batch still counts, as other ranks took part."""

    def __init__(self) -> None:
        self.count = 0
        """The number of syncs since the last `reset`."""
        self.failed = False
        """Whether the latest sync raised. A sync raises on every rank alike, so no rank is left waiting."""

    def gathered(
        self, metric: "StatefulMetric", batch: MetricState, subclass_states: dict[str, Any]
    ) -> tuple[MetricState, dict[str, Any]]:
        """The current batch of all ranks, and a subclass's states for it."""
        vars(self).update(count=self.count + 1, failed=True)
        result = gathered(metric, batch, step=self.count), metric._gathered_subclass_states(subclass_states)
        self.failed = False
        return result


def in_step_with_other_ranks(members: Iterable[Module], forward: Callable[[], Result]) -> Result:
    """Call `forward`. If it raises, the members sync an empty batch, so that no other rank waits for ever."""
    ours: list[Any] = [each for each in members if "_step_syncs" in vars(each)]
    counts_before = [(metric, metric._step_syncs.count) for metric in ours if syncs_on_step(metric)]
    try:
        return forward()
    except Exception:
        if not any(metric._step_syncs.failed for metric, _ in counts_before):
            for metric, count in counts_before:
                if metric._step_syncs.count == count:
                    metric._step_syncs.gathered(
                        metric, metric._empty_state, metric._default_subclass_states()
                    )
        raise

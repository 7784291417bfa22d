"""Joins the states of all ranks, at `compute` or, with `dist_sync_on_step`, at each `forward`."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import torch

from . import saved_format
from .metric_state import MetricState, UnusableStateError, why_unusable
from .ranks import Gather
from .sampler_repeats import as_in_one_process
from .step_log import loaders_only
from .totals import Totals, as_log, moved

Result = TypeVar("Result")


def gathered(state: MetricState, fingerprint: int, gather: Gather, group: Any, step: int = 0) -> MetricState:
    """All ranks' `state` as one. Each rank sends one message, which even on an idle rank is not empty.

    `step` is 0 for `compute`. It numbers the calls of `forward` that sync, to detect ranks out of step.
    """
    own, step_log = saved_format.encode(state.own, fingerprint), state.own.joined(state.step_log)
    head = own.new_tensor([step, len(own), len(own) + len(step_log)])
    message = torch.cat([head, own, step_log, moved(state.restored, own.device)])
    messages = gather(message, group=group)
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
    totals, logs = reduce(Totals.plus, map(saved_format.decode, shares)), list(map(as_log, step_logs))
    if len(shares) > 1 and not step:
        totals = as_in_one_process(totals, logs)
    return MetricState(totals, own[:0], own[:0], loaders_only(logs, own.device)).folded(fingerprint, restored)


class StepSyncs:
    """Counts a metric's syncs in `forward`. An undone batch still counts, as other ranks took part."""

    def __init__(self) -> None:
        self.count = 0
        """The number of syncs since the last `reset`."""
        self.failed = False
        """Whether the latest sync raised. A sync raises on every rank alike, so no rank is left waiting."""

    def counting(self, sync: Callable[[int], Result]) -> Result:
        """Call `sync` with its number."""
        vars(self).update(count=self.count + 1, failed=True)
        result = sync(self.count)
        self.failed = False
        return result

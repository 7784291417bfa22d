"""Turns the counts of one batch into a `MetricState`, which a metric can then add to its own."""

from typing import TYPE_CHECKING, NamedTuple

from torch import Tensor

from ..kernels.backend import counting_device
from .metric_state import PARTIAL, MetricState
from .step_log import Step, log_of_update
from .syncing import has_other_ranks
from .totals import ID_IN_STEP_LOG, Log, Totals, moved

if TYPE_CHECKING:
    from .module import StatefulMetric


class BatchStatistics(NamedTuple):
    """One batch, ready to be added. Its tensors may lie on any device."""

    stats: Tensor
    """int64 `(rows, statistics)`."""
    tokens: Tensor | None = None
    """The rows' tokens end to end, for a metric that keeps them."""
    sample_ids: Tensor | None = None
    """Each row's index in the data set, if the user gave it."""
    reference_hashes: Tensor | None = None
    """One for each row. Equal references have equal hashes."""
    identities: Tensor | None = None
    """`(rows, 2)` hashes of references and predictions, in a step that has a repeated row or its original."""


def state_of_batch(counted: BatchStatistics, step: Step | None, metric: "StatefulMetric") -> MetricState:
    """What `metric` would hold after this one batch. `step` is None outside an evaluation loop."""
    stats, tokens, ids, hashes, identities = counted
    if not stats.is_cpu:
        stats = stats.to(counting_device(stats.device))
    empty, keeps_samples = metric._empty_state, metric._layout.keeps_samples
    step_log: Log = []
    if step is not None:
        if ids is not None or not metric.sync_on_compute:
            # Sample IDs already reveal a sampler's repeats, and a rank that scores alone has none. Such a
            # metric logs only which loader the batch is from.
            step = Step(step.run, step.loader, step.number)
        step_log = log_of_update(step, stats, identities, keeps_samples)
        if keeps_samples and step.places:
            ids = stats.new_full(stats.shape[:1], ID_IN_STEP_LOG)
    if keeps_samples:
        ids, tokens, hashes = (
            each if each is None else moved(each, stats.device) for each in (ids, tokens, hashes)
        )
    totals = Totals.of(stats, keeps_samples, ids, tokens, hashes)
    return MetricState(
        totals, empty.restored, PARTIAL if has_other_ranks(metric) else empty.partial, step_log
    )

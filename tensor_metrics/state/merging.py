"""Adds the counts of one metric to another in the same process."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..kernels.backend import counting_device
from . import saved_format as serialisation
from . import subclasses
from .step_log import marked_as_merged

if TYPE_CHECKING:
    from .module import StatefulMetric


def merge(
    metric: "StatefulMetric", states: Any, updates: int, *, synced: bool, may_mix_loaders: bool
) -> None:
    """Add `states`, the `metric_state` of a metric that has had this many `updates`.

    `synced` says that the other metric holds all ranks' counts. `may_mix_loaders` says that the user asked
    for the merge, so counts from different data loaders are no mistake.
    """
    names, fingerprint = metric._subclass_state_names, metric._fingerprint
    is_complete = isinstance(states, Mapping) and all(name in states for name in names)
    incoming = metric._slots.read_exported(states, metric._layout) if is_complete else None
    if incoming is None:
        raise ValueError(
            f"Cannot merge into this {type(metric).__name__}: expected a metric of the same kind "
            "with the same options, or its metric_state."
        )
    incoming = incoming.to(counting_device(incoming.own.sums.device))
    if may_mix_loaders:
        incoming = incoming._replace(step_log=marked_as_merged(incoming.step_log, incoming.own.sums.device))
    if synced:
        # Every rank merges these same counts. As restored counts, they join a later sync only once.
        whole = serialisation.encode(incoming.total(fingerprint), fingerprint)
        incoming = metric._empty_state._replace(restored=whole)
    with metric._state_lock:
        metric._check_addition(incoming, has_ids=True)
        updates += metric.update_count
        subclass_states = metric._merged_subclass_states(
            subclasses.states_of(metric), {name: states[name] for name in names}, max(1, updates)
        )
        metric._store(metric._state.merged(incoming, fingerprint), updates, **subclass_states)

"""Supports a subclass that overrides `update` or `compute`, or declares states with `add_state`.

Such a subclass is written as for TorchMetrics: it may change its states in place, and expects `forward`
to call its `update` and `compute`.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torchmetrics.utilities.data import apply_to_collection

from ..support.public_calls import eager
from . import syncing
from .undo import all_or_nothing

if TYPE_CHECKING:
    from .module import StatefulMetric


def is_users_own(class_or_function: Any) -> bool:
    return not class_or_function.__module__.startswith("tensor_metrics.")


def states_of(metric: "StatefulMetric") -> dict[str, Any]:
    """The states that a subclass has declared, by name."""
    return {name: getattr(metric, name) for name in metric._subclass_state_names}


def copy_loaded_states(metric: "StatefulMetric") -> None:
    """TorchMetrics loads a checkpoint's tensors without a copy, so an update would change the checkpoint."""
    copies = apply_to_collection(states_of(metric), Tensor, lambda held: held.to(metric.device, copy=True))
    vars(metric).update(copies)


def guarded_update(metric: "StatefulMetric", update: Callable[..., None]) -> Callable[..., None]:
    """Wrap a subclass's `update` to count as one update, and be undone if it raises.

    Our own `update` needs no wrapper, unless the subclass has states that it may change on the way.
    """
    if not (is_users_own(update) or vars(metric).get("_subclass_state_names")):
        return update

    def update_once(*args: Any, **kwargs: Any) -> None:
        updates = metric.update_count + (metric._forward_state is None)
        with torch.no_grad():
            update(*args, **kwargs)
        metric._store(metric._state, updates)

    @wraps(update)
    def guarded(*args: Any, **kwargs: Any) -> None:
        all_or_nothing(metric, partial(update_once, *args, **kwargs), only_appends=True)

    return eager(guarded)


def guarded_compute(metric: "StatefulMetric", compute: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a user's `compute` to see the subclass's states from all ranks, while other threads wait."""
    if not is_users_own(type(metric)):
        return compute

    @wraps(compute)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        with metric._state_lock:
            if not metric._subclass_state_names or metric._forward_state is not None:
                return compute(*args, **kwargs)
            syncs = syncing.syncs_on_compute(metric)
            with metric.sync_context(should_sync=syncs, should_unsync=syncs):
                # The result may be a state itself, which the next update would change.
                return apply_to_collection(compute(*args, **kwargs), Tensor, Tensor.clone)

    return eager(guarded)


def forward_through_update(metric: "StatefulMetric", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`forward` by way of `update` and `compute`. `dist_sync_on_step` syncs between the two."""
    if not (metric._subclass_state_names or metric.dist_sync_on_step):
        return _forward(metric, args, kwargs)
    undone_on_error = partial(
        all_or_nothing, metric, partial(_forward, metric, args, kwargs), only_appends=True
    )
    return syncing.in_step_with_other_ranks([metric], undone_on_error)


def _forward(metric: "StatefulMetric", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run `update` and `compute` on empty states, and then add the batch to the states from before."""
    attributes = vars(metric)
    with metric._state_lock:
        try:
            earlier = states_of(metric)
            attributes.update(
                metric._default_subclass_states() if earlier else (), _forward_state=metric._empty_state
            )
            metric.update(*args, **kwargs)
            batch, states = attributes["_forward_state"], states_of(metric) if earlier else {}
            if syncing.syncs_on_step(metric):
                all_batches, all_states = metric._step_syncs.gathered(metric, batch, states)
                attributes.update(all_states, _forward_state=all_batches, _forward_has_ids=True)
            score = metric.compute()
            if earlier and metric.full_state_update is not False:
                # This subclass's `update` reads its states, so it must run again on the real ones.
                attributes.update(earlier, _forward_state=metric._empty_state)
                metric.update(*args, **kwargs)
                states = states_of(metric)
            elif earlier:
                states = metric._merged_subclass_states(earlier, states, metric.update_count + 1)
            metric._finish_forward(batch, score, states)
        except BaseException:
            attributes["_forward_state"] = None
            raise
    return score

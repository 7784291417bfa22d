"""Saves a metric's counts in a `state_dict`, and loads them again."""

from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torchmetrics.utilities.distributed import gather_all_tensors

from ..support import callers
from ..support.fingerprint import digest, spelled
from . import ranks, subclasses, syncing
from . import saved_format as serialisation
from .metric_state import PARTIAL, MetricState
from .saved_format import BUNDLE, FINISHED, WHOLE

if TYPE_CHECKING:
    from .module import StatefulMetric

KEY = "tally"
"""The key of the serialised totals in a `state_dict`. Released checkpoints use it, so it cannot change."""


def fingerprint_of(count_options: Mapping[str, Any], layout: serialisation.Layout) -> int:
    return int(digest(spelled({**count_options, "keep": layout.keeps_samples})), 16)


def serialised(
    metric: "StatefulMetric",
    gather: ranks.Gather | None = None,
    finished: bool = False,
    state: MetricState | None = None,
) -> Tensor:
    """The metric's counts as one vector.

    Args:
        gather: Makes this a collective call, which saves all ranks' counts: summed, or side by side if
            each rank scores alone. Without it, a rank saves what it holds.
        finished: Whether the metric is about to be reset.
        state: An earlier state to save in place of the current one.
    """
    fingerprint, finished_flag = metric._fingerprint, finished * FINISHED
    with metric._state_lock:
        state = state or metric._state
        has_all_ranks = metric._holds_all_ranks() or not syncing.has_other_ranks(metric)
    if gather and not has_all_ranks and metric.sync_on_compute:
        state, has_all_ranks = syncing.gathered(metric, state, gather), True
    is_whole = has_all_ranks and not state.partial.numel()
    flags = (WHOLE if is_whole else serialisation.share_flags(ranks.own_rank())) | finished_flag
    state = state.folded(fingerprint)
    if state.restored.numel():
        # Restored counts that are unusable or finished are saved unchanged, and so keep their flags.
        saved = state.restored.clone()
    else:
        saved = serialisation.encode(state.own, fingerprint, flags, metric.update_count)
    if has_all_ranks or not gather:
        return saved
    shares = syncing.gather_function(metric, gather)(saved, group=metric.process_group)
    return serialisation.bundle(shares, fingerprint, finished_flag)


def state_dict_part(metric: "StatefulMetric") -> dict[str, Any]:
    """A persistent metric's part of a `state_dict`: a subclass's persistent states, and the counts."""
    with metric._state_lock:
        saved = metric._prepared_checkpoint
        if saved is None:
            saved = serialised(metric, gather_all_tensors if every_rank_is_saving() else None)
        header = serialisation.header(saved)
        is_finished = header and header.flags & FINISHED
        states = metric._default_subclass_states() if is_finished else subclasses.states_of(metric)
        copies = {name: deepcopy(states[name]) for name in metric._persistent_names() if name in states}
    length_varies = metric._layout.keeps_samples or not metric.sync_on_compute
    return {**copies, KEY: saved.as_subclass(AnyLength) if length_varies else saved}


def load(metric: "StatefulMetric", saved: Any) -> None:
    """Replace the metric's counts by `saved`, the value under `KEY` in a checkpoint.

    Counts that are damaged or do not fit raise only at `compute`, so that the model's weights still load.
    """
    if is_placeholder(saved):
        return
    if metric.device.type == "meta":
        metric.cpu()
    metric.reset()
    metric._store(*_loaded(metric, saved))


def _loaded(metric: "StatefulMetric", saved: Any) -> tuple[MetricState, int]:
    """The state that `saved` stands for, and its number of updates."""
    empty = metric._empty_state
    # A single zero is no valid vector, so `compute` will report the damage.
    damaged = empty._replace(restored=empty.restored.new_zeros(1)), 0
    header = serialisation.header(saved)
    if header is None:
        return damaged
    saved = saved.as_subclass(Tensor).to(empty.restored.device, copy=True)
    if not serialisation.has_right_checksum(saved):
        return damaged
    if header.flags & BUNDLE:
        shares, rank = serialisation.unbundled(saved), ranks.own_rank(metric.process_group) or 0
        return _loaded(metric, shares[rank]) if rank < len(shares) else (empty, 0)
    totals, flags, updates = serialisation.decode(saved), header.flags, max(1, header.updates)
    fits = header.fingerprint == metric._fingerprint or any(
        header.fingerprint == fingerprint_of(each, metric._layout) for each in metric._earlier_count_options()
    )
    if fits and not serialisation.is_intact(totals, metric._layout, header.version):
        return damaged
    if not totals.sums[0]:
        return empty, 0
    if fits and not metric.sync_on_compute and serialisation.is_share_of(ranks.own_rank(), flags):
        # A rank that scores alone takes back its own share.
        if not flags & FINISHED:
            return empty._replace(own=totals.without_step_log(), partial=PARTIAL), updates
        flags = WHOLE | FINISHED
    fingerprint = metric._fingerprint if fits else header.fingerprint
    return empty._replace(restored=serialisation.encode(totals, fingerprint, flags, updates)), updates


def every_rank_is_saving() -> bool:
    """Whether all ranks are calling `state_dict` now, so that it may gather their counts.

    True inside `get_model_state_dict` of a sharded model, and when Lightning's spawned ranks hand their
    model back to the main process.
    """
    if callers.is_handing_back_a_spawned_model():
        return True
    model = callers.model_being_saved()
    if model is None:
        return False
    from torch.distributed.fsdp import FullyShardedDataParallel
    from torch.distributed.tensor import DTensor

    return any(isinstance(each, DTensor) for each in model.parameters()) or any(
        isinstance(each, FullyShardedDataParallel) for each in model.modules()
    )


def is_listing_state() -> bool:
    """Whether `torch.distributed.checkpoint` is listing a model's buffers, among which the counts must be.

    `set_model_state_dict` restores the prefix of a wrapper, such as DDP's, only to keys that it finds there.
    """
    return callers.is_listing_model_state()


class AnyLength(Tensor):
    """A tensor that a distributed checkpoint stores as an object, so that it loads over one of any length.

    Anywhere else it is saved as a plain tensor.
    """

    def __create_write_items__(self, name: str, unused: Any) -> list[Any]:
        from torch.distributed.checkpoint.metadata import MetadataIndex
        from torch.distributed.checkpoint.planner import WriteItem, WriteItemType

        return [WriteItem(index=MetadataIndex(name), type=WriteItemType.BYTE_IO)]

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self.clone()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.as_subclass(Tensor).__reduce_ex__(protocol)


def placeholder() -> Tensor:
    """Stands for the counts in `named_buffers`. A metric gets it back if the checkpoint has no counts."""
    return torch.zeros((), dtype=torch.int64, device="cpu").as_subclass(AnyLength)


def is_placeholder(value: Any) -> bool:
    return isinstance(value, AnyLength) and not value.ndim

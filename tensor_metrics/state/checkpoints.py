"""Saves a metric's counts in a `state_dict`, and loads them again."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..support import callers
from ..support.fingerprint import digest, spelled
from . import ranks, saved_format
from .metric_state import PARTIAL, MetricState
from .saved_format import BUNDLE, FINISHED, WHOLE

KEY = "tally"
"""The key of the serialised totals in a `state_dict`. Released checkpoints use it, so it cannot change."""


def fingerprint_of(count_options: Mapping[str, Any], layout: saved_format.Layout) -> int:
    return int(digest(spelled({**count_options, "keep": layout.keeps_samples})), 16)


def serialised(
    state: MetricState, fingerprint: int, updates: int, *, has_all_ranks: bool, finished: bool
) -> Tensor:
    """The state as one vector. `finished` says that the metric is about to be reset."""
    is_whole = has_all_ranks and not state.partial.numel()
    flags = (WHOLE if is_whole else saved_format.share_flags(ranks.own_rank())) | finished * FINISHED
    state = state.folded(fingerprint)
    if state.restored.numel():
        # Restored counts that are unusable or finished are saved unchanged, and so keep their flags.
        return state.restored.clone()
    return saved_format.encode(state.own, fingerprint, flags, updates)


class Loader(NamedTuple):
    """What decides whether saved counts fit a metric, and which of them are its own."""

    empty: MetricState
    layout: saved_format.Layout
    fingerprint: int
    earlier_options: Callable[[], Iterable[Mapping[str, Any]]]
    """Gives the options as past releases spelt them. That may take long, so it is called only if needed."""
    scores_alone: bool
    rank_in_group: int

    def loaded(self, saved: Any) -> tuple[MetricState, int]:
        """The state that the value under `KEY` stands for, and its number of updates.

        Counts that are damaged or do not fit raise only at `compute`, so that the model's weights still load.
        """
        empty = self.empty
        # A single zero is no valid vector, so `compute` will report the damage.
        damaged = empty._replace(restored=empty.restored.new_zeros(1)), 0
        header = saved_format.header(saved)
        if header is None:
            return damaged
        saved = saved.as_subclass(Tensor).to(empty.restored.device, copy=True)
        if not saved_format.has_right_checksum(saved):
            return damaged
        if header.flags & BUNDLE:
            shares = saved_format.unbundled(saved)
            return self.loaded(shares[self.rank_in_group]) if self.rank_in_group < len(shares) else (empty, 0)
        totals, flags, updates = saved_format.decode(saved), header.flags, max(1, header.updates)
        fits = header.fingerprint == self.fingerprint or any(
            header.fingerprint == fingerprint_of(each, self.layout) for each in self.earlier_options()
        )
        if fits and not saved_format.is_intact(totals, self.layout, header.version):
            return damaged
        if not totals.sums[0]:
            return empty, 0
        if fits and self.scores_alone and saved_format.is_share_of(ranks.own_rank(), flags):
            # A rank that scores alone takes back its own share.
            if not flags & FINISHED:
                return empty._replace(own=totals.without_step_log(), partial=PARTIAL), updates
            flags = WHOLE | FINISHED
        fingerprint = self.fingerprint if fits else header.fingerprint
        return empty._replace(restored=saved_format.encode(totals, fingerprint, flags, updates)), updates


# `torch.distributed.checkpoint` needs help with counts, which differ by rank and have no fixed length.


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

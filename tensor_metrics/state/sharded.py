"""What `torch.distributed.checkpoint` needs to save counts, which differ by rank and have no fixed length."""

from typing import Any

import torch
from torch import Tensor

from ..support import callers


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

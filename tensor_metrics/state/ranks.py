"""How a tensor reaches the other ranks."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torchmetrics.utilities.distributed import gather_all_tensors

from ..kernels.backend import HOST

Gather = Callable[..., list[Tensor]]


def own_rank(group: Any = None) -> int | None:
    return dist.get_rank(group) if dist.is_available() and dist.is_initialized() else None


def sync_device(held: torch.device, group: Any) -> torch.device:
    """Where to send a tensor from: a device that the group supports, of the same type on every rank."""
    types = [pair.split(":")[0] for pair in dist.get_backend_config(group).split(",")]
    if "cpu" in types:
        return HOST
    if held.type == types[0]:
        return held
    group = group or dist.group.WORLD
    return getattr(group, "bound_device_id", None) or torch.device(types[0])


def gather(values: Tensor, group: Any = None) -> list[Tensor]:
    """Every rank's `values`, on the device of this rank's."""
    sent = values.to(sync_device(values.device, group))
    return [each.to(values.device) for each in gather_all_tensors(sent, group)]


def gather_with(users: Gather | None, device: torch.device) -> Gather:
    """The user's function, which gets its tensor on `device`; or `gather`, if the user gave none."""
    if users is None or users is gather_all_tensors:
        return gather
    return lambda values, group: [each.to(values.device) for each in users(values.to(device), group=group)]


def gather_within(patience: timedelta, key: str, values: Tensor, group: Any = None) -> list[Tensor]:
    """Gather int64 vectors, or raise a `DistError` if a rank does not join within `patience`.

    The vectors go through the process group's key-value store, because a collective call that some rank
    misses would spoil all later ones. `key` must be new, and the same on every rank.
    """
    store = dist.distributed_c10d._get_default_store()
    store.set(f"{key}/{dist.get_rank()}", values.cpu().numpy().tobytes())  # type: ignore[arg-type]
    keys = [f"{key}/{rank}" for rank in dist.get_process_group_ranks(group or dist.group.WORLD)]
    store.wait(keys, patience)
    return [torch.tensor(np.frombuffer(store.get(each), np.int64), device=values.device) for each in keys]

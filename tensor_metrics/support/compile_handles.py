"""Scalar tensors that name metrics, so that a compiled graph takes its metric as an ordinary input."""

import secrets
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torchmetrics import MetricCollection

_owners: WeakValueDictionary[int, Any] = WeakValueDictionary()


def new_handle(owner: Any) -> Tensor:
    # Random, so that a graph from another process can name no metric of this one.
    number = secrets.randbits(62)
    _owners[number] = owner
    with torch.inference_mode(False):
        return torch.tensor(number, device="cpu")


def owner_of(handle: Tensor) -> Any:
    return _owners[int(handle)]


def members_of(collection: MetricCollection) -> list[Any]:
    """`children()` would hash each metric's state, so a compiled graph would depend on it."""
    return [getattr(collection, str(name)) for name in collection.keys(keep_base=True)]

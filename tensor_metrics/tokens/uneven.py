"""Keeps one sample with many references from padding all the others to its count."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from .tensors import unwrap

Method = TypeVar("Method", bound=Callable[..., Tensor])

# Below this many slots of padding, or this many times the real references, splitting is not worth it.
_SPARE_SLOTS = 20_000
_SPARE_FACTOR = 4


def _similar_counts(target: Any) -> list[list[int]]:
    """The samples' indices, grouped by their number of references to within a factor of two."""
    if not isinstance(target, Sequence) or isinstance(target, str) or len(target) < 32:
        return []
    counts = [
        len(sample) if isinstance(sample, (list, tuple)) and sample and type(sample[0]) is not int else 1
        for sample in target
    ]
    if max(counts) * len(counts) < max(_SPARE_SLOTS, _SPARE_FACTOR * sum(counts)):
        return []
    groups = defaultdict(list)
    for index, count in enumerate(counts):
        groups[count.bit_length()].append(index)
    return list(groups.values())


def _fits(value: Any, rows: int) -> bool:
    return value is None or (
        isinstance(value, Tensor | Sequence) and getattr(value, "ndim", 1) > 0 and len(value) == rows
    )


def _take(value: Any, indices: list[int]) -> Any:
    if value is None:
        return None
    return value[indices] if isinstance(value, Tensor) else [value[index] for index in indices]


def in_even_groups(method: Method) -> Method:
    """For a method from `(preds, target, preds_mask, target_mask)` to one result for each row."""

    @wraps(method)
    def call(self: Any, preds: Any, target: Any, *masks: Any, **options: Any) -> Tensor:
        groups = [] if isinstance(target, Tensor) else _similar_counts(unwrap(target))
        inputs = [unwrap(value) for value in (preds, target, *masks)] if groups else []
        # Input that does not line up goes on whole, to the error that describes it.
        if not groups or not all(_fits(value, len(target)) for value in inputs):
            return method(self, preds, target, *masks, **options)
        results = [method(self, *(_take(value, group) for value in inputs), **options) for group in groups]
        order = torch.tensor([index for group in groups for index in group], device=results[0].device)
        return torch.cat([result.to(order.device) for result in results])[order.argsort()]

    return cast(Method, call)

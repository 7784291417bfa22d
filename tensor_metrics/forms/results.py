"""The dtype and device of a result, and the shape that `torch.compile` must know before a call runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torchmetrics import MetricCollection

from ..batch.all_pairs import AllPairs
from ..batch.batch import Batch
from ..state.module import StatefulMetric, outputs_of_forward, outputs_of_update
from ..support.checks import float_dtype, settle
from ..support.compile_handles import members_of
from .signatures import Values


@dataclass(frozen=True, kw_only=True)
class ResultOptions:
    """The form of a result.

    Args:
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

    score_dtype: torch.dtype = torch.float32

    def __post_init__(self) -> None:
        settle(self, score_dtype=float_dtype("score_dtype", self.score_dtype))


def delivered(scores: Tensor, dtype: torch.dtype, device: torch.device) -> Tensor:
    # Even a `.to()` that changes nothing costs a twentieth of a small call, and `.float()` is cheaper.
    if scores.dtype is not dtype:
        scores = scores.float() if dtype is torch.float32 else scores.to(dtype=dtype)
    return scores if scores.device == device else scores.to(device)


def empty_scores(values: Values, shape: tuple[int, ...]) -> Tensor:
    dtype = float_dtype("score_dtype", values["score_dtype"])
    return torch.empty(shape, dtype=dtype, device=values["preds"].device)


def one_score(values: Values) -> Tensor:
    return empty_scores(values, ())


def _each_row(values: Values) -> Tensor:
    return empty_scores(values, values["preds"].shape[:-1])


def _each_pair(values: Values) -> Tensor | None:
    preds, target = values["preds"], values["target"]
    return empty_scores(values, (*preds.shape[:-1], target.shape[-2])) if target.ndim > 1 else None


def default_outputs(returns: Any, batch_type: type[Batch]) -> Callable[[Values], Any] | None:
    """For a function that returns a score for each row or pair, or a named tuple of such scores."""
    scores = _each_pair if batch_type is AllPairs else _each_row
    if returns is Tensor:
        return scores
    fields = getattr(returns, "_fields", ())
    if fields and set(returns.__annotations__.values()) == {Tensor}:
        return lambda values: returns(*[scores(values) for _ in fields])
    return None


def _has_only_our_metrics(collection: MetricCollection) -> bool:
    return all(isinstance(each, StatefulMetric) for each in members_of(collection))


def outputs_of_collection_update(collection: MetricCollection, *args: Any, **kwargs: Any) -> tuple[()] | None:
    return outputs_of_update(collection, *args, **kwargs) if _has_only_our_metrics(collection) else None


def outputs_of_collection_forward(collection: MetricCollection, *args: Any, **kwargs: Any) -> Values | None:
    if not _has_only_our_metrics(collection):
        return None
    outputs = [outputs_of_forward(each, *args, **kwargs) for each in members_of(collection)]
    return (
        None
        if any(each is None for each in outputs)
        else dict(zip(map(str, collection.keys()), outputs, strict=True))
    )

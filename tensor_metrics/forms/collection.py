"""A collection that reads each batch once."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from functools import partial
from itertools import count
from typing import Any, ClassVar, TypeVar

import torch
import torchmetrics
from torch import Tensor
from torchmetrics import Metric

from ..batch.batch import sharing_batches
from ..state.module import (
    all_or_nothing,
    in_step_with_other_ranks,
    refuse_capture_of_copies,
    refuse_capture_of_first_update,
    share_states,
)
from ..state.undo import Lock
from ..support.compile_handles import new_handle
from ..support.fingerprint import name_of
from ..support.public_calls import traceable
from .metric import Interval, ScoreMetric
from .resampling import DEFAULT_SEED
from .results import outputs_of_collection_forward, outputs_of_collection_update

Result = TypeVar("Result")


class MetricCollection(torchmetrics.MetricCollection):
    """TorchMetrics' collection, but a batch is read, decoded, split and counted once for all members.

    A batch that any member refuses is counted by none, and threads may share the collection. Other
    libraries' metrics may be members too. `signature`, `compute_rows`, `compute_by` and
    `confidence_interval` leave those out, and give a dict of the other members' results.

    In a list, a member's key is its class's name. Members of one class add the options that they differ
    in, as in "TextROUGE_rouge1".
    """

    __jit_unused_properties__: ClassVar[list[str]] = ["metric_state", "signature"]

    def add_metrics(self, metrics: Any, *additional_metrics: torchmetrics.Metric) -> None:
        """Add members. Those that are there keep their keys."""
        metrics = [metrics] if isinstance(metrics, torchmetrics.Metric) else metrics
        if isinstance(metrics, Sequence):
            listed = [*metrics, *additional_metrics]
            single = [each for each in listed if isinstance(each, torchmetrics.Metric)]
            members: dict[str, Any] = dict(self.named_children())
            keys = member_keys(single, members)
            if keys != [type(each).__name__ for each in single]:
                # TorchMetrics would sort a dict of these members, so they are put in one by one.
                for key, metric in zip(keys, single, strict=True):
                    self[key] = metric
                metrics = [each for each in listed if not isinstance(each, torchmetrics.Metric)]
                additional_metrics = ()
        super().add_metrics(metrics, *additional_metrics)
        # TorchMetrics' constructor calls this method.
        self._handle = new_handle(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._handle = new_handle(self)

    def __getitem__(self, key: str, copy_state: bool = True) -> torchmetrics.Metric:
        if copy_state:
            refuse_capture_of_copies(self)
        return super().__getitem__(key, copy_state)

    def _lock(self) -> Lock:
        """Made at first use, so that the collection can keep TorchMetrics' constructor."""
        return vars(self).get("_made_lock") or vars(self).setdefault("_made_lock", Lock())

    def _add(self, add: Callable[[], Result], only_appends: bool) -> Result:
        def shared() -> Result:
            with sharing_batches():
                return add()

        # Run in a copied context, so that an interrupt cannot leave the shared batch in the caller's.
        with self._lock():
            return all_or_nothing(self, partial(copy_context().run, shared), only_appends=only_appends)

    @traceable(outputs_of_collection_update)
    def update(self, *args: Any, **kwargs: Any) -> None:
        """Add a batch to every member."""

        def add() -> None:
            refuse_capture_of_first_update(self)
            torchmetrics.MetricCollection.update(self, *args, **kwargs)
            share_states(self)

        self._add(add, only_appends=True)

    @torch.jit.unused
    @traceable(outputs_of_collection_forward)
    def forward(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Add a batch to every member, and return their scores of that batch alone."""
        forward = partial(super().forward, *args, **kwargs)
        return self._add(partial(in_step_with_other_ranks, self.children(), forward), only_appends=False)

    def compute(self) -> dict[str, Any]:
        """Every member's score. No other thread can add a batch meanwhile."""
        with self._lock():
            return super().compute()

    def reset(self) -> None:
        """Reset every member."""
        with self._lock():
            super().reset()

    def _of_our_members(self, result_of: Callable[[ScoreMetric], Result]) -> dict[str, Result]:
        with self._lock():
            members = self.items(copy_state=False)
            return {key: result_of(each) for key, each in members if isinstance(each, ScoreMetric)}

    @property
    def signature(self) -> dict[str, str]:
        """Each member's signature, under its key in `compute`."""
        return self._of_our_members(lambda each: each.signature)

    def compute_rows(self) -> dict[str, Tensor]:
        """Each member's score of each row. Under DDP, call it on every rank."""
        return self._of_our_members(lambda each: each.compute_rows())

    def compute_by(self, labels: Iterable[Hashable]) -> dict[str, dict[Any, Tensor]]:
        """Each member's score of the rows with each label, as `result[key][label]`.

        Under DDP, call it on every rank, with all the labels.
        """
        labels = list(labels) if isinstance(labels, Iterator) else labels
        return self._of_our_members(lambda each: each.compute_by(labels))

    def confidence_interval(
        self, *, confidence: float = 0.95, resamples: int = 1000, seed: int = DEFAULT_SEED
    ) -> dict[str, Interval]:
        """The ends of each member's percentile bootstrap interval. Under DDP, call it on every rank."""
        return self._of_our_members(
            lambda each: each.confidence_interval(confidence=confidence, resamples=resamples, seed=seed)
        )


def member_keys(new: Sequence[Metric], members: Mapping[str, Metric]) -> list[str]:
    """A key for each new metric: its class's name, then what tells it from the others of that name.

    Where no option does, it is a number.
    """
    everyone = [*members.values(), *new]
    claims = Counter([*members, *(type(each).__name__ for each in new)])
    names = []
    for metric in new:
        name = type(metric).__name__
        if claims[name] > 1:
            peers = [each for each in everyone if type(each) is type(metric)]
            if sum(each is metric for each in peers) > 1:
                raise ValueError(f"One {name} is listed twice, and would count a batch twice. Clone it.")
            name = "_".join([name, *_differences(metric, peers)])
        names.append(name)

    claims, keys = Counter([*members, *names]), list[str]()
    for name in names:
        numbered = (f"{name}_{number}" for number in count(1))
        free = (key for key in numbered if key not in claims and key not in keys)
        keys.append(name if claims[name] == 1 else next(free))
    return keys


def _differences(metric: Metric, peers: Sequence[Metric]) -> list[str]:
    """The metric's spelling of each option that its peers do not all share."""
    options = inspect.signature(type(metric)).parameters
    differing = [name for name in options if len({_spelt(each, name) for each in peers}) > 1]
    return [spelling for name in differing if (spelling := _spelt(metric, name))]


def _spelt(metric: Metric, option: str) -> str:
    """An option as part of a key. Empty if it is off, or has no short spelling, as a corpus has none."""
    value: Any = vars(metric).get(option)
    value = name_of(getattr(value, "name_or_path", value))
    if isinstance(value, bool):
        value = option if value else ""
    elif isinstance(value, int | float):
        value = f"{option}_{value:g}"
    elif isinstance(value, str) and value == "none":
        value = f"{option}_none"
    # A module's name may hold no dot, and loggers refuse most other punctuation.
    return re.sub(r"[^\w-]+", "_", value).strip("_") if isinstance(value, str) else ""

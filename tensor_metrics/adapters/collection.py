"""A collection that reads each batch once."""

from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import torch
import torchmetrics

from ..inputs.batch import sharing_batches
from ..state.all_or_nothing import all_or_nothing
from ..state.locks import Lock
from ..state.module import share_states
from ..state.syncing import in_step_with_other_ranks
from ..support.eager import eager

Result = TypeVar("Result")


class MetricCollection(torchmetrics.MetricCollection):
    """TorchMetrics' collection, but a batch is read, decoded, split and counted once for all members.

    A batch that any member refuses is counted by none, and threads may share the collection. Other
    libraries' metrics may be members too.
    """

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

    @eager
    def update(self, *args: Any, **kwargs: Any) -> None:
        """Add a batch to every member."""

        def add() -> None:
            torchmetrics.MetricCollection.update(self, *args, **kwargs)
            share_states(self)

        self._add(add, only_appends=True)

    @torch.jit.unused
    @eager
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

"""A collection that reads each batch once."""

from typing import Any

import torchmetrics

from .eager import eager
from .inputs.batch import sharing_batches
from .state.module import all_or_nothing


class MetricCollection(torchmetrics.MetricCollection):
    """TorchMetrics' collection, but a batch is read, decoded, split and counted once for all members.

    A batch that any member refuses is counted by none. Other libraries' metrics may be members too.
    """

    @eager
    def update(self, *args: Any, **kwargs: Any) -> None:
        """Add a batch to every member."""
        with sharing_batches(), all_or_nothing(self):
            super().update(*args, **kwargs)

    @eager
    def forward(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Add a batch to every member, and return their scores of that batch alone."""
        with sharing_batches(), all_or_nothing(self):
            return super().forward(*args, **kwargs)

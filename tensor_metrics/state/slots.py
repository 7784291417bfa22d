"""Keeps a `MetricState` in a metric's attributes, one for each field, where TorchMetrics looks for state."""

from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import Any

from ..kernels.backend import HOST
from ..support.fingerprint import digest, is_users_own
from .metric_state import MetricState
from .saved_format import Layout
from .totals import Totals

_FIELDS = (*Totals._fields, *MetricState._fields[1:])


class Slots:
    """The names of the attributes that hold a `MetricState`. Each ends in the metric's fingerprint.

    A collection lets metrics share counts (a compute group) when their states have equal names and, after
    the first batch, equal values. The fingerprint keeps metrics with other options out of the group.
    """

    def __init__(self, fingerprint: int, metric_class: type) -> None:
        suffix = f"{fingerprint:015x}"
        if is_users_own(metric_class):
            # A user's subclass may count differently under the same options.
            suffix = digest(f"{suffix} {metric_class.__module__}.{metric_class.__qualname__}")
        self._name_of = {field: f"{field}_{suffix}" for field in _FIELDS}
        self.names = tuple(self._name_of.values())
        self.sums, self.partial = self._name_of["sums"], self._name_of["partial"]
        self._values = itemgetter(*self.names)
        self.readings = f"readings_{suffix}"
        """Holds no part of the `MetricState`, but what `replays.py` needs to add a CUDA graph's counts."""

    def declarations(self, layout: Layout) -> Iterator[tuple[str, Any, str]]:
        """The arguments of `Metric.add_state` for each field that a metric with this layout uses."""
        empty = MetricState.empty(layout.statistics, HOST)
        yield self.sums, empty.own.sums, "sum"
        yield self._name_of["restored"], empty.restored, "cat"
        yield self.partial, empty.partial, "cat"
        for field in (*_kept_fields(layout), "step_log"):
            yield self._name_of[field], [], "cat"
        yield self.readings, [], "cat"

    def read(self, attributes: Mapping[str, Any]) -> MetricState:
        values = self._values(attributes)
        return MetricState(Totals(*values[:-3]), *values[-3:])

    def read_exported(self, states: Mapping[str, Any], layout: Layout) -> MetricState | None:
        """The state in another metric's `metric_state`, or None if that metric has other options."""
        needed = ("sums", "restored", "partial", *_kept_fields(layout))
        if not all(self._name_of[field] in states for field in needed):
            return None
        return self.read({name: states.get(name, []) for name in self.names})

    def attributes_of(self, state: MetricState) -> Iterator[tuple[str, Any]]:
        """The names and values of the attributes that make a metric hold `state`."""
        return zip(self.names, state.own + state[1:], strict=True)


def _kept_fields(layout: Layout) -> tuple[str, ...]:
    return ("samples", "sample_ids", "hashes") * layout.keeps_samples + ("tokens",) * layout.keeps_tokens

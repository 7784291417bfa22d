"""The counts that replays of a CUDA graph add.

A replay runs no Python, so it cannot replace a metric's state. It adds to a `Counter` in place, which is
never cleared. A metric holds a *reading* of that counter, and its replayed counts are what the counter has
gained since. `reset` takes a new reading.

Readings are plain tensors that never change, so TorchMetrics shares, copies and restores them as it does
any state. The members of a compute group thus all follow the one counter that their graph adds to.
"""

from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..kernels.types import LIMIT
from .metric_state import PARTIAL, MetricState

Readings = list[Tensor]
"""For each counter that a metric follows, the counter's number and then a copy of its values."""

_numbers = count()
# A graph holds only the address of a counter, so one that a graph adds to must never be freed.
_captured: dict[int, "Counter"] = {}
# Magnitudes are added without this many low bits, so that their sum cannot wrap.
_COARSE = 32


class Counter:
    """The sums of all replayed batches, then the sums of their magnitudes, then the number of batches.

    The first sums may wrap, which leaves their differences exact. The magnitudes tell when a difference is
    out of range.
    """

    def __init__(self, statistics: int, device: torch.device) -> None:
        """Never call this during a capture: each replay would clear the counter again."""
        # A tensor that is made in inference mode could not be added to outside it.
        with torch.inference_mode(False):
            self.values = torch.zeros(2 * (1 + statistics) + 1, dtype=torch.int64, device=device)
        self._number = next(_numbers)
        self._first_reading = torch.tensor(self._number, device="cpu"), torch.zeros_like(self.values)
        self.beside_other_ranks = False

    def capture(self, sums: Tensor, readings: Readings, beside_other_ranks: bool) -> Readings:
        """Have each replay add a batch's `sums`. Returns `readings`, with one of this counter."""
        _captured[self._number] = self
        self.beside_other_ranks |= beside_other_ranks
        self.values.add_(pad(torch.cat([sums, sums.abs() >> _COARSE]), (0, 1), value=1))
        if any(counter is self for counter, _ in _followed(readings)):
            return readings
        return [*readings, *self._first_reading]


def _followed(readings: Readings) -> Iterator[tuple[Counter, Tensor]]:
    for number, values in zip(readings[::2], readings[1::2], strict=True):
        yield _captured[int(number)], values


def read_again(readings: Readings) -> Readings:
    """Readings of the same counters as they are now, since which nothing has been replayed."""
    now = list(readings)
    now[1::2] = [counter.values.clone() for counter, _ in _followed(readings)]
    return now


def with_replays(state: MetricState, readings: Readings) -> MetricState:
    """`state`, plus what has been replayed since the readings. Nothing is read back from the GPU."""
    for counter, before in _followed(readings):
        sums, magnitudes = (counter.values - before)[:-1].chunk(2)
        sums = sums.masked_fill(magnitudes >= LIMIT >> _COARSE, LIMIT)
        replayed = MetricState.empty(len(sums) - 1, sums.device)
        partial = PARTIAL if counter.beside_other_ranks else replayed.partial
        state = state.plus(replayed._replace(own=replayed.own._replace(sums=sums), partial=partial))
    return state


def replayed_batches(readings: Readings) -> int:
    return sum(int(counter.values[-1] - before[-1]) for counter, before in _followed(readings))

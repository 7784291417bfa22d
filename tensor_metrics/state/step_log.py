"""The step log: in which step of an evaluation loop each of a metric's batches was counted.

A trainer's integration publishes the current `Step`, and a metric logs it at each update. The log is
state like any other: a compute group shares it, and `reset` clears it. It shows when one metric has mixed
two data loaders, and `sampler_repeats.py` reads it to find the rows that a sampler repeated.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .totals import Log, moved

# Special values of `Step.repeat` and `Step.original`, which otherwise hold a row's index in the data set.
NO_ROW = -1
ANY_ROW = -2


class Step(NamedTuple):
    """The rows of a data set that a loop has just handed to this rank."""

    run: int
    """Numbers the evaluation loops that this process has run."""
    loader: int
    """The index of the data loader."""
    number: int
    """The index of the batch in its loader."""
    places: Sequence[int] = ()
    """Each row's index in the data set. Empty unless a known sampler divides the rows among ranks."""
    repeat: int = NO_ROW
    """The last row's place, if that row is a repeat that only evens out the ranks.

    Where `places` is unknown, `ANY_ROW` says that some row may be a repeat.
    """
    original: int = NO_ROW
    """The first row's place, if another rank repeats it."""

    def needs_identities(self) -> bool:
        """Whether the step has a repeat or its original, which must be found among its outputs."""
        return max(self.repeat, self.original) >= 0


_loops: dict[int | None, Callable[[], Step | None]] = {}
"""The function that gives the current step, for each thread, since each may run a trainer."""


def publish(step: Callable[[], Step | None]) -> None:
    """Tell metrics how to get the current step. `step` is called only when a metric is updated."""
    _loops[threading.get_ident()] = step


def current_step() -> Step | None:
    """The step of this thread's loop or, in a thread that runs no loop, of the main thread's."""
    if not _loops:
        return None
    step = _loops.get(threading.get_ident()) or _loops.get(threading.main_thread().ident)
    return step() if step else None


# The log


class Entry(NamedTuple):
    """One update and its `Step`. A log stores the numbers, then the lists' lengths, then the lists."""

    run: int
    loader: int
    merged: int = False
    """Whether the update came through `merge_state`, in which case mixing loaders is intended."""
    number: int = 0
    rows: int = 0
    """The number of the data set's rows in the step, or 0 if their places are unknown."""
    repeat: int = NO_ROW
    original: int = NO_ROW
    outputs: int = 0
    """The number of rows that the metric was given."""
    places: Any = ()
    """`Step.places`, logged only if the metric keeps its rows."""
    stats: Any = ()
    """Every output's statistics, logged only if rows are not kept and a repeat must be subtracted."""
    identities: Any = ()
    """Hashes of each output's references and prediction, only in a step with a repeat or an original."""


_NUMBERS = Entry._fields.index("places")


def _encoded(updates: Sequence[Entry], device: torch.device) -> Log:
    """The log of these entries. Their lists may be tensors on a GPU, which are not read back."""
    parts: list[Any] = []
    for entry in updates:
        lists = entry.places, entry.stats, entry.identities
        parts += [[*entry[:_NUMBERS], *map(len, lists)], *filter(len, lists)]
    tensors = [
        part if isinstance(part, Tensor) else torch.tensor(part, dtype=torch.int64, device="cpu")
        for part in parts
    ]
    return [torch.cat([moved(each, device) for each in tensors])] if tensors else []


def entries(step_log: Log) -> Iterator[Entry]:
    values = (value for chunk in step_log for value in chunk.tolist())
    while head := list(islice(values, len(Entry._fields))):
        yield Entry._make([*head[:_NUMBERS], *(list(islice(values, size)) for size in head[_NUMBERS:])])


def log_of_update(step: Step, stats: Tensor, identities: Tensor | None, keeps_samples: bool) -> Log:
    """A log with one entry, for an update with these statistics."""
    entry = Entry(
        **{**step._asdict(), "places": step.places if keeps_samples else ()},
        rows=len(step.places),
        outputs=len(stats),
        stats=stats.flatten() if step.repeat >= 0 and not keeps_samples else (),
        identities=identities.flatten() if identities is not None and step.needs_identities() else (),
    )
    return _encoded([entry], stats.device)


# Loaders


def refuse_mixed_loaders(step_log: Log) -> None:
    """Raise if one run of a loop has fed the metric from two data loaders."""
    first: dict[int, int] = {}
    for entry in entries(step_log):
        if not entry.merged and first.setdefault(entry.run, entry.loader) != entry.loader:
            raise ValueError(
                f"This metric has counted rows of the data loaders {first[entry.run]} and {entry.loader}, so "
                "its score would mix them. Give each loader its own instance, as in self.metrics"
                "[dataloader_idx]. For one score of both, join the data sets, or merge_state the instances."
            )


def marked_as_merged(step_log: Log, device: torch.device) -> Log:
    return _encoded([entry._replace(merged=True) for entry in entries(step_log)], device)


def loaders_only(step_logs: Sequence[Log], device: torch.device) -> Log:
    """The log of a synced state, which only names the loaders. The first rank with a log supplies them."""
    logged = entries(next(filter(None, step_logs), []))
    return _encoded(list(dict.fromkeys(Entry(each.run, each.loader, each.merged) for each in logged)), device)

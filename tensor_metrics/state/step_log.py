"""Where in an evaluation loop each batch was counted, and what follows from that for all ranks' rows.

A trainer's integration publishes the current `Step`. A metric notes it in a log, its trail, which is
state like any other: a compute group shares it, and `reset` clears it. The trails are read when the
ranks are gathered anyway, so that all of them decide alike without another collective call.
"""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .fixed_point import in_range
from .ranks import own_rank
from .totals import ON_TRAIL, UNKNOWN, Log, Totals, moved

NO_ROW = -1
ANY_ROW = -2


class Step(NamedTuple):
    """The rows of a data set that a loop has just handed to this rank."""

    run: int
    """Tells this run of the loop from this process's others."""
    loader: int
    number: int
    places: Sequence[int] = ()
    """Each row's index in the data set. Empty if the rows are not shared out, or in an unknown way."""
    repeat: int = NO_ROW
    """The last row's place, if it only evens out the ranks. Without `places`, `ANY_ROW` if one might."""
    original: int = NO_ROW
    """The first row's place, if another rank repeats it."""

    def needs_hashes(self) -> bool:
        return max(self.repeat, self.original) >= 0


_loops: dict[int | None, Callable[[], Step | None]] = {}
"""By thread, since each may run a trainer of its own."""


def publish(step: Callable[[], Step | None]) -> None:
    """Metrics will call `step` at each update, so a program without any pays nothing to work it out."""
    _loops[threading.get_ident()] = step


def current_step() -> Step | None:
    """A thread that runs no loop works for that of the main thread."""
    if not _loops:
        return None
    step = _loops.get(threading.get_ident()) or _loops.get(threading.main_thread().ident)
    return step() if step else None


# The log


class _Entry(NamedTuple):
    """One update. The log holds its numbers, the lengths of its lists, and then those lists."""

    run: int
    loader: int
    merged: int = False
    """Whether it came from another metric, so that its loader is meant to mix with others."""
    number: int = 0
    rows: int = 0
    repeat: int = NO_ROW
    original: int = NO_ROW
    outputs: int = 0
    places: Any = ()
    """If rows are kept."""
    stats: Any = ()
    """Those of all outputs, if rows are not kept and some may have to be taken off."""
    hashes: Any = ()
    """Of each output's references, in a step with a repeat or an original."""


_NUMBERS = _Entry._fields.index("places")


def _encoded(entries: Sequence[_Entry], device: torch.device) -> Log:
    """An entry's lists may be tensors on `device`, which are not read."""
    parts: list[Any] = []
    for entry in entries:
        lists = entry.places, entry.stats, entry.hashes
        parts += [[*entry[:_NUMBERS], *map(len, lists)], *filter(len, lists)]
    tensors = [
        part if isinstance(part, Tensor) else torch.tensor(part, dtype=torch.int64, device="cpu")
        for part in parts
    ]
    return [torch.cat([moved(each, device) for each in tensors])] if tensors else []


def _entries(trail: Log) -> Iterator[_Entry]:
    values = (value for chunk in trail for value in chunk.tolist())
    while head := list(islice(values, len(_Entry._fields))):
        yield _Entry._make([*head[:_NUMBERS], *(list(islice(values, size)) for size in head[_NUMBERS:])])


def noted(step: Step, stats: Tensor, hashes: Tensor | None, keeps_samples: bool) -> Log:
    """The trail of one update."""
    entry = _Entry(
        **{**step._asdict(), "places": step.places if keeps_samples else ()},
        rows=len(step.places),
        outputs=len(stats),
        stats=stats.flatten() if step.repeat >= 0 and not keeps_samples else (),
        hashes=hashes if hashes is not None and step.needs_hashes() else (),
    )
    return _encoded([entry], stats.device)


# Loaders


def refuse_mixed_loaders(trail: Log) -> None:
    first: dict[int, int] = {}
    for entry in _entries(trail):
        if not entry.merged and first.setdefault(entry.run, entry.loader) != entry.loader:
            raise ValueError(
                f"This metric has counted rows of the data loaders {first[entry.run]} and {entry.loader}, so "
                "its score would mix them. Give each loader its own instance, as in self.metrics"
                "[dataloader_idx]. For one score of both, join the data sets, or merge_state the instances."
            )


def as_merged(trail: Log, device: torch.device) -> Log:
    return _encoded([entry._replace(merged=True) for entry in _entries(trail)], device)


def loaders_only(trails: Sequence[Log], device: torch.device) -> Log:
    """What is left to know of trails that have been applied: those of the first rank that has any."""
    entries = _entries(next(filter(None, trails), []))
    return _encoded(
        list(dict.fromkeys(_Entry(each.run, each.loader, each.merged) for each in entries)), device
    )


# The sampler's repeats


@cache
def ask_for_sample_ids() -> None:
    """Cached, to say it once."""
    if own_rank():
        return
    warnings.warn(
        "The sampler repeats rows to even out the ranks, and they count twice, as the metric cannot tell "
        "which outputs are theirs. That takes a standard sampler, the same number of outputs from every "
        "row, and with several loaders, updates in the step itself. Build the metric with "
        "keep_samples=True, and pass each output's index in the data set as sample_ids.",
        stacklevel=2,
    )


class _Updates(NamedTuple):
    """All those of one step on one rank."""

    ordinal: int
    """That of the pass over a loader, which unlike a run's number is the same on every rank."""
    step: _Entry
    per_row: int
    """The number of outputs from each row, or -1 if that is unknown."""


def _steps(trail: Log) -> Iterator[_Updates]:
    passes: dict[tuple[int, ...], int] = {}
    shared_out = (entry for entry in _entries(trail) if entry.rows or entry.repeat != NO_ROW)
    for key, group in groupby(shared_out, lambda each: (each.run, each.loader, each.merged, each.number)):
        updates = list(group)
        rows, outputs = updates[0].rows, [each.outputs for each in updates]
        step = updates[0]._replace(
            outputs=sum(outputs),
            stats=[value for each in updates for value in each.stats],
            hashes=[value for each in updates for value in each.hashes],
        )
        # Several updates with one output for each row are most likely rounds over the whole batch.
        in_rounds = rows > 1 and len(outputs) > 1 and set(outputs) == {rows}
        per_row = -1 if not rows or step.outputs % rows or in_rounds else step.outputs // rows
        yield _Updates(passes.setdefault(key[:-1], len(passes)), step, per_row)


def _repeated_outputs(steps: list[_Updates]) -> tuple[list[Sequence[int]], bool] | None:
    """For each step those that came from a repeat, and whether the outputs seem to be in order.

    A repeat has the references of its original. Without references, the order is taken on trust.
    """
    counts = {(ordinal, per_row) for ordinal, _, per_row in steps}
    if len(counts) != len(dict(counts)) or -1 in dict(counts).values():
        return None
    originals = {(ordinal, step.original): step.hashes for ordinal, step, _ in steps}
    repeated: list[Sequence[int]] = []
    in_order = True
    for ordinal, step, per_row in steps:
        outputs: Sequence[int] = range(step.outputs - per_row, step.outputs) if step.repeat >= 0 else ()
        original = originals.get((ordinal, step.repeat), [])
        if outputs and step.hashes and step.hashes[-per_row:] != original[:per_row]:
            known, in_order = set(original), False
            outputs = [at for at, each in enumerate(step.hashes) if each in known]
            if len(outputs) != per_row:
                return None
        repeated.append(outputs)
    return repeated, in_order


def as_in_one_process(total: Totals, trails: Sequence[Log]) -> Totals:
    """The sum of the ranks' tallies without the sampler's repeats, and its rows in the data set's order.

    If any repeat cannot be told from the other outputs, nothing is dropped.
    """
    steps = [updates for trail in trails for updates in _steps(trail)]
    if not steps or not in_range(total.sums):
        return total.unordered()
    found = _repeated_outputs(steps)
    if found is None:
        if any(step.repeat != NO_ROW for _, step, _ in steps):
            ask_for_sample_ids()
        return total.unordered()
    repeated, in_order = found
    if not total.samples:
        sums = total.sums
        for (_, step, _), outputs in zip(steps, repeated, strict=True):
            if outputs:
                stats = sums.new_tensor(step.stats).view(step.outputs, -1)
                sums = sums - Totals.of(stats[list(outputs)], False).sums
        return total._replace(sums=sums)
    keys = [
        None if at in outputs else (ordinal, step.places[at // per_row])
        for (ordinal, step, per_row), outputs in zip(steps, repeated, strict=True)
        for at in range(step.outputs)
    ]
    order = [at for _, at in sorted((key, at) for at, key in enumerate(keys) if key)]
    on_trail, ids = total.ids() == ON_TRAIL, total.unordered().ids()
    placed = on_trail.nonzero()[total.sums.new_tensor(order), 0]
    ids = ids.masked_fill(on_trail, UNKNOWN) if in_order else ids
    return total._replace(sample_ids=[ids]).taken(torch.cat([placed, (~on_trail).nonzero()[:, 0]]))

"""Where in an evaluation loop each batch was counted, and what follows from that for all ranks' rows.

A trainer's integration tells a metric each `Step`. The metric notes it in a log, its trail, which is
state like any other: a compute group shares it, and `reset` clears it. The trails are read when the
ranks are gathered anyway, so that all of them decide alike without another collective call.
"""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from .fixed_point import in_range
from .ranks import own_rank
from .tally import ON_TRAIL, UNKNOWN, Log, Tally, as_log, moved


class Step(NamedTuple):
    """The rows of a data set that a loop has just handed to this rank."""

    run: int
    """Tells this run of the loop from this process's others."""
    loader: int
    number: int
    places: Sequence[int] = ()
    """Each row's index in the data set. Empty if the rows are not shared out, or in an unknown way."""
    repeats: bool = False
    """Whether the last row only evens out the ranks. Without `places`, whether any row might."""


class _Entry(NamedTuple):
    """One update. In the log, `detail` follows the rest and its own length."""

    run: int
    loader: int
    number: int
    rows: int
    repeats: int
    outputs: int
    detail: list[int]
    """The places if rows are kept. Otherwise the outputs' statistics, if some may have to be taken off."""


def noted(step: Step, stats: Tensor, keeps_samples: bool) -> Log:
    """The trail of one update."""
    head = [step.run, step.loader, step.number, len(step.places), step.repeats, len(stats)]
    places = step.places if keeps_samples else ()
    more = stats.flatten()[: None if step.repeats and step.places and not keeps_samples else 0]
    known = torch.tensor([*head, len(places) + len(more), *places], dtype=torch.int64, device="cpu")
    return [torch.cat([moved(known, stats.device), more])]


def _entries(trail: Log) -> Iterator[_Entry]:
    values, at = [value for chunk in trail for value in chunk.tolist()], 0
    while at < len(values):
        *head, length = values[at : at + 7]
        yield _Entry._make([*head, values[at + 7 : at + 7 + length]])
        at += 7 + length


def refuse_mixed_loaders(trail: Log) -> None:
    first: dict[int, int] = {}
    for entry in _entries(trail):
        if first.setdefault(entry.run, entry.loader) != entry.loader:
            raise ValueError(
                f"This metric has counted rows of the data loaders {first[entry.run]} and {entry.loader}, so "
                "its score would mix them. Give each loader its own instance, as in self.metrics"
                "[dataloader_idx]. For one score of both, join the data sets, or merge_state the instances."
            )


def without_loaders(trail: Log, like: Tensor) -> Log:
    """The trail of a metric that is merged into another, where rows of several loaders are meant to mix."""
    values = [
        value
        for entry in _entries(trail)
        for value in (
            -abs(entry.run) - (entry.loader << 32),
            0,
            *entry[2:-1],
            len(entry.detail),
            *entry.detail,
        )
    ]
    return as_log(like.new_tensor(values))


@cache
def ask_for_sample_ids() -> None:
    """Cached, to say it once."""
    if own_rank():
        return
    warnings.warn(
        "The sampler repeats rows to even out the ranks, and they count twice, as the metric cannot tell "
        "which outputs are theirs. That takes a standard sampler, and the same number of outputs from "
        "every row, in order. Build the metric with keep_samples=True, and pass each output's index in "
        "the data set as sample_ids.",
        stacklevel=2,
    )


def _steps(trail: Log) -> Iterator[tuple[int, list[_Entry]]]:
    """Each step's updates, in order, after the ordinal of its pass over a loader."""
    passes: dict[tuple[int, int], int] = {}
    updates: list[_Entry] = []
    for entry in _entries(trail):
        if updates and entry[:3] != updates[0][:3]:
            yield passes.setdefault(updates[0][:2], len(passes)), updates
            updates = []
        if entry.rows or entry.repeats:
            updates.append(entry)
    if updates:
        yield passes.setdefault(updates[0][:2], len(passes)), updates


def _outputs_per_row(updates: list[_Entry]) -> int | None:
    rows, outputs = updates[0].rows, [entry.outputs for entry in updates]
    # Several updates with one output for each row are most likely rounds over the whole batch.
    if not rows or sum(outputs) % rows or (rows > 1 and len(outputs) > 1 and set(outputs) == {rows}):
        return None
    return sum(outputs) // rows


def as_in_one_process(total: Tally, trails: Sequence[Log]) -> Tally:
    """The sum of the ranks' tallies without the sampler's repeats, and its rows in the data set's order.

    That takes the same number of outputs from every row of a pass. Otherwise nothing is dropped.
    """
    steps = [(at, updates, _outputs_per_row(updates)) for trail in trails for at, updates in _steps(trail)]
    counts = {(at, each) for at, _, each in steps}
    if not steps or not in_range(total.sums):
        return total.unordered()
    if len(counts) != len(dict(counts)) or None in dict(counts).values():
        if any(updates[0].repeats for _, updates, _ in steps):
            ask_for_sample_ids()
        return total.unordered()
    if not total.samples:
        sums = total.sums
        for _, updates, each in steps:
            if each and updates[0].repeats:
                stats = sums.new_tensor([value for entry in updates for value in entry.detail])
                sums = sums - Tally.of(stats.view(-1, len(sums) - 1)[-each:], False).sums
        return total._replace(sums=sums)
    keys: list[int] = []
    for at, (first, *_), each in steps:
        places = [(at << 40) + place for place in first.detail]
        places[-1] = -1 if first.repeats else places[-1]
        keys += [place for place in places for _ in range(each or 0)]
    on_trail = total.ids() == ON_TRAIL
    sorted_keys, order = total.sums.new_tensor(keys).sort(stable=True)
    placed = on_trail.nonzero()[order[sorted_keys >= 0], 0]
    ids = total.unordered().ids().masked_fill(on_trail, UNKNOWN)
    return total._replace(sample_ids=[ids]).taken(torch.cat([placed, (~on_trail).nonzero()[:, 0]]))


def loaders_only(trails: Sequence[Log], like: Tensor) -> Log:
    """What is left to know of trails that have been applied: those of the first rank that has any."""
    seen = dict.fromkeys(entry[:2] for entry in _entries(next(filter(None, trails), [])))
    return as_log(like.new_tensor([[*each, 0, 0, 0, 0, 0] for each in seen]))

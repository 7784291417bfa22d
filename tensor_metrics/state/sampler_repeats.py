"""Takes out of all ranks' totals the rows that a `DistributedSampler` repeated to even out the ranks.

The step logs say which rows of the data set each step held. A model may make several outputs, which the
metric counts as its rows, from one row of the data set. All ranks have gathered the same logs, so they
decide alike without another collective call.
"""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import torch

from ..support.fingerprint import NO_REFERENCES
from .fixed_point import in_range
from .ranks import own_rank
from .step_log import NO_ROW, Entry, entries
from .totals import ID_IN_STEP_LOG, NOT_GIVEN, Log, Totals

Identity = tuple[int, int]
"""The hashes of an output's references and of its prediction."""


@cache
def ask_for_sample_ids() -> None:
    """Warn on rank 0 that repeats count twice. The cache makes it warn only once."""
    if own_rank():
        return
    warnings.warn(
        "The sampler repeats rows to even out the ranks, and they count twice, as the metric cannot tell "
        "which outputs are theirs. That takes a standard sampler, the same number of outputs from every "
        "row, references or predictions that set a repeat apart, and with several loaders, updates in the "
        "step itself. Build the metric with "
        "keep_samples=True, and pass each output's index in the data set as sample_ids.",
        stacklevel=2,
    )


class _StepUpdates(NamedTuple):
    """All the updates that one rank made in one step."""

    loader_pass: int
    """Which pass over a loader the step is in, from 0. Unlike `Step.run`, it is equal on all ranks."""
    step: Entry
    """The updates' entries, joined into one."""
    per_row: int
    """The number of outputs from each row of the data set, or -1 if that is unknown."""


def _steps(step_log: Log) -> Iterator[_StepUpdates]:
    """One rank's steps in which a sampler divided the rows among the ranks."""
    passes: dict[tuple[int, ...], int] = {}
    shared_out = (entry for entry in entries(step_log) if entry.rows or entry.repeat != NO_ROW)
    for key, group in groupby(shared_out, lambda each: (each.run, each.loader, each.merged, each.number)):
        updates = list(group)
        rows, outputs = updates[0].rows, [each.outputs for each in updates]
        step = updates[0]._replace(
            outputs=sum(outputs),
            stats=[value for each in updates for value in each.stats],
            identities=[value for each in updates for value in each.identities],
        )
        # Several updates, each with one output for each row, likely cover the whole batch each time.
        # A row's outputs are then not next to each other.
        in_rounds = rows > 1 and len(outputs) > 1 and set(outputs) == {rows}
        per_row = -1 if not rows or step.outputs % rows or in_rounds else step.outputs // rows
        yield _StepUpdates(passes.setdefault(key[:-1], len(passes)), step, per_row)


def _repeated_outputs(steps: list[_StepUpdates]) -> tuple[list[Sequence[int]], bool] | None:
    """For each step, the positions of a repeated row's outputs; and whether outputs are in their rows' order.

    Returns None if the positions of any repeat cannot be shown.
    """
    # All steps of a pass must have the same, known number of outputs from each row.
    counts = {(loader_pass, per_row) for loader_pass, _, per_row in steps}
    if len(counts) != len(dict(counts)) or -1 in dict(counts).values():
        return None
    originals = {(loader_pass, step.original): step for loader_pass, step, _ in steps if step.original >= 0}
    repeated: list[Sequence[int]] = []
    in_order = True
    for loader_pass, step, per_row in steps:
        positions: list[int] = []
        if step.repeat >= 0 and per_row:
            outputs, beside_original = (
                _identities(step),
                _identities(originals.get((loader_pass, step.repeat))),
            )
            positions = _shown_to_repeat(outputs, beside_original, per_row)
            if not positions:
                return None
            # The sampler puts a repeat last in its step, and the original first in its own.
            is_last = positions[0] == len(outputs) - per_row
            in_order &= is_last and outputs[-1][0] == beside_original[per_row - 1][0]
        repeated.append(positions)
    return repeated, in_order


def _identities(step: Entry | None) -> list[Identity]:
    return list(zip(step.identities[::2], step.identities[1::2], strict=True)) if step else []


def _shown_to_repeat(outputs: list[Identity], beside_original: list[Identity], count: int) -> list[int]:
    """The positions of the repeat's `count` outputs, or none if they cannot be told from the others.

    A collator or a model may reorder a batch, so a position proves nothing. The repeat's references must
    also be in the original's step. Where other rows' are too, or there are none, so must its prediction.
    """
    known_references = {references for references, _ in beside_original} - {NO_REFERENCES}
    found = [at for at, (references, _) in enumerate(outputs) if references in known_references]
    if len(found) == count:
        return found
    known = set(beside_original)
    found = [at for at, output in enumerate(outputs) if output in known]
    # Among outputs that are all alike, it makes no difference which ones go.
    are_alike = len({outputs[at] for at in found}) == 1
    return found[-count:] if len(found) == count or (are_alike and len(found) > count) else []


def as_in_one_process(total: Totals, step_logs: Sequence[Log]) -> Totals:
    """`total`, the sum over all ranks, without the sampler's repeats and with rows in the data set's order.

    If any repeat cannot be told from the other outputs, nothing is dropped.
    """
    steps = [updates for step_log in step_logs for updates in _steps(step_log)]
    if not steps or not in_range(total.sums):
        return total.unordered()
    found = _repeated_outputs(steps)
    if found is None:
        if any(step.repeat != NO_ROW for _, step, _ in steps):
            ask_for_sample_ids()
        return total.unordered()
    repeated, in_order = found
    if not total.samples:
        # Only sums are held, so subtract the repeats' statistics, which were logged for this.
        sums = total.sums
        for (_, step, _), outputs in zip(steps, repeated, strict=True):
            if outputs:
                stats = sums.new_tensor(step.stats).view(step.outputs, -1)
                sums = sums - Totals.of(stats[list(outputs)], False).sums
        return total._replace(sums=sums)
    # Rows are kept, so leave out the repeats and sort the others by their place in the data set.
    keys = [
        None if at in outputs else (loader_pass, step.places[at // per_row])
        for (loader_pass, step, per_row), outputs in zip(steps, repeated, strict=True)
        for at in range(step.outputs)
    ]
    order = [at for _, at in sorted((key, at) for at, key in enumerate(keys) if key)]
    logged, ids = total.ids() == ID_IN_STEP_LOG, total.unordered().ids()
    placed = logged.nonzero()[total.sums.new_tensor(order), 0]
    ids = ids.masked_fill(logged, NOT_GIVEN) if in_order else ids
    return total._replace(sample_ids=[ids]).taken(torch.cat([placed, (~logged).nonzero()[:, 0]]))

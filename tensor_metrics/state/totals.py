"""What a metric has counted, as a value that merges by addition."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from .fixed_point import added

Log = list[Tensor]
"""A growing int64 vector, held in a few chunks. Never changed in place: a collection shares it."""

UNKNOWN = 2**63 - 1
"""Stands for a sample ID or a hash that a row lacks."""
UNORDERED = UNKNOWN - 1
"""The ID of a row without one from several ranks, whose place in the data set is therefore unknown."""
ON_TRAIL = UNKNOWN - 2
"""The ID of a row without one, whose place the ledger's trail tells. No real ID is as high."""

_FULL_CHUNK = 1 << 20


def extended(log: Log, more: Log) -> Log:
    """Small chunks merge as they pair up, so the list stays short and each entry is copied few times."""
    if not more:
        return log
    log = list(log)
    for chunk in more:
        while log and log[-1].numel() <= min(2 * chunk.numel(), _FULL_CHUNK):
            chunk = torch.cat([log.pop(), chunk])
        log.append(chunk)
    return log


def as_log(values: Tensor | None) -> Log:
    return [values.flatten()] if values is not None and values.numel() else []


def moved(values: Tensor, device: torch.device) -> Tensor:
    """A copy to a GPU need not wait for it. One to the host must."""
    return values if values.device == device else values.to(device, non_blocking=device.type != "cpu")


def _sums(stats: Tensor) -> Tensor:
    if not stats.is_cpu:
        return pad(stats.sum(0), (1, 0), value=stats.shape[0])
    # NumPy takes a third of the time on a batch, and this is much of a step's cost.
    rows = stats.numpy()
    sums = np.empty(1 + rows.shape[1], np.int64)
    sums[0] = len(rows)
    np.add.reduce(rows, axis=0, out=sums[1:])
    return torch.from_numpy(sums)


class Totals(NamedTuple):
    sums: Tensor
    """The number of rows, then the sum of each statistic."""
    samples: Log
    """Each row's statistics, if they are kept."""
    sample_ids: Log
    """Empty, or an ID for each kept row."""
    tokens: Log
    """The rows themselves, for metrics that compare them. A row's last statistic is its entries here."""
    hashes: Log
    """Empty, or a hash of each kept row's references."""

    @classmethod
    def of(
        cls,
        stats: Tensor,
        keep: bool,
        sample_ids: Tensor | None = None,
        tokens: Tensor | None = None,
        hashes: Tensor | None = None,
    ) -> "Totals":
        if not keep:
            return cls(_sums(stats), [], [], [], [])
        return cls(_sums(stats), as_log(stats), as_log(sample_ids), as_log(tokens), as_log(hashes))

    def joined(self, log: Log) -> Tensor:
        return log[0] if len(log) == 1 else torch.cat([self.sums[:0], *log])

    def rows(self) -> Tensor:
        """The kept statistics, `(rows, k)`."""
        return self.joined(self.samples).view(-1, len(self.sums) - 1)

    def plus(self, other: "Totals") -> "Totals":
        sums = added(self.sums, other.sums)
        if not other.samples:
            return Totals(sums, *self[1:])

        def for_each_row(ours: Log, theirs: Log) -> Log:
            return extended(self._filled(ours), other._filled(theirs)) if ours or theirs else []

        return Totals(
            sums,
            extended(self.samples, other.samples),
            for_each_row(self.sample_ids, other.sample_ids),
            extended(self.tokens, other.tokens),
            for_each_row(self.hashes, other.hashes),
        )

    def _filled(self, log: Log) -> Log:
        return log or as_log(self.sums.new_full((len(self.rows()),), UNKNOWN))

    def ids(self) -> Tensor:
        """An ID for each kept row, or what stands for one."""
        return self.joined(self._filled(self.sample_ids))

    def unordered(self) -> "Totals":
        """With the rows that have no ID marked as being in no known order."""
        ids = self.ids()
        return self._replace(sample_ids=as_log(ids.masked_fill(ids >= ON_TRAIL, UNORDERED)))

    def off_trail(self) -> "Totals":
        """As it must be without its ledger's trail."""
        return self._replace(
            sample_ids=[ids.masked_fill(ids == ON_TRAIL, UNORDERED) for ids in self.sample_ids]
        )

    def without_repeats(self) -> "Totals":
        """The first row with each sample ID, in ID order. Rows without an ID follow, and all count."""
        if not self.sample_ids:
            return self
        ids, order = self.ids().clamp(max=ON_TRAIL).sort(stable=True)
        wanted = (pad(ids[1:] != ids[:-1], (1, 0), value=True) | (ids == ON_TRAIL)).nonzero()[:, 0]
        if self.hashes and len(wanted) < len(ids):
            _refuse_shared_ids(ids, self.joined(self.hashes)[order])
        return self.taken(order[wanted])

    def taken(self, order: Tensor) -> "Totals":
        """A tally of the kept rows at these positions."""
        rows, tokens = self.rows(), None
        if self.tokens:
            spans = rows[order, -1]
            moved_by = rows[:, -1].cumsum(0)[order] - spans.cumsum(0)
            sources = moved_by.repeat_interleave(spans)
            tokens = self.joined(self.tokens)[sources + torch.arange(len(sources), device=sources.device)]
        ids, hashes = (self.joined(log)[order] if log else None for log in (self.sample_ids, self.hashes))
        return Totals.of(rows[order], True, ids, tokens, hashes)

    def split(self, groups: list[list[int]]) -> list["Totals"]:
        """A tally of the kept rows in each group."""
        whole = self.taken(self.sums.new_tensor([row for group in groups for row in group]))
        parts = whole.rows().split(list(map(len, groups))) if groups else ()
        if not whole.tokens:
            return [Totals.of(rows, True) for rows in parts]
        tokens = whole.joined(whole.tokens).split([int(rows[:, -1].sum()) for rows in parts])
        return [Totals.of(rows, True, None, each) for rows, each in zip(parts, tokens, strict=True)]

    def is_in_known_order(self) -> bool:
        ids = self.joined(self.sample_ids)
        return not ((ids == UNORDERED) | (ids == ON_TRAIL)).any()

    def row_identities(self) -> tuple[Tensor, Tensor | None]:
        """The sample IDs of the kept rows that have one, and their references' hashes if all are known."""
        ids, hashes = self.joined(self.sample_ids), self.joined(self.hashes)
        return ids[ids < ON_TRAIL], hashes if self.hashes and not (hashes == UNKNOWN).any() else None

    def ids_with_hashes(self) -> list[tuple[int, int]]:
        pairs = zip(self.joined(self.sample_ids).tolist(), self.joined(self.hashes).tolist(), strict=False)
        return [(each, known) for each, known in pairs if each < ON_TRAIL and known != UNKNOWN]

    def to(self, device: torch.device) -> "Totals":
        return Totals(
            moved(self.sums, device), *([moved(chunk, device) for chunk in log] for log in self[1:])
        )


def _refuse_shared_ids(sorted_ids: Tensor, hashes: Tensor) -> None:
    """A true repeat has the same references, though its prediction may differ."""
    known = (hashes != UNKNOWN) & (sorted_ids < ON_TRAIL)
    ids, hashes = sorted_ids[known], hashes[known]
    shared = ids[1:][(ids[1:] == ids[:-1]) & (hashes[1:] != hashes[:-1])]
    if len(shared):
        raise ValueError(
            f"sample_ids gives the ID {int(shared[0])} to rows with different references, so one would be "
            "dropped as a repeat. Pass each row's index in the whole data set, not in its batch or on its "
            "rank, and call reset() between data sets."
        )

"""What a metric has counted, as a value that merges by addition."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from .fixed_point import added, refuse_sums_out_of_range, summed

Log = list[Tensor]
"""A growing int64 vector, held in a few chunks. Never changed in place: a collection shares it."""

# The three highest int64 values stand in for the sample ID of a row that was given none.
NOT_GIVEN = 2**63 - 1
"""The row's place in the data set is its order of arrival. Also stands in for a missing hash."""
ID_UNORDERED = NOT_GIVEN - 1
"""The row was joined with other ranks' rows, so its place in the data set is unknown."""
ID_IN_STEP_LOG = NOT_GIVEN - 2
"""The step log tells the row's place in the data set. Every real ID is lower than this value."""

_FULL_CHUNK = 1 << 20


def extended(log: Log, more: Log) -> Log:
    """A new log of both. Chunks of similar size merge, so the list stays short and little is copied."""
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
    """`values` on `device`. Only a copy to the host waits for the GPU."""
    return values if values.device == device else values.to(device, non_blocking=device.type != "cpu")


class Totals(NamedTuple):
    sums: Tensor
    """The number of rows, then the sum of each statistic."""
    samples: Log
    """Each row's statistics, if they are kept."""
    sample_ids: Log
    """Empty, or an ID for each kept row."""
    tokens: Log
    """The rows' tokens, for metrics that compare rows. A row's last statistic is its number of tokens."""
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
        """The totals of rows with these statistics. With `keep`, the rows are kept too."""
        if not keep:
            return cls(summed(stats), [], [], [], [])
        return cls(summed(stats), as_log(stats), as_log(sample_ids), as_log(tokens), as_log(hashes))

    def joined(self, log: Log) -> Tensor:
        """A log as one vector. An empty log gives an empty vector on the device of the sums."""
        return log[0] if len(log) == 1 else torch.cat([self.sums[:0], *log])

    def rows(self) -> Tensor:
        """The kept statistics, `(rows, k)`."""
        return self.joined(self.samples).view(-1, len(self.sums) - 1)

    def plus(self, other: "Totals", signed: bool = True) -> "Totals":
        sums = added(self.sums, other.sums, signed)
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
        """A log of IDs or hashes, or if it is empty, a stand-in for each kept row."""
        return log or as_log(self.sums.new_full((len(self.rows()),), NOT_GIVEN))

    def ids(self) -> Tensor:
        """Each kept row's sample ID, or the value that stands in for it."""
        return self.joined(self._filled(self.sample_ids))

    def unordered(self) -> "Totals":
        """These totals, with every row that has no sample ID marked as being in no known order."""
        ids = self.ids()
        return self._replace(sample_ids=as_log(ids.masked_fill(ids >= ID_IN_STEP_LOG, ID_UNORDERED)))

    def without_step_log(self) -> "Totals":
        """For when the step log is dropped: rows whose place only the log gave become `ID_UNORDERED`."""
        return self._replace(
            sample_ids=[ids.masked_fill(ids == ID_IN_STEP_LOG, ID_UNORDERED) for ids in self.sample_ids]
        )

    def without_repeats(self) -> "Totals":
        """The first row with each sample ID, in ID order. Rows without an ID follow, and all count."""
        if not self.sample_ids:
            return self
        ids, order = self.ids().clamp(max=ID_IN_STEP_LOG).sort(stable=True)
        wanted = (pad(ids[1:] != ids[:-1], (1, 0), value=True) | (ids == ID_IN_STEP_LOG)).nonzero()[:, 0]
        if self.hashes and len(wanted) < len(ids):
            _refuse_shared_ids(ids, self.joined(self.hashes)[order])
        return self.taken(order[wanted])

    def taken(self, order: Tensor) -> "Totals":
        """The totals of the kept rows at the positions in `order`."""
        rows, tokens = self.rows(), None
        if self.tokens:
            spans = rows[order, -1]
            moved_by = rows[:, -1].cumsum(0)[order] - spans.cumsum(0)
            sources = moved_by.repeat_interleave(spans)
            tokens = self.joined(self.tokens)[sources + torch.arange(len(sources), device=sources.device)]
        ids, hashes = (self.joined(log)[order] if log else None for log in (self.sample_ids, self.hashes))
        refuse_sums_out_of_range(rows[order])
        return Totals.of(rows[order], True, ids, tokens, hashes)

    def split(self, groups: list[list[int]]) -> list["Totals"]:
        """The totals of each group, which lists positions of kept rows."""
        whole = self.taken(self.sums.new_tensor([row for group in groups for row in group]))
        parts = whole.rows().split(list(map(len, groups))) if groups else ()
        for rows in parts:
            refuse_sums_out_of_range(rows)
        if not whole.tokens:
            return [Totals.of(rows, True) for rows in parts]
        tokens = whole.joined(whole.tokens).split([int(rows[:, -1].sum()) for rows in parts])
        return [Totals.of(rows, True, None, each) for rows, each in zip(parts, tokens, strict=True)]

    def is_in_known_order(self) -> bool:
        ids = self.joined(self.sample_ids)
        return not ((ids == ID_UNORDERED) | (ids == ID_IN_STEP_LOG)).any()

    def row_identities(self) -> tuple[Tensor, Tensor | None]:
        """The sample IDs of the kept rows that have one, and their references' hashes if all are known."""
        ids, hashes = self.joined(self.sample_ids), self.joined(self.hashes)
        return ids[ids < ID_IN_STEP_LOG], hashes if self.hashes and not (hashes == NOT_GIVEN).any() else None

    def ids_with_hashes(self) -> list[tuple[int, int]]:
        """The sample ID and the hash of each kept row that has both."""
        pairs = zip(self.joined(self.sample_ids).tolist(), self.joined(self.hashes).tolist(), strict=False)
        return [(each, known) for each, known in pairs if each < ID_IN_STEP_LOG and known != NOT_GIVEN]

    def to(self, device: torch.device) -> "Totals":
        return Totals(
            moved(self.sums, device), *([moved(chunk, device) for chunk in log] for log in self[1:])
        )


def _refuse_shared_ids(sorted_ids: Tensor, hashes: Tensor) -> None:
    """Raise if rows with one ID have different references. A true repeat differs only in its prediction."""
    known = (hashes != NOT_GIVEN) & (sorted_ids < ID_IN_STEP_LOG)
    ids, hashes = sorted_ids[known], hashes[known]
    shared = ids[1:][(ids[1:] == ids[:-1]) & (hashes[1:] != hashes[:-1])]
    if len(shared):
        raise ValueError(
            f"sample_ids gives the ID {int(shared[0])} to rows with different references, so one would be "
            "dropped as a repeat. Pass each row's index in the whole data set, not in its batch or on its "
            "rank, and call reset() between data sets."
        )

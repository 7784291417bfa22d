"""What a metric has counted, as a value that merges by addition."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

Log = list[Tensor]
"""A growing int64 vector, held in a few chunks. Never changed in place: a collection shares it."""

_NO_ID = 2**63 - 1
_FULL_CHUNK = 1 << 20


def _extended(log: Log, more: Log) -> Log:
    """Small chunks merge as they pair up, so the list stays short and each entry is copied few times."""
    log = list(log)
    for chunk in more:
        while log and log[-1].numel() <= min(2 * chunk.numel(), _FULL_CHUNK):
            chunk = torch.cat([log.pop(), chunk])
        log.append(chunk)
    return log


def as_log(values: Tensor | None) -> Log:
    return [values.flatten()] if values is not None and values.numel() else []


class Tally(NamedTuple):
    sums: Tensor
    """The number of rows, then the sum of each statistic."""
    samples: Log
    """Each row's statistics, if they are kept."""
    sample_ids: Log
    """Empty, or an ID for each kept row."""
    tokens: Log
    """The rows themselves, for metrics that compare them. A row's last statistic is its entries here."""

    @classmethod
    def of(cls, stats: Tensor, keep: bool, sample_ids: Tensor | None, tokens: Tensor | None) -> "Tally":
        sums = pad(stats.sum(0), (1, 0), value=stats.shape[0])
        return cls(sums, as_log(stats if keep else None), as_log(sample_ids), as_log(tokens))

    def joined(self, log: Log) -> Tensor:
        return log[0] if len(log) == 1 else torch.cat([self.sums[:0], *log])

    def rows(self) -> Tensor:
        """The kept statistics, `(rows, k)`."""
        return self.joined(self.samples).view(-1, len(self.sums) - 1)

    def plus(self, other: "Tally") -> "Tally":
        if not other.samples:
            return Tally(self.sums + other.sums, *self[1:])
        ids = [tally._ids_or_none() if self.sample_ids or other.sample_ids else [] for tally in (self, other)]
        return Tally(
            self.sums + other.sums,
            _extended(self.samples, other.samples),
            _extended(*ids),
            _extended(self.tokens, other.tokens),
        )

    def _ids_or_none(self) -> Log:
        return self.sample_ids or as_log(self.sums.new_full((len(self.rows()),), _NO_ID))

    def without_repeats(self) -> "Tally":
        """The first row with each sample ID, in ID order. Rows without an ID follow, and all count."""
        if not self.sample_ids:
            return self
        ids, order = self.joined(self.sample_ids).sort(stable=True)
        wanted = pad(ids[1:] != ids[:-1], (1, 0), value=True) | (ids == _NO_ID)
        return self._taken(order[wanted], ids[wanted])

    def _taken(self, order: Tensor, sample_ids: Tensor | None) -> "Tally":
        rows, tokens = self.rows(), None
        if self.tokens:
            spans = rows[order, -1]
            moved_by = rows[:, -1].cumsum(0)[order] - spans.cumsum(0)
            sources = moved_by.repeat_interleave(spans)
            tokens = self.joined(self.tokens)[sources + torch.arange(len(sources), device=sources.device)]
        return Tally.of(rows[order], True, sample_ids, tokens)

    def split(self, groups: list[list[int]]) -> list["Tally"]:
        """A tally of the kept rows in each group."""
        whole = self._taken(self.sums.new_tensor([row for group in groups for row in group]), None)
        parts = whole.rows().split(list(map(len, groups))) if groups else ()
        if not whole.tokens:
            return [Tally.of(rows, True, None, None) for rows in parts]
        tokens = whole.joined(whole.tokens).split([int(rows[:, -1].sum()) for rows in parts])
        return [Tally.of(rows, True, None, each) for rows, each in zip(parts, tokens, strict=True)]

    def all_have_ids(self) -> bool:
        return not (self.joined(self._ids_or_none()) == _NO_ID).any()

    def row_identities(self) -> tuple[Tensor, Tensor | None]:
        """The kept rows' sample IDs, and the hashes of their references if all are known."""
        return self.joined(self.sample_ids), None

    def to(self, device: torch.device) -> "Tally":
        return Tally(self.sums.to(device), *([chunk.to(device) for chunk in log] for log in self[1:]))

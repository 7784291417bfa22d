"""A tally as one int64 vector: the form in which it is saved, and sent between ranks.

Format 2 is a `Header`, the sizes of the tally's first four fields, all five fields end to end, and a
checksum. Format 1 lacks the fifth field and the checksum, and has no flag but `WHOLE`.
Saved state must load in every later release, so a new layout takes a new version, and this module
must go on reading these.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .fixed_point import LIMIT
from .totals import Totals, as_log

VERSION = 2

WHOLE = 1
"""The flag of all ranks' counts. Without it they are one rank's share."""
FINISHED = 2
"""The flag of counts that were about to be reset. They can be scored, and any new row replaces them."""
BUNDLE = 4
"""The flag of one record for each rank. The first field holds their lengths, and the second the records."""
_RANK_SHIFT = 3
_SCRAMBLE = 0x2545F4914F6CDD1D


class Layout(NamedTuple):
    """What a metric's tally holds."""

    statistics: int
    keeps_samples: bool
    keeps_tokens: bool


class Header(NamedTuple):
    version: int
    fingerprint: int
    flags: int
    updates: int


_SIZES = len(Header._fields)
_FIELDS = _SIZES + 4


def share_of(rank: int | None) -> int:
    """The flags of a share. They name its rank, if that is known."""
    return 0 if rank is None else (rank + 1) << _RANK_SHIFT


def is_share_of(rank: int | None, flags: int) -> bool:
    """Whether these may be the flags of that rank's share. None is a process without other ranks."""
    return not flags & WHOLE and (rank is None or flags & ~FINISHED in (share_of(None), share_of(rank)))


def _checksum(values: Tensor) -> Tensor:
    """A weighted sum that wraps around. The weights are odd, so a change to any one entry changes it."""
    weights = torch.arange(1, len(values) + 1, device=values.device).mul_(_SCRAMBLE)
    return weights.bitwise_xor_(weights >> 29).bitwise_or_(1).mul_(values).sum(0, keepdim=True)


def encode(tally: Totals, fingerprint: int, flags: int = WHOLE, updates: int = 0) -> Tensor:
    fields = [[tally.sums], *tally[1:]]
    sizes = [sum(map(torch.numel, field)) for field in fields[:-1]]
    head = tally.sums.new_tensor([*Header(VERSION, fingerprint, flags, updates), *sizes])
    values = torch.cat([head, *(chunk for field in fields for chunk in field)])
    return torch.cat([values, _checksum(values)])


def bundle(records: list[Tensor], fingerprint: int, flags: int) -> Tensor:
    lengths = records[0].new_tensor(list(map(len, records)))
    return encode(Totals(lengths, records, [], [], []), fingerprint, flags | BUNDLE)


def unbundled(saved: Tensor) -> list[Tensor]:
    fields = decode(saved)
    return list(fields.joined(fields.samples).split(fields.sums.tolist()))


def header(saved: Any) -> Header | None:
    """None for anything that `decode` cannot take apart."""
    if not isinstance(saved, Tensor) or saved.dtype is not torch.int64 or saved.ndim != 1 or saved.is_meta:
        return None
    if saved.layout is not torch.strided or len(saved) <= _FIELDS:
        return None
    version, fingerprint, flags, updates, *sizes = saved[:_FIELDS].tolist()
    rest = len(saved) - _FIELDS - sum(sizes)
    if min(flags, updates, rest, sizes[0] - 1, *sizes) < 0:
        return None
    known = (version == VERSION and rest) or (version == 1 and not rest and flags <= WHOLE)
    return Header(version, fingerprint, flags, updates) if known else None


def has_right_checksum(saved: Tensor) -> bool:
    return int(saved[0]) == 1 or torch.equal(_checksum(saved[:-1]), saved[-1:])


def decode(record: Tensor) -> Totals:
    version, *head = record[:_FIELDS].tolist()
    fields, sizes = record[_FIELDS : None if version == 1 else -1], head[-4:]
    sums, *logs = fields.split([*sizes, len(fields) - sum(sizes)])
    return Totals(sums, *map(as_log, logs))


def is_intact(tally: Totals, layout: Layout) -> bool:
    """Whether a decoded tally is one that a metric with this layout could have counted."""
    rows, *sums = tally.sums.tolist()
    if len(sums) != layout.statistics or not all(0 <= each <= LIMIT for each in (rows, *sums)):
        return False
    kept = rows * layout.keeps_samples
    samples, ids, tokens, hashes = (len(tally.joined(log)) for log in tally[1:])
    if samples != kept * len(sums) or {ids, hashes} - {0, kept} or tokens != sums[-1] * layout.keeps_tokens:
        return False
    if not kept:
        return rows > 0 or not any(sums)
    return bool((tally.rows() >= 0).all()) and tally.rows().sum(0).tolist() == sums


def same_counts(first: Tensor, second: Tensor) -> bool:
    """Each rank may save its own copy of one whole, and those differ in their number of updates."""
    return torch.equal(first[_SIZES:-1], second[_SIZES:-1])

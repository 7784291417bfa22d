"""`Totals` as one int64 vector: the form in which they are saved, and sent between ranks.

Format 2 is a `Header`, the sizes of the first four fields of `Totals`, all five fields end to end, and a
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
"""The flag of a vector that wraps one vector for each rank: the first field has their lengths, and the
second field the vectors."""
_RANK_SHIFT = 3
_SCRAMBLE = 0x2545F4914F6CDD1D


class Layout(NamedTuple):
    """What a metric's totals hold."""

    statistics: int
    """The number of integers that are counted for each row."""
    keeps_samples: bool
    """Whether each row's statistics are kept, beside their sums."""
    keeps_tokens: bool
    """Whether each row's tokens are kept too."""
    signed: bool = True
    """Whether a statistic may be negative. If none can, checking the sums' range takes fewer operators."""


class Header(NamedTuple):
    version: int
    fingerprint: int
    """The hash of the options that affect the counts."""
    flags: int
    updates: int
    """How often the metric had been updated."""


_SIZES_START = len(Header._fields)
_FIELDS_START = _SIZES_START + 4


def share_flags(rank: int | None) -> int:
    """The flags that mark counts as one rank's share, and name the rank if it is known."""
    return 0 if rank is None else (rank + 1) << _RANK_SHIFT


def is_share_of(rank: int | None, flags: int) -> bool:
    """Whether counts with these flags may be `rank`'s share. A lone process (None) may take any share."""
    return not flags & WHOLE and (rank is None or flags & ~FINISHED in (share_flags(None), share_flags(rank)))


def _checksum(values: Tensor) -> Tensor:
    """A weighted sum that wraps around. The weights are odd, so a change to any one entry changes it."""
    weights = torch.arange(1, len(values) + 1, device=values.device).mul_(_SCRAMBLE)
    return weights.bitwise_xor_(weights >> 29).bitwise_or_(1).mul_(values).sum(0, keepdim=True)


def encode(totals: Totals, fingerprint: int, flags: int = WHOLE, updates: int = 0) -> Tensor:
    fields = [[totals.sums], *totals[1:]]
    sizes = [sum(map(torch.numel, field)) for field in fields[:-1]]
    head = totals.sums.new_tensor([*Header(VERSION, fingerprint, flags, updates), *sizes])
    values = torch.cat([head, *(chunk for field in fields for chunk in field)])
    return torch.cat([values, _checksum(values)])


def bundle(vectors: list[Tensor], fingerprint: int, flags: int) -> Tensor:
    lengths = vectors[0].new_tensor(list(map(len, vectors)))
    return encode(Totals(lengths, vectors, [], [], []), fingerprint, flags | BUNDLE)


def unbundled(saved: Tensor) -> list[Tensor]:
    fields = decode(saved)
    return list(fields.joined(fields.samples).split(fields.sums.tolist()))


def header(saved: Any) -> Header | None:
    """The header of serialised totals, or None for anything that `decode` cannot take apart."""
    if not isinstance(saved, Tensor) or saved.dtype is not torch.int64 or saved.ndim != 1 or saved.is_meta:
        return None
    if saved.layout is not torch.strided or len(saved) <= _FIELDS_START:
        return None
    version, fingerprint, flags, updates, *sizes = saved[:_FIELDS_START].tolist()
    rest = len(saved) - _FIELDS_START - sum(sizes)
    if min(flags, updates, rest, sizes[0] - 1, *sizes) < 0:
        return None
    known = (version == VERSION and rest) or (version == 1 and not rest and flags <= WHOLE)
    return Header(version, fingerprint, flags, updates) if known else None


def is_finished(saved: Tensor) -> bool:
    found = header(saved)
    return found is not None and bool(found.flags & FINISHED)


def has_right_checksum(saved: Tensor) -> bool:
    return int(saved[0]) == 1 or torch.equal(_checksum(saved[:-1]), saved[-1:])


def decode(saved: Tensor) -> Totals:
    version, *head = saved[:_FIELDS_START].tolist()
    fields, sizes = saved[_FIELDS_START : None if version == 1 else -1], head[-4:]
    sums, *logs = fields.split([*sizes, len(fields) - sum(sizes)])
    return Totals(sums, *map(as_log, logs))


def is_intact(totals: Totals, layout: Layout, version: int) -> bool:
    """Whether totals decoded from this format `version` are ones that a metric with `layout` could count."""
    rows, *sums = totals.sums.tolist()
    # Format 1 has no checksum to show damage, but no metric of its time had a negative statistic.
    signed = version > 1
    lowest = -LIMIT if signed else 0
    if len(sums) != layout.statistics or rows < 0 or min(sums) < lowest or max(rows, *sums) > LIMIT:
        return False
    kept = rows * layout.keeps_samples
    samples, ids, tokens, hashes = (len(totals.joined(log)) for log in totals[1:])
    if samples != kept * len(sums) or {ids, hashes} - {0, kept} or tokens != sums[-1] * layout.keeps_tokens:
        return False
    if not kept:
        return rows > 0 or not any(sums)
    return (signed or bool((totals.rows() >= 0).all())) and totals.rows().sum(0).tolist() == sums


def same_counts(first: Tensor, second: Tensor) -> bool:
    """Compares all but the headers, since ranks that save the same counts may differ in their updates."""
    return torch.equal(first[_SIZES_START:-1], second[_SIZES_START:-1])

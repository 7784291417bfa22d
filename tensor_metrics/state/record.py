"""A tally as one int64 vector: the form in which it is saved, and sent between ranks.

Format 1 is a `Header`, the size of each of the tally's four fields, then those fields end to end.
Saved state must load in every later release, so a new layout takes a new version, and this module
must go on reading this one.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .tally import Tally, as_log


class Header(NamedTuple):
    version: int
    fingerprint: int
    whole: int
    """0 for one rank's share."""
    updates: int


VERSION = 1
_SIZES = len(Header._fields)
_FIELDS = _SIZES + len(Tally._fields)


def encode(tally: Tally, fingerprint: int, whole: bool = True, updates: int = 0) -> Tensor:
    fields = [[tally.sums], *tally[1:]]
    sizes = [sum(map(torch.numel, field)) for field in fields]
    head = tally.sums.new_tensor([*Header(VERSION, fingerprint, whole, updates), *sizes])
    return torch.cat([head, *(chunk for field in fields for chunk in field)])


def header(saved: Any) -> Header | None:
    """None for anything but an intact record in a known format."""
    if not isinstance(saved, Tensor) or saved.dtype is not torch.int64 or saved.ndim != 1 or saved.is_meta:
        return None
    head = saved[:_FIELDS].tolist()
    intact = len(saved) > _FIELDS and head[0] == VERSION and sum(head[_SIZES:]) == len(saved) - _FIELDS
    return Header(*head[:_SIZES]) if intact else None


def decode(record: Tensor) -> Tally:
    sums, *logs = record[_FIELDS:].split(record[_SIZES:_FIELDS].tolist())
    return Tally(sums, *map(as_log, logs))


def same_counts(first: Tensor, second: Tensor) -> bool:
    """Each rank may save its own copy of one whole, and those differ in their number of updates."""
    return torch.equal(first[_SIZES:], second[_SIZES:])

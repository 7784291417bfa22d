"""A tally as one int64 vector: the form in which it is saved, and sent between ranks.

Format 1 is a header, then the tally's four fields end to end. The header holds the format version,
the options' fingerprint, 1 for a whole or 0 for one rank's share, the number of updates, and the
size of each field. Saved state must load in every later release, so a new layout takes a new
version, and `decode` must go on reading this one.
"""

from typing import Any

import torch
from torch import Tensor

from .tally import Tally, as_log

VERSION = 1
_HEADER = 8


class UnusableStateError(RuntimeError, ValueError):
    """A metric has been given counts that would make its score wrong."""


def encode(tally: Tally, fingerprint: int, whole: bool, updates: int) -> Tensor:
    fields = [[tally.sums], *tally[1:]]
    sizes = [sum(map(torch.numel, field)) for field in fields]
    header = tally.sums.new_tensor([VERSION, fingerprint, whole, updates, *sizes])
    return torch.cat([header, *(chunk for field in fields for chunk in field)])


def readable(saved: Any) -> bool:
    if not isinstance(saved, Tensor) or saved.dtype is not torch.int64 or saved.ndim != 1 or saved.is_meta:
        return False
    header = saved[:_HEADER].tolist()
    return len(saved) > _HEADER and header[0] == VERSION and sum(header[4:]) == len(saved) - _HEADER


def updates(record: Tensor) -> int:
    return int(record[3])


def is_empty(record: Tensor) -> bool:
    return not record[_HEADER]


def same_counts(first: Tensor, second: Tensor) -> bool:
    """Each rank may save its own copy of one whole, and those differ in their number of updates."""
    return torch.equal(first[:3], second[:3]) and torch.equal(first[4:], second[4:])


def problem(record: Tensor, fingerprint: int) -> str | None:
    """Why a metric with this fingerprint cannot use a saved record, if it cannot."""
    if not readable(record):
        return (
            "in a format that this version cannot read. Upgrade tensor_metrics, or load an intact checkpoint"
        )
    if record[1] != fingerprint:
        return "counted by another metric or under other options. Build the metric as it was when saved"
    if not record[2]:
        return (
            "that are only one rank's share. Save the whole by taking state_dict() inside "
            "metric.sync_context() on every rank (in Lightning, in on_save_checkpoint)"
        )
    return None


def counted_by(record: Tensor, fingerprint: int) -> bool:
    return bool(record[1] == fingerprint)


def decode(record: Tensor) -> Tally:
    sums, *logs = record[_HEADER:].split(record[4:_HEADER].tolist())
    return Tally(sums, *map(as_log, logs))

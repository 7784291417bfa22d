"""Takes a `Trainer`'s batch apart into its examples."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...batch.forced_pairs import BLANK

NOTHING = np.empty(0, np.int64)
PACK_MARKERS = frozenset({"position_ids", "seq_idx", "cu_seq_lens_q"})
"""The entries by which a collator may show where each example in a packed row begins."""


class Example(NamedTuple):
    """Rows of IDs, in which a negative ID is no token. A teacher-forced output is as long as its labels."""

    inputs: np.ndarray
    output: np.ndarray
    labels: np.ndarray


def on_host(ids: Any) -> np.ndarray:
    return ids.cpu().numpy() if isinstance(ids, Tensor) else np.asarray(ids)


def stacked(rows: list[np.ndarray]) -> Tensor:
    return pad_sequence([torch.tensor(row).long() for row in rows], batch_first=True, padding_value=BLANK)


def unpacked(batch: Mapping[str, Any], labels: Any, outputs: Any = None) -> list[list[Example]]:
    """Each row's labelled examples, without padding. Any of `PACK_MARKERS` can begin a new one."""
    labels = on_host(labels)

    def column(name: str, default: Any) -> np.ndarray:
        fits = getattr(batch.get(name), "shape", None) == labels.shape
        return on_host(batch[name]) if fits else np.broadcast_to(default, labels.shape)

    attended, positions = column("attention_mask", 1) != 0, column("position_ids", range(labels.shape[1]))
    starts = on_host(batch.get("cu_seq_lens_q", NOTHING))
    numbers = column("seq_idx", starts.searchsorted(np.arange(labels.size), "right").reshape(labels.shape))
    sides = (
        np.where(attended, column("input_ids", -1), -1),
        labels if outputs is None else on_host(outputs),
        labels,
    )
    rows = []
    for row, is_labelled in enumerate(labels >= 0):
        kept = np.flatnonzero(attended[row] | is_labelled)
        is_last = (np.diff(positions[row, kept]) <= 0) | (np.diff(numbers[row, kept]) != 0)
        parts = np.split(kept, np.flatnonzero(is_last) + 1)
        rows.append([Example(*(side[row, at] for side in sides)) for at in parts if is_labelled[at].any()])
    return rows

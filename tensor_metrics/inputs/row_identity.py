"""Hashes by which a row that a sampler has repeated is found on another rank."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from ..support.fingerprint import NO_REFERENCES
from .across_batches import reference_hashes
from .batch import Batch
from .options import TextOptions


def row_identities(batch: Batch, preds: Any, target: Any, preds_mask: Any) -> Tensor:
    """int64 `(rows, 2)`: a hash of each row's references, or `NO_REFERENCES`, and one of its prediction."""
    of_preds = reference_hashes(Batch(batch.tokenization, preds, preds, preds_mask, preds_mask))
    of_target = None if target is None else _target_hashes(batch, target)
    if of_target is None:
        of_target = torch.full_like(of_preds, NO_REFERENCES)
    return torch.stack([of_target.to(of_preds.device), of_preds], dim=1)


def _target_hashes(batch: Batch, target: Any) -> Tensor | None:
    """A metric that ignores its target may be given strings beside token IDs, or what is no tokens at all."""
    with suppress(TypeError, ValueError):
        return reference_hashes(batch)
    as_text = TextOptions(tokenize="none").tokenization()
    with suppress(TypeError, ValueError), as_text.counting():
        return reference_hashes(Batch(as_text, [""] * batch.size, target))
    return None

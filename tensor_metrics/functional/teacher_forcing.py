"""Predictions and references from the logits of a training step."""

from typing import Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..kernels.contract import ORDINARY, UNKNOWN
from ..kernels.per_sample import kept_positions, roles_of
from ..options import flag, refuse_unknown
from ..tokens.reader import Reader, Tokens
from ..tokens.rule import MAX_ID, TokenOptions, token_rule
from ..tokens.tensors import describe

BLANK = -100
# No vocabulary reaches this ID, so it is kept by every rule and equals no label.
WRONG = MAX_ID


def _argmax(logits: Tensor) -> Tensor:
    # NumPy's argmax is vectorised and PyTorch's on CPU is not, but NumPy would copy strided input.
    if logits.is_cpu and logits.dtype is torch.float32 and logits.is_contiguous():
        return torch.from_numpy(logits.numpy().argmax(-1))
    return logits.argmax(-1)


@eager
def teacher_forced(
    logits: Tensor,
    labels: Tokens,
    *,
    shift: bool,
    mask: Tokens | None = None,
    **options: Unpack[TokenOptions],
) -> tuple[Tensor, Tensor]:
    """`(preds, target)` for any metric, from `(batch, length, vocabulary)` logits and their labels.

    `shift=True`, for causal models, pairs `logits[:, :-1]` with `labels[:, 1:]`. `shift=False`, for
    encoder-decoders, takes them as aligned. Both sides are -100 wherever the token rule or `mask`
    drops the label. A filler ID predicted at a kept position becomes one wrong token, 2⁶³ − 1.
    """
    refuse_unknown(options, TokenOptions)
    flag("shift", shift)
    if not isinstance(logits, Tensor) or logits.ndim != 3 or not logits.is_floating_point():
        raise TypeError(
            f"logits {describe(logits)}; expected floats of shape (batch, length, vocabulary), as "
            "in output.logits. Token IDs go straight to the metric."
        )
    reader = Reader(token_rule(options))
    rows = reader.read(labels, mask, "labels").to(logits.device)
    reader.refuse_words("logits predict token IDs")
    if (rows.samples, rows.width) != (len(logits), max(logits.shape[1], 1)) and len(logits) + rows.samples:
        raise ValueError(
            f"logits {describe(logits)}, but labels has shape {(rows.samples, rows.width)}. Pass both "
            "whole, with the vocabulary last, and let shift= align them."
        )
    target, preds = rows.padded()[:, 0, : logits.shape[1]].expand(logits.shape[:2]), _argmax(logits.detach())
    # The rule reads the labels before the shift, which could cut off the token that an EOS follows.
    kept = kept_positions(roles_of(target, reader.roles))
    if shift:
        preds, target, kept = preds[:, :-1], target[:, 1:], kept[:, 1:]
    role = roles_of(preds, reader.roles)
    preds = torch.where((role == ORDINARY) | (role == UNKNOWN), preds, WRONG)
    return torch.where(kept, preds, BLANK), torch.where(kept, target, BLANK)

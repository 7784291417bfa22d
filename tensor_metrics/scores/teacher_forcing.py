"""Predictions and references from the logits of a training step."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from ..adapters.calls import with_parameters
from ..adapters.parameters import Parameters, Values
from ..inputs.options import TokenOptions
from ..inputs.reader import read
from ..inputs.rule import TokenRule
from ..inputs.tensors import describe
from ..inputs.text import WRONG_ID
from ..inputs.tokenization import AsGiven
from ..kernels.backend import counting_device
from ..kernels.contract import DROP, END
from ..kernels.per_sample import roles_of
from ..support.tokens import Tokens

BLANK = -100


def argmax(logits: Tensor) -> Tensor:
    # NumPy's argmax is vectorised and PyTorch's on CPU is not, but NumPy would copy strided input.
    if logits.is_cpu and logits.dtype is torch.float32 and logits.is_contiguous():
        return torch.from_numpy(logits.numpy().argmax(-1))
    return logits.argmax(-1)


def _latest(flags: Tensor) -> Tensor:
    """For each position, the last one up to it that is flagged, counted from 1; or 0."""
    return (flags * torch.arange(1, flags.shape[1] + 1, device=flags.device)).cummax(1).values


def _scored_labels(labels: Tensor, rule: TokenRule) -> Tensor:
    """The positions of every labelled turn. Labels that are negative part a row into stretches."""
    role = roles_of(labels, rule.roles)
    words, ends, gaps = (role != DROP) & (role != END), role == END, labels < 0
    if not labels.shape[1]:
        return words
    if rule.turn_gaps is not None:
        # A chat template puts a line break after each EOS.
        is_break = torch.isin(labels, labels.new_tensor(rule.turn_gaps))
        return words & ~(is_break & (_latest(ends) > _latest(gaps | (words & ~is_break))))
    # What follows a turn in its stretch is junk, unless an EOS makes it a turn too.
    last_gap = _latest(gaps)
    after_a_turn = _latest(ends & (_latest(words) > last_gap)) > last_gap
    before_an_end = (_latest(ends.flip(1)) > _latest(gaps.flip(1))).flip(1)
    return words & (~after_a_turn | before_an_end)


def forced_pair(preds: Tensor, labels: Tensor, rule: TokenRule, shift: bool) -> tuple[Tensor, Tensor]:
    """What `teacher_forced` returns, from the argmax of the logits and int64 labels of the same shape."""
    device = preds.device
    preds, labels = preds.to(counting_device(device)), labels.to(counting_device(device))
    # The rule reads the labels before the shift, which could cut off the token that an EOS follows.
    kept = _scored_labels(labels, rule)
    if shift:
        preds, labels, kept = preds[:, :-1], labels[:, 1:], kept[:, 1:]
    role = roles_of(preds, rule.roles)
    preds = torch.where((role != DROP) & (role != END), preds, WRONG_ID)
    return torch.where(kept, preds, BLANK).to(device), torch.where(kept, labels, BLANK).to(device)


@dataclass(frozen=True, kw_only=True)
class _Forcing:
    """The arguments of `teacher_forced`.

    Args:
        logits: `(batch, length, vocabulary)`, as in `output.logits`. They are not copied.
        labels: `(batch, length)`, as the model was given them.
        shift: True, for causal models, pairs `logits[:, :-1]` with `labels[:, 1:]`. False, for
            encoder-decoders, takes them as aligned.
        mask: Shaped like `labels`, and True or 1 at the positions to keep.
    """

    logits: Tensor = field(kw_only=False)
    labels: Tokens = field(kw_only=False)
    shift: bool
    mask: Tokens | None = None


_PARAMETERS = Parameters.of(_Forcing, TokenOptions)


def _resolved(values: Values) -> tuple[TokenRule, bool]:
    return _PARAMETERS.build(TokenOptions, values).rule(), values["shift"]


@with_parameters(_PARAMETERS, ("logits", "labels", "mask"), _resolved)
def teacher_forced(
    resolved: tuple[TokenRule, bool], logits: Tensor, given: Tokens, mask: Tokens | None
) -> tuple[Tensor, Tensor]:
    """`(preds, target)` for any metric, from logits and their labels. Every labelled turn counts.

    Both are -100 wherever the token options or `mask` drop the label. A filler ID that is predicted at
    a kept position becomes one wrong token, 2⁶³ − 1, which matches nothing.
    """
    rule, shift = resolved
    if not isinstance(logits, Tensor) or logits.ndim != 3 or not logits.is_floating_point():
        raise TypeError(
            f"logits {describe(logits)}; expected floats of shape (batch, length, vocabulary), as "
            "in output.logits. Token IDs go straight to the metric."
        )
    argument = read(given, mask, "labels")
    if argument.kind == "words":
        raise TypeError("labels holds words, but logits predict token IDs.")
    rows = AsGiven(rule).tokenized(argument).rows[0].never_empty()
    if (rows.samples, rows.width) != (len(logits), max(logits.shape[1], 1)) and len(logits) + rows.samples:
        raise ValueError(
            f"logits {describe(logits)}, but labels has shape {(rows.samples, rows.width)}. Pass both "
            "whole, with the vocabulary last, and let shift= align them."
        )
    labels = rows.padded()[:, 0, : logits.shape[1]].expand(logits.shape[:2])
    return forced_pair(argmax(logits.detach()), labels, rule, shift)

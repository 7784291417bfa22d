"""Predictions and references from the logits of a training step."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..batch.arguments import read
from ..batch.forced_pairs import BLANK, FORCED
from ..batch.options import TokenOptions
from ..batch.tensors import describe
from ..forms.function import with_parameters
from ..forms.signatures import Parameters, Values
from ..kernels.backend import counting_device
from ..kernels.torch.tables import constant_table
from ..kernels.types import DROP, END, Roles
from ..support.public_calls import Tokens
from ..tokenizer.chat_template import Ids
from ..tokenizer.padding_and_eos import TokenRule
from ..words.texts import WRONG_ID

# Starting on one more run of positions costs as much as reading this many logits.
_LOGITS_PER_RUN = 100_000


def argmax(logits: Tensor) -> Tensor:
    # NumPy's argmax is vectorised and PyTorch's on CPU is not, but NumPy would copy strided input.
    if logits.is_cpu and logits.dtype is torch.float32 and logits.is_contiguous():
        return torch.from_numpy(logits.numpy().argmax(-1))
    return logits.argmax(-1)


def _argmax_unless(logits: Tensor, blank: Tensor) -> Tensor:
    """The argmax, but a position that is `blank` may get 0. `blank` may lack the last position."""
    if logits.is_cpu:
        # Each run of positions is a view, so no logits are copied.
        rows, edges = np.diff(~blank.numpy(), prepend=False, append=False).nonzero()
        if np.count_nonzero(blank.numpy()) * logits.shape[2] > _LOGITS_PER_RUN * len(edges) // 2:
            ids = torch.zeros(logits.shape[:2], dtype=torch.int64, device="cpu")
            for row, (start, stop) in zip(rows[::2].tolist(), edges.reshape(-1, 2).tolist(), strict=True):
                ids[row, start:stop] = argmax(logits[row, start:stop])
            return ids
    return argmax(logits)


class _Special(NamedTuple):
    """The IDs that teacher forcing treats apart."""

    roles: Roles
    breaks: Ids | None
    """With a chat model's tokenizer, its line breaks."""
    markers: Ids
    """The special tokens that mark reasoning."""

    def edges(self) -> list[int]:
        """Parts all IDs into ranges of one kind: each edge ends a range, and one more follows."""
        named = {-1, *self.roles.ids, *(self.breaks or ()), *self.markers}
        return sorted(named | {token - 1 for token in named if token > 0})


@constant_table
def _edges(special: _Special, device: torch.device) -> Tensor:
    return torch.tensor(special.edges(), device=device)


@constant_table
def _flags(special: _Special, device: torch.device) -> Tensor:
    """For each range of IDs, whether it is: a stop to a turn, an EOS, a word, a break, a marker, filler."""
    (roles, breaks, markers), columns = special, []
    role_of = {-1: DROP, **dict(zip(roles.ids, roles.roles, strict=True))}
    edges = special.edges()
    for token in (*edges, edges[-1] + 1):
        role, is_break = role_of.get(token), token in (breaks or ())
        is_word = role not in (DROP, END)
        stops = token == -1 or (breaks is not None and is_word and not is_break)
        columns.append(
            (stops, role == END, is_word, is_break, token in markers and role == DROP, not is_word)
        )
    return torch.tensor(columns, device=device).T.contiguous()


def _but_not(flags: Tensor, others: Tensor) -> Tensor:
    """`flags & ~others`, in one launch."""
    return flags > others


def _unscored_labels(flags: Tensor, is_chat: bool) -> Tensor:
    """The positions that lie in no labelled turn. Labels that are negative part a row into stretches."""
    _, is_end, is_word, is_break, _, is_filler = flags
    if not is_word.shape[1]:
        return is_filler
    # The running maximum of flags times positions is the last position so far that is flagged, or 0.
    positions = torch.arange(1, is_word.shape[1] + 1, device=flags.device)
    last_stop, last_end, last_word = (flags[:3] * positions).cummax(-1).values
    if is_chat:
        # A chat template puts a line break after each EOS.
        return is_filler | (is_break & (last_end > last_stop))
    follows_a_turn = (is_end * last_word).cummax(-1).values > last_stop
    next_stop, next_end = (flags[:2].flip(-1) * positions).cummax(-1).values
    has_its_own_end = (next_end > next_stop).flip(-1)
    return is_filler | _but_not(follows_a_turn, has_its_own_end)


def forced_pair(predicted: Tensor, labels: Tensor, rule: TokenRule, shift: bool) -> tuple[Tensor, Tensor]:
    """What `teacher_forced` returns, from logits or their argmax, and int64 labels for each position."""
    device, counting = predicted.device, counting_device(predicted.device)
    labels = labels.to(counting).contiguous()
    markers = tuple(token for token, _ in rule.markers)
    special = _Special(rule.roles, rule.turn_gaps, markers)
    edges, table = _edges(special, counting), _flags(special, counting)
    # The rule reads the labels before the shift, which could cut off the token that an EOS follows.
    flags = table[:, torch.bucketize(labels, edges)]
    blank, labels = _unscored_labels(flags, rule.chat is not None)[:, int(shift) :], labels[:, int(shift) :]
    preds = (_argmax_unless(predicted, blank) if predicted.ndim == 3 else predicted).to(counting).contiguous()
    preds = preds.masked_fill(table[5].take(torch.bucketize(preds, edges)), WRONG_ID)[:, : labels.shape[1]]
    if markers:
        # Scores on text cut the pair at these special tokens, and scores on IDs drop them.
        is_marker = flags[4, :, int(shift) :]
        preds, blank = torch.where(is_marker, labels, preds), _but_not(blank, is_marker)
    preds, labels = pad(torch.stack([preds, labels]).masked_fill_(blank, BLANK), (0, 1), value=FORCED).to(
        device
    )
    return preds, labels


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
    if values["ctc"]:
        raise ValueError("A CTC model is not teacher-forced. Give a metric logits.argmax(-1), with ctc=True.")
    return _PARAMETERS.build(TokenOptions, values).rule(), values["shift"]


def _empty_pair(values: Values) -> tuple[Tensor, ...]:
    logits = values["logits"]
    rows, width, _ = (logits[:, 1:] if values["shift"] else logits).shape
    shape = rows, width + 1
    return logits.new_empty(shape, dtype=torch.int64), logits.new_empty(shape, dtype=torch.int64)


@with_parameters(_PARAMETERS, ("logits", "labels", "mask"), _resolved, _empty_pair)
def teacher_forced(
    resolved: tuple[TokenRule, bool], logits: Tensor, given: Tokens, mask: Tokens | None
) -> tuple[Tensor, Tensor]:
    """`(preds, target)` for any metric, from logits and their labels. Every labelled turn counts.

    Both are -100 wherever the token options or `mask` drop the label. A filler ID that is predicted at
    a kept position becomes one wrong token, 2⁶³ − 1, which matches nothing. A metric on text leaves out
    the labels' reasoning on both sides, so the special tokens that mark it stay. One more column, of
    -101, ends both tensors. It tells a metric that they are such a pair, also in a copy or a single row.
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
    if argument.kind:
        rule.for_ids()  # Raises if the options do not say which IDs are filler.
    rows = argument.content.never_empty()
    if (rows.samples, rows.width) != (len(logits), max(logits.shape[1], 1)) and len(logits) + rows.samples:
        raise ValueError(
            f"logits {describe(logits)}, but labels has shape {(rows.samples, rows.width)}. Pass both "
            "whole, with the vocabulary last, and let shift= align them."
        )
    labels = rows.masked_ids()
    if rows.bounds is not None or labels.shape != logits.shape[:2]:
        labels = rows.padded()[:, 0, : logits.shape[1]].expand(logits.shape[:2])
    return forced_pair(logits.detach(), labels, rule, shift)

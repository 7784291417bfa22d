"""BLEU of every prediction against every target."""

import math
from typing import Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..kernels.across_rows import match_pairs, stream
from ..kernels.contract import Counts
from ..options import refuse_unknown, score_dtype
from ..tokens.reader import Reader, Tokens
from ..tokens.rule import token_rule
from .bleu import TokenBleuOptions
from .bleu_formula import score_counts
from .bleu_formula.options import bleu_formula

# Pairs × orders: 2 GiB of counts, which is 8,192 × 8,192 rows for BLEU-4.
MAX_COUNTS = 2**28
_PAIRS_AT_ONCE = 2**18


@eager
def pairwise_bleu(
    preds: Tokens,
    target: Tokens,
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[TokenBleuOptions],
) -> Tensor:
    """`(p, t)`: the BLEU of each of `p` predictions with each of `t` targets as its one reference.

    `(groups, p, length)` against `(groups, t, length)` pairs rows within each group, and gives
    `(groups, p, t)`.
    """
    refuse_unknown(options, TokenBleuOptions)
    formula, dtype = bleu_formula(options), score_dtype(options)
    reader = Reader(token_rule(options))
    left = reader.read(preds, preds_mask, "preds", "groups")
    right = reader.read(target, target_mask, "target", "groups")
    roles, device = reader.roles, left.ids.device
    if len(reader.grouped) == 1 or (reader.grouped and left.samples != right.samples):
        arrived = [
            f"{name} has {rows.samples} {'groups' if name in reader.grouped else 'ungrouped rows'}"
            for name, rows in (("preds", left), ("target", right))
        ]
        raise ValueError(f"{' but '.join(arrived)}; pass the same groups on both sides, or none.")
    groups = left.samples if reader.grouped else 1
    shape = (groups, left.per_sample, right.per_sample) if reader.grouped else (left.samples, right.samples)
    if math.prod(shape) * formula.order > MAX_COUNTS:
        raise ValueError(
            f"A result of shape {shape} is too large: the limit at order {formula.order} is "
            f"{MAX_COUNTS // formula.order:,} pairs. Score slices of preds in turn."
        )
    if not math.prod(shape):
        return torch.zeros(shape, dtype=dtype, device=device)

    rows, references = stream(left, roles), stream(right.to(device), roles)
    matches = match_pairs(rows, references, formula.order, groups)
    sides = torch.broadcast_tensors(rows.lengths.view(groups, -1, 1), references.lengths.view(groups, 1, -1))
    lengths, size = [side.flatten(0, 1) for side in sides], max(1, _PAIRS_AT_ONCE // shape[-1])
    scores = [
        score_counts(Counts(block.flatten(1).T, torch.stack(both, dim=-1).flatten(0, 1)), formula, dtype)
        for block, *both in zip(
            matches.split(size, dim=1), *(side.split(size) for side in lengths), strict=True
        )
    ]
    return torch.cat(scores).view(shape)

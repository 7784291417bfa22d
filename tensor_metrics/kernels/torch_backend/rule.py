"""The token rule in plain PyTorch: the reference for the fused ones."""

from collections.abc import Iterator
from functools import lru_cache

import torch
from torch import Tensor

from ..contract import (
    BREAK,
    DROP,
    END,
    PREDS_BLANK,
    SEPARATOR,
    TARGET_BLANK,
    UNKNOWN,
    Roles,
    Rows,
    Sides,
    Stream,
)

# Samples are taken in blocks of about this many tokens, which bounds working memory.
_BLOCK_TOKENS = {"cpu": 1 << 17}
_DEFAULT_BLOCK_TOKENS = 1 << 19


@lru_cache(maxsize=64)
def rule_table(roles: Roles, device: torch.device) -> Tensor:
    """The special IDs over their roles. It opens with -1, so that it is never empty."""
    return torch.tensor([(-1, *roles.ids), (DROP, *roles.roles)], device=device)


def roles_of(ids: Tensor, roles: Roles) -> Tensor:
    """The role of each int64 ID, or 0 for an ordinary token."""
    special, role = rule_table(roles, ids.device)
    ids = ids.clamp(min=-1).contiguous()
    index = torch.searchsorted(special, ids, right=True) - 1
    return role.take(index) * (special.take(index) == ids)


def kept_positions(role: Tensor) -> Tensor:
    """Which positions of each row count, given their roles."""
    ends = role == END
    candidates = ~ends & (role != DROP)
    # A separator is not scored, so it does not start a row.
    started = (candidates & (role != SEPARATOR)).cumsum(-1) > 0
    return candidates & started & ((ends & started).cumsum(-1) == 0)


def keep_tokens(ids: Tensor, roles: Roles, blank: int) -> tuple[Tensor, Tensor]:
    """Each row's kept tokens, followed by at least one `blank`, and their number."""
    role = roles_of(ids, roles)
    kept = kept_positions(role)
    ids = torch.where(kept & (role != UNKNOWN), ids, blank)
    if SEPARATOR in roles.roles:
        ids = torch.where(kept & (role == SEPARATOR), BREAK, ids)
    width = ids.shape[-1]
    places = torch.where(kept, kept.cumsum(-1) - 1, width)
    return ids.new_full((*ids.shape[:-1], width + 1), blank).scatter_(-1, places, ids), kept.sum(-1)


def kept_blocks(sides: Sides, each_reference: bool) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Blocks of samples after the rule: predictions `(n, 1, width)`, references, and lengths."""
    preds, target, roles = sides
    copies = target.per_sample if each_reference else 1
    tokens = copies * preds.width + target.per_sample * target.width
    # Sorting takes a thread for each row, so even long rows go in twos.
    size = max(2, _BLOCK_TOKENS.get(preds.ids.device.type, _DEFAULT_BLOCK_TOKENS) // tokens)
    for rows, references in zip(preds.padded().split(size), target.padded().split(size), strict=True):
        rows, lengths = keep_tokens(rows, roles, PREDS_BLANK)
        references, reference_lengths = keep_tokens(references, roles, TARGET_BLANK)
        yield rows, references, torch.cat([lengths, reference_lengths], dim=1)


def stream(rows: Rows, roles: Roles) -> Stream:
    ids, lengths = keep_tokens(rows.padded().flatten(0, 1), roles, PREDS_BLANK)
    return Stream(ids.flatten(), lengths, torch.full_like(lengths, ids.shape[1]))

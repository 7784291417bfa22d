"""The token rule in plain PyTorch: the reference for the fused ones."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..types import BREAK, DROP, END, ORDINARY, PREDS_BLANK, SEPARATOR, UNKNOWN, Roles, Rows, Stream
from .tables import constant_table


@constant_table
def rule_table(roles: Roles, device: torch.device) -> Tensor:
    """The special IDs over their roles. It opens with -1, so that it is never empty."""
    return torch.tensor([(-1, *roles.ids), (DROP, *roles.roles)], device=device)


@constant_table
def _range_table(roles: Roles, device: torch.device) -> Tensor:
    """Parts all IDs into ranges of one role: the last ID of each range, over its role."""
    role_of = {-1: DROP, **dict(zip(roles.ids, roles.roles, strict=True))}
    lasts = sorted({*role_of, *(token - 1 for token in roles.ids), torch.iinfo(torch.int64).max})
    return torch.tensor([lasts, [role_of.get(last, ORDINARY) for last in lasts]], device=device)


def roles_of(ids: Tensor, roles: Roles) -> Tensor:
    """The role of each int64 ID, or 0 for an ordinary token."""
    lasts, role = _range_table(roles, ids.device)
    return role.take(torch.bucketize(ids.contiguous(), lasts))


def _along_rows(flags: Tensor) -> Tensor:
    return flags.cumsum(-1)


def _kept_positions(role: Tensor, so_far: Callable[[Tensor], Tensor]) -> Tensor:
    """Which positions of each row count, given their roles. `so_far` is a running sum within rows."""
    ends = role == END
    candidates = ~ends & (role != DROP)
    # A separator is not scored, so it does not start a row.
    started = so_far(candidates & (role != SEPARATOR)) > 0
    return candidates & started & (so_far(ends & started) == 0)


def _apply(
    ids: Tensor, roles: Roles, blank: int, so_far: Callable[[Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """What the rule writes for each position, and whether it keeps it."""
    role = roles_of(ids, roles)
    kept = _kept_positions(role, so_far)
    ids = torch.where(kept & (role != UNKNOWN), ids, blank)
    if SEPARATOR in roles.roles:
        ids = torch.where(kept & (role == SEPARATOR), BREAK, ids)
    return ids, kept


def keep_tokens(ids: Tensor, roles: Roles, blank: int) -> tuple[Tensor, Tensor]:
    """Each row's kept tokens, followed by at least one `blank`, and their number."""
    ids, kept = _apply(ids, roles, blank, _along_rows)
    width = ids.shape[-1]
    places = torch.where(kept, kept.cumsum(-1) - 1, width)
    return ids.new_full((*ids.shape[:-1], width + 1), blank).scatter_(-1, places, ids), kept.sum(-1)


def stream(rows: Rows, roles: Roles, blank: int = PREDS_BLANK) -> Stream:
    """Each row spans its size before the rule, plus one. That is known without reading from a GPU."""
    if rows.bounds is None:
        ids, lengths = keep_tokens(rows.padded().flatten(0, 1), roles, blank)
        return Stream(ids.flatten(), lengths, torch.full_like(lengths, ids.shape[1]))
    ids = rows.masked_ids()[rows.bounds[0] : rows.bounds[-1]]
    bounds = torch.from_numpy(rows.bounds - rows.bounds[0]).to(ids.device)
    sizes = bounds.diff()
    row = torch.repeat_interleave(sizes, output_size=len(ids))
    starts = bounds[row]

    def so_far(flags: Tensor) -> Tensor:
        sums = pad(flags.cumsum(0), (1, 0))
        return sums[1:] - sums[starts]

    ids, kept = _apply(ids, roles, blank, so_far)
    # Dropped positions write their blank to the last entry, which is filler.
    out = ids.new_full((len(ids) + len(sizes),), blank)
    out.scatter_(0, torch.where(kept, starts + row + so_far(kept) - 1, len(out) - 1), ids)
    return Stream(out, pad(kept.cumsum(0), (1, 0))[bounds].diff(), sizes + 1)

"""The token rule for both sides of a batch, in one launch."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from .. import contract
from ..contract import Rows, Sides
from ..torch_backend.rule import rule_table
from .launch import launch

BLOCK = 512

DROP, END = tl.constexpr(contract.DROP), tl.constexpr(contract.END)
UNKNOWN = tl.constexpr(contract.UNKNOWN)
PREDS_BLANK, TARGET_BLANK = tl.constexpr(contract.PREDS_BLANK), tl.constexpr(contract.TARGET_BLANK)


class Kept(NamedTuple):
    tokens: Tensor
    """The predictions, then the references. A row has the room that it had in the input, and is
    undefined past its length."""
    starts: Tensor
    """`(samples, 1 + references)`: where each row lies in `tokens`."""
    lengths: Tensor


@triton.jit
def _keep_row(
    ids: tl.tensor,
    step: tl.tensor,
    mask: tl.tensor,
    mask_step: tl.tensor,
    bounds: tl.tensor,
    row: tl.tensor,
    width: tl.tensor,
    table: tl.tensor,
    specials: tl.tensor,
    out: tl.tensor,
    BLANK: tl.constexpr,
    MASKED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> tl.tuple:
    """Write one row's kept tokens to `out`. Returns where they start there, and their number."""
    if bounds is None:
        first = row * width
    else:
        first = tl.load(bounds + row)
        width = (tl.load(bounds + row + 1) - first).to(tl.int32)
        ids, mask = ids + first * step, mask + first * mask_step
    length = width * 0
    start = width * 0
    while start < width:
        position = start + tl.arange(0, BLOCK)
        inside = position < width
        if MASKED:
            inside &= tl.load(mask + position.to(tl.int64) * mask_step, inside, 0) != 0
        token = tl.load(ids + position.to(tl.int64) * step, inside, 0).to(tl.int64)
        token = tl.where(inside & (token >= 0), token, -1)

        low = tl.zeros([BLOCK], tl.int32)
        size = specials
        while size > 1:
            half = size // 2
            low = tl.where(tl.load(table + low + half) <= token, low + half, low)
            size -= half
        role = tl.where(tl.load(table + low) == token, tl.load(table + specials + low), 0)

        candidate = (role != DROP) & (role != END)
        filled = length + tl.cumsum(candidate.to(tl.int32), 0)
        end = tl.min(tl.where((role == END) & (filled > 0), position, width), 0)
        kept = candidate & (position < end)
        tl.store(out + first + filled - 1, tl.where(role == UNKNOWN, BLANK, token), kept)
        length += tl.sum(kept.to(tl.int32), 0)
        start = tl.where(end < width, width, start + BLOCK)
    return first, length


_INPUTS = ["preds", "preds_mask", "target", "target_mask"]
_SIZES = ["references", "preds_width", "target_width", "preds_size", "specials"]


# Widths change from batch to batch, and each new specialisation would stall a step to compile.
@triton.jit(
    do_not_specialize=_SIZES + [f"{name}_{stride}" for name in _INPUTS for stride in ("sample", "row")],
    do_not_specialize_on_alignment=_INPUTS,
)
def keep_kernel(
    preds: tl.tensor,
    preds_sample: tl.tensor,
    preds_row: tl.tensor,
    preds_step: tl.tensor,
    preds_mask: tl.tensor,
    preds_mask_sample: tl.tensor,
    preds_mask_row: tl.tensor,
    preds_mask_step: tl.tensor,
    preds_bounds: tl.tensor,
    preds_width: tl.tensor,
    PREDS_MASKED: tl.constexpr,
    target: tl.tensor,
    target_sample: tl.tensor,
    target_row: tl.tensor,
    target_step: tl.tensor,
    target_mask: tl.tensor,
    target_mask_sample: tl.tensor,
    target_mask_row: tl.tensor,
    target_mask_step: tl.tensor,
    target_bounds: tl.tensor,
    target_width: tl.tensor,
    TARGET_MASKED: tl.constexpr,
    tokens: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    table: tl.tensor,
    specials: tl.tensor,
    references: tl.tensor,
    preds_size: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    sample, reference = (row // (1 + references)).to(tl.int64), (row % (1 + references) - 1).to(tl.int64)
    if reference < 0:
        start, length = _keep_row(
            preds + sample * preds_sample, preds_step,
            preds_mask + sample * preds_mask_sample, preds_mask_step,
            preds_bounds, sample, preds_width,
            table, specials, tokens, PREDS_BLANK, PREDS_MASKED, BLOCK,
        )  # fmt: skip
    else:
        start, length = _keep_row(
            target + sample * target_sample + reference * target_row, target_step,
            target_mask + sample * target_mask_sample + reference * target_mask_row, target_mask_step,
            target_bounds, sample * references + reference, target_width,
            table, specials, tokens + preds_size, TARGET_BLANK, TARGET_MASKED, BLOCK,
        )  # fmt: skip
        start += preds_size
    tl.store(starts + row, start)
    tl.store(lengths + row, length)


def _side(rows: Rows) -> list[Any]:
    """The kernel's arguments for one side. Ragged rows are found by their bounds, not by strides."""
    arguments: list[Any] = []
    for tensor in (rows.ids, rows.ids if rows.mask is None else rows.mask):
        strides = tensor.stride() if rows.bounds is None else (0, *tensor.stride())
        arguments += [tensor, strides[0], strides[-2], strides[-1]]
    bounds = None if rows.bounds is None else torch.from_numpy(rows.bounds).contiguous().to(rows.ids.device)
    return [*arguments, bounds, rows.width, rows.mask is not None]


def keep_tokens(sides: Sides) -> Kept:
    preds, target, roles = sides
    samples, references, preds_size = preds.samples, target.per_sample, preds.ids.numel()
    table = rule_table(roles, preds.ids.device)
    kept = Kept(
        table.new_empty(preds_size + target.ids.numel()),
        table.new_empty(samples, 1 + references),
        table.new_empty(samples, 1 + references),
    )
    launch(
        keep_kernel, samples * (1 + references),
        *_side(preds), *_side(target), *kept, table, table.shape[1], references, preds_size, BLOCK,
    )  # fmt: skip
    return kept

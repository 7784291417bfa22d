"""The token rule for both sides of a batch, in one launch."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from .. import contract
from ..contract import Rows, Sides
from ..torch_backend.rule import rule_table

BLOCK = 512

DROP, END = tl.constexpr(contract.DROP), tl.constexpr(contract.END)
UNKNOWN = tl.constexpr(contract.UNKNOWN)
PREDS_BLANK, TARGET_BLANK = tl.constexpr(contract.PREDS_BLANK), tl.constexpr(contract.TARGET_BLANK)


class Kept(NamedTuple):
    tokens: Tensor
    """`(samples, preds width + references × target width)`, undefined past each row's length."""
    lengths: Tensor
    values: Tensor
    """Zeros for the next kernel's results, which saves a launch."""


@triton.jit
def _keep_row(
    ids: tl.tensor,
    step: tl.tensor,
    mask: tl.tensor,
    mask_step: tl.tensor,
    width: tl.tensor,
    table: tl.tensor,
    specials: tl.tensor,
    out: tl.tensor,
    BLANK: tl.constexpr,
    MASKED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> tl.tensor:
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
        tl.store(out + filled - 1, tl.where(role == UNKNOWN, BLANK, token), kept)
        length += tl.sum(kept.to(tl.int32), 0)
        start = tl.where(end < width, width, start + BLOCK)
    return length


_INPUTS = ["preds", "preds_mask", "target", "target_mask"]
_SIZES = ["references", "preds_width", "target_width", "specials", "outputs"]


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
    target: tl.tensor,
    target_sample: tl.tensor,
    target_row: tl.tensor,
    target_step: tl.tensor,
    target_mask: tl.tensor,
    target_mask_sample: tl.tensor,
    target_mask_row: tl.tensor,
    target_mask_step: tl.tensor,
    table: tl.tensor,
    tokens: tl.tensor,
    lengths: tl.tensor,
    values: tl.tensor,
    references: tl.tensor,
    preds_width: tl.tensor,
    target_width: tl.tensor,
    specials: tl.tensor,
    outputs: tl.tensor,
    PREDS_MASKED: tl.constexpr,
    TARGET_MASKED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    sample, reference = row // (1 + references), row % (1 + references) - 1
    out = tokens + sample * (preds_width + references * target_width)
    if reference < 0:
        length = _keep_row(
            preds + sample * preds_sample, preds_step,
            preds_mask + sample * preds_mask_sample, preds_mask_step,
            preds_width, table, specials, out, PREDS_BLANK, PREDS_MASKED, BLOCK,
        )  # fmt: skip
        start = outputs * 0
        while start < outputs:
            index = start + tl.arange(0, BLOCK)
            tl.store(values + sample * outputs + index, 0, index < outputs)
            start += BLOCK
    else:
        length = _keep_row(
            target + sample * target_sample + reference * target_row, target_step,
            target_mask + sample * target_mask_sample + reference * target_mask_row,
            target_mask_step,
            target_width, table, specials, out + preds_width + reference * target_width,
            TARGET_BLANK, TARGET_MASKED, BLOCK,
        )  # fmt: skip
    tl.store(lengths + row, length)


def _side(rows: Rows) -> tuple[list[Any], bool]:
    """The IDs and the mask, each with its three strides, and whether the mask is real."""
    ids, mask = (rows.ids, rows.mask) if rows.bounds is None else (rows.padded(), None)
    arguments: list[Any] = []
    for tensor in (ids, ids if mask is None else mask):
        strides = tensor.stride()
        arguments += [tensor, strides[0], strides[-2], strides[-1]]
    return arguments, mask is not None


def keep_tokens(sides: Sides, outputs: int, each_reference: bool) -> Kept:
    preds, target, roles = sides
    samples, references = preds.samples, target.per_sample
    table = rule_table(roles, preds.ids.device)
    groups = (references,) if each_reference else ()
    kept = Kept(
        table.new_empty(samples, preds.width + references * target.width),
        table.new_empty(samples, 1 + references),
        table.new_empty(samples, *groups, outputs),
    )
    (preds_side, preds_masked), (target_side, target_masked) = _side(preds), _side(target)
    keep_kernel[(samples * (1 + references),)](
        *preds_side, *target_side, table, *kept,
        references, preds.width, target.width, table.shape[1],
        outputs * (references if each_reference else 1), preds_masked, target_masked, BLOCK,
    )  # fmt: skip
    return kept


def launching_on(device: torch.device) -> torch.cuda.device:
    """Triton launches on the current device, which need not be the tensors'."""
    return torch.cuda.device(device.index if device.type == "cuda" else -1)

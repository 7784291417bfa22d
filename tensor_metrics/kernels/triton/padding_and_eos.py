"""The token rule, which each kernel applies to its own rows first. That saves a launch."""

from typing import Any

import torch
import triton
import triton.language as tl

from .. import types as contract
from ..torch import padding_and_eos as plain
from ..types import Roles, Rows, Sides, Stream
from .launch import Kernel

BLOCK, WARPS = 256, 4
DROP, END = tl.constexpr(contract.DROP), tl.constexpr(contract.END)
UNKNOWN = tl.constexpr(contract.UNKNOWN)
PREDS_BLANK, TARGET_BLANK = tl.constexpr(contract.PREDS_BLANK), tl.constexpr(contract.TARGET_BLANK)


@triton.jit
def span(bounds: tl.tensor, row: tl.tensor, width: tl.tensor) -> tl.tuple:
    """How many entries of its side lie before a row, and how many in it."""
    if bounds is None:
        first = row * width
    else:
        first = tl.load(bounds + row)
        width = (tl.load(bounds + row + 1) - first).to(tl.int32)
    return first, width


@triton.jit
def keep_row(
    ids: tl.tensor,
    mask: tl.tensor,
    bounds: tl.tensor,
    stride: tl.tensor,
    step: tl.tensor,
    width: tl.tensor,
    row: tl.tensor,
    table: tl.tensor,
    specials: tl.tensor,
    out: tl.tensor,
    BLANK: tl.constexpr,
    BLOCK: tl.constexpr,
) -> tl.tensor:
    """Write one row's kept tokens to `out`, and return their number."""
    first, width = span(bounds, row, width)
    ids += row * stride if bounds is None else first * step
    lane = tl.arange(0, BLOCK)
    length = width * 0
    start = width * 0
    while start < width:
        position = start + lane
        inside = position < width
        if mask is not None:
            inside &= tl.load(mask + first + position, inside, 0) != 0
        token = tl.load(ids + position.to(tl.int64) * step, inside, 0).to(tl.int64)
        token = tl.where(inside & (token >= 0), token, -1)

        low = tl.full([BLOCK], 0, tl.int32)
        size = specials
        while size > 1:
            half = size // 2
            low = tl.where(tl.load(table + low + half) <= token, low + half, low)
            size -= half
        role = tl.load(table + specials + low, tl.load(table + low) == token, 0).to(tl.int32)

        candidate = (role != DROP) & (role != END)
        filled = length + tl.cumsum(candidate.to(tl.int32), 0)
        # One minimum gives the length so far, doubled, plus 1 if the row goes on past this block.
        goes_on = tl.where(lane == BLOCK - 1, 2 * filled + 1, 2 * width + 1)
        stop = tl.min(tl.where((role == END) & (filled > 0), 2 * filled, goes_on), 0)
        length = stop >> 1
        tl.store(out + filled - 1, tl.where(role == UNKNOWN, BLANK, token), candidate & (filled <= length))
        start = tl.where(stop & 1 == 0, width, start + BLOCK)
    return length


@Kernel
def stream_kernel(
    ids: tl.tensor, mask: tl.tensor, bounds: tl.tensor, table: tl.tensor,
    out: tl.tensor, lengths: tl.tensor, spans: tl.tensor,
    stride: tl.int64, step: tl.int64, width: tl.int32, specials: tl.int32, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    row = tl.program_id(0).to(tl.int64)
    first, size = span(bounds, row, width)
    out += first - span(bounds, row * 0, width)[0] + row
    length = keep_row(ids, mask, bounds, stride, step, width, row, table, specials, out, PREDS_BLANK, BLOCK)
    tl.store(lengths + row, length)
    tl.store(spans + row, size + 1)
    while length <= size:
        position = length + tl.arange(0, BLOCK)
        tl.store(out + position, PREDS_BLANK, position <= size)
        length += BLOCK


def _side(rows: Rows) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    ids, mask = rows.ids, None if rows.mask is None else rows.mask.contiguous()
    if rows.bounds is not None:
        bounds = torch.from_numpy(rows.bounds).contiguous().to(ids.device)
        return (ids, mask, bounds), (0, ids.stride(0), rows.width)
    ids = ids if ids.ndim == 2 else ids.flatten(0, 1)
    return (ids, mask, None), (*ids.stride(), rows.width)


def rule_arguments(sides: Sides) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    """What `keep_row` needs of a batch, as a kernel's first tensors and its first integers.

    The tensors are each side's IDs, mask and bounds, then the int64 table of special IDs. The integers
    are each side's stride between rows, step between tokens and width, then the table's length.
    """
    (preds, preds_layout), (target, target_layout) = _side(sides.preds), _side(sides.target)
    table = plain.rule_table(sides.roles, preds[0].device)
    return (*preds, *target, table), (*preds_layout, *target_layout, table.shape[1])


def stream(rows: Rows, roles: Roles) -> Stream:
    if contract.SEPARATOR in roles.roles:
        # Only ROUGE-Lsum keeps sentence breaks, and it counts on the host.
        return plain.stream(rows, roles)
    (tensors, layout), table = _side(rows), plain.rule_table(roles, rows.ids.device)
    count = rows.samples * rows.per_sample
    entries = count * rows.width if rows.bounds is None else int(rows.bounds[-1] - rows.bounds[0])
    out = Stream(*map(table.new_empty, (entries + count, count, count)))
    stream_kernel.launch(count, (*tensors, table, *out), (*layout, table.shape[1]), (BLOCK,), WARPS)
    return out

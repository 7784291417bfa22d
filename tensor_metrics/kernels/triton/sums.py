"""From a batch's scores to a metric's sums in two launches, where PyTorch's operators take ten or more."""

import torch
import triton.language as tl
from torch import Tensor

from .. import types as contract
from .launch import Kernel

BLOCK, WARPS = 1024, 8
# With a guard, every program reads all the scores, so there are few.
_MOST_PROGRAMS = 32
LIMB, LIMIT = tl.constexpr(int(contract.LIMB)), tl.constexpr(contract.LIMIT)


@Kernel
def fixed_point_kernel(
    scores: tl.tensor, limbs: tl.tensor, rows: tl.int64, columns: tl.int64, stride: tl.int64, step: tl.int64,
    guard: tl.int32, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    # A literal would be a float32.
    limb = tl.full([BLOCK], LIMB, tl.float64)
    magnitudes, done = limb * 0, rows * 0
    while done < rows * guard:
        row = done + tl.arange(0, BLOCK)
        magnitudes += tl.abs(tl.load(scores + row * stride, row < rows, 0).to(tl.float64))
        done += BLOCK
    fits = tl.sum(magnitudes, 0) * limb < tl.full([BLOCK], LIMIT, tl.int64).to(tl.float64)

    start = tl.program_id(0).to(tl.int64) * BLOCK
    while start < rows * columns:
        index = start + tl.arange(0, BLOCK)
        inside = index < rows * columns
        score = tl.load(scores + index // columns * stride + index % columns * step, inside, 0)
        scaled = tl.where(fits, score.to(tl.float64), limb / rows.to(tl.float64)) * limb
        high = scaled.to(tl.int64)
        tl.store(limbs + 2 * index, high, inside)
        tl.store(limbs + 2 * index + 1, ((scaled - high.to(tl.float64)) * limb).to(tl.int64), inside)
        start += tl.num_programs(0) * BLOCK


@Kernel
def add_rows_kernel(
    sums: tl.tensor, stats: tl.tensor, batch: tl.tensor, totals: tl.tensor,
    rows: tl.int64, stride: tl.int64, step: tl.int64, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """One program makes one sum. The first counts the rows."""
    entry = tl.program_id(0)
    terms, start = tl.full([BLOCK], 0, tl.int64), tl.where(entry > 0, 0, rows)
    while start < rows:
        row = start + tl.arange(0, BLOCK)
        terms += tl.load(stats + row * stride + (entry - 1) * step, row < rows, 0)
        start += BLOCK
    before, more = tl.load(sums + entry), tl.where(entry > 0, tl.sum(terms, 0), rows)
    largest = tl.maximum(tl.maximum(tl.abs(before), tl.abs(more)), tl.abs(before + more))
    tl.store(batch + entry, more)
    tl.store(totals + entry, tl.where(largest < LIMIT, before + more, LIMIT))


def fixed_point(scores: Tensor, guard: bool) -> Tensor:
    limbs = scores.new_empty((*scores.shape, 2), dtype=torch.int64)
    table = scores if scores.ndim == 2 else scores.reshape(scores.numel(), 1)
    programs, integers = min(-(-scores.numel() // BLOCK), _MOST_PROGRAMS), (*table.shape, *table.stride())
    fixed_point_kernel.launch(programs, (table, limbs), (*integers, int(guard)), (BLOCK,), WARPS)
    return limbs


def add_rows(sums: Tensor, stats: Tensor, signed: bool) -> tuple[Tensor, Tensor]:
    batch, totals = sums.new_empty(sums.shape), sums.new_empty(sums.shape)
    tensors, integers = (sums.contiguous(), stats, batch, totals), (stats.shape[0], *stats.stride())
    add_rows_kernel.launch(sums.shape[0], tensors, integers, (BLOCK,), WARPS)
    return batch, totals

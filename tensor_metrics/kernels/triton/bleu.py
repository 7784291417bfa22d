"""BLEU in one launch. On a GPU, PyTorch's thirty small operators cost more than the counting."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .. import types as bleu_formula
from ..torch.bleu import formula_table
from ..types import BleuFormula
from .launch import Kernel

BLOCK, WARPS = 128, 4
NLTK = tl.constexpr(bleu_formula.NLTK)
EFFECTIVE_ORDER = tl.constexpr(bleu_formula.EFFECTIVE_ORDER)
ADD_K = tl.constexpr(bleu_formula.ADD_K)
FLOOR = tl.constexpr(bleu_formula.FLOOR)
FLOOR_PER_LOG_LENGTH = tl.constexpr(bleu_formula.FLOOR_PER_LOG_LENGTH)
DECAY = tl.constexpr(bleu_formula.DECAY)
BREVITY_WEIGHT = tl.constexpr(bleu_formula.BREVITY_WEIGHT)
LOG_ZERO = tl.constexpr(bleu_formula.LOG_ZERO)


@triton.jit
def _closest(lengths: tl.tensor, sides: tl.tensor, inside: tl.tensor) -> tl.tuple:
    length = tl.load(lengths, inside, 0)
    best, least = length * 0, length * 0 + (1 << 62)
    index = sides * 0 + 1
    while index < sides:
        other = tl.load(lengths + index, inside, 0)
        distance = 2 * tl.abs(other - length) + (other > length).to(tl.int64)
        better = (other > 0) & (distance < least)
        best, least = tl.where(better, other, best), tl.where(better, distance, least)
        index += 1
    return length, best


@Kernel
def row_stats_kernel(
    matches: tl.tensor,
    lengths: tl.tensor,
    stats: tl.tensor,
    rows: tl.int64,
    sides: tl.int32,
    ORDER: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside, out = row < rows, stats + row * (3 * ORDER + 2)
    length, closest = _closest(lengths + row * sides, sides, inside)
    for n in tl.static_range(ORDER):
        tl.store(out + n, tl.load(matches + row * ORDER + n, inside), inside)
        tl.store(out + ORDER + n, tl.maximum(length - n, 0), inside)
        tl.store(out + 2 * ORDER + n, (length <= n).to(tl.int64), inside)
    tl.store(out + 3 * ORDER, length, inside)
    tl.store(out + 3 * ORDER + 1, closest, inside)


@Kernel
def score_kernel(
    values: tl.tensor,
    lengths: tl.tensor,
    table: tl.tensor,
    scores: tl.tensor,
    rows: tl.int64,
    sides: tl.int32,
    FROM_STATS: tl.constexpr,
    ORDER: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside, given = row < rows, table + ORDER
    if FROM_STATS:
        stats = values + row * (3 * ORDER + 2)
        length, closest = _closest(stats + 3 * ORDER, sides, inside)
    else:
        stats = values + row * ORDER
        length, closest = _closest(lengths + row * sides, sides, inside)
    size = tl.maximum(length, 1).to(tl.float64)
    # Vectors, because the interpreter cannot broadcast a comparison of float scalars.
    nltk, effective_order = size * 0 + tl.load(given + NLTK), size * 0 + tl.load(given + EFFECTIVE_ORDER)
    floor = tl.load(given + FLOOR) + tl.load(given + FLOOR_PER_LOG_LENGTH) * tl.log(size)
    logs, remaining, whole = size * 0, size * 0, size * 0
    for n in tl.static_range(ORDER):
        matches = tl.load(stats + n, inside, 0).to(tl.float64)
        if FROM_STATS:
            total = tl.load(stats + ORDER + n, inside, 0) + nltk * tl.load(stats + 2 * ORDER + n, inside, 0)
        else:
            total = tl.maximum((length - n).to(tl.float64), nltk)
        if n > 0:
            matches, total = matches + tl.load(given + ADD_K), total + tl.load(given + ADD_K)
        floor = tl.where(matches == 0, floor / tl.load(given + DECAY), floor)
        matches = tl.where(matches == 0, floor, matches)
        positive = (matches > 0) & (total > 0)
        log = tl.log(tl.where(positive, matches, 1) / tl.where(positive, total, 1))
        counted = (effective_order == 0) | tl.where(nltk != 0, length > n, total > 0)
        weight = tl.where(counted, tl.load(table + n), 0)
        logs += weight * tl.where(positive, log, tl.load(given + LOG_ZERO))
        remaining += weight
        whole += tl.load(table + n)
    scored = (tl.load(stats, inside, 0) > 0) & (remaining > 0)
    brevity = tl.load(given + BREVITY_WEIGHT) * tl.minimum(1 - closest / size, 0)
    exponent = logs / tl.where(scored, remaining, 1) * whole + brevity
    tl.store(scores + row, tl.where(scored, tl.exp(exponent), 0), inside)


def bleu_stats(matches: Tensor, lengths: Tensor) -> Tensor:
    rows, order = matches.shape
    stats = matches.new_empty(rows, 3 * order + 2)
    tensors = matches.contiguous(), lengths.contiguous(), stats
    row_stats_kernel.launch(-(-rows // BLOCK), tensors, (rows, lengths.shape[1]), (order, BLOCK), WARPS)
    return stats


def bleu_score(values: Tensor, lengths: Tensor | None, formula: BleuFormula, dtype: torch.dtype) -> Tensor:
    shape, from_stats = values.shape[:-1], lengths is None
    rows = shape.numel()
    lengths, sides = (None, 2) if lengths is None else (lengths.contiguous(), lengths.shape[1])
    scores = values.new_empty(shape, dtype=dtype if dtype is torch.float32 else torch.float64)
    tensors = values.contiguous(), lengths, formula_table(formula, values.device), scores
    score_kernel.launch(-(-rows // BLOCK), tensors, (rows, sides), (from_stats, formula.order, BLOCK), WARPS)
    return scores if scores.dtype is dtype else scores.to(dtype)

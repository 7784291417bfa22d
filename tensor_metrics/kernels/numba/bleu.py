"""BLEU as one compiled loop. On a small batch, PyTorch's operators cost more than the counting."""

import math
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..torch.bleu import formula_table
from ..types import (
    ADD_K,
    BREVITY_WEIGHT,
    COEFFICIENTS,
    DECAY,
    EFFECTIVE_ORDER,
    FLOOR,
    FLOOR_PER_LOG_LENGTH,
    LOG_ZERO,
    NLTK,
    BleuFormula,
)
from .jit import Array, Pointer, address, choose, helper, keep_rolled, kernel, shifted

_NO_LENGTHS = np.empty((0, 0), dtype=np.int64)


@helper
def _closest(lengths: Pointer, count: int) -> int:
    best, least = 0, 1 << 62
    for index in range(1, count):
        keep_rolled()
        excess = lengths[index] - lengths[0]
        distance = 2 * abs(excess) + (excess > 0)
        closer = (lengths[index] != 0) & (distance < least)
        best, least = choose(closer, lengths[index], best), choose(closer, distance, least)
    return best


@kernel
def _row_stats(matches: Array, lengths: Array, stats: Array) -> None:
    order, sides = matches.shape[1], lengths.shape[1]
    for row in range(stats.shape[0]):
        out, length = shifted(address(stats), row * stats.shape[1]), shifted(address(lengths), row * sides)
        for n in range(order):
            out[n] = matches[row, n]
            out[order + n] = (length[0] - n) * (length[0] > n)
            out[2 * order + n] = length[0] <= n
        out[3 * order], out[3 * order + 1] = length[0], _closest(length, sides)


@kernel
def _score(values: Array, lengths: Array, table: Array, powers: Array, scores: Array) -> None:
    """A score is `base ** power * exp(rest)`. `powers` is scratch for each row's base and power."""
    order, sides, weights = table.size - COEFFICIENTS, lengths.shape[1], address(table)
    given = shifted(weights, order)
    nltk, effective_order, add_k = given[NLTK], given[EFFECTIVE_ORDER], given[ADD_K]
    decay, log_zero = given[DECAY], given[LOG_ZERO]
    for row in range(scores.size):
        stats = shifted(address(values), row * values.shape[1])
        length = shifted(address(lengths), row * sides) if sides else shifted(stats, 3 * order)
        powers[row, 0], powers[row, 1], scores[row] = 1.0, 0.0, -math.inf
        if stats[0] == 0:
            continue
        floor = given[FLOOR]
        if given[FLOOR_PER_LOG_LENGTH]:
            floor += given[FLOOR_PER_LOG_LENGTH] * math.log(length[0] * 1.0)
        logs = remaining = whole = 0.0
        # Logarithms are slow, so precisions of equal weight share one, as far as their product fits.
        product, weight = 1.0, weights[0]
        for n in range(order):
            if sides:
                total = length[0] - n if length[0] > n else nltk
            else:
                total = stats[order + n] + nltk * stats[2 * order + n]
            added = add_k if n else 0.0
            matches, total = stats[n] + added, total + added
            if matches == 0:
                matches = floor = floor / decay
            whole += weights[n]
            if not effective_order or (length[0] > n if nltk else total > 0):
                remaining += weights[n]
                if matches <= 0 or total <= 0:
                    logs += weights[n] * log_zero
                elif weights[n] == weight and 1e-200 < product * (matches / total) < 1e200:
                    product *= matches / total
                else:
                    logs += weight * math.log(product)
                    product, weight = matches / total, weights[n]
        if remaining:
            brevity = 1 - _closest(length, sides if sides else 2) / length[0]
            powers[row, 0], powers[row, 1] = product, weight / remaining * whole
            scores[row] = logs / remaining * whole + given[BREVITY_WEIGHT] * min(brevity, 0.0)
    # In loops of their own, the slow functions of several rows overlap.
    for row in range(scores.size):
        keep_rolled()
        scores[row] += powers[row, 1] * math.log(powers[row, 0])
    for row in range(scores.size):
        keep_rolled()
        scores[row] = math.exp(scores[row])


@lru_cache(maxsize=64)
def _table(formula: BleuFormula) -> NDArray[np.float64]:
    return formula_table(formula, torch.device("cpu")).numpy()


def bleu_stats(matches: Tensor, lengths: Tensor) -> Tensor:
    rows, order = matches.shape
    stats = np.empty((rows, 3 * order + 2), dtype=np.int64)
    _row_stats(matches.contiguous().numpy(), lengths.contiguous().numpy(), stats)
    return torch.from_numpy(stats)


def bleu_score(values: Tensor, lengths: Tensor | None, formula: BleuFormula, dtype: torch.dtype) -> Tensor:
    rows = values.contiguous().numpy()
    shape = rows.shape[:-1]
    scores = np.empty(shape)
    powers = np.empty((scores.size, 2))
    known_lengths = _NO_LENGTHS if lengths is None else lengths.contiguous().numpy()
    if len(shape) == 1:
        _score(rows, known_lengths, _table(formula), powers, scores)
    else:
        _score(rows.reshape(-1, rows.shape[-1]), known_lengths, _table(formula), powers, scores.ravel())
    if dtype is torch.float32:
        # NumPy converts a small batch in a third of PyTorch's time.
        return torch.from_numpy(scores.astype(np.float32))
    return torch.from_numpy(scores) if dtype is torch.float64 else torch.from_numpy(scores).to(dtype)

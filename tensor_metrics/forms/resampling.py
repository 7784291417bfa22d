"""Sums of kept statistics over random resamples of the rows."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..support.checks import whole_number

DEFAULT_SEED = 12345
_WEIGHTS_AT_ONCE = 1 << 19

Draw = Callable[[np.random.Generator, int, int], NDArray[np.integer]]


def with_replacement(generator: np.random.Generator, resamples: int, rows: int) -> NDArray[np.integer]:
    """How often each bootstrap resample draws each row."""
    draws = generator.integers(rows, size=(resamples, rows)) + rows * np.arange(resamples)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)


def coin_flips(generator: np.random.Generator, resamples: int, rows: int) -> NDArray[np.integer]:
    return generator.integers(2, size=(resamples, rows), dtype=np.int8)


def resampled_sums(stats: Tensor, draw: Draw, resamples: int, seed: int) -> Tensor:
    """`(resamples, k)`: the rows of `stats`, summed with the weights that `draw` gives."""
    whole_number("resamples", resamples, 1)
    generator = np.random.default_rng(whole_number("seed", seed, 0))
    # Sums of integers in float64 are exact up to 2⁵³, and autocast leaves float64 alone.
    values, block = stats.cpu().double(), max(1, _WEIGHTS_AT_ONCE // len(stats))
    sums = [
        torch.from_numpy(draw(generator, min(block, resamples - done), len(stats))).double() @ values
        for done in range(0, resamples, block)
    ]
    return torch.cat(sums).long().to(stats.device)


def percentile_interval(scores: Tensor, confidence: float) -> Tensor:
    """The two ends of the middle `confidence` of the resamples' scores."""
    outside = min(int(round((1 - confidence) / 2 * len(scores), 6)), (len(scores) - 1) // 2)
    return scores.sort().values[[outside, -1 - outside]]

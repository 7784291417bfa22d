"""The numbers that BLEU's formula reads. Each back end has the formula, because it is as hot as a kernel.

Statistics are packed as int64 rows: `matches`, `totals` and `too_short` for each order, then the
prediction's length and the closest reference's.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Coefficients(NamedTuple):
    """The j-th order that lacks matches gets `floor / decay**j` in their place."""

    nltk: float
    effective_order: float
    add_k: float
    floor: float
    floor_per_log_length: float
    decay: float
    log_zero: float
    """What stands for the logarithm of a precision that is still 0."""
    brevity_weight: float = 1.0


# Where the fused formulas find each coefficient, after the weights.
NLTK, EFFECTIVE_ORDER, ADD_K, FLOOR, FLOOR_PER_LOG_LENGTH, DECAY, LOG_ZERO, BREVITY_WEIGHT = range(8)
COEFFICIENTS = len(Coefficients._fields)


@dataclass(frozen=True, eq=False)
class BleuFormula:
    """Hashed by identity, which is fast. Equal options give the same object."""

    weights: tuple[float, ...]
    coefficients: Coefficients
    described: Mapping[str, Any]

    @property
    def order(self) -> int:
        return len(self.weights)

"""What every back end receives, returns and provides. Nothing here is validated: `batch/` has done that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

MAX_ORDER = 16

# LCS words leave two bits of an int64 free, so that a sum with a carry cannot overflow.
WORD_BITS = 62
WORD_MASK = (1 << WORD_BITS) - 1

# A score in fixed point is two int64 limbs: its multiples of 1 / LIMB, and the rest in those of 1 / LIMB².
LIMB = 2.0**31
# Sums lie strictly within ±LIMIT, which is just under half of int64's range, so that adding two cannot wrap.
LIMIT = 2**62 - 2**40

# The role of an ID.
ORDINARY, DROP, END, UNKNOWN, SEPARATOR = range(5)

# What the token rule writes in place of an ID. The two sides get different blanks, for padding
# and for unknown tokens alike, so a blank never equals anything on the other side.
PREDS_BLANK, TARGET_BLANK, BREAK = -1, -2, -3


@dataclass(frozen=True)
class Roles:
    """The token rule as data: special IDs, ascending, and the role of each."""

    ids: tuple[int, ...] = ()
    roles: tuple[int, ...] = ()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Each call looks up a back end's form of the table, which may have thousands of IDs."""
        return hash((self.ids, self.roles))


class Rows(NamedTuple):
    """One side of a batch before the token rule: `per_sample` rows for each of `samples`.

    Padded rows are a tensor `(samples, width)` or `(samples, per_sample, width)` of any integer
    dtype and stride. Ragged rows lie end to end in a 1-D int64 tensor, and row `i` is
    `ids[bounds[i]:bounds[i + 1]]`, so that one long row does not widen the rest.
    """

    ids: Tensor
    samples: int
    per_sample: int
    width: int
    bounds: NDArray[np.int64] | None = None
    mask: Tensor | None = None
    stand_in: bool = False
    """Kernels may assume one column and one reference. If the input had none, filler stands in."""

    def never_empty(self, at_least: int = 1) -> "Rows":
        """These rows, or one column of filler in `at_least` rows for each sample."""
        if self.width and self.per_sample:
            return self
        per_sample = self.per_sample or at_least
        filler = torch.full((self.samples, per_sample, 1), -1, device=self.ids.device)
        return Rows(filler, self.samples, per_sample, 1, stand_in=True)

    def to(self, device: torch.device) -> "Rows":
        mask = None if self.mask is None else self.mask.to(device)
        return self._replace(ids=self.ids.to(device), mask=mask)

    def masked_ids(self) -> Tensor:
        """`ids` as int64, negative wherever the mask drops a position."""
        ids = self.ids if self.ids.dtype is torch.int64 else self.ids.long()
        return ids if self.mask is None else torch.where(self.mask.bool(), ids, -1)

    def padded(self) -> Tensor:
        """The rows as int64 `(samples, per_sample, width)`."""
        ids = self.masked_ids()
        if self.bounds is not None:
            bounds = torch.from_numpy(self.bounds).to(ids.device)[:, None]
            index = bounds[:-1] + torch.arange(self.width, device=ids.device)
            ids = torch.where(index < bounds[1:], ids[index.clamp(max=len(ids) - 1)], -1)
        return ids.reshape(self.samples, self.per_sample, self.width)

    def row_bounds(self) -> NDArray[np.int64]:
        """Where each row starts in the flattened `ids`, and where the last one ends."""
        if self.bounds is not None:
            return self.bounds
        return np.arange(self.samples * self.per_sample + 1, dtype=np.int64) * self.width


class Sides(NamedTuple):
    """Predictions and their references, on one device."""

    preds: Rows
    target: Rows
    roles: Roles


class Counts(NamedTuple):
    """A kernel's integers for each sample."""

    values: Tensor
    """int64 `(samples, k)`, or `(samples, references, k)` where references are taken singly."""
    lengths: Tensor
    """int64 `(samples, 1 + references)`: the kept tokens of the prediction, then of each reference."""
    flags: Tensor | None = None
    """int32 `(samples, preds width)`: bit `n - 1` is set where the n-gram that starts at that kept
    token is a clipped match."""


class Stream(NamedTuple):
    """Rows after the token rule, end to end, for questions that span rows.

    An unknown token is negative. So is the filler that follows each row, at least one entry of it.
    """

    ids: Tensor
    lengths: Tensor
    """The kept tokens of each row."""
    spans: Tensor
    """The entries of each row in `ids`, filler included."""

    def row_numbers(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.spans, output_size=len(self.ids))


class Numbering(NamedTuple):
    """Compact, exact IDs for a vector of keys. Negative keys get -1 in both fields."""

    ids: Tensor
    """The first position that holds the same key."""
    ranks: Tensor
    """How often the key has occurred earlier in its row."""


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


Name = Literal["torch", "numba", "triton"]


class Backend(Protocol):
    """`per_sample.py` and `across_rows.py` say what each kernel computes."""

    def check_device(self, device: torch.device) -> None:
        """Raise if the kernels cannot take tensors that lie there."""

    def compile_for_host(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A loop over NumPy arrays, made as fast as this back end can."""

    def map_on_threads(self, function: Callable[[Any], Any], tasks: Sequence[Any], tokens: int) -> list[Any]:
        """The result of each task, for a function that spends its time in a host loop.

        All the tasks together cost as much as counting the n-grams of that many `tokens`.
        """

    def count_ngrams(self, sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts: ...

    def lcs(self, sides: Sides) -> Counts: ...

    def edits(self, sides: Sides) -> Counts: ...

    def align(self, sides: Sides, classes: Tensor | None) -> Counts: ...

    def stream(self, rows: Rows, roles: Roles) -> Stream: ...

    def number(self, keys: Tensor, rows: Tensor) -> Numbering: ...

    def count_distinct(self, rows: Stream, order: int) -> Tensor: ...

    def match_other_rows(self, rows: Stream, order: int, group_size: int) -> Tensor: ...

    def match_pairs(self, rows: Stream, order: int, groups: int, height: int, width: int) -> Tensor:
        """The first `groups * width` rows are the right side, and the last `groups * height` the left."""

    def lcs_pairs(self, left: Stream, right: Stream, groups: int) -> Tensor: ...

    def match_pool(self, rows: Stream, keys: list[Tensor], most: list[Tensor]) -> Tensor: ...

    def weighted_matches(
        self, rows: Stream, samples: int, per_sample: int, keys: list[Tensor], squares: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Products and squared norms, each `(rows, order)`. The predictions come first in `rows`.

        `keys` are as a pool's. `squares` has the squared weight of each, after that of all other n-grams.
        """

    def bleu_stats(self, matches: Tensor, lengths: Tensor) -> Tensor:
        """BLEU's packed statistics, from the values and lengths that `count_ngrams` gives."""

    def bleu_score(
        self, values: Tensor, lengths: Tensor | None, formula: BleuFormula, dtype: torch.dtype
    ) -> Tensor:
        """The BLEU of each row of those values and lengths or, without lengths, of packed statistics.

        Those may have any leading dimensions, or none.
        """

    def fixed_point(self, scores: Tensor, guard: bool) -> Tensor:
        """The two limbs of each score, in a new last dimension.

        With `guard`, `scores` is a vector. If its magnitudes sum to NaN or out of range, the high limbs
        are made to sum to just over `LIMIT`.
        """

    def add_rows(self, sums: Tensor, stats: Tensor, signed: bool) -> tuple[Tensor, Tensor]:
        """The number of rows of `stats` and the sum of each column; and that vector plus `sums`.

        A total that is out of range, or has a term that is, becomes `LIMIT`. `signed=False` promises no
        negative entry.
        """

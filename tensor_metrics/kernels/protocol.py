"""What a back end provides. Each is a package whose `__init__` gathers these names."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

from .bleu_formula import BleuFormula
from .contract import Counts, Numbering, Roles, Rows, Sides, Stream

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

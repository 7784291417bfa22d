"""What a back end provides. Each is a package whose `__init__` gathers these names."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

from .bleu_formula import BleuFormula
from .contract import Counts, Holdings, Numbering, Roles, Rows, Sides, Stream

Name = Literal["torch", "numba", "triton"]


class Backend(Protocol):
    """`per_sample.py` and `across_rows.py` say what each kernel computes."""

    def check_device(self, device: torch.device) -> None:
        """Raise if the kernels cannot take tensors that lie there."""

    def compile_for_host(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A loop over NumPy arrays, made as fast as this back end can."""

    def count_ngrams(self, sides: Sides, order: int, each_reference: bool, flags: bool) -> Counts: ...

    def lcs(self, sides: Sides) -> Counts: ...

    def edits(self, sides: Sides) -> Counts: ...

    def align(self, sides: Sides, classes: Tensor | None) -> Counts: ...

    def stream(self, rows: Rows, roles: Roles) -> Stream: ...

    def number(self, keys: Tensor, rows: Tensor) -> Numbering: ...

    def locate(self, ascending: Tensor, keys: Tensor) -> Tensor:
        """The index of each key, or -1 if it is negative or missing."""

    def overlap(self, left: Holdings, starts: Tensor, holders: Tensor, out: Tensor) -> None:
        """Add 1 to `out[row, holder]` for each item that both hold.

        The holders of item `i` are `holders[starts[i]:starts[i + 1]]`.
        """

    def bleu_stats(self, matches: Tensor, lengths: Tensor) -> Tensor:
        """BLEU's packed statistics, from the values and lengths that `count_ngrams` gives."""

    def bleu_score(
        self, values: Tensor, lengths: Tensor | None, formula: BleuFormula, dtype: torch.dtype
    ) -> Tensor:
        """The BLEU of each row of those values and lengths or, without lengths, of packed statistics."""

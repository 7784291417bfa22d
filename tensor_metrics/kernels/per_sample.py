"""Kernels that compare each prediction with its own references. None reads back from a GPU."""

import torch
from torch import Tensor

from .backend import PLAIN, select
from .torch.padding_and_eos import roles_of
from .types import BleuFormula, Counts, Sides

# Questions about a token's original position have one answer, in PyTorch, on every device.
__all__ = ["align", "count_ngrams", "edits", "lcs", "roles_of"]


def count_ngrams(sides: Sides, order: int, *, each_reference: bool = False, flags: bool = False) -> Counts:
    """Clipped matches of orders 1 to `order`.

    An n-gram matches if it has occurred fewer times earlier in the prediction than it occurs in
    the reference that has it most often or, with `each_reference`, in each reference in turn.
    `flags` also marks where the matches are, and needs the references taken together.
    """
    return select(sides.preds.ids.device, "count_ngrams").count_ngrams(sides, order, each_reference, flags)


def lcs(sides: Sides) -> Counts:
    """One value for each reference: the length of its longest common subsequence."""
    return select(sides.preds.ids.device, "lcs").lcs(sides)


def edits(sides: Sides) -> Counts:
    """One value for each reference: the fewest insertions, deletions and substitutions that give it."""
    return select(sides.preds.ids.device, "edits").edits(sides)


def align(sides: Sides, classes: Tensor | None = None) -> Counts:
    """Two values for each reference: the token pairs, and the contiguous runs that they form.

    The k-th last occurrence of a token pairs with its k-th last in the reference. `classes`, a
    non-empty int64 table from ID to class, then pairs the leftovers in the same way by class. An ID
    beyond the table or with a negative class has none.
    """
    device = sides.preds.ids.device
    return select(device, "align").align(sides, None if classes is None else classes.to(device))


def row_stats(counts: Counts) -> Tensor:
    """The packed statistics of each row."""
    return select(counts.values.device, "bleu_stats").bleu_stats(counts.values, counts.lengths)


def score_counts(counts: Counts, formula: BleuFormula, dtype: torch.dtype = torch.float64) -> Tensor:
    """The score of each row, without its statistics in between."""
    values, lengths, _ = counts
    return select(values.device, "bleu_score").bleu_score(values, lengths, formula, dtype)


def score_stats(stats: Tensor, formula: BleuFormula) -> Tensor:
    """The scores of packed statistics, with any leading dimensions. They may be sums, or floats."""
    backend = PLAIN if stats.is_floating_point() else select(stats.device, "bleu_score")
    return backend.bleu_score(stats, None, formula, torch.float64)

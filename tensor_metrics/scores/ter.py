"""The translation edit rate, as sacreBLEU defines it."""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from ..batch.batch import Batch
from ..batch.limits import MAX_SHIFTED, check_width
from ..forms.function import corpus_function, sentence_function
from ..forms.metric import ScoreMetric
from ..kernels.ter import edits_with_shifts
from ..score import Score
from ..state.fixed_point import from_fixed_point, to_fixed_point
from .references import best_reference, refuse_missing_references


@dataclass(frozen=True, kw_only=True)
class Ter(Score):
    """sacreBLEU's TER ÷ 100: edits over the reference's length, where moving a phrase is one edit."""

    num_statistics = 3
    signed = False
    higher_is_better = False
    upper_bound = None
    splitter = "none"
    defaults: ClassVar = {"tokenize": "auto", "lowercase": True}
    # Lower is better, so 0 would make an absence of data look perfect.
    score_of_no_rows = math.nan

    def count(self, batch: Batch) -> Tensor:
        """The fewest edits to any reference, then the references' mean length as two fixed-point integers."""
        refuse_missing_references(batch, when_empty="the right translation is empty")
        sides = batch.sides()
        check_width(sides.target.width, "target", MAX_SHIFTED, "TER")
        check_width(sides.preds.width, "preds", MAX_SHIFTED, "TER")
        edits, lengths, _ = edits_with_shifts(sides)
        # An empty reference beside others holds the place of a missing one.
        present = lengths[:, 1:] > 0
        fewest = best_reference(edits, lambda: torch.where(present, -edits[..., 0], -math.inf))
        mean_length = lengths[:, 1:].sum(1).double() / present.sum(1).clamp(min=1)
        return torch.cat([fewest, to_fixed_point(mean_length)], dim=1)

    def score(self, statistics: Tensor) -> Tensor:
        """Against empty references, any word at all scores 1."""
        edits, length = statistics[..., 0], from_fixed_point(statistics[..., 1:3])
        return torch.where(length > 0, edits / length, edits > 0)


sentence_ter = sentence_function(
    Ter,
    """Each row's TER: its edits over its references' mean length. Moving a phrase is one edit.

    For token IDs or lists of words as they are, pass `tokenize=None, lowercase=False`.

    >>> sentence_ter(["On Monday we met"], ["We met on Monday"])
    tensor([0.2500])
    """,
)
corpus_ter = corpus_function(
    Ter,
    "sacreBLEU's TER ÷ 100: all the rows' edits over the sum of their references' mean lengths, as a scalar.",
)


class TextTER(ScoreMetric):
    """sacreBLEU's TER ÷ 100, of strings or of token IDs that `tokenizer` decodes. Lower is better."""

    score_type = Ter

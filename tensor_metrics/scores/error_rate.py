"""Word, character and token error rates and their relatives, as jiwer defines them."""

import math
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ..batch.batch import Batch
from ..batch.tokenization import Tokenization
from ..forms.function import corpus_function, sentence_function
from ..forms.metric import ScoreMetric
from ..forms.reward import Reward
from ..kernels.types import Counts
from ..score import Described, Score
from .references import best_reference, refuse_missing_references


@dataclass(frozen=True, kw_only=True)
class ErrorRate(Score):
    """Insertions, deletions and substitutions over the reference's length. It can exceed 1.

    Args:
        measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
            reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
            the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
    """

    measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"] = "error_rate"

    signed = False
    higher_is_better = False
    upper_bound = None
    splitter = "none"
    # Lower is better, so 0 would make an absence of data look perfect.
    score_of_no_rows = math.nan

    def __post_init__(self) -> None:
        if self._aligns:
            _levenshtein()

    @property
    def _aligns(self) -> bool:
        """The error rate needs only the number of edits. The other measures need their kinds."""
        return self.measure != "error_rate"

    @property
    def num_statistics(self) -> int:
        return 4 if self._aligns else 2

    def count_options(self, tokenization: Tokenization) -> Described:
        return super().count_options(tokenization) | ({"edits": "by kind"} if self._aligns else {})

    def formula_options(self, corpus: bool) -> Described:
        return {"measure": self.measure} if self._aligns else {}

    @property
    def log_name(self) -> str:
        return f"{self.name}_{self.measure}" if self._aligns else self.name

    def count(self, batch: Batch) -> Tensor:
        """The edits and the reference's length; or the hits, substitutions, deletions and insertions."""
        if self._aligns:
            return kinds_of_edit(self.edit_operations(batch)[1]).to(batch.edits().values.device)
        edits, lengths, _ = self._checked_edits(batch)
        if edits.shape[1] == 1:
            return torch.stack([edits.flatten(), lengths.select(1, 1)], dim=1)
        return best_reference(torch.cat([edits, lengths[:, 1:, None]], dim=-1), lambda: _closeness(batch))

    def edit_operations(self, batch: Batch) -> tuple[list[int], list[Any]]:
        """Each row's closest reference, and RapidFuzz's `Editops` that turn it into the prediction."""
        editops, several = _levenshtein().editops, self._checked_edits(batch).values.shape[1] > 1
        chosen = _closeness(batch).argmax(1).tolist() if several else [0] * batch.size
        return chosen, [
            editops(*_renumbered(references[place], said))
            for (said, references), place in zip(batch.rows(), chosen, strict=True)
        ]

    def _checked_edits(self, batch: Batch) -> Counts:
        refuse_missing_references(batch, "nothing was said")
        return batch.edits()

    def score(self, statistics: Tensor) -> Tensor:
        if not self._aligns:
            edits, length = statistics.double().unbind(-1)
            return edits / length.clamp(min=1)
        hits, substitutions, deletions, insertions = statistics.double().unbind(-1)
        edits, length = substitutions + deletions + insertions, hits + substitutions + deletions
        if self.measure == "mer":
            return edits / (hits + edits).clamp(min=1)
        if self.measure == "wil":
            preserved = hits**2 / (length * (hits + substitutions + insertions)).clamp(min=1)
            return (1 - preserved).where(edits > 0, 0)
        parts = {"substitutions": substitutions, "deletions": deletions, "insertions": insertions}
        return parts[self.measure] / length.clamp(min=1)

    def corpus_score(self, sums: Tensor) -> Tensor:
        """`score` takes any leading dimensions, so the sums need no reshaping."""
        return self.score(sums)


def _closeness(batch: Batch) -> Tensor:
    """Minus the error rate against each reference. An empty one ranks last, so beside others it is absent."""
    edits, lengths, _ = batch.edits()
    return (-edits[..., 0].double() / lengths[:, 1:]).where(lengths[:, 1:] > 0, -math.inf)


def _renumbered(*rows: list[int]) -> list[list[int]]:
    """The rows with small IDs. RapidFuzz compares integers by their hashes, which large ones share."""
    numbers: dict[int, int] = {}
    unused = count()
    return [list(map(numbers.setdefault, row, unused)) for row in rows]


def kinds_of_edit(operations: list[Any]) -> Tensor:
    """The hits, substitutions, deletions and insertions of each of RapidFuzz's `Editops`, `(rows, 4)`."""
    sizes = [
        (len(row), row.src_len, row.dest_len, sum([block.size for block in row.as_matching_blocks()]))
        for row in operations
    ]
    edits, reference, said, hits = np.array(sizes, np.int64).reshape(-1, 4).T
    # A predicted token that is no hit is a substitution or an insertion, so the other edits are deletions.
    deletions, insertions = edits - (said - hits), edits - (reference - hits)
    return torch.from_numpy(np.stack([hits, edits - deletions - insertions, deletions, insertions], axis=1))


def _levenshtein() -> Any:
    try:
        from rapidfuzz.distance import Levenshtein
    except ImportError as error:
        raise ImportError(
            "align, and every measure but 'error_rate', need RapidFuzz: pip install rapidfuzz"
        ) from error
    return Levenshtein


sentence_error_rate = sentence_function(
    ErrorRate,
    """Each row's insertions, deletions and substitutions over its reference's length. It can exceed 1.

    >>> sentence_error_rate(["close a window"], ["close the window"], tokenize="none")
    tensor([0.3333])
    """,
)
corpus_error_rate = corpus_function(
    ErrorRate, "All the rows' edits over all the references' tokens, as a scalar."
)


class TensorErrorRate(ScoreMetric):
    """Edits over reference tokens; lower is better. An empty reference is silence."""

    score_type = ErrorRate


class TextWER(TensorErrorRate):
    """jiwer's word error rate, of strings or of token IDs that `tokenizer` decodes."""

    tokenize = "auto"
    log_name = "wer"


class TextCER(TensorErrorRate):
    """jiwer's character error rate, of strings or of token IDs that `tokenizer` decodes."""

    tokenize = "auto"
    splitter = "characters"
    log_name = "cer"


class ErrorRateReward(Reward):
    """1 − min(error rate, 1) as a reward, so silence that is answered by silence earns 1."""

    score_type = ErrorRate
    splitter = "unspaced"
    scores_silence = True

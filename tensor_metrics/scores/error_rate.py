"""Word, character and token error rates, as jiwer defines them."""

import math

import torch
from torch import Tensor

from ..adapters.function import corpus_function, sentence_function
from ..adapters.metric import ScoreMetric
from ..adapters.reward import Reward
from ..inputs.batch import Batch
from ..inputs.tokenization import FromText
from ..score import Score
from .best_reference import best_reference


class ErrorRate(Score):
    """Insertions, deletions and substitutions over the reference's length. It can exceed 1."""

    num_statistics = 2
    signed = False
    higher_is_better = False
    upper_bound = None
    splitter = "none"
    # Lower is better, so 0 would make an absence of data look perfect.
    score_of_no_rows = math.nan

    def count(self, batch: Batch) -> Tensor:
        """The edit distance from the reference, and the reference's length."""
        _refuse_unless_one_reference(batch)
        edits, lengths, _ = batch.edits()
        # Empty rows hold the places of missing references, so the longest is the real one.
        return best_reference(torch.cat([edits, lengths[:, 1:, None]], dim=-1), lambda: lengths[:, 1:])

    def score(self, statistics: Tensor) -> Tensor:
        return statistics[..., 0].double() / statistics[..., 1].clamp(min=1)


def _refuse_unless_one_reference(batch: Batch) -> None:
    (_, target), tokenization = batch.arguments(), batch.tokenization
    # Without a tokenizer, lists that are all empty are no rows of IDs, but samples without references.
    no_text = isinstance(tokenization, FromText) and tokenization.vocabulary is None and target.kind is None
    counts = target.present_counts() * (not no_text)
    if counts.min(initial=1) < 1:
        raise ValueError(
            f"Row {counts.argmin()} of target has no reference, and an error rate needs one. Leave the "
            "row out, or pass an empty reference if nothing was said."
        )
    if counts.max(initial=1) > 1:
        raise ValueError(
            f"Row {counts.argmax()} of target has {counts.max()} references; an error rate takes one for "
            "each row. If those are its words, join them into one string."
        )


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
    scores_silence = True

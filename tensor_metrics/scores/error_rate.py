"""Word, character and token error rates, as jiwer defines them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..adapters.function import Call, Scorer, Tokenize, function_of
from ..adapters.metric import RowMetric
from ..adapters.parameters import with_options
from ..adapters.reward import Reward
from ..inputs.batch import Batch
from .best_reference import best_reference


@with_options
class ErrorRate(Scorer):
    """A row's statistics are its edit distance from the reference, and that reference's length."""

    key = "error_rate"
    # Lower is better, so 0 would make an absence of data look perfect.
    _score_of_no_rows = math.nan

    def _statistics(self) -> int:
        return 2

    def _by_row(self, batch: Batch, measure: Callable[[Batch], Tensor]) -> Tensor:
        target = batch.both(self._units)[1]
        # Without a tokenizer, lists that are all empty are no rows of IDs, but samples without references.
        no_text = self._units.reads_text and self._tokenizer is None and target.kind is None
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
        return super()._by_row(batch, measure)

    def _count(self, batch: Batch) -> Tensor:
        edits, lengths, _ = batch.edits(self._units)
        # Empty rows hold the places of missing references, so the longest is the real one.
        return best_reference(torch.cat([edits, lengths[:, 1:, None]], dim=-1), lambda: lengths[:, 1:])

    def _formula(self, stats: Tensor) -> Tensor:
        return stats[..., 0].double() / stats[..., 1].clamp(min=1)


@with_options
class _ErrorRateCall(ErrorRate, Call): ...


@function_of(_ErrorRateCall)
def sentence_error_rate(rate: _ErrorRateCall, batch: Batch) -> Tensor:
    """Each row's insertions, deletions and substitutions over its reference's length. It can exceed 1.

    >>> sentence_error_rate(["close a window"], ["close the window"], tokenize="none")
    tensor([0.3333])
    """
    return rate._sentence_scores(batch)


@function_of(_ErrorRateCall)
def corpus_error_rate(rate: _ErrorRateCall, batch: Batch) -> Tensor:
    """All the rows' edits over all the references' tokens, as a scalar."""
    return rate._corpus_score(batch)


@with_options
class TensorErrorRate(ErrorRate, RowMetric):
    """Edits over reference tokens; lower is better. An empty reference is silence."""

    higher_is_better = False
    plot_upper_bound = None


@with_options
class TextWER(TensorErrorRate):
    """jiwer's word error rate, of strings or of token IDs that `tokenizer` decodes."""

    tokenize: Tokenize = "none"

    def _log_name(self) -> str:
        return "wer"


@with_options
class TextCER(TensorErrorRate):
    """jiwer's character error rate, of strings or of token IDs that `tokenizer` decodes."""

    tokenize: Tokenize = "characters"

    def _log_name(self) -> str:
        return "cer"


@with_options
class ErrorRateReward(Reward, ErrorRate):
    """1 − min(error rate, 1) as a reward, so silence that is answered by silence earns 1."""

    tokenize: Tokenize = "none"
    _scores_silence = True

    def _rewards(self, batch: Batch) -> Tensor:
        return 1 - self._scores(batch).clamp(max=1)

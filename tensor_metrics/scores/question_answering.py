"""Exact match and token F1 in all their forms."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from ..batch.batch import Batch
from ..batch.tokenization import FromText
from ..forms.function import sentence_function
from ..forms.metric import ScoreMetric
from ..forms.reward import Reward
from ..kernels.per_sample import align
from ..score import MeanScore
from .references import refuse_missing_references


class _AnswerScore(MeanScore):
    """The score against the best reference. An empty answer scores 1 against an empty reference."""

    signed = False
    splitter = "unspaced"
    takes_aliases = True
    defaults: ClassVar = {"normalize": "answer", "tokenize": "unspaced"}

    def against_each_reference(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The `(rows, references)` scores, which are 0 wherever a side is empty, and the batch's lengths."""
        raise NotImplementedError

    def sentence_scores(self, batch: Batch) -> Tensor:
        refuse_missing_references(batch, "the question has no answer")
        scores, lengths = self.against_each_reference(batch)
        # SQuAD counts an empty reference beside others. In a reward, it must not pay for saying nothing.
        references = 1 if self.in_reward else _reference_counts(batch).to(lengths.device)
        both_empty = (lengths[:, 0] == 0) & ((lengths[:, 1:] > 0).sum(1) < references)
        if batch.tokenization.reads_text and both_empty.any():
            both_empty &= ~batch.unanswered()
        return scores.amax(1).masked_fill(both_empty, 1)


def _reference_counts(batch: Batch) -> Tensor:
    """How many references each row has. Among token IDs, a row of nothing but padding is none."""
    target, tokenization = batch.argument("target"), batch.tokenization
    counts = target.present_counts()
    if target.kind == "token IDs":
        counts = np.zeros_like(counts)
        if isinstance(tokenization, FromText):
            owners = np.repeat(np.arange(target.samples), target.row_counts())
            np.add.at(counts, owners, np.diff(tokenization.texts(target).bounds) > 0)
    return torch.from_numpy(batch.own_share(counts)).clamp(min=1)


class ExactMatch(_AnswerScore):
    """1 if the answer has the same tokens as one of its references, and otherwise 0."""

    def against_each_reference(self, batch: Batch) -> tuple[Tensor, Tensor]:
        # Equal rows pair all their tokens in one run. Unlike an edit distance, that takes linear time.
        counts, lengths, _ = align(batch.sides())
        pairs, runs = counts.unbind(-1)
        return ((runs == 1) & (pairs == lengths[:, :1].maximum(lengths[:, 1:]))).double(), lengths


class F1(_AnswerScore):
    """The F1 of the tokens that the answer shares with its best reference, in any order."""

    def against_each_reference(self, batch: Batch) -> tuple[Tensor, Tensor]:
        matches, lengths, _ = batch.ngrams(1, each_reference=True)
        return 2 * matches[..., 0].double() / (lengths[:, :1] + lengths[:, 1:]).clamp(min=1), lengths


sentence_exact_match = sentence_function(
    ExactMatch,
    """The exact match of each answer: 1 if it equals one of its references once normalised.

    >>> sentence_exact_match(["The U.S. Navy", "in 1,000 days"], [["US Navy", "Navy"], ["1000 days"]])
    tensor([1., 0.])
    """,
)
sentence_f1 = sentence_function(
    F1,
    """The F1 of each answer: over the words that it shares with its best reference, once normalised.

    >>> sentence_f1(["in 1,000 days"], ["1000 days"])
    tensor([0.8000])
    """,
)


class TextExactMatch(ScoreMetric):
    """The share of answers that equal one of their references once normalised.

    For SQuAD's number, pass `normalize="squad", tokenize="none"`.
    """

    score_type = ExactMatch


class TextF1(ScoreMetric):
    """The mean over answers of the F1 of their words against the best reference.

    For SQuAD's number, pass `normalize="squad", tokenize="none"`.
    """

    score_type = F1


class ExactMatchReward(Reward):
    """1 for an answer that equals one of its references once normalised, and otherwise 0."""

    score_type = ExactMatch
    scores_silence = True


class F1Reward(Reward):
    """Token F1 as a reward. Naming every choice earns part of it, so for choices use `ExactMatchReward`."""

    score_type = F1
    scores_silence = True

"""Scores as a user writes them, from public names alone."""

from dataclasses import dataclass

import torch

from tensor_metrics import MeanScore, Score, ScoreMetric
from tensor_metrics.rewards import Reward


@dataclass(frozen=True, kw_only=True)
class Novelty(Score):
    """The share of a prediction's n-grams that its references lack."""

    n_gram: int = 2
    num_statistics = 2

    def count(self, batch):
        matches, lengths, _ = batch.ngrams(self.n_gram)
        total = (lengths[:, 0] - self.n_gram + 1).clamp(min=0)
        return torch.stack([total - matches[:, -1], total], dim=1)

    def score(self, statistics):
        return statistics[:, 0].double() / statistics[:, 1].clamp(min=1)


@dataclass(frozen=True, kw_only=True)
class Excess(MeanScore):
    """By how many tokens a prediction is longer than its longest reference. It may be negative."""

    scale: float = 0.5

    def sentence_scores(self, batch):
        lengths = batch.ngrams(1).lengths
        return self.scale * (lengths[:, 0] - lengths[:, 1:].amax(1)).double()


class TensorNovelty(ScoreMetric):
    score_type = Novelty


class TensorExcess(ScoreMetric):
    score_type = Excess


class NoveltyReward(Reward):
    score_type = Novelty

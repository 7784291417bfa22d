"""The same rewards in the call shapes of verl and RL4LMs. Neither library is imported."""

from collections.abc import Sequence
from typing import Any

from ..reward import Reward


class _TextAdapter:
    def __init__(self, reward: Reward) -> None:
        if reward.score_eos:
            raise ValueError("score_eos=True needs the completion's IDs, and this trainer passes only text.")
        self.reward = reward


class VerlReward(_TextAdapter):
    """A reward as verl's `compute_score`. verl needs a number, so a row without a reference earns 0."""

    def __call__(
        self, data_source: Any, solution_str: str, ground_truth: Any, extra_info: Any = None, **unused: Any
    ) -> float:
        return self.reward.score([solution_str], [ground_truth])[0] or 0.0


class RL4LMsReward(_TextAdapter):
    """A reward as RL4LMs' `BatchedRewardFunction`. Only the steps that end an episode earn anything."""

    def __call__(
        self,
        prompt_texts: Sequence[str],
        gen_texts: Sequence[str],
        ref_texts: Sequence[Sequence[str]],
        dones: Sequence[bool],
        meta_infos: Any = None,
    ) -> list[float]:
        references = [texts if done else None for texts, done in zip(ref_texts, dones, strict=True)]
        return [score or 0.0 for score in self.reward.score(gen_texts, references)]

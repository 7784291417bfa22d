"""The same rewards in the call shapes of verl and RL4LMs. Neither library is imported."""

from collections.abc import Sequence
from typing import Any

from ..forms.reward import Reward


class _TextAdapter:
    def __init__(self, reward: Reward) -> None:
        if reward.score_eos:
            raise ValueError("score_eos=True needs the completion's IDs, and this trainer passes only text.")
        if markers := reward._tokenization.rule.markers:
            raise ValueError(
                f"This tokenizer marks reasoning with special tokens, such as {markers[0][1]!r}. The trainer "
                "removes those from the text, so the reasoning would be scored as part of the answer. "
                "Have the model mark its answer, and build the reward with extract='boxed' or 'answer-tag' "
                "and no tokenizer. Or write a reward manager that passes the response's IDs to reward.score."
            )
        self.reward = reward

    def _scores(
        self, completions: Sequence[str], references: Sequence[Any], prompts: Any = None
    ) -> list[float]:
        return [score or 0.0 for score in self.reward.score(completions, references, prompts=prompts)]


class VerlReward(_TextAdapter):
    """A reward as verl's `compute_score`: of one row, or of a list of rows for the `batch` reward manager.

    verl needs a number, so a row without a reference earns 0.
    """

    def __call__(
        self,
        data_source: Any = None,
        solution_str: str | None = None,
        ground_truth: Any = None,
        extra_info: Any = None,
        *,
        solution_strs: Sequence[str] | None = None,
        ground_truths: Sequence[Any] = (),
        **unused: Any,
    ) -> float | list[float]:
        if solution_strs is not None:
            return self._scores(solution_strs, ground_truths)
        if solution_str is None:
            raise TypeError(
                "VerlReward needs solution_str and ground_truth, or solution_strs and ground_truths."
            )
        return self._scores([solution_str], [ground_truth])[0]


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
        return self._scores(gen_texts, references, prompt_texts)

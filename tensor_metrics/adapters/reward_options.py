"""The options of a reward, besides those of its score and the text options."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from ..inputs.options import TextOptions
from ..score import Score
from ..support.checks import optional_callable
from .parameters import Parameters
from .results import ResultOptions


@dataclass(frozen=True, kw_only=True)
class RewardOptions(ResultOptions):
    """What a reward reads, and how it treats a completion.

    Args:
        column: The data set's column of references.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        extract: A function from a completion's text to its answer, or to None if it has none. By default
            the answer follows the last `</think>`, in completions and in references.
        score_dtype: The precision of the rewards, which are Python floats.
    """

    column: str = "reference"
    score_eos: bool = False
    extract: Callable[[str], str | None] | None = None
    score_dtype: torch.dtype = torch.float64

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.column, str):
            raise TypeError(
                f"column={self.column!r:.40} is not valid; expected the name of the reference column."
            )
        optional_callable("extract", self.extract, "a completion's text to its answer")


_IN_A_REWARD = """What two shared options mean in a reward.

Args:
    tokenizer: A Hugging Face tokenizer, its name or its folder. Text needs none. Token IDs need it,
        or both `pad_token_id` and `eos_token_id`.
    tokenize: How text is split. "auto" splits references in text by "{splitter}", and compares those in
        token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
        split too. None compares the tokenizer's IDs of the text.
"""


def reward_parameters(score_type: type[Score]) -> Parameters:
    parameters = Parameters.of(score_type, RewardOptions, TextOptions, positional=("tokenizer", "column"))
    return parameters.with_defaults({"tokenize": "auto"}).explained_by(_IN_A_REWARD)

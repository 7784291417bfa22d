"""The options of a reward, besides those of its score and the text options."""

from dataclasses import dataclass

import torch

from ..inputs.options import TextOptions
from ..score import Score
from .parameters import Parameters
from .results import ResultOptions


@dataclass(frozen=True, kw_only=True)
class RewardOptions(ResultOptions):
    """What a reward reads, and how it treats a completion.

    Args:
        column: The data set's column of references.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
    """

    column: str = "reference"
    score_eos: bool = False
    score_dtype: torch.dtype = torch.float64

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.column, str):
            raise TypeError(
                f"column={self.column!r:.40} is not valid; expected the name of the reference column."
            )


_IN_A_REWARD = """What two shared options mean in a reward.

Args:
    tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
        if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
    tokenize: How text is split. "auto" splits references in text by "{splitter}", and compares those in
        token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
        split too. None compares the tokenizer's IDs of the text.
"""


def reward_parameters(score_type: type[Score]) -> Parameters:
    parameters = Parameters.of(score_type, RewardOptions, TextOptions, positional=("tokenizer", "column"))
    return parameters.with_defaults({**score_type.defaults, "tokenize": "auto"}).explained_by(_IN_A_REWARD)

"""The reward of each metric."""

from collections.abc import Sequence
from typing import Any, Literal

from torch import Tensor

from ..functional.bleu import Bleu, TokenBleuOptions
from ..functional.meteor import Meteor, MeteorOptions
from ..functional.rouge import Rouge, RougeOptions, RougeScore
from ..options import one_of, refuse_unknown
from .reward import Reward


class BLEUReward(Reward):
    """Sentence BLEU as a reward. Takes the options of `sentence_bleu`.

    `score_eos=True` appends an end token to each reference and to each completion that ended.
    """

    def __init__(
        self, tokenizer: Any, column: str = "reference", *, score_eos: bool = False, **options: Any
    ) -> None:
        options["tokenizer"] = tokenizer
        refuse_unknown(options, TokenBleuOptions)
        super().__init__("bleu", Bleu(options), column, score_eos, options)


class ROUGEReward(Reward):
    """One measure of one ROUGE type as a reward. Takes the options of `sentence_rouge`."""

    def __init__(
        self,
        tokenizer: Any,
        column: str = "reference",
        *,
        rouge_key: str = "rougeL",
        measure: Literal["precision", "recall", "fmeasure"] = "fmeasure",
        score_eos: bool = False,
        **options: Any,
    ) -> None:
        options["tokenizer"] = tokenizer
        refuse_unknown(options, RougeOptions)
        self._measure = RougeScore._fields.index(one_of("measure", measure, RougeScore._fields))
        super().__init__(f"{rouge_key}_{measure}", Rouge(rouge_key, options), column, score_eos, options)

    def _scores(self, preds: Sequence[Any], target: Sequence[Any]) -> Tensor:
        return super()._scores(preds, target)[:, self._measure]


class METEORReward(Reward):
    """METEOR as a reward. Takes the options of `sentence_meteor`."""

    def __init__(
        self, tokenizer: Any, column: str = "reference", *, score_eos: bool = False, **options: Any
    ) -> None:
        options["tokenizer"] = tokenizer
        refuse_unknown(options, MeteorOptions)
        super().__init__("meteor", Meteor(options), column, score_eos, options)

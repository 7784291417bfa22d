"""Rewards in the call shape of TRL's `reward_funcs`."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, Literal

import torch
from torch import Tensor

from ..fingerprint import digest
from ..functional.bleu import Bleu, TokenBleuOptions
from ..functional.meteor import Meteor, MeteorOptions
from ..functional.rouge import Rouge, RougeOptions, RougeScore
from ..options import flag, one_of, plain, refuse_unknown, score_dtype
from .ends import EndMarker
from .rows import references_of, text_of


class Reward:
    """A stateless, picklable callable that scores each completion against its row of `column`.

    References given as IDs are compared with the completion's IDs. Text is compared with the
    completion's text, both stripped and encoded alike. A row whose reference is None gets None.
    """

    def __init__(
        self,
        key: str,
        scorer: Bleu | Rouge | Meteor,
        column: str,
        score_eos: bool,
        options: Mapping[str, Any],
    ) -> None:
        if not isinstance(column, str):
            raise TypeError(f"column={column!r:.40} is not valid; expected the name of the reference column.")
        self.tokenizer, self.column, self._scorer = options["tokenizer"], column, scorer
        self._dtype = score_dtype({"score_dtype": torch.float64, **options})
        self._end_marker = EndMarker(scorer.rule, options) if flag("score_eos", score_eos) else None
        # TRL logs rewards with equal names as one curve.
        settings = [
            key,
            column,
            score_eos,
            scorer.described,
            self.tokenizer is not None and len(self.tokenizer),
        ]
        self.__name__ = f"{key}_{digest(ascii(settings))[:6]}"

    def _scores(self, preds: Sequence[Any], target: Sequence[Any]) -> Tensor:
        return self._scorer.scores(preds, target)

    def __call__(
        self,
        prompts: Any = None,
        completions: Sequence[Any] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        if self.column not in columns:
            raise ValueError(
                f"The column {self.column!r} did not arrive; these did: {sorted(columns)}. "
                "Name the references' column with column=, and keep remove_unused_columns=False."
            )
        return self.score(completions, columns[self.column], completion_ids)

    def score(
        self,
        completions: Sequence[Any] | None,
        references: Sequence[Any],
        completion_ids: Sequence[Sequence[int]] | None = None,
    ) -> list[float | None]:
        """The rewards, outside any trainer. Each argument has one entry for each row."""
        texts, references, ids = plain(completions), plain(references), plain(completion_ids)
        for name, given in (("references", references), ("completions", texts), ("completion_ids", ids)):
            if (given is not None or name == "references") and (
                isinstance(given, str) or not isinstance(given, Sequence)
            ):
                raise TypeError(f"{name} is {given!r:.40}; expected a list with one entry for each row.")
            if given is not None and len(given) != len(references):
                raise ValueError(f"{name} has {len(given)} rows but the references have {len(references)}.")

        target = {row: found for row, found in enumerate(map(references_of, references)) if found}
        preds = {
            row: text_of(_needed(texts, "completions", "references as text")[row])
            if isinstance(found[0], str)
            else _needed(ids, "completion_ids", "references as token IDs")[row]
            for row, found in target.items()
        }
        encode = self._encoder(chain(preds.values(), *target.values()))
        rows, flat = list(map(encode, preds.values())), list(map(encode, chain(*target.values())))
        if self._end_marker:
            ended = [
                self._end_marker.ended(plain(_needed(ids, "completion_ids", "score_eos")[row]))
                for row in preds
            ]
            rows, flat = (
                self._end_marker.marked(rows, ended),
                self._end_marker.marked(flat, [True] * len(flat)),
            )
        if len(flat) > len(rows):
            remaining = iter(flat)
            flat = [list(islice(remaining, len(found))) for found in target.values()]
        scores = dict(zip(target, self._scores(rows, flat).to(self._dtype).tolist(), strict=True))
        return list(map(scores.get, range(len(references))))

    def _encoder(self, rows: Any) -> Callable[[Any], Any]:
        """Encodes each distinct text among `rows` once, and lets IDs through."""
        texts = list(dict.fromkeys(row for row in rows if isinstance(row, str)))
        if texts and self.tokenizer is None:
            raise ValueError("References arrived as text, and there is no tokenizer to encode them.")
        quietly = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        encoded = dict(
            zip(texts, self.tokenizer(texts, **quietly)["input_ids"] if texts else (), strict=True)
        )
        return lambda row: encoded[row] if isinstance(row, str) else row


def _needed(value: Any, name: str, reason: str) -> Any:
    if value is None:
        raise ValueError(f"{name} did not arrive, and is needed for {reason}.")
    return value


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

"""What makes a `Score` a reward, in the call shape of TRL's `reward_funcs`."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..batch.batch import Batch
from ..batch.limits import TooLongError
from ..batch.mistakes import check_every_batch
from ..batch.options import TextOptions, Tokenize
from ..batch.tokenization import Tokenization
from ..kernels.across_rows import stream
from ..score import Score, all_count_options, checked_inputs, input_names, scores_of
from ..state.fixed_point import refuse_nan
from ..support.checks import plain
from ..support.fingerprint import digest, is_users_own, name_of, spelled
from ..support.public_calls import eager
from .results import ResultOptions
from .reward_inputs import (
    Completions,
    Endings,
    as_batch,
    as_ids,
    completion_texts,
    holds_ids,
    input_column,
    last_turn_ids,
    one_entry_a_row,
    reference_texts,
    sorted_by_form,
    where_complete,
)
from .signatures import Parameters, Values, bound_arguments, declare, refuse_new_value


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


_WITHHELD_BY_TRL = ("prompt", "completion", "completion_ids")


class Reward:
    """The base of every reward. A subclass sets `score_type`, and needs nothing else.

    A reward is a stateless, picklable callable that scores each completion against its row of `column`. A
    reference in text is compared with the words of the completion's answer, and one in token IDs with
    `completion_ids`. A row whose reference is missing gets None.
    """

    score_type: ClassVar[type[Score]]
    splitter: ClassVar[str] = ""
    """How `tokenize="auto"` splits text, if not by the score's own splitter."""
    scores_silence: ClassVar[bool] = False
    """Whether an empty completion may earn a reward. If so, `[]` is not read as the reference ""."""

    _parameters_of: ClassVar[Parameters] = Parameters.of()
    column: str
    tokenize: Tokenize
    score_eos: bool

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        named = getattr(vars(cls).get("score_type"), "defaults", {}).get("tokenize")
        if named not in (None, "auto") and "splitter" not in vars(cls):
            # The reward splits text as the score's function and class do.
            cls.splitter = named if isinstance(named, str) else staticmethod(named)  # type: ignore[assignment]
        declare(cls, Reward, reward_parameters)

    @eager
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given, parameters = bound_arguments(self, args, kwargs), self._parameters_of
        self._options = options = parameters.build(RewardOptions, given)
        text = parameters.build(TextOptions, given, _marks_ends=options.score_eos)
        score = parameters.build(self.score_type, given, _in_reward=True)
        needs_text = text.normalize or text.lowercase or text.use_stemmer or text.extract
        # "auto" compares references in token IDs as they are, unless another option is about text.
        self._decodes_ids = bool(not text.is_auto or needs_text or score.needs == "text")
        self._text_options = text.resolving_auto(
            None if score.needs == "token IDs" else self.splitter or score.splitter
        )
        # Under `tokenize=None`, answers are extracted from text before it is encoded.
        extract = None if self._text_options.tokenize is None else text.extract
        self._score, self._tokenization = score.prepare(replace(self._text_options, extract=extract))
        self._reader = text.reader(self._tokenization.rule)
        if not self._tokenization.reads_text and not self._tokenization.rule.stated:
            raise ValueError(
                "This reward compares token IDs, and does not know which are filler. Pass tokenizer=, or "
                "both pad_token_id= and eos_token_id=. To compare words, leave out tokenize=None."
            )
        # The built-in scores give an empty completion 0 by themselves.
        self._zeroes_silence = is_users_own(type(self)) and not self.scores_silence
        self._endings = Endings(text) if options.score_eos else None

        settled = parameters.read_back(given, self._score, self._text_options, options)
        settled["tokenizer"] = given["tokenizer"]
        vars(self).update(settled)
        self._shown = parameters.shown(given, settled)
        # TRL logs rewards with equal names as one curve.
        self.__name__ = f"{self._score.log_name}_{digest(spelled(self._described(settled)))[:6]}"

    def _described(self, values: Values) -> Values:
        """Everything that decides the rewards."""
        options, tokenizer = self._options, self._text_options.tokenizer
        # Lambdas all have one name, so their code tells them apart.
        codes = [value.__code__ for value in values.values() if hasattr(value, "__code__")]
        return {
            "column": options.column,
            "score_eos": options.score_eos,
            "extract": name_of(self._reader.extract),
            "code": [(code.co_firstlineno, code.co_code) for code in codes],
            "decodes": self._decodes_ids,
            **self._tokenization.rule.describe(),
            **all_count_options(self._score, self._tokenization),
            **self._score.formula_options(corpus=False),
            "vocabulary": tokenizer and len(tokenizer),
        }

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._parameters_of.by_name:
            refuse_new_value(self, name, value)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{self.__name__}: {type(self).__name__}({self._shown})>"

    def from_scores(self, scores: Tensor) -> Tensor:
        """The rewards: the rows' scores themselves or, if lower is better, 1 − min(score, 1)."""
        return 1 - scores.clamp(max=1) if self._score.higher_is_better is False else scores

    def __call__(
        self,
        prompts: Any = None,
        completions: Sequence[Any] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        """The rewards, as TRL asks for them. `columns` are those of the data set."""
        score = self._score
        inputs = {name: columns[name] for name in input_names(score) if name in columns}
        # TRL passes the prompts as an argument of their own.
        needed = [self.column] * score.reads_target + [name for name in score.inputs if name != "prompts"]
        for column in needed:
            if column not in columns:
                raise _missing_column(column, column == self.column, columns)
        references = columns[self.column] if score.reads_target else None
        return self.score(completions, references, completion_ids, prompts=prompts, **inputs)

    @eager
    def score(
        self,
        completions: Sequence[Any] | None,
        references: Sequence[Any] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        *,
        prompts: Sequence[Any] | None = None,
        **inputs: Any,
    ) -> list[float | None]:
        """The rewards, outside any trainer. Each argument has one entry for each row.

        `completions` are texts, conversations or token IDs. So are `prompts`, which show whether the
        model began inside its reasoning. `inputs` are those that the score names.
        """
        inputs |= {"prompts": prompts} if "prompts" in input_names(self._score) else {}
        inputs, as_passed = checked_inputs(self._score, inputs), completions
        completions, references, prompts = as_batch(completions, references, prompts)
        if holds_ids(completions):
            completions, completion_ids = None, completions
        can_decode = completion_ids is not None and self._reader.vocabulary is not None
        if not self._score.reads_target:
            rows = completion_ids if completions is None and can_decode else plain(completions)
            references = [""] * len(one_entry_a_row(rows, "completions"))
        references, knows_ids = one_entry_a_row(references, "references"), self._tokenization.rule.stated
        count = len(references)
        inputs = {name: input_column(as_passed, column, name, count) for name, column in inputs.items()}
        in_text, in_ids = sorted_by_form(
            where_complete(references, [inputs[name] for name in self._score.inputs]),
            has_text=completions is not None or can_decode,
            has_ids=completion_ids is not None and knows_ids,
            scores_silence=self.scores_silence,
        )
        if not knows_ids and any(plain(sample) != [[]] for sample in in_ids.references):
            raise TypeError(
                f"The reference {plain(in_ids.references[0])!r:.40} is a list, which means token IDs. In a "
                "list, a numeric answer must be a string. For token IDs, pass tokenizer=, or pad_token_id= "
                "and eos_token_id=."
            )
        if in_text.rows and completions is None and completion_ids is not None and not can_decode:
            raise TypeError(
                "The references are text, but the completions arrived only as token IDs. Pass tokenizer= "
                "to decode them, or pass their text."
            )
        texts = one_entry_a_row(
            plain(completions), "completions", count, bool(in_text.rows) and not can_decode
        )
        needs_ids = bool(in_ids.rows) and not (texts and self._for_ids[1].reads_text)
        ids = one_entry_a_row(completion_ids, "completion_ids", count, self.score_eos or needs_ids)
        given = Completions(texts, ids, one_entry_a_row(prompts, "prompts", count, needed=False), inputs)
        rewards: list[float | None] = [None] * count
        for selection, on_form in ((in_text, self._on_text), (in_ids, self._on_ids)):
            if selection.rows:
                scores = on_form(selection.references, given.selected(selection.rows))
                if len(scores) == count:
                    return scores  # type: ignore[return-value]
                for row, value in zip(selection.rows, scores, strict=True):
                    rewards[row] = value
        return rewards

    def _on_text(self, target: Any, given: Completions, from_ids: bool = False) -> list[float]:
        """The rewards of rows whose references are text. With `from_ids`, that text was decoded."""
        tokenization, rule = self._tokenization, self._tokenization.rule
        preds = completion_texts(given, self._reader, rule, from_ids)
        if tokenization.reads_text:
            return self._compared(self._score, tokenization, preds, target, given)
        answers, unanswered = self._reader.answers_in(preds, predicted=True)
        target = [self._reader.answers_in(each, predicted=False)[0] for each in target]
        preds, target = as_ids(answers, target, self._text_options.tokenizer, rule)
        # Encoded text is not CTC frames.
        tokenization = replace(tokenization, rule=rule._replace(ctc=rule.ctc._replace(option=False)))
        return _zeroed(self._compared(self._score, tokenization, preds, target, given), unanswered)

    def _on_ids(self, target: Any, given: Completions) -> list[float]:
        """The rewards of rows whose references are token IDs."""
        score, tokenization = self._for_ids
        if tokenization.reads_text:
            return self._on_text(reference_texts(target, self._reader, tokenization.rule), given, True)
        if self._reader.extract is not None:
            raise ValueError("extract acts on text, but tokenize=None compares these references as IDs.")
        preds = last_turn_ids(given, self._text_options.tokenizer, tokenization.rule)
        return self._compared(score, tokenization, preds, target, given)

    @cached_property
    def _for_ids(self) -> tuple[Score, Tokenization]:
        """The score and tokenization for references in IDs. Lazy, as text-only options raise here."""
        if self._decodes_ids or not self._tokenization.reads_text:
            return self._score, self._tokenization
        return self._score.prepare(replace(self._text_options, tokenize=None))

    def _compared(
        self, score: Score, tokenization: Tokenization, preds: Any, target: Any, given: Completions
    ) -> list[float]:
        """A completion that cannot be scored earns 0. Halving the batch finds it."""
        batch, is_read = Batch(tokenization, preds, target, inputs=given.inputs), False
        try:
            with tokenization.counting():
                argument = batch.argument("preds")
                unanswered = tokenization.unanswered(argument).nonzero()[0].tolist()
                if argument.kind == "token IDs":
                    tokenization.rule.ctc.has_frames()  # Raises if the caller has yet to say.
                check_every_batch(batch, score.reads_target, prompts=False)
                if self._endings:
                    argument.ended = np.array(list(map(self._endings.has_ended, given.ids)), bool)
                is_read = True
                return _zeroed(self._rewards(score, batch).tolist(), unanswered)
        except Exception as error:  # A splitter or a stemmer may raise anything on what a model wrote.
            if not (isinstance(error, TooLongError) and error.argument == "preds"):
                if not is_read or not any(map(len, preds)):
                    raise
                # If empty completions fail too, the fault lies in the options or in the references.
                self._compared(score, tokenization, [row[:0] for row in preds], target, given)
                if len(preds) == 1:
                    warnings.warn(f"A completion earns 0, as scoring it raised {error!r:.200}.", stacklevel=2)
        if len(preds) == 1:
            return [0.0]
        rewards = []
        for half in (slice(len(preds) // 2), slice(len(preds) // 2, None)):
            own = given.selected(range(len(preds))[half])
            rewards += self._compared(score, tokenization, preds[half], target[half], own)
        return rewards

    def _rewards(self, score: Score, batch: Batch) -> Tensor:
        rewards = self.from_scores(scores_of(score, batch)).to(self._options.score_dtype)
        if self._zeroes_silence:
            (preds, _), roles, _ = batch.tokens()
            rewards = rewards.masked_fill(
                stream(preds.never_empty(), roles).lengths.to(rewards.device) == 0, 0
            )
            refuse_nan(rewards)
        return rewards


def _missing_column(column: str, of_references: bool, arrived: Iterable[str]) -> ValueError:
    fix = "Name the references' column with column=" if of_references else "Add it to the data set"
    fix += ", and keep remove_unused_columns=False"
    if column in _WITHHELD_BY_TRL:
        fix = f"TRL withholds that name: use dataset.rename_column({column!r}, 'reference')"
        fix = (
            fix
            if of_references
            else "TRL withholds that name: copy the column, and name the input after the copy"
        )
    return ValueError(f"The column {column!r} did not arrive; these did: {sorted(arrived)}. {fix}.")


def _zeroed(rewards: list[float], rows: Sequence[int]) -> list[float]:
    for row in rows:
        rewards[row] = 0.0
    return rewards

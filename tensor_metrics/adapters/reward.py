"""What makes a scorer a reward, in the call shape of TRL's `reward_funcs`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import field
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..inputs.batch import Batch
from ..inputs.conversations import after_reasoning, is_conversation, text_of
from ..inputs.ends import WithEnds
from ..inputs.limits import MAX_LENGTH, TooLongError
from ..inputs.lists import plain_nesting, rows_of
from ..inputs.mistakes import holds_two_turns, refuse_transcripts
from ..inputs.reader import read
from ..inputs.rule import token_rule
from ..inputs.tensors import unwrap
from ..inputs.tokenization import FromText
from ..inputs.tokenizer import encoded, special_ids
from ..kernels.contract import DROP, END
from ..support.checks import missing, optional_callable, plain
from ..support.eager import eager
from ..support.fingerprint import digest, name_of, spelled
from .function import ScoreDtype, Scorer
from .parameters import with_options

_WITHHELD_BY_TRL = ("prompt", "completion", "completion_ids")
_TEXT_OPTIONS = ("normalize", "lowercase", "use_stemmer", "extract", "wordnet", "split_sentences")
_OPTIONS_IN_IDS = ("stem_table", "separator_token_ids")


Selection = tuple[Sequence[int], Sequence[Any]]
"""Some rows of a batch, and their references."""


@with_options
class Reward(Scorer, ScoreDtype):
    """A stateless, picklable callable that scores each completion against its row of `column`.

    A reference in text is compared with the words of the completion's answer, and one in token IDs with
    `completion_ids`. A row whose reference is missing gets None.

    Args:
        tokenizer: A Hugging Face tokenizer, its name or its folder. Text needs none. Token IDs need it,
            or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        tokenize: How text is split: as in the metric, or None to compare the tokenizer's IDs of the text.
            If you pass a splitter yourself, references in IDs are decoded and split too.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        extract: A function from a completion's text to its answer, or to None if it has none. By default
            the answer follows the last `</think>`, in completions and in references.
        score_dtype: The precision of the rewards, which are Python floats.
    """

    tokenizer: Any = field(default=None, kw_only=False)
    column: str = field(default="reference", kw_only=False)
    score_eos: bool = False
    extract: Callable[[str], str | None] | None = None
    score_dtype: torch.dtype = torch.float64

    _scores_silence: ClassVar[bool] = False
    """Whether an empty reference can earn a reward, so that an empty list of texts must not pass for one."""

    def _check(self) -> None:
        if not isinstance(self.column, str):
            raise TypeError(
                f"column={self.column!r:.40} is not valid; expected the name of the reference column."
            )
        optional_callable("extract", self.extract, "a completion's text to its answer")
        if not self._was_given("tokenize") and any(
            getattr(self, name, None) is not None for name in _OPTIONS_IN_IDS
        ):
            self._resolve(tokenize=None)
        super()._check()

    def _start(self) -> None:
        rule = self._units.rule
        if not self._units.reads_text and not rule.stated:
            raise ValueError(
                "This reward compares token IDs, and does not know which are filler. Pass tokenizer=, or "
                "both pad_token_id= and eos_token_id=. To compare words, leave out tokenize=None."
            )
        # An EOS that the caller ignores, to score several turns, still shows that a completion ended.
        self._ends = set(token_rule(self._tokenizer, eos_token_id=self.eos_token_id).ids_of(END))
        self._filler = set(rule.ids_of(DROP)) - self._ends
        if self.score_eos and not self._ends:
            raise ValueError("score_eos=True needs an EOS. Pass a tokenizer that has one, or eos_token_id=.")
        options = (getattr(self, name) for name in self._parameters_of_init)
        # Lambdas all have one name, so their code tells them apart.
        code = [
            (each.co_firstlineno, each.co_code)
            for option in options
            if (each := getattr(option, "__code__", None))
        ]
        described = {"column": self.column, "score_eos": self.score_eos, "extract": name_of(self.extract)}
        described |= {"code": code, "decodes": self._compares_text_only()}
        described |= {**rule.describe(), **self._counted(), **self._scored(corpus=False)}
        described["vocabulary"] = self._tokenizer and len(self._tokenizer)
        # TRL logs rewards with equal names as one curve.
        self.__name__ = f"{self._log_name()}_{digest(spelled(described))[:6]}"

    def _compares_text_only(self) -> bool:
        """Whether references in token IDs are decoded too."""
        return self._was_given("tokenize") or any(getattr(self, name, None) for name in _TEXT_OPTIONS)

    def __repr__(self) -> str:
        return f"<{self.__name__}: {type(self).__name__}({self._shown_options()})>"

    def _rewards(self, batch: Batch) -> Tensor:
        return self._scores(batch)

    def __call__(
        self,
        prompts: Any = None,
        completions: Sequence[Any] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        **columns: Any,
    ) -> list[float | None]:
        if self.column not in columns:
            fix = "Name the references' column with column=, and keep remove_unused_columns=False"
            if self.column in _WITHHELD_BY_TRL:
                fix = f"TRL withholds that name: use dataset.rename_column({self.column!r}, 'reference')"
            raise ValueError(
                f"The column {self.column!r} did not arrive; these did: {sorted(columns)}. {fix}."
            )
        return self.score(completions, columns[self.column], completion_ids)

    @eager
    def score(
        self,
        completions: Sequence[Any] | None,
        references: Sequence[Any],
        completion_ids: Sequence[Sequence[int]] | None = None,
    ) -> list[float | None]:
        """The rewards, outside any trainer. Each argument has one entry for each row."""
        references = _rows(references, "references")
        in_text, in_ids = self._sorted_by_form(
            references, completions is not None, completion_ids is not None
        )
        count = len(references)
        if not self._units.rule.stated and any(plain(sample) != [[]] for sample in in_ids[1]):
            raise TypeError(
                f"The reference {plain(in_ids[1][0])!r:.40} is a list, which means token IDs. A numeric "
                "answer must be a string. For token IDs, pass tokenizer=, or pad_token_id= and eos_token_id=."
            )
        texts = _rows(plain(completions), "completions", count, needed=bool(in_text[0]))
        ids = _rows(completion_ids, "completion_ids", count, needed=self.score_eos or bool(in_ids[0]))
        rewards: list[float | None] = [None] * count
        for (rows, target), score in ((in_text, self._on_text), (in_ids, self._on_ids)):
            if rows:
                ended = [self._ended(plain(ids[row])) for row in rows] if self.score_eos else None
                scores = score(rows, target, texts, ids, ended)
                if len(rows) == count:
                    return scores  # type: ignore[return-value]
                for row, value in zip(rows, scores, strict=True):
                    rewards[row] = value
        return rewards

    def _sorted_by_form(
        self, references: Sequence[Any], has_text: bool, has_ids: bool
    ) -> tuple[Selection, Selection]:
        """The rows whose references are text, and those whose references are IDs."""
        if _all_ids(references):
            return ((), ()), (range(len(references)), references)
        samples = [[sample] if type(sample) is str else _references_of(sample) for sample in references]
        forms = [{isinstance(each, str) for each in listed if len(each)} for listed in samples]
        # An empty reference has the form of the others. An empty list alone is IDs, if those can be scored.
        any_text = any(isinstance(each, str) for listed in samples for each in listed)
        could_be_ids = {False} in forms or (has_ids and self._units.rule.stated)
        empty_is_text = has_text and (any_text or not could_be_ids)
        in_text: tuple[list[int], list[Any]] = [], []
        in_ids: tuple[list[int], list[Any]] = [], []
        for row, (listed, form) in enumerate(zip(samples, forms, strict=True)):
            if len(form) > 1:
                raise TypeError(
                    "A row has references as text and as token IDs; give all of a row's in one form."
                )
            if True in form or (empty_is_text and not form):
                (rows, target), listed = in_text, [each.strip() for each in listed if isinstance(each, str)]
                listed = listed or [""] * (bool(samples[row]) and not self._scores_silence)
            else:
                (rows, target), listed = in_ids, [each if len(each) else [] for each in listed]
            if listed:
                rows.append(row)
                target.append(listed)
        return in_text, in_ids

    def _ended(self, ids: Sequence[int]) -> bool:
        return (
            next((token for token in reversed(ids) if token >= 0 and token not in self._filler), -1)
            in self._ends
        )

    # References in text

    def _on_text(self, rows: Sequence[int], target: Any, texts: Any, ids: Any, ended: Any) -> list[float]:
        answers = [self._answer(text_of(texts[row])) for row in rows]
        preds: list[Any] = [answer or "" for answer in answers]
        if self.extract is None:
            target = [[_or_whole(after_reasoning(text), text) for text in each] for each in target]
        if not self._units.reads_text:
            as_ids = self._encoded({*preds, *(text for each in target for text in each)})
            preds, target = (
                [as_ids[text] for text in preds],
                [[as_ids[text] for text in each] for each in target],
            )
        scores = self._scored_rows(preds, target, ended)
        return [0.0 if answer is None else score for answer, score in zip(answers, scores, strict=True)]

    def _answer(self, text: str) -> str | None:
        if self.extract is None:
            return after_reasoning(text)
        try:
            answer = self.extract(text)
        except Exception as error:  # A model may write anything, and the other rows must still be scored.
            warnings.warn(
                f"extract raised {type(error).__name__} on a completion, which earns 0.", stacklevel=2
            )
            return None
        if answer is not None and not isinstance(answer, str):
            raise TypeError(f"extract returned {answer!r:.40}; expected the answer as a string, or None.")
        return answer and answer.strip()

    def _encoded(self, texts: set[str]) -> dict[str, list[int]]:
        if self._tokenizer is None:
            raise ValueError("References arrived as text, and there is no tokenizer to encode them.")
        # Text that spells an EOS ends nothing, or a policy could hide junk behind one.
        ends = set(self._units.rule.ids_of(END)).intersection(special_ids(self._tokenizer).flagged)
        # Tokenizers refuse a lone surrogate.
        rows = encoded(self._tokenizer, [text.encode("utf-8", "replace").decode() for text in texts])
        return {
            text: ids if ends.isdisjoint(ids) else [token for token in ids if token not in ends]
            for text, ids in zip(texts, rows, strict=True)
        }

    # References in token IDs

    def _on_ids(self, rows: Sequence[int], target: Any, texts: Any, ids: Any, ended: Any) -> list[float]:
        preds, units = ids if len(rows) == len(ids) else [ids[row] for row in rows], self._for_ids._units
        if texts:
            has_turns = bool(units.rule.ids_of(END)) and any(_has_turns(texts[row]) for row in rows)
        else:
            has_turns = units.rule.turn_gaps is not None and holds_two_turns(
                read(preds, None, "preds"), units.rule
            )
        if has_turns:
            raise ValueError(
                "A completion has several turns, and its token IDs do not show where the last one begins. "
                "Give the references as text. To score every turn, list the EOS in ignore_token_ids."
            )
        if not isinstance(units, FromText):
            if self.extract is not None:
                raise ValueError("extract acts on text, but tokenize=None compares these references as IDs.")
            return self._for_ids._scored_rows(preds, target, ended)
        references = read(target, None, "target", "references", text=True)
        refuse_transcripts(references, units.rule)
        decoded = iter(units.texts(references).strings())
        target = [list(islice(decoded, count)) for count in references.row_counts().tolist()]
        within_limit: list[Any] = [row if len(row) <= MAX_LENGTH else [] for row in plain(preds)]
        said = units.texts(read(within_limit, None, "preds", text=True)).strings()
        return self._on_text(range(len(rows)), target, said, ids, ended)

    @cached_property
    def _for_ids(self) -> "Reward":
        """This reward, or its twin that compares IDs if text was only the default."""
        if self._compares_text_only() or not self._units.reads_text:
            return self
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), tokenize=None)
        twin._check()
        return twin

    def _scored_rows(self, preds: Any, target: Any, ended: Any) -> list[float]:
        batch = Batch(preds, target) if ended is None else WithEnds(preds, target, ended)
        try:
            with self._counting():
                self._refuse_mistakes(batch)
                return self._by_row(batch, self._rewards).to(self.score_dtype).tolist()
        except TooLongError as error:
            if error.side != "preds":
                raise
        # A completion past a limit earns 0. Halving the batch finds it.
        if len(preds) == 1:
            return [0.0]
        halves = slice(len(preds) // 2), slice(len(preds) // 2, None)
        return [
            score
            for half in halves
            for score in self._scored_rows(preds[half], target[half], ended and ended[half])
        ]


def _all_ids(references: Any) -> bool:
    """Whether every row plainly has references in token IDs, so that they need no look one by one."""
    if isinstance(references, Tensor):
        return True
    found = plain_nesting(references, text=True)
    return bool(found and found.rows and type(found.rows[0]) is not str and any(found.rows))


def _or_whole(answer: str | None, text: str) -> str:
    return text if answer is None else answer


def _has_turns(completion: Any) -> bool:
    return (
        type(completion) is not str
        and isinstance(completion, Sequence)
        and len(completion) > 1
        and is_conversation(completion)
    )


def _references_of(sample: Any) -> list[Any]:
    """Those that are not missing, with each conversation as its answer."""
    sample = _as_text(sample if missing(sample) else plain(sample))
    if isinstance(sample, list | tuple) and sample and not isinstance(plain(sample[0]), Integral):
        sample = [_as_text(each if missing(each) else plain(each)) for each in sample]
    return [each for each in rows_of(sample, "references", text=True)[0] if each is not None]


def _as_text(value: Any) -> Any:
    stays = missing(value) or (isinstance(value, Sequence) and not is_conversation(value))
    return value if stays else text_of(value)


def _is_padded(value: Any) -> bool:
    return isinstance(value, Tensor) and value.ndim > 1 and value.shape[-1] > 1 and value.numel() > 0


def _rows(value: Any, name: str, count: int | None = None, needed: bool = True) -> Any:
    if value is None:
        if needed:
            raise ValueError(
                f"{name} did not arrive. Text references need completions; IDs and score_eos "
                "need completion_ids."
            )
        return ()
    value = unwrap(value) if type(value) in (Tensor, np.ndarray) else value
    # Making lists of padded IDs would cost twenty times as much as scoring them.
    value = value if _is_padded(value) else plain(value)
    if isinstance(value, str) or not isinstance(value, Sequence | Tensor):
        raise TypeError(f"{name} is {value!r:.40}; expected a list with one entry for each row.")
    if count is not None and len(value) != count:
        raise ValueError(f"{name} has {len(value)} rows but the references have {count}.")
    return value

"""`Score`: a metric's own options, its count and its formula. Every metric here is written as one."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor
from typing_extensions import Self

from .batch.arguments import Content
from .batch.batch import Batch
from .batch.options import TextOptions
from .batch.tensors import describe
from .batch.tokenization import Tokenization
from .kernels.types import Stream
from .state.fixed_point import from_fixed_point, guarded_fixed_point, to_fixed_point
from .support.fingerprint import lasting_name

Described = dict[str, Any]
"""Options by name, as they appear in a signature."""


@dataclass(frozen=True, kw_only=True)
class Score:
    """The base of every metric's definition: its options, a count for each row, and a formula.

    A subclass is a frozen dataclass whose fields are the options. It sets `num_statistics`, and writes
    `count` and `score`. `sentence_function`, `ScoreMetric` and `Reward` then make its three forms.

    Attributes:
        name: Names the score in signatures, logs and saved state. By default, the class's, in snake case.
        higher_is_better: If False, the reward is 1 − min(score, 1).
        upper_bound: The highest score, for plots, or None.
        reductions: The choices of a metric's `reduction`, with the default first.
        splitter: What `tokenize="auto"` stands for.
        reads_target: If False, no form needs references.
        inputs: The names of more inputs that every form must be given, such as `("source",)`.
            `batch.against(name)` and `batch.values(name)` read them.
        optional_inputs: The same for inputs that may be left out.
        takes_aliases: If True, `tokenize="auto"` accepts many references of one word each.
        score_of_no_rows: What a metric returns before it has seen a row.
        signed: Whether a statistic or a score may be negative. If none can, a GPU needs fewer launches.
        defaults: Other defaults for the text options in every form, such as `{"lowercase": True}`.
        formula_fields: The options that only `score` reads. Metrics that differ only in these share counts.
    """

    name: ClassVar[str]
    higher_is_better: ClassVar[bool | None] = True
    upper_bound: ClassVar[float | None] = 1.0
    reductions: ClassVar[tuple[str, ...]] = ("corpus", "mean", "none")
    splitter: ClassVar[str] = "words"
    reads_target: ClassVar[bool] = True
    inputs: ClassVar[tuple[str, ...]] = ()
    optional_inputs: ClassVar[tuple[str, ...]] = ()
    takes_aliases: ClassVar[bool] = False
    score_of_no_rows: ClassVar[float] = 0.0
    signed: ClassVar[bool] = True
    defaults: ClassVar[Mapping[str, Any]] = {}
    formula_fields: ClassVar[tuple[str, ...]] = ()

    _in_reward: bool = field(default=False, repr=False)

    def __init_subclass__(cls) -> None:
        for name, hint in inspect.get_annotations(cls).items():
            if (name in Score.__annotations__ or hasattr(Score, name)) and "ClassVar" not in str(hint):
                raise TypeError(
                    f"{cls.__name__}.{name} has an annotation, which would make it an option, but Score "
                    "uses that name. Remove the annotation, or rename the option."
                )
        for listed in (cls.inputs, cls.optional_inputs):
            if not isinstance(listed, tuple | list) or not all(str(each).isidentifier() for each in listed):
                raise TypeError(
                    f"{cls.__name__} has the inputs {listed!r}; expected names, as in ('source',)."
                )
        # A name is never inherited, or a subclass that counts differently would load its parent's state.
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    @property
    def num_statistics(self) -> int:
        """How many integers `count` gives for each row."""
        raise NotImplementedError(f"{type(self).__name__} must set num_statistics to the columns of count.")

    def count(self, batch: Batch) -> Tensor:
        """int64 `(batch.size, num_statistics)`. The statistics of several rows are their sum."""
        raise NotImplementedError(f"{type(self).__name__} must define count(batch).")

    def score(self, statistics: Tensor) -> Tensor:
        """float64 `(rows,)`: the score of each row of int64 `(rows, num_statistics)`."""
        raise NotImplementedError(f"{type(self).__name__} must define score(statistics).")

    @property
    def in_reward(self) -> bool:
        """Whether a reward holds this score. A reward must never raise over what a model wrote."""
        return self._in_reward

    # A subclass may replace any of the rest.

    def corpus_score(self, sums: Tensor) -> Tensor:
        """The score of summed statistics, which may have any leading dimensions, or none."""
        rows = sums.reshape(-1, sums.shape[-1])
        return _checked_scores(self, self.score(rows), len(rows)).reshape(sums.shape[:-1])

    def sentence_scores(self, batch: Batch) -> Tensor:
        """The score of each row. Replace this where that is faster without the statistics in between."""
        return self.score(checked_statistics(self, self.count(batch), batch))

    def prepare(self, options: TextOptions) -> tuple[Self, Tokenization]:
        """The score that is ready to count, and what it counts as a token. A form calls this once.

        A score that builds something here, such as an index, returns a copy that holds it in a field
        whose name starts with an underscore. Such fields are not options.
        """
        return self, options.tokenization()

    def count_options(self, tokenization: Tokenization) -> Described:
        """The options that decide the statistics, and so identify saved state.

        Fields declared in subclasses of the class that defines this method are added for you, unless
        `formula_options` lists them.
        """
        return tokenization.describe()

    def formula_options(self, corpus: bool) -> Described:
        """The options that leave the statistics alone, as a signature shows them."""
        values = {name: getattr(self, name) for name in self.formula_fields}
        return {name: each if isinstance(each, str) else lasting_name(each) for name, each in values.items()}

    @property
    def log_name(self) -> str:
        return self.name

    @property
    def needs(self) -> Content | None:
        """The kind of input that the options require, if any. A reward's `tokenize="auto"` follows it."""
        return None


@dataclass(frozen=True, kw_only=True)
class MeanScore(Score):
    """A score that has no corpus form, so several rows get the mean of their scores.

    A subclass writes only `sentence_scores`. The statistics are those scores as integers, so the
    score of summed statistics is the sum of the rows' scores.
    """

    reductions = ("mean", "none")

    @property
    def num_statistics(self) -> int:
        return 2

    def sentence_scores(self, batch: Batch) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define sentence_scores(batch).")

    def count(self, batch: Batch) -> Tensor:
        scores = _scores_of_part(self, batch).double()
        return (
            guarded_fixed_point(scores) if self.signed or self.upper_bound is None else to_fixed_point(scores)
        )

    def score(self, statistics: Tensor) -> Tensor:
        return from_fixed_point(statistics)


@dataclass(frozen=True, kw_only=True)
class SetScore(Score):
    """A score that compares the predictions with each other, so its metric keeps them all until `compute`.

    In place of `count` and `score`, a subclass writes `set_score` and, if rows have scores, `row_scores`.
    """

    reads_target = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.inputs or cls.optional_inputs:
            raise TypeError(f"{cls.__name__} keeps only the predictions, so it can take no inputs.")

    def set_score(self, rows: Stream) -> Tensor:
        """The score of all the rows together, for `reduction="corpus"`."""
        raise NotImplementedError(f"{type(self).__name__} must define set_score(rows).")

    def row_scores(self, rows: Stream) -> Tensor:
        """Each row's score among the others."""
        raise TypeError(
            f"{type(self).__name__} scores all rows together, so a row has no score. Use compute_by."
        )

    def sentence_scores(self, batch: Batch) -> Tensor:
        return self.row_scores(batch.preds_stream())


@dataclass(frozen=True, kw_only=True)
class IndexedScore(Score):
    """A score with references of its own, such as a corpus, which it indexes once."""

    _index: Any = None

    def index_under(self, tokenization: Tokenization) -> Any:
        raise NotImplementedError

    def indexed(self, tokenization: Tokenization) -> Self:
        with tokenization.counting():
            return replace(self, _index=self.index_under(tokenization))

    def prepare(self, options: TextOptions) -> tuple[Self, Tokenization]:
        tokenization = options.tokenization()
        return self.indexed(tokenization), tokenization


def input_names(score: Score | type[Score]) -> tuple[str, ...]:
    return *score.inputs, *score.optional_inputs


def checked_inputs(score: Score, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for each of the score's inputs, which is None for an optional one that was left out."""
    names = input_names(score)
    for name in given.keys() - names:
        known = f" Its inputs are {', '.join(names)}." if names else ""
        raise TypeError(f"{type(score).__name__} got an unexpected keyword argument {name!r}.{known}")
    for name in score.inputs:
        if given.get(name) is None:
            raise TypeError(
                f"{type(score).__name__} needs the input {name!r}: pass {name}=, with an entry for each row."
            )
    return {name: given.get(name) for name in names}


def checked_statistics(score: Score, statistics: Any, batch: Batch) -> Tensor:
    shape = batch.size, score.num_statistics
    if not isinstance(statistics, Tensor) or statistics.dtype is not torch.int64 or statistics.shape != shape:
        raise TypeError(
            f"The result of {type(score).__name__}.count {describe(statistics)}; expected int64 of shape "
            f"{shape}: a row for each sample, and num_statistics columns. For a score that is not made of "
            "counts, subclass MeanScore."
        )
    return statistics


def statistics_of(score: Score, batch: Batch) -> Tensor:
    """The statistics of each row of a whole batch."""
    return checked_statistics(
        score, batch.by_row(score.count) if score.reads_target else score.count(batch), batch
    )


def scores_of(score: Score, batch: Batch) -> Tensor:
    """The score of each row of a whole batch."""
    measure = partial(_scores_of_part, score)
    return batch.by_row(measure) if score.reads_target else measure(batch)


def _scores_of_part(score: Score, batch: Batch) -> Tensor:
    return _checked_scores(score, score.sentence_scores(batch), batch.size)


def _checked_scores(score: Score, scores: Any, rows: int) -> Tensor:
    scores = torch.tensor(scores, dtype=torch.float64, device="cpu") if type(scores) is list else scores
    if not isinstance(scores, Tensor) or scores.shape != (rows,):
        raise TypeError(
            f"What {type(score).__name__} gave as the scores of {rows} row(s) {describe(scores)}; expected "
            "one for each row. In score(), read a statistic as statistics[:, i]."
        )
    return scores


def unlisted_options(score: Score) -> Described:
    """The fields that neither `count_options` nor `formula_options` covers. Any may change the counts."""
    lister = next(each for each in type(score).__mro__ if "count_options" in vars(each))
    listed = {*(each.name for each in fields(lister)), *score.formula_options(corpus=False)}
    names = (each.name for each in fields(score) if each.init and not each.name.startswith("_"))
    return {name: getattr(score, name) for name in names if name not in listed}


def all_count_options(score: Score, tokenization: Tokenization) -> Described:
    """Everything that decides the statistics. Saved state holds a hash of it, in this order."""
    unlisted = {name: lasting_name(value) for name, value in unlisted_options(score).items()}
    return score.count_options(tokenization) | unlisted

"""What makes a `Score` a TorchMetrics module."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields, make_dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection
from typing_extensions import Self

from ..batch.across_batches import reference_hashes, row_identities
from ..batch.batch import Batch
from ..batch.mistakes import check_every_batch, check_first_batch
from ..batch.options import TextOptions, Tokenize
from ..batch.tensors import describe, integer_vector
from ..score import (
    Described,
    Score,
    all_count_options,
    checked_inputs,
    input_names,
    unlisted_options,
)
from ..state.metric_state import BatchStatistics
from ..state.module import StatefulMetric
from ..state.step_log import current_step
from ..state.totals import Totals
from ..support.callers import calling_instance
from ..support.checks import missing, plain, real_number
from ..support.cuda_graphs import is_capturing
from ..support.fingerprint import is_users_own, spelled
from ..support.public_calls import Tokens, eager
from ..support.version import __version__
from .earlier_options import earlier_options
from .reducers import RowReducer, reducer_for
from .resampling import DEFAULT_SEED, percentile_interval, resampled_sums, with_replacement
from .results import ResultOptions, delivered
from .signatures import Parameters, bound_arguments, declare, refuse_new_value

_REDUCTIONS = {
    "corpus": "scores the counts of all rows together",
    "mean": "averages the sentence scores",
    "none": "returns the sentence scores as a vector",
}


@cache
def _reduction_option(choices: tuple[str, ...]) -> type:
    """A score with only one reduction has no such option."""
    explained = ";\n        ".join(f'"{name}" {_REDUCTIONS[name]}' for name in choices)
    declared = [("reduction", Literal[choices], field(default=choices[0], kw_only=True))]
    namespace = {"__doc__": f"How rows are combined.\n\nArgs:\n    reduction: {explained}."}
    return make_dataclass("Reduction", declared if len(choices) > 1 else [], namespace=namespace)


@dataclass(kw_only=True)
class _Keeping:
    """What a metric keeps besides its sums.

    Args:
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
    """

    keep_samples: bool = False


@dataclass(kw_only=True)
class _TorchMetricsOptions:
    """The options of every TorchMetrics metric. They affect no count, so they may be assigned later.

    Args:
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """

    sync_on_compute: bool = True
    dist_sync_on_step: bool = False
    process_group: Any = None
    dist_sync_fn: Callable[..., Any] | None = None
    distributed_available_fn: Any = None
    compute_with_cache: bool = True
    compute_on_cpu: bool = False


TORCHMETRICS_OPTIONS = tuple(each.name for each in fields(_TorchMetricsOptions))


def metric_parameters(score_type: type[Score]) -> Parameters:
    reduction = _reduction_option(score_type.reductions)
    groups = score_type, reduction, TextOptions, _Keeping, ResultOptions, _TorchMetricsOptions
    return Parameters.of(*groups).with_defaults(score_type.defaults)


class Interval(NamedTuple):
    low: Tensor
    high: Tensor


class ScoreMetric(StatefulMetric):
    """The base of every metric class. A subclass sets `score_type`, and needs nothing else.

    It takes the score's options, the token and text options, and TorchMetrics' own. To change an option's
    default, set a class attribute of that name, such as `tokenize = "words"`.
    """

    score_type: ClassVar[type[Score]]
    splitter: ClassVar[str] = ""
    """What `tokenize="auto"` stands for, if not the score's own splitter."""
    log_name: str = ""
    """The metric's key in a trainer's results. Set in a subclass, it takes the place of the score's name."""

    _parameters_of: ClassVar[Parameters] = Parameters.of()
    reduction: str
    tokenize: Tokenize
    keep_samples: bool
    score_dtype: torch.dtype

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "score_type" in vars(cls):
            for name, source in (
                ("higher_is_better", "higher_is_better"),
                ("plot_upper_bound", "upper_bound"),
            ):
                setattr(cls, name, vars(cls).get(name, getattr(cls.score_type, source, None)))
        declare(cls, ScoreMetric, metric_parameters)

    @eager
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given, parameters = bound_arguments(self, args, kwargs), self._parameters_of
        text_options = parameters.build(TextOptions, given)
        options = text_options.resolving_auto(self.splitter or self.score_type.splitter)
        score, tokenization = parameters.build(self.score_type, given).prepare(options)
        reducer = reducer_for(score, tokenization, given.get("reduction", score.reductions[0]))
        layout = reducer.layout(given["keep_samples"])

        settled = parameters.read_back(given, score, options, parameters.build(ResultOptions, given))
        settled |= {"tokenizer": given["tokenizer"], "keep_samples": layout.keeps_samples}
        passed_on = {name: settled.pop(name) for name in TORCHMETRICS_OPTIONS}
        vars(self).update(settled, reduction=reducer.reduction)
        self._score, self._tokenization, self._reducer = score, tokenization, reducer
        self._shown = parameters.shown(given, settled)
        self.log_name = score.log_name.replace(score.name, self.log_name or score.name, 1)
        self._is_built_in = not is_users_own(type(self))
        self._has_users_methods = is_users_own(type(self).update) or is_users_own(type(self).compute)
        self._is_auto, self._awaits_first_batch = text_options.is_auto, True
        state_options = reducer.state_options()
        super().__init__(state_options, layout, **passed_on)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._parameters_of.by_name and name not in TORCHMETRICS_OPTIONS:
            refuse_new_value(self, name, value)
        super().__setattr__(name, value)

    def _option_values(self) -> dict[str, Any]:
        return {
            name: vars(self)[name] for name in self._parameters_of.by_name if name not in TORCHMETRICS_OPTIONS
        }

    def _earlier_count_options(self) -> Iterable[Described]:
        return earlier_options(self._reducer.state_options(), self._score, self._tokenization)

    def _identity(self) -> str:
        """The addresses of whatever changes the counts but has no lasting name, such as a lambda."""
        unlisted = unlisted_options(self._score)
        objects = [
            value
            for name, value in self._option_values().items()
            if name != "tokenizer"
            and (
                callable(value)
                or hasattr(value, "synsets")
                or (name in unlisted and not _is_plain_data(value))
            )
        ]
        if not self._is_built_in:
            # A user's own method may read any attribute, so that metric shares its counts with no other.
            objects.append(self if self._has_users_methods else type(self))
        return " ".join(str(id(each)) for each in objects) + self._tokenization.identity()

    @property
    def signature(self) -> str:
        """The options that decide the score, and the version: report it beside the score."""
        score = self._score
        options = self._reducer.state_options() | all_count_options(score, self._tokenization)
        options |= {"metric": score.name, **score.formula_options(self.reduction == "corpus")}
        return spelled({**options, "reduction": self.reduction, "version": __version__})

    def extra_repr(self) -> str:
        return self._shown

    # Counting

    def _count(
        self,
        preds: Tokens,
        target: Tokens | None = None,
        preds_mask: Tokens | None = None,
        target_mask: Tokens | None = None,
        sample_ids: Tokens | None = None,
        **inputs: Any,
    ) -> BatchStatistics:
        score, tokenization, first = self._score, self._tokenization, self._awaits_first_batch
        batch = Batch.of(tokenization, preds, target, preds_mask, target_mask)
        if inputs or score.inputs or score.optional_inputs or not self._is_built_in:
            batch = batch.unshared(checked_inputs(score, inputs))
        context = tokenization.counting()
        if is_capturing():
            references = (target, target_mask) if score.reads_target else ()
            context = self._capturing(
                tokenization.reads_text, preds, preds_mask, *references, *inputs.values()
            )
        with context:
            check_every_batch(batch, score.reads_target, first)
            counted = self._reducer.count(batch)
            if first and score.reads_target:
                self._awaits_first_batch = not check_first_batch(batch, self._is_auto, score.takes_aliases)
            if sample_ids is not None:
                self._need_samples("sample_ids")
                counted = counted._replace(sample_ids=checked_sample_ids(sample_ids, batch.size))
            if score.reads_target and self.keep_samples:
                counted = counted._replace(reference_hashes=reference_hashes(batch))
            if (step := current_step()) and step.needs_identities():
                counted = counted._replace(identities=row_identities(batch, preds, target, preds_mask))
        return counted

    def _input_names(self) -> tuple[str, ...]:
        return input_names(self._score)

    def _check_keywords(self, keywords: Iterable[str]) -> None:
        """A collection drops keywords that a member lacks, which would hide an option or a misspelt mask."""
        name = type(self).__name__
        for keyword in keywords:
            if keyword in self._parameters_of.by_name and not self._is_for_a_member(keyword):
                raise TypeError(
                    f"{keyword} is an option of {name}, and would have no effect in this call. Pass it when "
                    f"you build the metric: {name}({keyword}=...)."
                )
            for meant in _likely_meant(keyword, self._input_names()):
                if meant not in keywords and not self._is_for_a_member(keyword):
                    raise TypeError(f"{name} got the keyword {keyword!r}. Did you mean {meant!r}?")

    def _is_for_a_member(self, keyword: str) -> bool:
        """Whether this metric, or another in the collection that is calling, takes the keyword by name."""
        members = (calling_instance(MetricCollection) or self).modules()
        return any(
            keyword in inspect.signature(each.update).parameters
            or (isinstance(each, ScoreMetric) and keyword in each._input_names())
            for each in members
            if isinstance(each, Metric)
        )

    # Scoring

    def _result(self, totals: Totals) -> Tensor:
        return delivered(self._reducer.result(totals), self.score_dtype, self.device)

    def _empty_result(self, rows: int) -> Tensor | None:
        if self._has_users_methods:
            return None
        return torch.empty(
            (rows,) if self.reduction == "none" else (), dtype=self.score_dtype, device=self.device
        )

    def _gives_each_row(self) -> bool:
        return self.reduction == "none"

    def _need_samples(self, purpose: str) -> None:
        if not self.keep_samples:
            raise ValueError(
                f"{purpose} works on single rows, so it needs {type(self).__name__}(keep_samples=True)."
            )

    @eager
    def compute_sums(self) -> Tensor:
        """The sum of each of the score's statistics over all rows. Under DDP, call it on every rank."""
        return self._total().sums[1 : 1 + self._score.num_statistics].to(self.device, copy=True)

    @eager
    def compute_rows(self) -> Tensor:
        """Each row's sentence score, as `reduction="none"` gives. Under DDP, call it on every rank.

        Rows are in the order of their `sample_ids`. Those without one follow, in the order of arrival.
        """
        self._need_samples("compute_rows")
        return delivered(self._reducer.row_scores(self._total()), self.score_dtype, self.device)

    @eager
    def compute_by(self, labels: Iterable[Hashable]) -> dict[Any, Tensor]:
        """The score of the rows with each label. Under DDP, call it on every rank, with all the labels.

        `labels` has one entry for each row of `compute_rows`, such as its language or its length bucket.
        """
        self._need_samples("compute_by")
        totals = self._total_in_known_order("compute_by")
        groups = rows_by_label(labels, len(totals.rows()))
        return dict(zip(groups, map(self._result, totals.split(list(groups.values()))), strict=True))

    def _to_resample(self, purpose: str) -> tuple[RowReducer, Tensor, Totals]:
        """The reducer, each row's statistics as its `summary` takes them, and the metric's totals."""
        if not isinstance(self._reducer, RowReducer):
            raise TypeError(
                f"{type(self).__name__} compares rows with each other, so they cannot be resampled."
            )
        self._need_samples(purpose)
        totals = self._total()
        if not len(totals.rows()):
            raise ValueError(f"{purpose} needs at least one row; call update first.")
        return self._reducer, self._reducer.to_resample(totals), totals

    @eager
    def confidence_interval(
        self, *, confidence: float = 0.95, resamples: int = 1000, seed: int = DEFAULT_SEED
    ) -> Interval:
        """The ends of a percentile bootstrap interval. Under DDP, call it on every rank.

        With `reduction="none"` it is the interval of the mean.
        """
        real_number("confidence", confidence, high=1)
        reducer, statistics, _ = self._to_resample("confidence_interval")
        scores = reducer.summary(
            resampled_sums(statistics, with_replacement, resamples, seed), len(statistics)
        )
        return Interval(*delivered(percentile_interval(scores, confidence), self.score_dtype, self.device))

    def plot(self, val: Tensor | Sequence[Tensor] | None = None, ax: Any = None) -> Any:
        """Plot one result or several, by default that of `compute`. Needs matplotlib."""
        val = self.compute() if val is None else val
        return self._draw(val.float() if isinstance(val, Tensor) else [each.float() for each in val], ax)

    # Copying

    def __getstate__(self) -> dict[str, Any]:
        """A metric on IDs has read all that it needs of its tokenizer, so a pickle holds only the name."""
        state = super().__getstate__()
        if not self._tokenization.reads_text:
            state["tokenizer"] = getattr(state["tokenizer"], "name_or_path", state["tokenizer"])
        return state

    @eager
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Options never change, so a clone shares them."""
        options = self._option_values()
        for shared in (*options.values(), self._score, self._tokenization, self._reducer):
            memo[id(shared)] = shared
        clone = super().__deepcopy__(memo)
        vars(clone).update(options)
        return clone


def _is_plain_data(value: Any) -> bool:
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(_is_plain_data, value))
    return value is None or isinstance(value, str | int | float)


def checked_sample_ids(sample_ids: Any, rows: int) -> Tensor:
    ids = integer_vector(sample_ids, "sample_ids", "each row's index in the data set")
    if len(ids) != rows:
        raise ValueError(f"sample_ids has {len(ids)} entries for {rows} rows; expected one for each.")
    return ids.clone()


def rows_by_label(labels: Any, rows: int) -> dict[Hashable, list[int]]:
    listed = plain(labels)
    if isinstance(listed, str | dict | set) or not isinstance(listed, Iterable):
        raise TypeError(f"labels {describe(labels)}; expected a list with one label for each row.")
    listed = [None if missing(label) else plain(label) for label in listed]
    if len(listed) != rows:
        raise ValueError(
            f"labels has {len(listed)} entries, but the metric has counted {rows} rows; pass one label "
            "for each row of compute_rows(), from all batches and ranks."
        )
    groups: dict[Hashable, list[int]] = {}
    for row, label in enumerate(listed):
        groups.setdefault(label, []).append(row)
    return groups


@cache
def _likely_meant(keyword: str, inputs: tuple[str, ...]) -> list[str]:
    if keyword in ("mask", "predictions_mask"):
        return ["preds_mask"]
    if keyword in ("labels_mask", "references_mask"):
        return ["target_mask"]
    return get_close_matches(keyword, ("preds_mask", "target_mask", "sample_ids", *inputs), n=1, cutoff=0.85)

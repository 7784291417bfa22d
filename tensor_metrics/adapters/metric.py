"""What makes a scorer a TorchMetrics module."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor
from typing_extensions import Self

from ..analysis.resampling import DEFAULT_SEED, percentile_interval, resampled_sums, with_replacement
from ..inputs.across_batches import reference_hashes
from ..inputs.batch import Batch
from ..inputs.mistakes import refuse_lists_of_words, refuse_unspaced
from ..inputs.reader import Tokens
from ..inputs.tensors import describe, integer_vector
from ..inputs.tokenization import FromText
from ..state.fixed_point import sum_of_scores, summable, to_fixed_point
from ..state.module import Counted, StatefulMetric
from ..state.serialisation import Layout
from ..state.totals import Totals
from ..support.checks import missing, plain, real_number
from ..support.eager import eager
from ..support.fingerprint import spelled
from ..support.version import __version__
from .function import Described, ScoreDtype, Scorer
from .parameters import Options, with_options

Reduction = Literal["corpus", "mean", "none"]


@with_options
class TorchMetricsOptions(Options):
    """The options of every TorchMetrics metric.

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


_TORCHMETRICS_OPTIONS = tuple(TorchMetricsOptions._parameters_of_init)


@cache
def _likely_meant(keyword: str) -> list[str]:
    if keyword in ("mask", "predictions_mask"):
        return ["preds_mask"]
    if keyword in ("labels_mask", "references_mask"):
        return ["target_mask"]
    return get_close_matches(keyword, ("preds_mask", "target_mask", "sample_ids"), n=1, cutoff=0.85)


@with_options
class TensorMetric(Scorer, ScoreDtype, TorchMetricsOptions, StatefulMetric):
    """A scorer with state. A subclass scores a tally in `_score`.

    Args:
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
    """

    keep_samples: bool = False

    reduction = "corpus"
    _assignable = _TORCHMETRICS_OPTIONS
    _keeps_tokens: ClassVar[bool] = False

    def _start(self) -> None:
        self._resolve(keep_samples=self.keep_samples or self.reduction == "none" or self._keeps_tokens)
        counted, statistics = self._state_options(), self._state_statistics()
        layout = Layout(statistics, self.keep_samples, self._keeps_tokens, signed=False)
        passed_on = {name: getattr(self, name) for name in _TORCHMETRICS_OPTIONS}
        StatefulMetric.__init__(self, counted, layout, self._earlier(counted), **passed_on)
        scored = {"metric": type(self).key, **self._scored(self.reduction == "corpus")}
        self._recipe = spelled({**counted, **scored, "reduction": self.reduction})
        self._awaits_first_batch = True

    def _state_options(self) -> Described:
        return {"metric": type(self).key, **self._counted()}

    def _state_statistics(self) -> int:
        return self._statistics()

    def _earlier(self, counted: Described) -> list[Described]:
        """Format 1 named a rule without the IDs that are dropped only because decoding skips them."""
        rule = self._units.rule
        if not rule.silent or self._units.reads_text:
            return []
        drop = rule.describe(with_silent=False).get("drop")
        return [
            {
                name: drop if name == "drop" else value
                for name, value in counted.items()
                if drop or name != "drop"
            }
        ]

    def _identity(self) -> str:
        """What changes the counts but has no name that lasts: callables, and the decoding of IDs."""
        objects = [getattr(self, name) for name in self._parameters_of_init if name not in self._assignable]
        objects = [each for each in objects if each is not self.tokenizer and _has_behaviour(each)]
        if isinstance(self._units, FromText) and self._units.vocabulary is not None:
            return f"{list(map(id, objects))} {id(self._units.vocabulary)} {self._units.rule.before_decoding}"
        return " ".join(str(id(each)) for each in objects)

    @property
    def signature(self) -> str:
        """The options that decide the score, and the version: report it beside the score."""
        return f"{self._recipe}|version:{__version__}"

    def extra_repr(self) -> str:
        return self._shown_options()

    # Counting

    @eager
    def update(
        self,
        preds: Tokens,
        target: Tokens | None = None,
        preds_mask: Tokens | None = None,
        target_mask: Tokens | None = None,
        sample_ids: Tokens | None = None,
    ) -> None:
        """Add a batch. A metric that needs no `target` ignores it.

        `sample_ids` gives each row's index in the data set. A row that any rank has seen counts once.
        """
        self._update(Batch.of(preds, target, preds_mask, target_mask), sample_ids, self._count_batch)

    def _count_batch(self, batch: Batch) -> Counted:
        raise NotImplementedError

    def _update(self, batch: Batch, sample_ids: Tokens | None, count: Callable[[Batch], Counted]) -> None:
        with self._counting():
            self._refuse_mistakes(batch, self._awaits_first_batch)
            counted = count(batch)
            first = self._awaits_first_batch and self._has_checked_first(batch)
            if sample_ids is not None:
                counted = counted._replace(sample_ids=self._checked_ids(sample_ids, len(counted.stats)))
            if self._reads_target and self._needs_hashes():
                counted = counted._replace(reference_hashes=reference_hashes(batch, self._units))
        self._add(counted)
        if first:
            self._awaits_first_batch = False

    def _has_checked_first(self, batch: Batch) -> bool:
        """Check that a default splitter suits the data. False if the batch has nothing to judge by."""
        units = self._units
        if not self._reads_target:
            return True
        preds, target = batch.both(units)
        if not isinstance(units, FromText) or self._was_given("tokenize"):
            return target.kind is not None
        if not len(units.texts(target).units):
            return False
        refuse_lists_of_words(preds, target, units)
        refuse_unspaced(target, units)
        return True

    def _checked_ids(self, sample_ids: Tokens, rows: int) -> Tensor:
        self._need_samples("sample_ids")
        ids = integer_vector(sample_ids, "sample_ids", "each row's index in the data set")
        if len(ids) != rows:
            raise ValueError(f"sample_ids has {len(ids)} entries for {rows} rows; expected one for each.")
        return ids.clone()

    def _check_keywords(self, keywords: Iterable[str]) -> None:
        """A collection drops the keywords that a member lacks, which would hide a misspelt mask."""
        for keyword in keywords:
            for meant in _likely_meant(keyword):
                if meant not in keywords:
                    raise TypeError(
                        f"{type(self).__name__} got the keyword {keyword!r}. Did you mean {meant!r}?"
                    )

    # Scoring

    def _score(self, total: Totals) -> Tensor:
        """The result for a tally, at full precision."""
        raise NotImplementedError

    def _score_rows(self, total: Totals) -> Tensor:
        """The score of each kept row of a tally."""
        return self._formula(total.rows()[:, : self._statistics()])

    def _result(self, total: Totals) -> Tensor:
        return self._delivered(self._score(total), self.device)

    def _gives_each_row(self) -> bool:
        return self.reduction == "none"

    def _need_samples(self, purpose: str) -> None:
        if not self.keep_samples:
            raise ValueError(
                f"{purpose} works on single rows, so it needs {type(self).__name__}(keep_samples=True)."
            )

    @eager
    def compute_rows(self) -> Tensor:
        """Each row's sentence score, as `reduction="none"` gives. Under DDP, call it on every rank.

        Rows are in the order of their `sample_ids`. Those without one follow, in the order of arrival.
        """
        self._need_samples("compute_rows")
        return self._delivered(self._score_rows(self._total()), self.device)

    @eager
    def compute_by(self, labels: Iterable[Hashable]) -> dict[Any, Tensor]:
        """The score of the rows with each label. Under DDP, call it on every rank, with all the labels.

        `labels` has one entry for each row of `compute_rows`, such as its language or its length bucket.
        """
        self._need_samples("compute_by")
        total = self._total_in_known_order("compute_by")
        listed = plain(labels)
        if isinstance(listed, str | dict | set) or not isinstance(listed, Iterable):
            raise TypeError(f"labels {describe(labels)}; expected a list with one label for each row.")
        listed, rows = [None if missing(label) else plain(label) for label in listed], len(total.rows())
        if len(listed) != rows:
            raise ValueError(
                f"labels has {len(listed)} entries, but the metric has counted {rows} rows; pass one label "
                "for each row of compute_rows(), from all batches and ranks."
            )
        groups: dict[Hashable, list[int]] = {}
        for row, label in enumerate(listed):
            groups.setdefault(label, []).append(row)
        return dict(zip(groups, map(self._result, total.split(list(groups.values()))), strict=True))

    def plot(self, val: Tensor | Sequence[Tensor] | None = None, ax: Any = None) -> Any:
        """Plot one result or several, by default that of `compute`. Needs matplotlib."""
        val = self.compute() if val is None else val
        return self._draw(val.float() if isinstance(val, Tensor) else [each.float() for each in val], ax)

    # Copying

    def __getstate__(self) -> dict[str, Any]:
        """A metric on IDs has read all that it needs of its tokenizer, so a pickle holds only the name."""
        state = super().__getstate__()
        if self._tokenizer is None or self._units.reads_text:
            return state
        return {**state, "_tokenizer": None, "tokenizer": getattr(self._tokenizer, "name_or_path", None)}

    @eager
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Options never change, so a clone shares them."""
        shared = {name: getattr(self, name) for name in (*self._parameters_of_init, "_tokenizer", "_units")}
        memo.update({id(value): value for value in shared.values()})
        clone = super().__deepcopy__(memo)
        vars(clone).update(shared)
        return clone


def _has_behaviour(option: Any) -> bool:
    return callable(option) or hasattr(option, "synsets")


class Interval(NamedTuple):
    low: Tensor
    high: Tensor


@with_options
class RowMetric(TensorMetric):
    """A metric that scores each row by itself.

    Args:
        reduction: "corpus" scores the counts of all rows together, "mean" averages the sentence scores,
            and "none" returns them as a vector.
    """

    reduction: Reduction = "corpus"

    def _appends_scores(self) -> bool:
        """A mean needs the sum of the rows' scores among the statistics."""
        return self.reduction == "mean" and not self._sums_scores

    def _state_options(self) -> Described:
        scored = {**self._scored(corpus=False), "reduction": "mean"} if self._appends_scores() else {}
        return super()._state_options() | scored

    def _state_statistics(self) -> int:
        return self._statistics() + 2 * self._appends_scores()

    def _count_batch(self, batch: Batch) -> Counted:
        return self._with_scores(self._by_row(batch, self._count))

    def _with_scores(self, stats: Tensor) -> Counted:
        if self._appends_scores():
            stats = torch.cat([stats, to_fixed_point(summable(self._formula(stats)))], dim=1)
        return Counted(stats)

    def _score(self, total: Totals) -> Tensor:
        if self.reduction == "none":
            return self._formula(total.rows())
        sums = total.sums
        score = self._summary(sums[1:], 1 if self.reduction == "corpus" else sums[0].clamp(min=1))
        return score.where(sums[0] > 0, self._score_of_no_rows) if self._score_of_no_rows else score

    def _summary(self, sums: Tensor, rows: Tensor | int) -> Tensor:
        """One score for each set of summed statistics."""
        if self.reduction == "corpus":
            return self._corpus_formula(sums)
        return (self._formula(sums) if self._sums_scores else sum_of_scores(sums[..., -2:])) / rows

    def _to_resample(self, purpose: str) -> tuple[Tensor, Totals]:
        """The rows' statistics in the form that `_summary` scores, and the tally that they are from."""
        self._need_samples(purpose)
        total = self._total()
        stats = total.rows()
        if not len(stats):
            raise ValueError(f"{purpose} needs at least one row; call update first.")
        if self.reduction != "corpus":
            # A resample may draw the highest score every time.
            scores = self._score_rows(total)
            summable(scores.max() * len(scores), read_back=True)
            stats = to_fixed_point(scores) if self.reduction == "none" and not self._sums_scores else stats
        return stats, total

    @eager
    def confidence_interval(
        self, *, confidence: float = 0.95, resamples: int = 1000, seed: int = DEFAULT_SEED
    ) -> Interval:
        """The ends of a percentile bootstrap interval. Under DDP, call it on every rank.

        With `reduction="none"` it is the interval of the mean.
        """
        real_number("confidence", confidence, high=1)
        stats, _ = self._to_resample("confidence_interval")
        scores = self._summary(resampled_sums(stats, with_replacement, resamples, seed), len(stats))
        return Interval(*self._delivered(percentile_interval(scores, confidence), self.device))


@with_options
class MeanMetric(RowMetric):
    """A metric that has no corpus form.

    Args:
        reduction: "mean" averages the sentence scores, and "none" returns them as a vector.
    """

    reduction: Literal["mean", "none"] = "mean"

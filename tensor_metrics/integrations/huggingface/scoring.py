"""The metrics that a `Trainer`'s examples are counted by."""

from contextlib import suppress
from copy import copy, deepcopy
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from ...batch.batch import sharing_batches
from ...batch.tokenization import FromText
from ...forms.metric import ScoreMetric
from ...kernels.types import DROP, END
from ...scores.teacher_forcing import forced_pair
from ...state.module import stop_syncing
from ...tokenizer.chat_template import encoded
from ...tokenizer.decoding import Vocabulary
from ...tokenizer.padding_and_eos import TokenRule, token_rule
from ...tokenizer.reasoning import opening_in_ids
from .examples import Example, stacked


class Scores:
    """A copy of the user's metric or collection, and what its token options say."""

    def __init__(self, metric: Metric | MetricCollection) -> None:
        if not isinstance(metric, Metric | MetricCollection):
            raise TypeError(f"TrainerMetrics got {metric!r:.60}; expected a metric or a MetricCollection.")
        for each in metric.modules():
            if any(cls.__module__.startswith("torchmetrics.text") for cls in type(each).__mro__):
                raise _takes_no_ids(each)
        self.metric = deepcopy(metric)
        stop_syncing(self.metric)  # Every rank counts the rows of all ranks.
        name = metric.log_name if isinstance(metric, ScoreMetric) else "score"
        self.names = tuple(map(str, metric.keys())) if isinstance(metric, MetricCollection) else (name,)
        ours = [each for each in self.metric.modules() if isinstance(each, ScoreMetric)]
        self.keeps_rows = any(each.keep_samples for each in ours)
        decoding = next((each for each in ours if each.tokenizer is not None), None)
        self.tokenizer: Any = None if decoding is None else decoding.tokenizer
        self.rule = None if decoding is None else decoding._tokenization.rule
        """The token rule of the member whose `tokenizer` that is."""
        rules = [each.rule for each in self._members() if each.rule.stated]
        self.ends = {token for rule in rules for token in rule.ids_of(END)}
        self.line_breaks = {token for rule in rules for token in rule.turn_gaps or ()}
        """The IDs that a chat template puts between turns."""
        dropped = [{*rule.ids_of(END), *rule.ids_of(DROP)} for rule in rules]
        self.filler = self.line_breaks | (set.intersection(*dropped) if dropped else set())
        """The IDs that are no word to any member, such as the pad and the EOS."""

    def empty_copy(self) -> "Scores":
        scores = copy(self)
        scores.metric = deepcopy(self.metric)
        scores.metric.reset()
        return scores

    def _members(self) -> list["_Member"]:
        members = self.metric.values() if isinstance(self.metric, MetricCollection) else [self.metric]
        return [_Member(name, each, _ours_in(each)) for name, each in zip(self.names, members, strict=True)]

    def lower_is_better(self) -> list[str]:
        """The names of the scores to minimise."""
        return [
            name
            for name, metric, ours in self._members()
            if (metric if ours is None else ours).higher_is_better is False
        ]

    def update(
        self, examples: list[Example], shift: bool | None, *, continues_prompts: bool, with_rows: bool
    ) -> dict[str, list[float]]:
        """With a `shift`, the outputs are teacher-forced, and each member's rule says which labels count.

        With `continues_prompts`, a causal model has generated them, and may have begun inside its reasoning.
        `with_rows` gives these examples' scores, from the members that do not keep them for `kept_rows`.
        """
        labels = stacked([each.labels for each in examples])
        outputs = stacked([each.output for each in examples])

        @cache
        def pair(rule: TokenRule, vocabulary: Vocabulary | None) -> tuple[Tensor, Tensor]:
            if shift is not None:
                return forced_pair(outputs, labels, rule, shift)
            if vocabulary is None:
                return outputs, labels
            return stacked([_with_opening(each, vocabulary.tokenizer) for each in examples]), labels

        rows = {}
        with sharing_batches():
            for member in self._members():
                arguments = pair(member.rule, member.reasoning_vocabulary if continues_prompts else None)
                member.update(*arguments)
                if with_rows and (scores := member.batch_rows(*arguments)) is not None:
                    rows[member.name] = scores.tolist()
        return rows

    def kept_rows(self) -> dict[str, Tensor]:
        """All rows' scores, from the members that keep them. Self-BLEU's are known only now."""
        rows = {}
        for name, metric, _ in self._members():
            if isinstance(metric, ScoreMetric) and metric.keep_samples:
                with suppress(TypeError):  # A score such as Distinct has none for a row.
                    rows[name] = metric.compute_rows()
        return rows

    def compute(self) -> dict[str, Any]:
        result = self.metric.compute()
        named = result if isinstance(result, dict) else {self.names[0]: result}
        return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in named.items()}


class _Member(NamedTuple):
    name: str
    metric: Metric
    ours: ScoreMetric | None
    """The metric itself or, for a wrapper, the one inside it. None for another library's."""

    @property
    def rule(self) -> TokenRule:
        return token_rule() if self.ours is None else self.ours._tokenization.rule

    @property
    def reasoning_vocabulary(self) -> Vocabulary | None:
        """Set if the member's answer is what follows the reasoning: not on IDs, or with its own `extract`."""
        tokenization = None if self.ours is None else self.ours._tokenization
        if isinstance(tokenization, FromText) and not callable(tokenization.reader.extract):
            return tokenization.vocabulary
        return None

    def update(self, preds: Tensor, target: Tensor) -> None:
        try:
            self.metric.update(preds, target)
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            if self.ours is not None:
                raise
            raise _takes_no_ids(self.metric, f" ({type(error).__name__}: {error})") from error

    def batch_rows(self, preds: Tensor, target: Tensor) -> Tensor | None:
        """What `compute_rows` would give for one batch. None if the member keeps its rows, or has none."""
        metric = self.ours
        if metric is None or metric is not self.metric or metric.keep_samples or metric._has_users_methods:
            return None
        score, statistics = metric._score, metric._count(preds, target).stats
        return score.score(statistics[:, : score.num_statistics]).to(metric.score_dtype)


def _ours_in(metric: Metric) -> ScoreMetric | None:
    return next((each for each in metric.modules() if isinstance(each, ScoreMetric)), None)


def _with_opening(example: Example, tokenizer: Any) -> np.ndarray:
    """The output, after the marker with which its prompt has opened the reasoning, if it has."""
    opening = opening_in_ids(example.inputs.tolist(), tokenizer)
    return np.concatenate([encoded(tokenizer, [opening])[0], example.output]) if opening else example.output


def _takes_no_ids(member: Any, cause: str = "") -> TypeError:
    return TypeError(
        f"{type(member).__name__} cannot take the token IDs that a Trainer gives{cause}. For scores of "
        "text, use a metric of tensor_metrics.text with tokenizer=. Otherwise, write a compute_metrics."
    )

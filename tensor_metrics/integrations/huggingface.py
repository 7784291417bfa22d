"""Metrics for the Hugging Face `Trainer`."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from ..adapters.metric import ScoreMetric
from ..inputs.batch import sharing_batches
from ..inputs.rule import TokenRule, token_rule
from ..kernels.contract import DROP, END
from ..scores.teacher_forcing import forced_pair
from ..state.module import stop_syncing
from ..support.eager import eager
from .trainer_loop import Evaluation, Output, calling_evaluation, outputs_of
from .trainer_packs import repeated_examples, unpacked
from .trainer_predictions import Kind, kind_of, kind_outside_a_trainer
from .trainer_prompts import without_prompts


class TrainerMetrics:
    """A `compute_metrics` for a metric or a collection, with `batch_eval_metrics` on or off.

    Generated output is scored without the prompt that a decoder-only model repeats. Logits, and their
    argmax from `preprocess_logits_for_metrics`, are scored as `teacher_forced` pairs them, and a packed
    row as its examples. Outside a Trainer, the predictions must be token IDs, and are scored as they are.
    """

    def __init__(self, metric: Metric | MetricCollection) -> None:
        if not isinstance(metric, Metric | MetricCollection):
            raise TypeError(f"TrainerMetrics got {metric!r:.60}; expected a metric or a MetricCollection.")
        self._metric = deepcopy(metric)
        self._reset()
        # The Trainer hands every rank the rows of all ranks.
        stop_syncing(self._metric)
        each = [{*rule.ids_of(END), *rule.ids_of(DROP)} for _, rule in self._members() if rule.stated]
        self._filler = set.intersection(*each) if each else set()

    def _reset(self) -> None:
        self._metric.reset()
        self._rows = self._examples = 0
        self._kind: Kind | None = None

    @eager
    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, Any]:
        evaluation, finished = calling_evaluation(), True
        if evaluation and evaluation.step == 0:
            # An evaluation that was interrupted has left its batches behind.
            self._reset()
        try:
            self._add(prediction, evaluation, compute_result)
            finished = compute_result
            return self._result() if finished else {}
        finally:
            if finished:
                self._reset()

    def _add(self, prediction: Any, evaluation: Evaluation | None, is_last: bool) -> None:
        outputs = outputs_of(prediction.predictions, prediction.label_ids)
        if evaluation is None:
            self._count(outputs, kind_outside_a_trainer(outputs, prediction))
            return
        self._kind = kind = kind_of(outputs, evaluation, evaluation.has_passed(prediction), self._kind)
        self._rows += sum(len(output.ids) for output in outputs)
        if is_last and (repeats := evaluation.repeated_rows(self._rows)):
            outputs[-1] = outputs[-1].without_last(repeats)
        if kind is Kind.CONTINUED:
            outputs = without_prompts(outputs, getattr(prediction, "inputs", None), evaluation, self._filler)
        elif kind is not Kind.GENERATED:
            outputs = unpacked(outputs, evaluation, self._filler)
            self._examples += sum(len(output.ids) for output in outputs)
            was_packed = self._examples > self._rows
            if is_last and was_packed and (repeats := repeated_examples(evaluation, self._examples)):
                outputs[-1] = outputs[-1].without_last(repeats)
        self._count(outputs, kind)

    def _count(self, outputs: list[Output], kind: Kind) -> None:
        for ids, labels, _ in outputs:
            if kind in (Kind.GENERATED, Kind.CONTINUED):
                self._metric.update(ids, labels)
                continue
            assert labels is not None
            # Each member's own token options decide which labels count.
            pairs: dict[TokenRule, tuple[Tensor, Tensor]] = {}
            with sharing_batches():
                for member, rule in self._members():
                    if rule not in pairs:
                        pairs[rule] = _paired(ids, labels, rule, kind)
                    member.update(*pairs[rule])

    def _members(self) -> list[tuple[Metric, TokenRule]]:
        """Each with its token rule. A wrapper has that of the metric inside it."""
        members = self._metric.values() if isinstance(self._metric, MetricCollection) else [self._metric]
        return [
            (
                member,
                next(
                    (it._tokenization.rule for it in member.modules() if isinstance(it, ScoreMetric)),
                    token_rule(),
                ),
            )
            for member in members
        ]

    def _result(self) -> dict[str, Any]:
        result = self._metric.compute()
        name = self._metric.log_name if isinstance(self._metric, ScoreMetric) else "score"
        named = result if isinstance(result, dict) else {name: result}
        return {name: value.tolist() for name, value in named.items()}


def _paired(ids: Tensor, labels: Tensor, rule: TokenRule, kind: Kind) -> tuple[Tensor, Tensor]:
    if kind is Kind.SHIFTED_BY_USER:
        ids = ids[:, 1:]
    # A column that is missing is the last, which predicts what would follow the labels.
    ids = torch.nn.functional.pad(ids, (0, labels.shape[1] - ids.shape[1]))
    return forced_pair(ids, labels, rule, shift=kind is not Kind.ALIGNED)

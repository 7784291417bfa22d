"""The metrics that a `Trainer`'s examples are counted by."""

from copy import copy, deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torchmetrics import Metric, MetricCollection

from ...batch.batch import sharing_batches
from ...forms.metric import ScoreMetric
from ...kernels.types import DROP, END
from ...scores.teacher_forcing import BLANK, forced_pair
from ...state.module import stop_syncing
from ...tokenizer.token_rule import TokenRule, token_rule
from .examples import Example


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
        self.tokenizer: Any = next((each.tokenizer for each in ours if each.tokenizer is not None), None)
        rules = [rule for _, rule in self._members() if rule.stated]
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

    def _members(self) -> list[tuple[Metric, TokenRule]]:
        """Each metric with its token rule. A wrapper has the rule of the metric inside it."""
        members = self.metric.values() if isinstance(self.metric, MetricCollection) else [self.metric]
        rules = (
            [it._tokenization.rule for it in each.modules() if isinstance(it, ScoreMetric)]
            for each in members
        )
        return [(each, own[0] if own else token_rule()) for each, own in zip(members, rules, strict=True)]

    def update(self, examples: list[Example], shift: bool | None) -> None:
        """With a `shift`, the outputs are teacher-forced, and each member's rule says which labels count."""
        whole = _stacked([each.output for each in examples]), _stacked([each.labels for each in examples])
        pairs: dict[TokenRule, tuple[Tensor, Tensor]] = {}
        with sharing_batches():
            for member, rule in self._members():
                if rule not in pairs:
                    pairs[rule] = whole if shift is None else forced_pair(*whole, rule, shift)
                try:
                    member.update(*pairs[rule])
                except (AttributeError, RuntimeError, TypeError, ValueError) as error:
                    if any(isinstance(each, ScoreMetric) for each in member.modules()):
                        raise
                    raise _takes_no_ids(member, f" ({type(error).__name__}: {error})") from error

    def compute(self) -> dict[str, Any]:
        result = self.metric.compute()
        named = result if isinstance(result, dict) else {self.names[0]: result}
        return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in named.items()}

    def shown(self, example: Example, shift: bool | None, is_ctc: bool) -> str:
        prompt, output, labels = example
        if shift is not None:
            labelled = np.flatnonzero(labels >= 0)
            prompt = prompt[: labelled[0] if len(labelled) else 0]
            output = output[labelled[labelled >= shift] - shift]

        def text(ids: np.ndarray, **options: bool) -> Any:
            tokens = ids[ids >= 0].tolist()
            return (
                self.tokenizer.decode(tokens, skip_special_tokens=True, **options)
                if self.tokenizer
                else tokens
            )

        reference = text(labels, group_tokens=False) if is_ctc else text(labels)
        return f"prompt:    {text(prompt)!r}\noutput:    {text(output)!r}\nreference: {reference!r}\n"


def _stacked(rows: list[np.ndarray]) -> Tensor:
    return pad_sequence([torch.tensor(row).long() for row in rows], batch_first=True, padding_value=BLANK)


def _takes_no_ids(member: Any, cause: str = "") -> TypeError:
    return TypeError(
        f"{type(member).__name__} cannot take the token IDs that a Trainer gives{cause}. For scores of "
        "text, use a metric of tensor_metrics.text with tokenizer=. Otherwise, write a compute_metrics."
    )

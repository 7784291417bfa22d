"""Turns the batches of one of a `Trainer`'s evaluations into scores."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ..inputs.ctc import model_decides
from .trainer_examples import NOTHING, PACK_MARKERS, Example, on_host, unpacked
from .trainer_generation import Generation, refuse_other_count
from .trainer_internals import (
    Kind,
    default_shift,
    generating_part,
    kind_of,
    no_labels,
    predicts_with_generate,
    warn_of_wrapped_packs,
)
from .trainer_labels import LabelReader
from .trainer_passed import passed_examples
from .trainer_ranks import Ranks
from .trainer_scores import Scores
from .trainer_step import Step


@dataclass(frozen=True, eq=False)
class Options:
    """The arguments of a `TrainerMetrics`."""

    scores: Scores
    generate: Mapping[str, Any] | None
    shift: bool | None
    show: int


class Evaluation:
    """One `TrainerMetrics` in one evaluation. All ranks hold all examples, so they raise together.

    With `scores_in_steps`, batches arrive through `add_step`, and otherwise through `add_passed`.
    """

    def __init__(self, options: Options, trainer: Any, loader: Any, scores_in_steps: bool = True) -> None:
        self.options, self.scores_in_steps, self.steps = options, scores_in_steps, 0
        self._trainer, self._kind, self._ranks = trainer, kind_of(trainer.model), Ranks(trainer, loader)
        self._generation = Generation(trainer, self._ranks, options.generate or {})
        # Counts of its own, since a callback may start another evaluation during this one.
        self._scores, self._has_counted = options.scores.empty_copy(), False
        self._labels = LabelReader(self._scores, options.shift, default_shift(trainer))
        self._to_show = options.show if trainer.is_world_process_zero() else 0
        warn_of_wrapped_packs(trainer.args)

    def add_passed(self, prediction: Any) -> None:
        """Add what the Trainer has passed to `compute_metrics`, for a model that needs no batch."""
        self.steps += 1
        is_forced = self._kind is Kind.ALIGNED and not predicts_with_generate(self._trainer)
        examples = self._ranks.without_repeats(passed_examples(self._trainer, prediction, is_forced))
        self._count(examples, bool(self.options.shift) if is_forced else None)

    def add_step(self, step: Step, returned: Any) -> None:
        """`returned` is what `prediction_step` gave as its predictions."""
        if getattr(step.labels, "ndim", 0) != 2:
            raise TypeError("TrainerMetrics needs labels that are token IDs of shape (batch, length).")
        part, is_asked = generating_part(self._trainer.model), self.options.generate is not None
        is_causal = kind_of(part) is Kind.CAUSAL
        if is_asked and part is None:
            raise TypeError(f"generate= is set, but {type(self._trainer.model).__name__} cannot generate.")
        if is_asked and is_causal:
            examples = self._ranks.examples(unpacked(step.batch, step.labels))
            questions = self._labels.questions(examples, may_be_packed=bool(PACK_MARKERS & step.batch.keys()))
            self._count(self._generation.of_prompts(step, questions), None)
        elif step.generated and not is_asked:
            examples = self._add_whole(step, step.generated)
            self._labels.note_prompts(examples if is_causal else [])
        elif is_asked or (self._kind is Kind.CTC and part is not None):
            # Unlike the argmax, a CTC model's `generate` blanks the frames that only pad the audio.
            self._add_whole(step, self._generation.of_batch(step))
        elif self._kind is Kind.CTC:
            self._add_whole(step, [(NOTHING, row) for row in on_host(step.argmax())])
        else:
            self._add_forced(step, returned)

    def _add_whole(self, step: Step, outputs: list[tuple[np.ndarray, np.ndarray]]) -> list[Example]:
        refuse_other_count(len(outputs), len(step.labels))
        rows = [[Example(*pair, labels)] for pair, labels in zip(outputs, on_host(step.labels), strict=True)]
        self._count(examples := self._ranks.examples(rows), None)
        return examples

    def _add_forced(self, step: Step, returned: Any) -> None:
        if isinstance(returned, Tensor) and not returned.is_floating_point() and self.options.shift is None:
            raise ValueError(
                "prediction_step returns IDs that model.generate did not make. Give TrainerMetrics generate= "
                "for generated scores, or shift= for teacher-forced ones."
            )
        if (ids := step.argmax()).shape != step.labels.shape:
            raise ValueError(
                f"The model has logits for {tuple(ids.shape)} positions and labels for "
                f"{tuple(step.labels.shape)}, so teacher forcing cannot pair them."
            )
        is_aligned = self._kind is Kind.ALIGNED
        examples = self._ranks.examples(unpacked({} if is_aligned else step.batch, step.labels, ids))
        if examples:
            self._count(examples, bool(self.options.shift) if is_aligned else self._labels.shift(examples))

    def _count(self, examples: list[Example], shift: bool | None) -> None:
        if examples:
            self._has_counted = True
            with model_decides(self._kind is Kind.CTC):
                self._scores.update(examples, shift)
        for example in examples[: self._to_show]:
            self._to_show -= 1
            print(self._scores.shown(example, shift, self._kind is Kind.CTC))

    def result(self) -> dict[str, Any]:
        if not self.steps:
            raise no_labels()
        if not self._has_counted:
            warnings.warn(
                "TrainerMetrics has nothing to score: every label is -100. Does max_length cut the answers?",
                stacklevel=2,
            )
            return {}
        self._labels.refuse_answers_in_prompts()
        # The next evaluation starts from this copy, since `MinMaxMetric` remembers beyond a `reset`.
        self.options.scores.metric = self._scores.metric
        return self._scores.compute()

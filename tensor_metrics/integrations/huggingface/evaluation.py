"""Turns the batches of one of a `Trainer`'s evaluations into scores."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...batch.mistakes import without_prompts
from ...scores.teacher_forcing import BLANK, argmax
from ...tokenizer.ctc import model_decides
from .examples import NOTHING, PACK_MARKERS, Example, on_host, unpacked
from .generation import Generation, refuse_other_count
from .internals import (
    Kind,
    cannot_know,
    default_shift,
    generating_part,
    is_seq2seq,
    kind_of,
    no_labels,
    predicts_with_generate,
    step_may_generate,
    warn_of_wrapped_packs,
)
from .labels import LabelReader
from .model_outputs import WatchedBatch, logits_in, without_virtual_tokens
from .ranks import Ranks
from .scoring import Scores


@dataclass(frozen=True, eq=False)
class Settings:
    """The arguments of a `TrainerMetrics`."""

    scores: Scores
    generate: Mapping[str, Any] | None
    shift: bool | None
    show: int


class Evaluation:
    """One `TrainerMetrics` in one evaluation. All ranks hold all examples, so they raise together.

    With `scores_in_steps`, batches arrive through `add_step`, and otherwise through `add_passed`.
    """

    def __init__(self, options: Settings, trainer: Any, loader: Any, scores_in_steps: bool = True) -> None:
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

    def add_step(self, step: WatchedBatch, returned: Any) -> None:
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

    def _add_whole(self, step: WatchedBatch, outputs: list[tuple[np.ndarray, np.ndarray]]) -> list[Example]:
        refuse_other_count(len(outputs), len(step.labels))
        rows = [[Example(*pair, labels)] for pair, labels in zip(outputs, on_host(step.labels), strict=True)]
        self._count(examples := self._ranks.examples(rows), None)
        return examples

    def _add_forced(self, step: WatchedBatch, returned: Any) -> None:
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
            with model_decides(self._kind is Kind.CTC), without_prompts():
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


def passed_examples(trainer: Any, prediction: Any, is_forced: bool) -> list[Example]:
    batches = [(prediction.predictions, prediction.label_ids)]
    if isinstance(prediction.label_ids, list):  # With `eval_do_concat_batches=False`.
        batches = list(zip(*batches[0], strict=True))
    return [example for batch in batches for example in _examples(trainer, *batch, is_forced)]


def _examples(trainer: Any, predictions: Any, labels: Any, is_forced: bool) -> list[Example]:
    ids = None if (found := logits_in(predictions)) is None else torch.as_tensor(found)
    if ids is None or ids.ndim != 2 + ids.is_floating_point() or getattr(labels, "ndim", 0) != 2:
        raise cannot_know("they are neither logits nor token IDs, or the labels are not one array of IDs")
    has_hook = trainer.preprocess_logits_for_metrics is not None
    if ids.ndim == 3:
        if is_seq2seq(trainer) and kind_of(trainer.model) is Kind.ALIGNED and not has_hook:
            raise TypeError(
                "Seq2SeqTrainer's predictions are logits, whose score does not compare with that of "
                "generated text. Set predict_with_generate=True. For teacher-forced scores, write "
                "TrainerMetrics(metric).attach(trainer)."
            )
        # The Trainer pads the logits of a short batch with -100.
        ids = argmax(ids.detach()).masked_fill(ids.amax(-1) == BLANK, BLANK)
    elif is_forced and step_may_generate(trainer):
        raise cannot_know("this Trainer's own prediction_step may have generated them")
    if is_forced and (ids := without_virtual_tokens(trainer.model, ids, labels)).shape != labels.shape:
        raise cannot_know(f"they have shape {tuple(ids.shape)}, and their labels {tuple(labels.shape)}")
    refuse_other_count(len(ids), len(labels))
    return [Example(NOTHING, *pair) for pair in zip(on_host(ids), on_host(labels), strict=True)]

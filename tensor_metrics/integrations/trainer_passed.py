"""Reads what a `Trainer` passes to `compute_metrics`, for a model whose predictions need no batch."""

from typing import Any

import torch

from ..scores.teacher_forcing import BLANK, argmax
from .trainer_examples import NOTHING, Example, on_host
from .trainer_generation import refuse_other_count
from .trainer_internals import Kind, cannot_know, is_seq2seq, kind_of, step_may_generate
from .trainer_step import logits_in, without_virtual_tokens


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

"""What a Hugging Face `Trainer` hands to `compute_metrics`, and what it keeps to itself."""

import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..inputs.tensors import describe, unwrap
from ..scores.teacher_forcing import argmax


class Output(NamedTuple):
    """The predicted IDs of one batch and its labels, on the host."""

    ids: Tensor
    labels: Tensor | None
    from_logits: bool

    def without_last(self, rows: int) -> "Output":
        labels = None if self.labels is None else self.labels[:-rows]
        return Output(self.ids[:-rows], labels, self.from_logits)


def outputs_of(predictions: Any, labels: Any) -> list[Output]:
    # With `eval_do_concat_batches=False`, each is a list of batches.
    if not isinstance(labels, list) and (labels is not None or not isinstance(predictions, list)):
        return [_output(predictions, labels)]
    return [_output(*batch) for batch in zip(predictions, labels or [None] * len(predictions), strict=True)]


def _output(predictions: Any, labels: Any) -> Output:
    if isinstance(predictions, tuple | list):
        # Auxiliary losses come before the logits, and hidden states after them.
        predictions = next((each for each in predictions if getattr(each, "ndim", 0) > 1), predictions)
    preds = unwrap(predictions) if isinstance(predictions, np.ndarray) else predictions
    if not isinstance(preds, Tensor) or preds.ndim != 2 + preds.is_floating_point():
        raise TypeError(
            f"The Trainer's predictions {describe(preds)}; expected token IDs of shape (batch, length), or "
            "logits of shape (batch, length, vocabulary). Return one of them from "
            "preprocess_logits_for_metrics, or use Seq2SeqTrainer with predict_with_generate=True."
        )
    labels = unwrap(labels)
    if labels is not None and not isinstance(labels, Tensor):
        raise TypeError(
            f"The Trainer's label_ids {describe(labels)}; expected one array of token IDs. Name its column "
            "alone in the training arguments, as in label_names=['labels']."
        )
    ids = argmax(preds.detach()) if preds.ndim == 3 else preds
    return Output(ids.cpu().long(), None if labels is None else labels.cpu(), preds.ndim == 3)


class Evaluation(NamedTuple):
    """The evaluation in progress. What a subclass's own loop does not show is None."""

    trainer: Any
    loader: Any
    step: int | None
    batch: Any
    """This rank's latest input to the model."""
    passed: tuple[Any, Any] | None
    """The predictions and labels as the loop passed them, before a `compute_metrics` around ours could
    change them."""

    def has_passed(self, prediction: Any) -> bool:
        preds, labels = self.passed or (None, None)
        return prediction.predictions is preds and prediction.label_ids is labels

    def is_seq2seq(self) -> bool:
        return _is_a(self.trainer, "trainer_seq2seq", "Seq2SeqTrainer")

    def loaded_rows(self, rows_of: Callable[[Any], list[Any]]) -> list[Any]:
        """`rows_of` all ranks' current batches or, after the loop, of a second pass over the data."""
        from accelerate.utils import gather_object

        batches = [self.batch] if self.trainer.args.batch_eval_metrics else self.loader
        rows = []
        # A loader draws a seed, which must not change the rest of the training. It raises on a spent stream.
        with torch.random.fork_rng(devices=[]), suppress(ValueError):
            for batch in () if batches is None else batches:
                if isinstance(batch, Mapping) and "labels" in batch:
                    rows += gather_object(rows_of(batch))
        return rows

    def fills_last_step(self) -> bool:
        return self.trainer.accelerator.num_processes > 1 and getattr(self.loader, "remainder", -1) > 0

    def repeated_rows(self, arrived: int) -> int:
        """How many rows at the end only fill the last step of several processes, as `Seq2SeqTrainer`'s do."""
        if not self.fills_last_step():
            return 0
        if hasattr(self.loader.dataset, "__len__"):
            return max(0, arrived - len(self.loader.dataset))
        step = self.trainer.args.eval_batch_size * self.trainer.accelerator.num_processes
        return max(0, (arrived - 1) % step + 1 - self.loader.remainder)


def _is_a(value: Any, module: str, name: str) -> bool:
    return issubclass(type(value), getattr(sys.modules.get(f"transformers.{module}"), name, ()))


def trainers_behind(prediction: Any, rows: int) -> list[Any]:
    """The Trainers in the callers' variables whose `predict` may have returned this."""
    if not _is_a(prediction, "trainer_utils", "PredictionOutput"):
        return []
    frames = traceback.walk_stack(inspect.currentframe())
    values = [value for frame, _ in frames for value in list(frame.f_locals.values())]
    return [
        trainer
        for trainer in values
        if _is_a(trainer, "trainer", "Trainer")
        and (loader := trainer.callback_handler.eval_dataloader) is not None
        and (not hasattr(loader.dataset, "__len__") or len(loader.dataset) == rows)
    ]


def calling_evaluation() -> Evaluation | None:
    """The evaluation of the Trainer that is calling, if one is.

    The Trainer tells `compute_metrics` neither what its predictions are, nor when an evaluation starts,
    nor how many rows are real. So its variables are read from the call stack.
    """
    innermost = None
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_varnames[:1] != ("self",):
            continue
        variables = dict(snapshot := frame.f_locals)
        if not _is_a(trainer := variables.get("self"), "trainer", "Trainer"):
            continue
        if isinstance(snapshot, dict):
            # Before Python 3.13 this copy stays with the frame, and would keep a batch's logits alive.
            snapshot.clear()
        is_stock = frame.f_globals.get("__name__", "").startswith("transformers.")
        if frame.f_code.co_name == "evaluation_loop":
            return _evaluation(trainer, variables, is_stock)
        if is_stock:
            break  # No loop is calling. A callback's predictions are its own.
        innermost = innermost or _evaluation(trainer, {}, is_stock)
    if innermost is None and torch.distributed.is_initialized() and torch.distributed.get_world_size() > 1:
        warnings.warn(
            "Not called by a Trainer's evaluation_loop, so rows that it repeats will count.", stacklevel=4
        )
    return innermost


def _evaluation(trainer: Any, loop: dict[str, Any], is_stock: bool) -> Evaluation:
    by_batch = trainer.args.batch_eval_metrics
    preds, labels = map(loop.get, ("logits", "labels") if by_batch else ("all_preds", "all_labels"))
    return Evaluation(
        trainer,
        loop.get("dataloader", trainer.callback_handler.eval_dataloader),
        loop.get("step"),
        loop.get("inputs"),
        (preds, labels) if is_stock and preds is not None and labels is not None else None,
    )

"""Metrics for the Hugging Face `Trainer`."""

import inspect
import traceback
import warnings
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from ..scorer import Scorer


class TrainerMetrics:
    """A `compute_metrics` for a metric or a collection, with `batch_eval_metrics` on or off.

    The predictions must be token IDs, as `Seq2SeqTrainer` gives with `predict_with_generate=True`.
    """

    def __init__(self, metric: Metric | MetricCollection) -> None:
        if not isinstance(metric, Metric | MetricCollection):
            raise TypeError(f"TrainerMetrics got {metric!r:.60}; expected a metric or a MetricCollection.")
        self._metric = deepcopy(metric)
        self._reset()
        # The Trainer hands every rank the rows of all ranks.
        for member in self._metric.modules():
            if isinstance(member, Metric):
                member.sync_on_compute = member._to_sync = False

    def _reset(self) -> None:
        self._metric.reset()
        self._rows = 0

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, Any]:
        loop, finished = _evaluation_loop(), True
        if loop.get("step") == 0:
            # An evaluation that was interrupted has left its batches behind.
            self._reset()
        try:
            batches = _batches(prediction.predictions, prediction.label_ids)
            self._rows += sum(len(preds) for preds, _ in batches)
            if compute_result and (repeats := _repeated_rows(loop, self._rows)):
                batches[-1] = [None if side is None else side[:-repeats] for side in batches[-1]]
            for preds, labels in batches:
                self._metric.update(preds, labels)
            finished = compute_result
            return self._result() if finished else {}
        finally:
            if finished:
                self._reset()

    def _name(self) -> str:
        return self._metric._log_name() if isinstance(self._metric, Scorer) else "score"

    def _result(self) -> dict[str, Any]:
        result = self._metric.compute()
        named = result if isinstance(result, dict) else {self._name(): result}
        return {name: value.tolist() for name, value in named.items()}


def _batches(predictions: Any, labels: Any) -> list[list[Any]]:
    # With `eval_do_concat_batches=False`, each is a list of batches.
    if not isinstance(predictions, list):
        predictions, labels = [predictions], [labels]
    if any(not isinstance(preds, np.ndarray | Tensor) or preds.ndim == 3 for preds in predictions):
        raise TypeError(
            "The Trainer's predictions are logits, not token IDs. Use Seq2SeqTrainer with "
            "predict_with_generate=True."
        )
    return list(map(list, zip(predictions, labels, strict=True)))


def _evaluation_loop() -> dict[str, Any]:
    """The variables of the `Trainer.evaluation_loop` that is calling, if one is.

    The Trainer tells `compute_metrics` neither when an evaluation starts nor how many rows are real.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name == "evaluation_loop" and "dataloader" in frame.f_locals:
            return frame.f_locals
    if torch.distributed.is_initialized() and torch.distributed.get_world_size() > 1:
        warnings.warn(
            "Not called by a Trainer's evaluation_loop, so rows that it repeats will count.", stacklevel=3
        )
    return {}


def _repeated_rows(loop: dict[str, Any], arrived: int) -> int:
    """How many rows at the end only fill the last step of several processes, as `Seq2SeqTrainer`'s do."""
    loader, trainer = loop.get("dataloader"), loop.get("self")
    if loader is None or trainer is None or trainer.accelerator.num_processes == 1:
        return 0
    if (last_step := getattr(loader, "remainder", -1)) <= 0:
        return 0
    if hasattr(loader.dataset, "__len__"):
        return max(0, arrived - len(loader.dataset))
    step = trainer.args.eval_batch_size * trainer.accelerator.num_processes
    return max(0, (arrived - 1) % step + 1 - last_step)

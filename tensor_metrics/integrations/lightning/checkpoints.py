"""Makes a Lightning checkpoint hold the counts of all ranks, and none that were about to be reset."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any

import torch.distributed as dist
from torch.nn import Module
from torchmetrics import MetricCollection

from ...state import ranks
from ...state.metric_state import MetricState
from ...state.module import StatefulMetric, share_states
from ...support.callers import is_handling_slurm_signal
from .internals import logged_and_not_yet_reset

_PATIENCE = timedelta(seconds=10)
"""How long a checkpoint after an exception or a signal waits for the other ranks."""
_unplanned_saves = count()


def metrics_in(module: Module) -> list[StatefulMetric]:
    return [each for each in module.modules() if isinstance(each, StatefulMetric)]


def _about_to_be_reset(trainer: Any) -> Iterator[StatefulMetric]:
    """The logged metrics whose loop has ended. Lightning resets them only after that loop's checkpoints."""
    epoch = trainer.fit_loop.epoch_loop
    loops, batches = [epoch.val_loop, trainer.validate_loop, trainer.test_loop], epoch.batch_progress
    is_last = batches.is_last_batch or batches.current.ready >= trainer.num_training_batches
    if is_last and batches.current.processed == batches.current.ready:
        loops.append(epoch)
    for loop in loops:
        for logged in logged_and_not_yet_reset(loop):
            yield from metrics_in(logged)


class SavingAllRanks:
    """A Trainer's `save_checkpoint`, during which each persistent metric saves all ranks' counts."""

    def __init__(self, trainer: Any, save: Callable[..., None]) -> None:
        self._trainer, self._save = trainer, save
        self._owners: list[Module] = []
        self._batch, self._before_batch = 0, dict[int, MetricState]()
        """The number of the current training batch, and each metric's state before it, by `id`."""

    def _to_be_saved(self, afresh: bool) -> list[StatefulMetric]:
        """The model's persistent metrics, brought up to date. `afresh` searches the model for them again."""
        if afresh:
            model = self._trainer.lightning_module
            modules = model.modules() if model is not None else ()
            self._owners = [
                each
                for each in modules
                if isinstance(each, StatefulMetric | MetricCollection)
                and any(metric._persistent_names() for metric in metrics_in(each))
            ]
        for each in self._owners:
            if isinstance(each, MetricCollection):
                share_states(each)
        return [each for each in self._owners if isinstance(each, StatefulMetric)]

    def note_batch_start(self) -> None:
        """Note the states to save during this batch, since a resumed run does the whole batch again."""
        batches = self._trainer.fit_loop.epoch_loop.batch_progress
        metrics = self._to_be_saved(afresh=not self._batch or batches.current.ready == 1)
        self._batch, self._before_batch = batches.total.ready, {id(each): each._state for each in metrics}

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        metrics = self._to_be_saved(afresh=True)
        try:
            if metrics:
                self._prepare(metrics)
            self._save(*args, **kwargs)
        finally:
            for metric in metrics:
                vars(metric).pop("_prepared_checkpoint", None)

    def _prepare(self, metrics: list[StatefulMetric]) -> None:
        """Gather each metric's counts now, because Lightning may call `state_dict` on one rank only."""
        trainer = self._trainer
        batches = trainer.fit_loop.epoch_loop.batch_progress
        in_batch = batches.total.ready == self._batch and batches.current.processed < batches.current.ready
        earlier = self._before_batch if in_batch else {}
        finished = set(map(id, _about_to_be_reset(trainer)))
        # After an exception or a signal, the other ranks may be anywhere, or gone.
        planned = not (trainer.interrupted or is_handling_slurm_signal())
        gathers = trainer.world_size > 1
        name = next(_unplanned_saves) if gathers and not planned else None
        for at, metric in enumerate(metrics):
            key = f"tensor_metrics/{name}/{at}"
            gather = metric._gather_function() if planned else partial(ranks.gather_within, _PATIENCE, key)
            serialise = partial(
                metric._serialised, finished=id(metric) in finished, state=earlier.get(id(metric))
            )
            try:
                saved = serialise(gather if gathers else None)
            except dist.DistError:
                if planned:
                    raise
                saved, gathers = serialise(None), False
            vars(metric)["_prepared_checkpoint"] = saved

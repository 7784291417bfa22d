"""Makes the metrics of a Lightning model right by default. `tensor_metrics_lightning` installs it."""

import inspect
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import torch.distributed as dist
from torch.nn import Module
from torch.utils.data import BatchSampler, DistributedSampler
from torchmetrics import MetricCollection
from torchmetrics.wrappers import BootStrapper

from ..state import ranks
from ..state.module import LedgerMetric, share_states
from ..state.sharded import calling_frame
from ..state.trail import Step, ask_for_sample_ids

_PATIENCE = timedelta(seconds=10)
"""How long an unplanned checkpoint waits for the other ranks."""
_runs, _unplanned_saves = count(1), count()


def _metrics(module: Module) -> list[LedgerMetric]:
    return [each for each in module.modules() if isinstance(each, LedgerMetric)]


# Evaluation loops


class _Shard(NamedTuple):
    """The rows that a loader gives this rank."""

    places: list[int]
    batch_size: int
    repeats: bool
    """Whether the last row only evens out the ranks. Without `places`, whether any rank's might."""

    def rows(self, start: int, stop: int) -> tuple[list[int], bool]:
        return self.places[start:stop], self.repeats and stop >= len(self.places)


def _shard(loader: Any, one_batch_a_step: bool) -> _Shard:
    batches = getattr(loader, "batch_sampler", None)
    # The predict loop wraps it.
    batches = getattr(batches, "_batch_sampler", batches)
    sampler = getattr(loader if batches is None else batches, "sampler", None)
    if not isinstance(sampler, DistributedSampler) or sampler.num_replicas == 1:
        return _Shard([], 1, False)
    size, walk = len(sampler.dataset), type(sampler).__iter__  # type: ignore[arg-type]
    is_plain = (
        walk is DistributedSampler.__iter__
        or walk.__qualname__ == "DistributedSamplerWrapper.__iter__"
        or (walk.__qualname__ == "UnrepeatedDistributedSamplerWrapper.__iter__" and not sampler.shuffle)
    )
    in_order = batches is None or type(batches).__iter__ is BatchSampler.__iter__
    if not (is_plain and in_order and one_batch_a_step and getattr(loader, "in_order", True)):
        return _Shard([], 1, len(sampler) * sampler.num_replicas > size and sampler.total_size > size)
    # For Lightning's wrappers, these are places in the order of the sampler that they wrap.
    places = list(DistributedSampler.__iter__(sampler))
    last = sampler.rank + (len(places) - 1) * sampler.num_replicas
    return _Shard(places, getattr(batches, "batch_size", 1), last >= size)


class Watcher:
    """Tells a model's metrics which rows each evaluation step holds, and has checkpoints saved whole."""

    def __init__(self) -> None:
        self._watched: list[LedgerMetric] = []
        self._shards: list[_Shard] | None = None
        self._run = self._rows_seen = 0

    def start(self, trainer: Any, model: Module) -> None:
        self.end(trainer, model)
        # A callback's own hook would miss checkpoints of the weights alone, and DeepSpeed's.
        if _metrics(model) and not isinstance(trainer.save_checkpoint, _SavingWholes):
            trainer.save_checkpoint = _SavingWholes(trainer, trainer.save_checkpoint)
            ask_for_sample_ids.cache_clear()

    def _find(self, trainer: Any, model: Module) -> list[_Shard]:
        """At the first batch, since a `MetricTracker` makes its metric when the epoch starts."""
        of_callbacks = [each for callback in trainer.callbacks for each in vars(callback).values()]
        owners = [model, *(each for each in of_callbacks if isinstance(each, Module))]
        modules = [each for owner in owners for each in owner.modules()]
        # A bootstrap's copies get rows drawn at random.
        left_alone = {id(each) for one in modules if isinstance(one, BootStrapper) for each in one.modules()}
        metrics = [each for each in modules if isinstance(each, LedgerMetric) and id(each) not in left_alone]
        if not metrics:
            return []
        loaders = trainer._active_loop._combined_loader
        loop = "predict" if trainer.predicting else "test" if trainer.testing else "validation"
        step = getattr(model, f"{loop}_step")
        in_turn = loaders._mode == "sequential"
        plain = (in_turn or len(loaders.flattened) == 1) and "dataloader_iter" not in inspect.signature(
            step
        ).parameters
        shards = [_shard(loader, plain) for loader in loaders.flattened]
        if not in_turn and len(shards) > 1:
            shards = [_Shard([], 1, any(shard.repeats for shard in shards))]
        if len(shards) > 1 or shards[0].places or shards[0].repeats:
            self._watched, self._run = metrics, next(_runs)
        return shards

    def _tell(self, step: Step | None) -> None:
        for metric in self._watched:
            if step is None:
                vars(metric).pop("_loop_step", None)
            else:
                vars(metric)["_loop_step"] = step

    def batch_start(
        self, trainer: Any, model: Module, batch: Any, number: int, dataloader_idx: int = 0
    ) -> None:
        if self._shards is None:
            self._shards = self._find(trainer, model)
        if self._watched:
            shard = self._shards[dataloader_idx]
            self._rows_seen = (number + 1) * shard.batch_size
            rows = shard.rows(self._rows_seen - shard.batch_size, self._rows_seen)
            self._tell(Step(self._run, dataloader_idx, number, *rows))

    def epoch_end(self, trainer: Any, model: Module) -> None:
        """A model may keep its outputs, and add them all now."""
        if self._shards and len(self._shards) == 1:
            self._tell(Step(self._run, 0, -1, *self._shards[0].rows(0, self._rows_seen)))
        else:
            self._tell(None)

    def end(self, trainer: Any, model: Module, *unused: Any) -> None:
        self._tell(None)
        self._watched, self._shards = [], None


# Checkpoints


def _about_to_be_reset(trainer: Any) -> Iterator[LedgerMetric]:
    """Lightning resets a logged metric when its loop ends, but only after that loop's checkpoints."""
    epoch = trainer.fit_loop.epoch_loop
    loops, batches = [epoch.val_loop, trainer.validate_loop, trainer.test_loop], epoch.batch_progress
    is_last = batches.is_last_batch or batches.current.ready >= trainer.num_training_batches
    if is_last and batches.current.processed == batches.current.ready:
        loops.append(epoch)
    for loop in loops:
        for logged in loop._results.values():
            if not logged.is_tensor and not logged.has_reset:
                yield from _metrics(logged.value)


class _SavingWholes:
    """A Trainer's `save_checkpoint`, during which each persistent metric saves all ranks' counts."""

    def __init__(self, trainer: Any, save: Callable[..., None]) -> None:
        self._trainer, self._save = trainer, save

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        model = self._trainer.lightning_module
        metrics = [each for each in _metrics(model) if each._is_persistent()] if model is not None else []
        try:
            if metrics:
                self._prepare(model, metrics)
            self._save(*args, **kwargs)
        finally:
            for metric in metrics:
                vars(metric).pop("_to_save", None)

    def _prepare(self, model: Module, metrics: list[LedgerMetric]) -> None:
        for each in model.modules():
            if isinstance(each, MetricCollection) and _metrics(each):
                share_states(each)
        trainer = self._trainer
        finished = set(map(id, _about_to_be_reset(trainer)))
        # After an exception or a signal, the other ranks may be anywhere, or gone.
        planned = not (trainer.interrupted or calling_frame("_slurm_sigusr_handler_fn", "signal_connector"))
        all_came = trainer.world_size > 1
        name = next(_unplanned_saves) if all_came and not planned else None
        for at, metric in enumerate(metrics):
            key = f"tensor_metrics/{name}/{at}"
            gather = metric._gather() if planned else partial(ranks.gather_within, _PATIENCE, key)
            try:
                saved = metric._record(gather if all_came else None, id(metric) in finished)
            except dist.DistError:
                if planned:
                    raise
                saved, all_came = metric._record(None, id(metric) in finished), False
            vars(metric)["_to_save"] = saved

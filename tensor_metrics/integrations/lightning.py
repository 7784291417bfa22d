"""Tells metrics which rows each of Lightning's evaluation steps holds, and saves all ranks' counts.

The callback in `tensor_metrics_lightning.py` passes Lightning's hooks on to a `Watcher`.
"""

import inspect
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import torch.distributed as dist
from torch.nn import Module
from torch.utils.data import BatchSampler, DistributedSampler
from torchmetrics import MetricCollection

from ..state import checkpoints, ranks, syncing
from ..state.metric_state import MetricState
from ..state.module import StatefulMetric, share_states
from ..state.sampler_repeats import ask_for_sample_ids
from ..state.step_log import ANY_ROW, NO_ROW, Step, publish
from ..support.callers import calling_frame

_PATIENCE = timedelta(seconds=10)
"""How long a checkpoint after an exception or a signal waits for the other ranks."""
_runs, _unplanned_saves = count(1), count()


def _metrics(module: Module) -> list[StatefulMetric]:
    return [each for each in module.modules() if isinstance(each, StatefulMetric)]


# Evaluation loops


class _Shard(NamedTuple):
    """The rows that a loader gives this rank. `places`, `repeat` and `original` are as in `Step`."""

    places: Sequence[int] = ()
    batch_size: int = 1
    repeat: int = NO_ROW
    original: int = NO_ROW

    def rows(self, first_batch: int, last_batch: int) -> tuple[Sequence[int], int, int]:
        """The `places`, `repeat` and `original` of a range of batches."""
        start, stop = first_batch * self.batch_size, (last_batch + 1) * self.batch_size
        repeat = self.repeat if stop >= len(self.places) else NO_ROW
        return self.places[start:stop], repeat, NO_ROW if start else self.original


def _unknown(may_repeat: bool) -> _Shard:
    """A shard whose rows' places in the data set are unknown."""
    return _Shard(repeat=ANY_ROW if may_repeat else NO_ROW)


def _mixed(shards: Iterable[_Shard]) -> _Shard:
    """The shard of steps whose rows may come from any of `shards`."""
    return _unknown(any(shard.repeat != NO_ROW for shard in shards))


def _shard(loader: Any, one_batch_a_step: bool) -> _Shard:
    batches = getattr(loader, "batch_sampler", None)
    # Lightning's predict loop wraps the batch sampler.
    batches = getattr(batches, "_batch_sampler", batches)
    sampler = getattr(loader if batches is None else batches, "sampler", None)
    if not isinstance(sampler, DistributedSampler) or sampler.num_replicas == 1:
        return _Shard()
    size, walk = len(sampler.dataset), type(sampler).__iter__  # type: ignore[arg-type]
    is_plain = (
        walk is DistributedSampler.__iter__
        or walk.__qualname__ == "DistributedSamplerWrapper.__iter__"
        or (walk.__qualname__ == "UnrepeatedDistributedSamplerWrapper.__iter__" and not sampler.shuffle)
    )
    in_order = batches is None or type(batches).__iter__ is BatchSampler.__iter__
    if not (is_plain and in_order and one_batch_a_step and getattr(loader, "in_order", True)):
        return _unknown(len(sampler) * sampler.num_replicas > size and sampler.total_size > size)
    # For Lightning's wrappers, these are places in the order of the sampler that they wrap.
    places = list(DistributedSampler.__iter__(sampler))
    # The sampler evens out the ranks by starting over: the last ranks end on the first ranks' first rows.
    repeats = sampler.rank + (len(places) - 1) * sampler.num_replicas >= size
    is_repeated = sampler.rank < min(size, sampler.total_size - size)
    batch_size = getattr(batches, "batch_size", 1)
    return _Shard(places, batch_size, places[-1] if repeats else NO_ROW, places[0] if is_repeated else NO_ROW)


def _shards(loaders: Any, step: Callable[..., Any]) -> list[_Shard]:
    """A shard for each value of `dataloader_idx`."""
    if loaders._mode != "sequential" and len(loaders.flattened) > 1:
        return [_mixed(_shard(loader, False) for loader in loaders.flattened)]
    one_batch_a_step = "dataloader_iter" not in inspect.signature(step).parameters
    return [_shard(loader, one_batch_a_step) for loader in loaders.flattened]


class _Run:
    """One run of an evaluation loop. Its shards are worked out only when a metric is first updated."""

    def __init__(self, trainer: Any) -> None:
        self.batch: tuple[int, int] | None = None
        """The loader index and batch index of the latest batch, or None outside the loop."""
        self._trainer, self._number = weakref.ref(trainer), next(_runs)
        self._shards: list[_Shard] = []
        loop = "predict" if trainer.predicting else "test" if trainer.testing else "validation"
        self._step_hooks = f"{loop}_step", f"on_{loop}_batch_start", f"on_{loop}_batch_end"
        self._end_hooks = f"on_{loop}_epoch_end", f"on_{loop}_end"

    def step(self) -> Step | None:
        trainer = self._trainer()
        if trainer is None or self.batch is None:
            return None
        # Ask Lightning which hook is running: our callback hears of a hook only after the user's callbacks.
        hook = trainer.lightning_module._current_fx_name
        if hook not in self._step_hooks and hook not in self._end_hooks:
            return None
        if not self._shards:
            step = getattr(trainer.lightning_module, self._step_hooks[0])
            self._shards = _shards(trainer._active_loop._combined_loader, step)
        (loader, number), shards = self.batch, self._shards
        # One undivided loader needs no log, and a `BootStrapper` gives its copies rows drawn at random.
        if shards == [_Shard()] or calling_frame("update", "wrappers.bootstrapping"):
            return None
        if hook in self._step_hooks:
            return Step(self._number, loader, number, *shards[loader].rows(number, number))
        # An update at the end of the loop holds the outputs that the model has kept from all batches.
        if len(shards) == 1:
            return Step(self._number, 0, -1, *shards[0].rows(0, number))
        # Kept outputs may be any loader's, so a separate run number exempts them from the check for mixing.
        return Step(-self._number, 0, -1, *_mixed(shards).rows(0, number))


class Watcher:
    """Tells metrics which rows each evaluation step holds, and makes checkpoints hold all ranks' counts."""

    def __init__(self) -> None:
        self._run: _Run | None = None

    def start(self, trainer: Any, model: Module) -> None:
        self.stop()
        if self._saving(trainer) is None and _metrics(model):
            # `Callback.on_save_checkpoint` is not called for weights-only checkpoints, or for DeepSpeed's.
            trainer.save_checkpoint = _SavingAllRanks(trainer, trainer.save_checkpoint)
            ask_for_sample_ids.cache_clear()

    def _saving(self, trainer: Any) -> "_SavingAllRanks | None":
        return trainer.save_checkpoint if isinstance(trainer.save_checkpoint, _SavingAllRanks) else None

    def train_batch_start(self, trainer: Any, model: Module, *unused: Any) -> None:
        if saving := self._saving(trainer):
            saving.note_batch_start()

    def batch_start(
        self, trainer: Any, model: Module, batch: Any, number: int, dataloader_idx: int = 0
    ) -> None:
        self._run = self._run or _Run(trainer)
        self._run.batch = dataloader_idx, number
        publish(self._run.step)

    def stop(self, *unused: Any) -> None:
        if self._run:
            self._run.batch = None
        self._run = None


# Checkpoints


def _about_to_be_reset(trainer: Any) -> Iterator[StatefulMetric]:
    """The logged metrics whose loop has ended. Lightning resets them only after that loop's checkpoints."""
    epoch = trainer.fit_loop.epoch_loop
    loops, batches = [epoch.val_loop, trainer.validate_loop, trainer.test_loop], epoch.batch_progress
    is_last = batches.is_last_batch or batches.current.ready >= trainer.num_training_batches
    if is_last and batches.current.processed == batches.current.ready:
        loops.append(epoch)
    for loop in loops:
        for logged in loop._results.values():
            if not logged.is_tensor and not logged.has_reset:
                yield from _metrics(logged.value)


class _SavingAllRanks:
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
                and any(metric._persistent_names() for metric in _metrics(each))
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
        planned = not (trainer.interrupted or calling_frame("_slurm_sigusr_handler_fn", "signal_connector"))
        gathers = trainer.world_size > 1
        name = next(_unplanned_saves) if gathers and not planned else None
        for at, metric in enumerate(metrics):
            key = f"tensor_metrics/{name}/{at}"
            gather = (
                syncing.gather_function(metric) if planned else partial(ranks.gather_within, _PATIENCE, key)
            )
            serialise = partial(
                checkpoints.serialised, metric, finished=id(metric) in finished, state=earlier.get(id(metric))
            )
            try:
                saved = serialise(gather if gathers else None)
            except dist.DistError:
                if planned:
                    raise
                saved, gathers = serialise(None), False
            vars(metric)["_prepared_checkpoint"] = saved

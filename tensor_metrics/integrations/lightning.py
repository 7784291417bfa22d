"""Makes the metrics of a Lightning model right by default. `tensor_metrics_lightning` installs it."""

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

from ..state import ranks
from ..state.callers import calling_frame
from ..state.metric_state import MetricState
from ..state.module import StatefulMetric, share_states
from ..state.step_log import ANY_ROW, NO_ROW, Step, ask_for_sample_ids, publish

_PATIENCE = timedelta(seconds=10)
"""How long an unplanned checkpoint waits for the other ranks."""
_runs, _unplanned_saves = count(1), count()


def _metrics(module: Module) -> list[StatefulMetric]:
    return [each for each in module.modules() if isinstance(each, StatefulMetric)]


# Evaluation loops


class _Shard(NamedTuple):
    """The rows that a loader gives this rank."""

    places: Sequence[int] = ()
    batch_size: int = 1
    repeat: int = NO_ROW
    original: int = NO_ROW
    """These are as in a `Step`."""

    def rows(self, first_batch: int, last_batch: int) -> tuple[Sequence[int], int, int]:
        start, stop = first_batch * self.batch_size, (last_batch + 1) * self.batch_size
        repeat = self.repeat if stop >= len(self.places) else NO_ROW
        return self.places[start:stop], repeat, NO_ROW if start else self.original


def _unknown(may_repeat: bool) -> _Shard:
    return _Shard(repeat=ANY_ROW if may_repeat else NO_ROW)


def _mixed(shards: Iterable[_Shard]) -> _Shard:
    """Rows that may come from any of these."""
    return _unknown(any(shard.repeat != NO_ROW for shard in shards))


def _shard(loader: Any, one_batch_a_step: bool) -> _Shard:
    batches = getattr(loader, "batch_sampler", None)
    # The predict loop wraps it.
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
    # The sampler goes round again, so the first ranks' first rows are the last ranks' last.
    repeats = sampler.rank + (len(places) - 1) * sampler.num_replicas >= size
    is_repeated = sampler.rank < min(size, sampler.total_size - size)
    batch_size = getattr(batches, "batch_size", 1)
    return _Shard(places, batch_size, places[-1] if repeats else NO_ROW, places[0] if is_repeated else NO_ROW)


def _shards(loaders: Any, step: Callable[..., Any]) -> list[_Shard]:
    """One for each value of `dataloader_idx`."""
    if loaders._mode != "sequential" and len(loaders.flattened) > 1:
        return [_mixed(_shard(loader, False) for loader in loaders.flattened)]
    one_batch_a_step = "dataloader_iter" not in inspect.signature(step).parameters
    return [_shard(loader, one_batch_a_step) for loader in loaders.flattened]


class _Run:
    """One run of an evaluation loop. Nothing is worked out until a metric asks."""

    def __init__(self, trainer: Any) -> None:
        self.batch: tuple[int, int] | None = None
        """The latest one's loader and number."""
        self._trainer, self._number = weakref.ref(trainer), next(_runs)
        self._shards: list[_Shard] = []
        loop = "predict" if trainer.predicting else "test" if trainer.testing else "validation"
        self._step_hooks = f"{loop}_step", f"on_{loop}_batch_start", f"on_{loop}_batch_end"
        self._end_hooks = f"on_{loop}_epoch_end", f"on_{loop}_end"

    def step(self) -> Step | None:
        trainer = self._trainer()
        if trainer is None or self.batch is None:
            return None
        # A callback of ours would learn of a hook only after the user's callbacks had run it.
        hook = trainer.lightning_module._current_fx_name
        if hook not in self._step_hooks and hook not in self._end_hooks:
            return None
        if not self._shards:
            step = getattr(trainer.lightning_module, self._step_hooks[0])
            self._shards = _shards(trainer._active_loop._combined_loader, step)
        (loader, number), shards = self.batch, self._shards
        # A bootstrap's copies get rows drawn at random.
        if shards == [_Shard()] or calling_frame("update", "wrappers.bootstrapping"):
            return None
        if hook in self._step_hooks:
            return Step(self._number, loader, number, *shards[loader].rows(number, number))
        # The model has kept its outputs, and adds them all now.
        if len(shards) == 1:
            return Step(self._number, 0, -1, *shards[0].rows(0, number))
        # They may be any loader's, so they get a run of their own.
        return Step(-self._number, 0, -1, *_mixed(shards).rows(0, number))


class Watcher:
    """Tells metrics which rows each evaluation step holds, and has checkpoints saved whole."""

    def __init__(self) -> None:
        self._run: _Run | None = None

    def start(self, trainer: Any, model: Module) -> None:
        self.stop()
        if self._saving(trainer) is None and _metrics(model):
            # A callback's own hook would miss checkpoints of the weights alone, and DeepSpeed's.
            trainer.save_checkpoint = _SavingWholes(trainer, trainer.save_checkpoint)
            ask_for_sample_ids.cache_clear()

    def _saving(self, trainer: Any) -> "_SavingWholes | None":
        return trainer.save_checkpoint if isinstance(trainer.save_checkpoint, _SavingWholes) else None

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
        self._owners: list[Module] = []
        self._batch, self._before_batch = 0, dict[int, MetricState]()

    def _to_be_saved(self, afresh: bool) -> list[StatefulMetric]:
        """The model's persistent metrics, with all counts of their compute groups."""
        if afresh:
            model = self._trainer.lightning_module
            modules = model.modules() if model is not None else ()
            self._owners = [
                each
                for each in modules
                if isinstance(each, StatefulMetric | MetricCollection)
                and any(metric._is_persistent() for metric in _metrics(each))
            ]
        for each in self._owners:
            if isinstance(each, MetricCollection):
                share_states(each)
        return [each for each in self._owners if isinstance(each, StatefulMetric)]

    def note_batch_start(self) -> None:
        """A run that resumes from the middle of a training batch does all of that batch again."""
        batches = self._trainer.fit_loop.epoch_loop.batch_progress
        metrics = self._to_be_saved(afresh=not self._batch or batches.current.ready == 1)
        self._batch, self._before_batch = batches.total.ready, {id(each): each._ledger for each in metrics}

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        metrics = self._to_be_saved(afresh=True)
        try:
            if metrics:
                self._prepare(metrics)
            self._save(*args, **kwargs)
        finally:
            for metric in metrics:
                vars(metric).pop("_to_save", None)

    def _prepare(self, metrics: list[StatefulMetric]) -> None:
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
            gather = metric._gather() if planned else partial(ranks.gather_within, _PATIENCE, key)
            record = partial(metric._record, finished=id(metric) in finished, earlier=earlier.get(id(metric)))
            try:
                saved = record(gather if gathers else None)
            except dist.DistError:
                if planned:
                    raise
                saved, gathers = record(None), False
            vars(metric)["_to_save"] = saved

"""Tells metrics which rows each of Lightning's evaluation steps holds, and saves all ranks' counts.

The callback in `tensor_metrics_lightning.py` passes Lightning's hooks on to a `Watcher`.
"""

import inspect
import weakref
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

from torch.nn import Module
from torch.utils.data import BatchSampler, DistributedSampler

from ...state.sampler_repeats import ask_for_sample_ids
from ...state.step_log import ANY_ROW, NO_ROW, Step, publish
from ...support.callers import is_in_bootstrapper
from . import internals
from .checkpoints import SavingAllRanks, metrics_in

_runs = count(1)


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
    batches = internals.batch_sampler_of(loader)
    sampler = getattr(loader if batches is None else batches, "sampler", None)
    if not isinstance(sampler, DistributedSampler) or sampler.num_replicas == 1:
        return _Shard()
    size, is_plain = len(sampler.dataset), internals.shares_out_plainly(sampler)  # type: ignore[arg-type]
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


def _shards(loaders: list[Any], in_turn: bool, step: Callable[..., Any]) -> list[_Shard]:
    """A shard for each value of `dataloader_idx`."""
    if not in_turn and len(loaders) > 1:
        return [_mixed(_shard(loader, False) for loader in loaders)]
    one_batch_a_step = "dataloader_iter" not in inspect.signature(step).parameters
    return [_shard(loader, one_batch_a_step) for loader in loaders]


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
        hook = internals.current_hook(trainer)
        if hook not in self._step_hooks and hook not in self._end_hooks:
            return None
        if not self._shards:
            step = getattr(trainer.lightning_module, self._step_hooks[0])
            self._shards = _shards(*internals.current_loaders(trainer), step)
        (loader, number), shards = self.batch, self._shards
        # One undivided loader needs no log, and a `BootStrapper` gives its copies rows drawn at random.
        if shards == [_Shard()] or is_in_bootstrapper():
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
        if self._saving(trainer) is None and metrics_in(model):
            # `Callback.on_save_checkpoint` is not called for weights-only checkpoints, or for DeepSpeed's.
            trainer.save_checkpoint = SavingAllRanks(trainer, trainer.save_checkpoint)
            ask_for_sample_ids.cache_clear()

    def _saving(self, trainer: Any) -> "SavingAllRanks | None":
        return trainer.save_checkpoint if isinstance(trainer.save_checkpoint, SavingAllRanks) else None

    def train_batch_start(self, trainer: Any, model: Module, *unused: Any) -> None:
        if saving := self._saving(trainer):
            saving.note_batch_start()

    def batch_start(
        self, trainer: Any, model: Module, batch: Any, number: int, dataloader_idx: int = 0
    ) -> None:
        if self._run is None:
            internals.check_current_hook(trainer)
            self._run = _Run(trainer)
        self._run.batch = dataloader_idx, number
        publish(self._run.step)

    def stop(self, *unused: Any) -> None:
        if self._run:
            self._run.batch = None
        self._run = None

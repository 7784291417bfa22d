"""Joins the rows of a `Trainer`'s processes. All that is read from Accelerate is here."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from torch.utils.data import SequentialSampler

from .examples import Example, unpacked
from .internals import groups_by_length


def _batch_sampler(loader: Any) -> Any:
    """On several ranks, Accelerate wraps it in one of its own."""
    outer = getattr(loader, "batch_sampler", None)
    return getattr(outer, "batch_sampler", outer)


def sampler_of(loader: Any) -> Any:
    return getattr(_batch_sampler(loader), "sampler", None)


@contextmanager
def in_data_set_order(loader: Any) -> Iterator[None]:
    """The Trainer's grouping by length shuffles an evaluation too. A sampler of the user's own stays."""
    if not groups_by_length(sampler := sampler_of(loader)):
        yield
        return
    _batch_sampler(loader).sampler = SequentialSampler(loader.dataset)
    try:
        yield
    finally:
        _batch_sampler(loader).sampler = sampler


class Ranks:
    """The processes that share one evaluation's data."""

    def __init__(self, trainer: Any, loader: Any) -> None:
        accelerator, self._loader = trainer.accelerator, loader
        # Under tensor or context parallelism, neighbouring processes get the same batch.
        parallelism = getattr(accelerator, "parallelism_config", None)
        self._copies = 1 if parallelism is None else parallelism.non_data_parallel_size
        self.count = accelerator.num_processes // self._copies
        self.own = accelerator.process_index // self._copies
        self._asked_rows = trainer.args.eval_batch_size * (1 if accelerator.split_batches else self.count)
        self._examples = 0

    def gathered(self, own: list[Any]) -> list[Any]:
        """Every rank's list, end to end."""
        from accelerate.utils import gather_object

        return [item for items in gather_object([own])[:: self._copies] for item in items]

    def examples(self, own_rows: list[list[Example]]) -> list[Example]:
        """All ranks' examples in this step, without the repeats that fill up the last step."""
        from accelerate.data_loader import DataLoaderShard

        rows, real = self.gathered(own_rows), self._real_in_last_step()
        if real and isinstance(self._loader, DataLoaderShard) and len(rows) != self._rows_in_a_step():
            # The collator has joined rows of the data set, so the number of real rows is of no use.
            examples = list(chain(*rows))[: self._examples_in_data_set() - self._examples]
        else:
            examples = list(chain(*rows[:real]))
        self._examples += len(examples)
        return examples

    def without_repeats(self, rows: list[Example]) -> list[Example]:
        """The real ones among `rows`, which the Trainer has gathered in one step or in all."""
        if not (real := self._real_in_last_step()):
            return rows
        size = self._rows_in_a_step()
        return rows[: (len(rows) - 1) // size * size + real]

    def _rows_in_a_step(self) -> int:
        """Over all ranks. A loader that one rank deals out to the others does not know its size."""
        from accelerate.data_loader import DataLoaderShard

        return (
            self._loader.total_batch_size if isinstance(self._loader, DataLoaderShard) else self._asked_rows
        )

    def _examples_in_data_set(self) -> int:
        data, collate = self._loader.dataset, self._loader.collate_fn
        alone = (collate([data[index]]) for index in range(len(data)))
        return sum(len(row) for batch in alone for row in unpacked(batch, batch["labels"]))

    def _real_in_last_step(self) -> int | None:
        """How many of this step's rows are no repeats, or None if all are real."""
        from accelerate.data_loader import DataLoaderStateMixin

        loader = self._loader
        is_prepared = isinstance(loader, DataLoaderStateMixin)
        if self.count == 1 or (is_prepared and not loader.end_of_dataloader):
            return None
        if is_prepared and (loader.remainder >= 0 or loader._drop_last):
            return loader.remainder if loader.remainder > 0 else None
        warnings.warn(
            "The data loader does not say which rows it repeats to fill the last step, so they count twice. "
            "Give the data set a length, or leave dispatch_batches unset.",
            stacklevel=2,
        )
        return None

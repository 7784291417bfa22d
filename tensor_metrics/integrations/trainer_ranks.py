"""Joins the rows of a `Trainer`'s processes. All that is read from Accelerate is here."""

import warnings
from typing import Any

from .trainer_examples import Example, unpacked


class Ranks:
    """The processes that share one evaluation's data."""

    def __init__(self, trainer: Any, loader: Any) -> None:
        accelerator, self._loader = trainer.accelerator, loader
        # Under tensor or context parallelism, neighbouring processes get the same batch.
        parallelism = getattr(accelerator, "parallelism_config", None)
        self._copies = 1 if parallelism is None else parallelism.non_data_parallel_size
        self.count = accelerator.num_processes // self._copies
        self.own = accelerator.process_index // self._copies
        self._step_size = trainer.args.eval_batch_size * (1 if accelerator.split_batches else self.count)
        self._examples = 0

    def gathered(self, own: list[Any]) -> list[Any]:
        """Every rank's list, end to end."""
        from accelerate.utils import gather_object

        return [item for items in gather_object([own])[:: self._copies] for item in items]

    def examples(self, own_rows: list[list[Example]]) -> list[Example]:
        """All ranks' examples in this step, without the repeats that fill up the last step."""
        from accelerate.data_loader import DataLoaderShard

        rows, real, total = self.gathered(own_rows), self._real_in_last_step(), None
        if real and len(rows) != self._step_size and isinstance(self._loader, DataLoaderShard):
            # The collator has joined rows of the data set, so count the examples in them.
            data, collate = self._loader.dataset, self._loader.collate_fn
            alone = (collate([data[index]]) for index in range(len(data)))
            total = sum(len(row) for batch in alone for row in unpacked(batch, batch["labels"]))
        examples = [example for row in (rows[:real] if total is None else rows) for example in row]
        examples = examples if total is None else examples[: total - self._examples]
        self._examples += len(examples)
        return examples

    def without_repeats(self, rows: list[Example]) -> list[Example]:
        """The real ones among `rows`, which the Trainer has gathered in one step or in all."""
        real = self._real_in_last_step()
        return rows[: (len(rows) - 1) // self._step_size * self._step_size + real] if real else rows

    def _real_in_last_step(self) -> int | None:
        """None before the last step, and if all its rows are real."""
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

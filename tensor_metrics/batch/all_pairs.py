"""Batches whose rows are compared across samples."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor

from ..kernels.across_rows import lcs_pairs, match_pairs, stream_both
from ..kernels.backend import small_job_device
from ..kernels.types import Counts, Stream
from .arguments import Form
from .batch import Batch
from .limits import MAX_COMPARED, check_width
from .tokenization import Tokenization, Tokenized

# Pairs × orders: 2 GiB of counts, which is 8,192 × 8,192 rows for BLEU-4.
MAX_COUNTS = 2**28
PAIRS_AT_ONCE = 2**18
# Up to this many pairs, and as many tokens, the host is done before a GPU has started its many launches.
SMALL_JOB = 2**16


class Groups(Batch):
    """Each argument is one set of rows, or several groups of equal size."""

    forms: ClassVar[dict[str, Form]] = {"preds": "groups", "target": "groups"}


class AllPairs(Groups):
    """A batch with a row for each pair of a prediction and a target in the same group."""

    def shape(self) -> tuple[int, ...]:
        left, right = self.argument("preds"), self.argument("target")
        if left.grouped != right.grouped or (left.grouped and left.samples != right.samples):
            arrived = [
                f"{each.name} has {each.samples} {'groups' if each.grouped else 'ungrouped rows'}"
                for each in (left, right)
            ]
            raise ValueError(f"{' but '.join(arrived)}; pass the same groups on both sides, or none.")
        if left.grouped:
            return left.samples, left.per_sample, right.per_sample
        return left.samples, right.samples

    def by_row(self, measure: Callable[[Batch], Tensor]) -> Tensor:
        """Pairs are scored in blocks, to bound the memory of the formula's float64 temporaries."""
        *rows, columns = shape = self.shape()
        if not math.prod(shape):
            return torch.zeros(shape, device=self.device)
        step, predictions = max(1, PAIRS_AT_ONCE // columns), math.prod(rows)
        blocks = [
            _SomePairs(self, start, min(start + step, predictions)) for start in range(0, predictions, step)
        ]
        return torch.cat([measure(block) for block in blocks]).view(shape)

    def pair_ngrams(self, order: int) -> Tensor:
        """The matches, `(order, predictions, targets in a group)`."""
        if ("pair ngrams", order) not in self._known:
            self._check_size(MAX_COUNTS // order, f"at order {order}")
            self._known["pair ngrams", order] = match_pairs(*self._streams, order, self._groups)
        return self._known["pair ngrams", order]

    def pair_lcs(self) -> Tensor:
        """The longest common subsequences, `(predictions, targets in a group)`."""
        self._check_size(MAX_COUNTS, "for rougeL")
        for name, rows in zip(("preds", "target"), self._tokens.rows, strict=False):
            check_width(rows.width, name, MAX_COMPARED, "rougeL")
        return lcs_pairs(*self._streams, self._groups)

    def lengths(self) -> tuple[Tensor, Tensor]:
        """The kept tokens of the predictions, `(groups, p, 1)`, and of the targets, `(groups, 1, t)`."""
        left, right = self._streams
        return left.lengths.view(self._groups, -1, 1), right.lengths.view(self._groups, 1, -1)

    @cached_property
    def pair_lengths(self) -> list[Tensor]:
        """Both `lengths` for every pair, each `(predictions, targets in a group)`."""
        return [each.flatten(0, 1) for each in torch.broadcast_tensors(*self.lengths())]

    def _check_size(self, limit: int, where: str) -> None:
        if math.prod(self.shape()) > limit:
            raise ValueError(
                f"A result of shape {self.shape()} is too large: the limit {where} is {limit:,} pairs. "
                "Score slices of preds in turn."
            )

    @property
    def _groups(self) -> int:
        return math.prod(self.shape()[:-2])

    @cached_property
    def _tokens(self) -> Tokenized:
        # Minimum Bayes risk decoding compares the candidates with themselves, so they are read once.
        same = all(one is other for one, other in zip(*self._given.values(), strict=True))
        return self.tokenization.tokenized(*map(self.argument, ("preds", "target")[: 2 - same]))

    @cached_property
    def _streams(self) -> tuple[Stream, Stream]:
        rows = [each.never_empty() for each in self._tokens.rows]
        device = rows[0].ids.device
        if max(math.prod(self.shape()), rows[0].ids.numel() + rows[-1].ids.numel()) <= SMALL_JOB:
            device = small_job_device(device)
        return stream_both(rows[0], rows[-1], self._tokens.roles, device)


class _SomePairs(Batch):
    """The pairs of the predictions from `start` to `stop`."""

    def __init__(self, pairs: AllPairs, start: int, stop: int) -> None:
        super().__init__(pairs.tokenization, None)
        self._pairs, self._start, self._stop = pairs, start, stop

    def _like(self, tokenization: Tokenization) -> "_SomePairs":
        pairs = self._pairs.under(tokenization)
        assert isinstance(pairs, AllPairs)
        return _SomePairs(pairs, self._start, self._stop)

    @property
    def size(self) -> int:
        return (self._stop - self._start) * self._pairs.shape()[-1]

    def ngrams(self, order: int, *, each_reference: bool = False) -> Counts:
        rows = slice(self._start, self._stop)
        values = self._pairs.pair_ngrams(order)[:, rows].flatten(1).T
        both = torch.stack([each[rows] for each in self._pairs.pair_lengths], dim=-1).flatten(0, 1)
        return Counts(values[:, None] if each_reference else values, both)

"""Tokens that must mean the same in every batch, although each batch numbers its words afresh."""

import zlib
from collections.abc import Iterable
from itertools import chain, count
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..kernels.across_rows import stream
from ..kernels.contract import Rows, Stream
from .batch import Batch
from .reader import Argument
from .text import Texts
from .tokenization import FromText, Tokenized, Units, refuse_mixed_kinds

Table = TypeVar("Table")

# Odd 64-bit multipliers. Hashes are saved with a metric's state, so these must never change.
_MIX, _PREVIOUS = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


def _renumbered(kept: Stream, table: Iterable[int]) -> Stream:
    """Each word's ID is replaced by its entry in `table`. Filler and special IDs stay."""
    ids, entries = kept.ids.numpy(), np.fromiter(chain(table, [0]), np.int64)
    words = (ids >= 0) & (ids < len(entries) - 1)
    return kept._replace(ids=torch.from_numpy(np.where(words, entries.take(ids, mode="clip"), ids)))


class Lexicon:
    """The numbering of a fixed set of references, into which each later batch is translated."""

    def __init__(self, side: Argument, tokens: Tokenized) -> None:
        self._held = side.name, side.kind
        self.words = dict(zip(tokens.words(), count())) if tokens.words else {}

    def check(self, *sides: Argument) -> None:
        refuse_mixed_kinds(self._held, *((side.name, side.kind) for side in sides))

    def streams(self, tokens: Tokenized, *rows: Rows) -> list[Stream]:
        """The kept tokens of `rows`, which are numbered as `tokens` says."""
        streams = [stream(each.never_empty(), tokens.roles) for each in rows]
        if tokens.words is None:
            return streams
        table = list(map(self.words.get, tokens.words(), count(len(self.words))))
        return [_renumbered(each, table) for each in streams]


class Following(Generic[Table]):
    """A look-up table that follows the batches to their device, and is copied there once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._moved: tuple[torch.device, Table] | None = None

    def on(self, device: torch.device) -> Table:
        moved = self._moved
        if moved is None or moved[0] != device:
            moved = self._moved = device, _moved(self.table, device)
        return moved[1]

    def __getstate__(self) -> dict[str, Any]:
        return {"table": self.table, "_moved": None}

    def __deepcopy__(self, memo: Any) -> "Following[Table]":
        """The table never changes, so clones share it."""
        return Following(self.table)


def _moved(table: Any, device: torch.device) -> Any:
    if hasattr(table, "to"):
        return table.to(device)
    return getattr(table, "_make", type(table))(_moved(part, device) for part in table)


def _mixed(values: Tensor) -> Tensor:
    """In place. Products wrap around."""
    values.mul_(_MIX)
    return values.bitwise_xor_(values >> 29).mul_(_MIX)


def reference_hashes(batch: Batch, units: Units) -> Tensor:
    """A hash of each sample's kept references, whatever their order, their padding and their batch."""

    def measure(part: Batch) -> Tensor:
        (_, target, roles), words = part.sides(units), part.numbering(units).words
        kept = stream(target, roles)
        if words:
            kept = _renumbered(kept, [zlib.crc32(word.encode("utf-8", "surrogatepass")) for word in words()])
        # Each token is mixed with the one before it, so that their order matters.
        terms = _mixed(kept.ids.roll(1).mul_(_PREVIOUS).add_(kept.ids).add_(1)).masked_fill_(kept.ids < 0, 0)
        hashes = _mixed(pad(terms.cumsum_(0)[kept.spans.cumsum(0) - 1], (1, 0)).diff())
        return hashes.view(target.samples, target.per_sample).sum(1)

    return batch.side("target", units).remember(("hashes", units), lambda: batch.by_row(units, measure))


def to_keep(batch: Batch, units: Units) -> Stream:
    """The predictions in a form that state can hold: their kept IDs, or their text."""
    side = batch.side("preds", units)
    if side.kind == "words":
        raise TypeError(
            "preds holds words, but comparing across batches and ranks takes token IDs, or strings with "
            "tokenize=. For lists of words, call self_bleu or distinct_ngrams on all the rows at once."
        )
    # For text this only checks that it can be split, which otherwise would show at the end of the epoch.
    kept = batch.preds_stream(units)
    if not isinstance(units, FromText):
        return kept
    texts = units.texts(side)
    return Stream(
        torch.from_numpy(texts.units.astype(np.int64)), kept.lengths, torch.from_numpy(np.diff(texts.bounds))
    )


def from_kept(kept: Stream, units: Units) -> Stream:
    """The tokens of all that `to_keep` gave."""
    if not isinstance(units, FromText):
        return kept
    texts = Texts.restored(kept.ids.cpu().numpy(), np.append(0, kept.spans.cpu().numpy().cumsum()))
    (rows,), roles, _ = units.split(texts, {"preds": len(kept.spans)})
    return stream(rows.never_empty(), roles)

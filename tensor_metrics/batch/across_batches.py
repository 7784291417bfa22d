"""Tokens that must mean the same in every batch, although each batch numbers its words afresh."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..kernels.across_rows import stream
from ..kernels.types import Rows, Stream
from ..support.fingerprint import NO_REFERENCES
from ..support.ragged import bounds_from
from ..words.texts import Texts
from .arguments import Argument
from .batch import Batch
from .options import TextOptions
from .tokenization import FromText, Tokenization, Tokenized, refuse_mixed_kinds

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

    def __init__(self, references: Argument, tokens: Tokenized) -> None:
        self._held = references.name, references.kind
        self.words = dict(zip(tokens.words(), count())) if tokens.words else {}

    def check(self, *arguments: Argument) -> None:
        refuse_mixed_kinds(self._held, *((each.name, each.kind) for each in arguments))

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
        self._copies: dict[torch.device, Table] = {}

    def on(self, device: torch.device) -> Table:
        if device not in self._copies:
            self._copies[device] = _moved(self.table, device)
        return self._copies[device]

    def __getstate__(self) -> dict[str, Any]:
        return {"table": self.table, "_copies": {}}


def _moved(table: Any, device: torch.device) -> Any:
    if hasattr(table, "to"):
        return table.to(device)
    return getattr(table, "_make", type(table))(_moved(part, device) for part in table)


def _mixed(values: Tensor) -> Tensor:
    """Scramble the bits of each value, in place. Overflow wraps around, as a hash needs."""
    values.mul_(_MIX)
    return values.bitwise_xor_(values >> 29).mul_(_MIX)


def reference_hashes(batch: Batch) -> Tensor:
    """A hash of each sample's kept references, whatever their order, their padding and their batch."""

    def measure(part: Batch) -> Tensor:
        (_, target, roles), words = part.sides(), part.tokens().words
        kept = stream(target, roles)
        if words:
            kept = _renumbered(kept, [zlib.crc32(word.encode("utf-8", "surrogatepass")) for word in words()])
        # Each token is mixed with the one before it, so that their order matters.
        terms = _mixed(kept.ids.roll(1).mul_(_PREVIOUS).add_(kept.ids).add_(1)).masked_fill_(kept.ids < 0, 0)
        hashes = _mixed(pad(terms.cumsum_(0)[kept.spans.cumsum(0) - 1], (1, 0)).diff())
        return hashes.view(target.samples, target.per_sample).sum(1)

    return batch.argument("target").remember(("hashes", batch.tokenization), lambda: batch.by_row(measure))


def to_keep(batch: Batch) -> Stream:
    """The predictions in a form that state can hold: their kept IDs, or their text."""
    preds, tokenization = batch.argument("preds"), batch.tokenization
    if preds.kind == "words":
        raise TypeError(
            "preds holds words, but comparing across batches and ranks takes token IDs, or strings with "
            "tokenize=. For lists of words, call self_bleu or distinct_ngrams on all the rows at once."
        )
    # Text is split here only to check it, so that a bad row raises now and not at the end of the epoch.
    kept = batch.preds_stream()
    if not isinstance(tokenization, FromText):
        return kept
    texts = tokenization.texts(preds)
    return Stream(
        torch.from_numpy(texts.codes.astype(np.int64)), kept.lengths, torch.from_numpy(np.diff(texts.bounds))
    )


def from_kept(kept: Stream, tokenization: Tokenization) -> Stream:
    """The tokens of the predictions that `to_keep` stored. Stored text is split here."""
    if not isinstance(tokenization, FromText):
        return kept
    texts = Texts.restored(kept.ids.cpu().numpy(), bounds_from(kept.spans.cpu().numpy()))
    (rows,), roles, _ = tokenization.split(texts, {"preds": len(kept.spans)})
    return stream(rows.never_empty(), roles)


def row_identities(batch: Batch, preds: Any, target: Any, preds_mask: Any) -> Tensor:
    """int64 `(rows, 2)`: a hash of each row's references, or `NO_REFERENCES`, and one of its prediction."""
    of_preds = reference_hashes(Batch(batch.tokenization, preds, preds, preds_mask, preds_mask))
    of_target = None if target is None else _target_hashes(batch, target)
    if of_target is None:
        of_target = torch.full_like(of_preds, NO_REFERENCES)
    return torch.stack([of_target.to(of_preds.device), of_preds], dim=1)


def _target_hashes(batch: Batch, target: Any) -> Tensor | None:
    """A metric that ignores its target may be given strings beside token IDs, or what is no tokens at all."""
    with suppress(TypeError, ValueError):
        return reference_hashes(batch)
    as_text = TextOptions(tokenize="none").tokenization()
    with suppress(TypeError, ValueError), as_text.counting():
        return reference_hashes(Batch(as_text, [""] * batch.size, target))
    return None

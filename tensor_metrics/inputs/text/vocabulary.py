"""From token IDs to the text that the tokenizer's own `decode` gives."""

import inspect
import random
import threading
from collections import deque
from itertools import chain, pairwise
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from ..ragged import Ints, bounds_of, cut, trimmed
from .decoding_setup import DecodingSetup
from .pieces import NEEDS_EDITS, Pieces
from .texts import WRONG_ID, WRONG_MARK, Texts


class _Table(NamedTuple):
    setup: DecodingSetup
    pieces: Pieces | None
    """None if no table agrees with the tokenizer."""


class Vocabulary:
    """Decodes for one tokenizer, and follows later changes to it. Get it from `vocabulary_of`."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._table: _Table | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> "Vocabulary":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return vocabulary_of, (self.tokenizer,)

    def decode(self, ids: Ints, bounds: Ints, as_labels: bool = False) -> Texts:
        """`tokenizer.decode(row, skip_special_tokens=True)` for each row, without its negative entries.

        A `WRONG_ID` stays in the text as a mark, and what lies on each side of it is decoded by itself.
        `as_labels` matters only to a CTC tokenizer.
        """
        ids, bounds = trimmed(ids, bounds, np.int64)
        wrong = (ids == WRONG_ID).nonzero()[0]
        if not len(wrong):
            return self._decode(self._current_table(), ids, bounds, as_labels)
        ids, bounds, seams = cut(ids, bounds, wrong)
        return Texts(*seams.join(*self._decode(self._current_table(), ids, bounds, as_labels), WRONG_MARK))

    def _decode(self, table: _Table | None, ids: Ints, bounds: Ints, as_labels: bool = False) -> Texts:
        if table is None and _is_ctc(self.tokenizer):
            return _decode_ctc(self.tokenizer, ids, bounds, as_labels)
        if table is None or table.pieces is None:
            return Texts.of([self._ask_tokenizer(ids[start:end]) for start, end in pairwise(bounds.tolist())])
        texts, needs = table.pieces.decode(ids, bounds)
        rows = needs.nonzero()[0]
        if not len(rows):
            return texts
        finished = [
            table.setup.edit(self.tokenizer, text)
            if need == NEEDS_EDITS
            else self._ask_tokenizer(ids[bounds[row] : bounds[row + 1]])
            for row, need, text in zip(
                rows.tolist(), needs[rows].tolist(), texts.strings_at(rows), strict=True
            )
        ]
        return texts.replaced(rows, Texts.of(finished))

    def _ask_tokenizer(self, row: Ints) -> str:
        ids = row[row >= 0].tolist()
        try:
            return self.tokenizer.decode(ids, skip_special_tokens=True) if ids else ""
        except Exception:
            # Some tokenizers skip an ID that they lack, and the others raise errors of many types.
            size = len(self.tokenizer) if hasattr(self.tokenizer, "__len__") else 2**31
            if max(ids) < size:
                raise
            return self._ask_tokenizer(row[row < size])

    def _current_table(self) -> _Table | None:
        setup, table = DecodingSetup.of(self.tokenizer), self._table
        if setup is None:
            return None
        if table is None or table.setup != setup:
            # Threads that meet here each build the same table, which is harmless.
            table = _Table(setup, setup.pieces())
            self._table = table = table if self._agrees(table) else _Table(setup, None)
        return table

    def _agrees(self, table: _Table) -> bool:
        """Compares with the tokenizer on random rows, in case its library has changed how it decodes."""
        if table.pieces is None:
            return False
        backend, generator = table.setup.backend, random.Random(0)
        # Decoders have special cases for spaces and punctuation, so such tokens are drawn often.
        tokens = (space + text for space in ("", "▁", "Ġ", "##") for text in ("", ".", ",", "'", "s", "-"))
        delicate = [token_id for token_id in map(backend.token_to_id, tokens) if token_id is not None]
        pools = [pool for pool in (delicate, list(table.setup.added), range(len(table.pieces.sizes))) if pool]
        rows = [[generator.choice(generator.choice(pools)) for _ in range(1 + i % 12)] for i in range(200)]
        texts = self._decode(table, np.fromiter(chain.from_iterable(rows), np.int64), bounds_of(rows))
        return texts.strings() == [self._ask_tokenizer(np.array(row)) for row in rows]


def _is_ctc(tokenizer: Any) -> bool:
    return "group_tokens" in inspect.signature(getattr(tokenizer, "_decode", tokenizer.decode)).parameters


def _decode_ctc(tokenizer: Any, ids: Ints, bounds: Ints, as_labels: bool) -> Texts:
    """In a model's frames, repeats merge unless a blank parts them. In labels they never merge.

    `skip_special_tokens=True` would drop the blanks first, and so lose every double letter.
    """
    skipped = list(set(tokenizer.all_special_ids) - {getattr(tokenizer, "word_delimiter_token_id", None)})
    ids = np.where(np.isin(ids, skipped) | (ids >= len(tokenizer)), tokenizer.pad_token_id, ids)
    rows = (ids[start:end] for start, end in pairwise(bounds.tolist()))
    return Texts.of([tokenizer.decode(row[row >= 0].tolist(), group_tokens=not as_labels) for row in rows])


# A vocabulary holds its tokenizer, so that the tokenizer's `id` is not reused while the entry lasts.
_in_use: WeakValueDictionary[int, Vocabulary] = WeakValueDictionary()
# Keeps a few tables between calls of a function, when no metric holds them.
_recent: deque[Vocabulary] = deque(maxlen=8)
_lock = threading.RLock()


def vocabulary_of(tokenizer: Any) -> Vocabulary:
    """The one `Vocabulary` of this tokenizer object."""
    if not callable(getattr(tokenizer, "decode", None)):
        fix = f" Did you mean tokenize={tokenizer!r}?" if isinstance(tokenizer, str) else ""
        raise TypeError(
            f"tokenizer={tokenizer!r:.60} cannot decode token IDs; expected a Hugging Face tokenizer.{fix}"
        )
    with _lock:
        vocabulary = _in_use.setdefault(id(tokenizer), Vocabulary(tokenizer))
        if vocabulary in _recent:
            _recent.remove(vocabulary)
        _recent.append(vocabulary)
    return vocabulary

"""From token IDs to the text that the tokenizer's own `decode` gives."""

import random
import threading
from collections import deque
from collections.abc import Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from ..support.ragged import Ints, bounds_from, bounds_of, cut, trimmed
from ..words.texts import WRONG_ID, WRONG_MARK, Texts
from .decoding_table import NEEDS_EDITS, DecodingSetup, Pieces, TokenInventory, merges_repeats

# Stands for the unknown token in a reference. It is a letter, so it stays inside its word under any
# splitter, and it is one that no language writes, so it matches nothing.
UNKNOWN_LETTER = "\N{CYRILLIC LETTER MULTIOCULAR O}"
# The Rust decoder refuses larger IDs, and skips the others that it lacks.
_BACKEND_IDS = np.uint64(2**32)


class _CheckedPieces(NamedTuple):
    setup: DecodingSetup
    tokens: TokenInventory
    pieces: Pieces | None
    """None if no table agrees with the tokenizer."""

    def is_slower_for(self, ids: Ints) -> bool:
        """Whether checking the `tokens` and starting the table takes longer than the Rust decoder does."""
        return len(ids) < 50 + 3 * len(self.tokens.added) // 2


class Vocabulary:
    """Decodes for one tokenizer, and follows later changes to it. Get it from `vocabulary_of`."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._table: _CheckedPieces | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> "Vocabulary":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return vocabulary_of, (self.tokenizer,)

    def decode(
        self, ids: Ints, bounds: Ints, markers: Mapping[int, str] | None = None, keeps_unknown: bool = False
    ) -> Texts:
        """`tokenizer.decode(row, skip_special_tokens=True)` for each row, without its negative entries.

        Repeats never merge. A `WRONG_ID` stays in the text as a mark and each of `markers` as its text, and
        what lies on each side of either is decoded by itself. With `keeps_unknown`, the unknown token
        becomes `UNKNOWN_LETTER`.
        """
        ids, bounds = trimmed(ids, bounds, np.int64)
        at = (np.isin(ids, [WRONG_ID, *markers]) if markers else ids == WRONG_ID).nonzero()[0]
        if not len(at):
            return self._decode_parts(ids, bounds, keeps_unknown)
        marks = Texts.of([(markers or {}).get(token, "\0") for token in ids[at].tolist()])
        marks.codes[marks.codes == 0] = WRONG_MARK
        part_ids, part_bounds, seams = cut(ids, bounds, at)
        codes, starts = self._decode_parts(part_ids, part_bounds, keeps_unknown)
        codes = np.insert(codes, starts[seams.after].repeat(np.diff(marks.bounds)), marks.codes)
        return Texts(codes, starts[seams.first] + marks.bounds[at.searchsorted(bounds)])

    def _decode_parts(self, ids: Ints, bounds: Ints, keeps_unknown: bool) -> Texts:
        if merges_repeats(self.tokenizer) or (keeps_unknown and (ids == self.tokenizer.unk_token_id).any()):
            return _decode_speech(self.tokenizer, ids, bounds, keeps_unknown)
        table = self._table
        if (
            table
            and table.pieces
            and table.is_slower_for(ids)
            and table.setup == DecodingSetup.of(self.tokenizer)
        ):
            return Texts.of(self._ask_backend(table.setup, ids, bounds))
        return self._decode(self._current_table(), ids, bounds)

    def _decode(self, table: _CheckedPieces | None, ids: Ints, bounds: Ints) -> Texts:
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

    def _ask_backend(self, setup: DecodingSetup, ids: Ints, bounds: Ints) -> list[str]:
        """Calls the Rust decoder without the tokenizer's wrappers, which take longer than it does."""
        at = (ids.view(np.uint64) < _BACKEND_IDS).nonzero()[0]
        listed, irregular = ids[at].tolist(), setup.irregular_ids()
        decode, edit, texts = setup.backend.decode, setup.edit, []
        for start, end in pairwise(at.searchsorted(bounds).tolist()):
            row = listed[start:end]
            if row and (not irregular or irregular.isdisjoint(row)):
                texts.append(edit(self.tokenizer, decode(row, True)))
            else:
                texts.append(self._ask_tokenizer(ids[at[start:end]]))
        return texts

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

    def _current_table(self) -> _CheckedPieces | None:
        setup, table = DecodingSetup.of(self.tokenizer), self._table
        if setup is None:
            return None
        tokens = setup.tokens()
        if table is None or table.setup != setup or table.tokens != tokens:
            # Threads that meet here each build the same table, which is harmless.
            table = _CheckedPieces(setup, tokens, setup.pieces(tokens.added))
            self._table = table = table if self._agrees(table) else _CheckedPieces(setup, tokens, None)
        return table

    def _agrees(self, table: _CheckedPieces) -> bool:
        """Compares with the tokenizer on random rows, in case its library has changed how it decodes."""
        if table.pieces is None:
            return False
        backend, generator = table.setup.backend, random.Random(0)
        # Decoders have special cases for spaces and punctuation, so such tokens are drawn often.
        tokens = (space + text for space in ("", "▁", "Ġ", "##") for text in ("", ".", ",", "'", "s", "-"))
        delicate = [token_id for token_id in map(backend.token_to_id, tokens) if token_id is not None]
        pools = [
            pool for pool in (delicate, list(table.tokens.added), range(len(table.pieces.sizes))) if pool
        ]
        rows = [[generator.choice(generator.choice(pools)) for _ in range(1 + i % 12)] for i in range(200)]
        ids, bounds = np.fromiter(chain.from_iterable(rows), np.int64), bounds_of(rows)
        expected = [self._ask_tokenizer(np.array(row)) for row in rows]
        return (
            self._decode(table, ids, bounds).strings()
            == expected
            == self._ask_backend(table.setup, ids, bounds)
        )


def _decode_speech(tokenizer: Any, ids: Ints, bounds: Ints, keeps_unknown: bool) -> Texts:
    """Skips special tokens itself, since `skip_special_tokens=True` also drops blanks and unknown tokens."""
    added = tokenizer.added_tokens_decoder
    skipped = {*tokenizer.all_special_ids, *(token for token, each in added.items() if each.special)}
    skipped -= {getattr(tokenizer, "word_delimiter_token_id", None)}
    skipped -= {tokenizer.unk_token_id} if keeps_unknown else set()
    kept = (ids >= 0) & (ids < len(tokenizer)) & ~np.isin(ids, list(skipped))
    ids, bounds = ids[kept], bounds_from(kept)[bounds]
    if merges_repeats(tokenizer):
        repeats = (ids[1:] == ids[:-1]).nonzero()[0] + 1
        ids, bounds = np.insert(ids, repeats, tokenizer.pad_token_id), bounds + repeats.searchsorted(bounds)
    texts = [tokenizer.decode(ids[start:end].tolist()) for start, end in pairwise(bounds.tolist())]
    if keeps_unknown and (unknown := tokenizer.unk_token):
        # A tokenizer may lowercase what it decodes.
        texts = [it.replace(unknown, UNKNOWN_LETTER).replace(unknown.lower(), UNKNOWN_LETTER) for it in texts]
    return Texts.of(texts)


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

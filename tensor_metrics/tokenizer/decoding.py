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
from .loading import added_tokens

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
    with_unknown: dict[int, Pieces]
    """By the unknown ID, the table in which it is `UNKNOWN_LETTER`. Made at first need."""

    def keeping(self, unknown: int | None) -> Pieces:
        assert self.pieces
        if unknown is None:
            return self.pieces
        if unknown not in self.with_unknown:
            decode = self.setup.backend.decode
            alone = decode([unknown], False)
            # A decoder may put a space between tokens, which two unknown ones show.
            forms = decode([unknown] * 2, False)[len(alone) :], alone
            spelt = (each.replace(alone.strip(), UNKNOWN_LETTER).encode() for each in forms)
            self.with_unknown[unknown] = self.pieces.respelt(unknown, *spelt)
        return self.with_unknown[unknown]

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
        self, ids: Ints, bounds: Ints, markers: Mapping[int, str] | None = None, unknown: int | None = None
    ) -> Texts:
        """`tokenizer.decode(row, skip_special_tokens=True)` for each row, without its negative entries.

        Repeats never merge. A `WRONG_ID` stays in the text as a mark and each of `markers` as its text, and
        what lies on each side of either is decoded by itself. The token `unknown`, if given,
        becomes `UNKNOWN_LETTER`.
        """
        ids, bounds = trimmed(ids, bounds, np.int64)
        at = (np.isin(ids, [WRONG_ID, *markers]) if markers else ids == WRONG_ID).nonzero()[0]
        if not len(at):
            return self._decode_parts(ids, bounds, unknown)
        marks = Texts.of([(markers or {}).get(token, "\0") for token in ids[at].tolist()])
        marks.codes[marks.codes == 0] = WRONG_MARK
        part_ids, part_bounds, seams = cut(ids, bounds, at)
        codes, starts = self._decode_parts(part_ids, part_bounds, unknown)
        codes = np.insert(codes, starts[seams.after].repeat(np.diff(marks.bounds)), marks.codes)
        return Texts(codes, starts[seams.first] + marks.bounds[at.searchsorted(bounds)])

    @property
    def has_table(self) -> bool:
        """Whether earlier calls have found that a table can stand in for the tokenizer."""
        return self._table is not None and self._table.pieces is not None

    def _decode_parts(self, ids: Ints, bounds: Ints, unknown: int | None) -> Texts:
        unknown = unknown if unknown is not None and unknown in ids else None
        if merges_repeats(self.tokenizer):
            return Texts.of(_decode_by_hand(self.tokenizer, ids, bounds, unknown))
        table = self._table
        is_small = unknown is None and table and table.pieces and table.is_slower_for(ids)
        if table and is_small and table.setup == DecodingSetup.of(self.tokenizer):
            return Texts.of(self._ask_backend(table.setup, ids, bounds))
        return self._decode(self._current_table(), ids, bounds, unknown)

    def _decode(
        self, table: _CheckedPieces | None, ids: Ints, bounds: Ints, unknown: int | None = None
    ) -> Texts:
        def ask(row: int) -> str:
            own = ids[bounds[row] : bounds[row + 1]]
            if unknown is None or unknown not in own:
                return self._ask_tokenizer(own)
            return _decode_by_hand(self.tokenizer, own, bounds_of([own]), unknown)[0]

        if table is None or table.pieces is None:
            return Texts.of(list(map(ask, range(len(bounds) - 1))))
        texts, needs = table.keeping(unknown).decode(ids, bounds)
        rows = needs.nonzero()[0]
        if not len(rows):
            return texts
        finished = [
            table.setup.edit(self.tokenizer, text) if needs[row] == NEEDS_EDITS else ask(row)
            for row, text in zip(rows.tolist(), texts.strings_at(rows), strict=True)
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
            table = _CheckedPieces(setup, tokens, setup.pieces(tokens.added), {})
            self._table = table = table if self._agrees(table) else _CheckedPieces(setup, tokens, None, {})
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


def _decode_by_hand(tokenizer: Any, ids: Ints, bounds: Ints, unknown: int | None) -> list[str]:
    """Skips special tokens itself, since `skip_special_tokens=True` also drops blanks and unknown tokens."""
    added = added_tokens(tokenizer)
    skipped = {*tokenizer.all_special_ids, *(token for token, each in added.items() if each.special)}
    skipped -= {getattr(tokenizer, "word_delimiter_token_id", None), unknown}
    kept = (ids >= 0) & (ids < len(tokenizer)) & ~np.isin(ids, list(skipped))
    ids, bounds = ids[kept], bounds_from(kept)[bounds]
    if merges_repeats(tokenizer):
        repeats = (ids[1:] == ids[:-1]).nonzero()[0] + 1
        ids, bounds = np.insert(ids, repeats, tokenizer.pad_token_id), bounds + repeats.searchsorted(bounds)
    texts = [tokenizer.decode(ids[start:end].tolist()) for start, end in pairwise(bounds.tolist())]
    if unknown is not None and (spelt := tokenizer.unk_token):
        # A tokenizer may lowercase what it decodes.
        texts = [it.replace(spelt, UNKNOWN_LETTER).replace(spelt.lower(), UNKNOWN_LETTER) for it in texts]
    return texts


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

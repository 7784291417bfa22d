"""A scheme as a table over code points, and the compiled loops that read text through it."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.backend import host_loop
from ..support.ragged import Ints
from .numbering import SLACK, Spellings
from .schemes import CHRF_CHARACTERS_AND_SPACES, SCHEMES, CharacterClass, LastCharacter, Scheme, step
from .texts import WRONG_MARK, Split, Texts

KNOWN = 1 << 62
"""Set in each entry that has been worked out. The other entries are 0."""
_BLOCK = 64


# Host loops index with np.uint64, which spares Numba its test for a negative index.
@host_loop
def _common_bits(codes: NDArray[np.uint32], bounds: Ints, entries: Ints, bits: Ints) -> bool:
    all_known = True
    for row in range(len(bits)):
        common = -1
        for at in range(bounds[row], bounds[row + 1]):
            common &= entries[codes[np.uint64(at)]]
        bits[row] = common
        all_known &= common != 0
    return all_known


class CharacterTable:
    """An integer for each character. A block of characters is worked out when one of them first occurs."""

    def __init__(self, entry: Callable[[str], int]) -> None:
        self._entry = entry
        # The table covers all of Unicode, but the OS allocates only the pages that are written.
        self.entries = np.zeros(WRONG_MARK, np.int64)

    def cover(self, texts: Texts) -> Ints:
        """Work out the texts' new characters. Gives, for each text, the bits that all its entries share."""
        bits = np.empty(len(texts.bounds) - 1, np.int64)
        while not _common_bits(*texts, self.entries, bits):
            unknown = (bits == 0).nonzero()[0]
            codes = texts.codes[texts.bounds[unknown[0]] : texts.bounds[unknown[-1] + 1]]
            for start in (np.unique(codes[self.entries[codes] == 0] // _BLOCK) * _BLOCK).tolist():
                block = range(start, start + _BLOCK)
                self.entries[start : start + _BLOCK] = [self._entry(chr(code)) | KNOWN for code in block]
        return bits


# A table entry holds, from its lowest bit up: the character (32 bits), its size in bytes (8) and its
# class (8). The character is in UTF-8, or a code point for a scheme that splits by character.
_SIZE, _CLASS = 32, 40
_SIZE_BITS = 0xFF << _SIZE
_PLAIN = 1 << 48
"""Set for a character that does not need `Scheme.prepare`."""


def _moves(kind: CharacterClass) -> int:
    """`step` packed into one byte for each state: 8 × the next state + the change in word count + 1."""
    steps = (step(state, kind) for state in LastCharacter)
    return sum((8 * following + started + 1) << 8 * state for state, (following, started) in enumerate(steps))


_MOVES = np.array([_moves(kind) for kind in CharacterClass], np.int64)
_AFTER_DETACHED_POINT, _AFTER_POINT_AFTER_DIGIT = (
    8 * LastCharacter.DETACHED_POINT,
    8 * LastCharacter.POINT_AFTER_DIGIT,
)


# Both loops give -1 at the first text with a character whose entry lacks the `required` bit.
@host_loop
def _spell_words(
    given_codes: NDArray[np.uint32],
    bounds: Ints,
    prepared_rows: Ints,
    prepared_codes: NDArray[np.uint32],
    prepared_bounds: Ints,
    table: Ints,
    required: int,
    strips_start: bool,
    bare_ends: bool,
    four_bytes: NDArray[np.uint32],
    starts: Ints,
    word_bounds: Ints,
) -> int:
    """Write the words end to end. No branch depends on a letter, since mispredicted ones would dominate."""
    size = count = prepared = word_bounds[0] = 0
    for row in range(len(bounds) - 1):
        codes, start, end = given_codes, bounds[row], bounds[row + 1]
        if prepared < len(prepared_rows) and prepared_rows[prepared] == row:
            codes, start, end = prepared_codes, prepared_bounds[prepared], prepared_bounds[prepared + 1]
            prepared += 1
        while strips_start and start < end and table[codes[start]] & (required | _SIZE_BITS) == required:
            start += 1
        while start < end and table[codes[end - 1]] & (required | _SIZE_BITS) == required:
            end -= 1
        # A point at the start has no character before it to be detached from, as after a detached point.
        common, move = required, _AFTER_DETACHED_POINT if bare_ends else 0
        for at in range(start, end):
            entry = table[codes[np.uint64(at)]]
            common &= entry
            move = _MOVES[(entry >> _CLASS) & 0xFF] >> (move & 56)
            four_bytes[np.uint64(size)] = entry & 0xFFFFFFFF
            starts[np.uint64(count)] = size
            count += (move & 3) - 1
            size += (entry >> _SIZE) & 0xFF
        if not common:
            return -1
        if bare_ends and move & 56 == _AFTER_POINT_AFTER_DIGIT:
            count -= 1
        word_bounds[row + 1] = count
    starts[count] = size
    return count


@host_loop
def _list_characters(
    codes: NDArray[np.uint32],
    bounds: Ints,
    table: Ints,
    required: int,
    keep_gaps: bool,
    strip: NDArray[np.bool_],
    ids: Ints,
    id_bounds: Ints,
) -> int:
    count = id_bounds[0] = 0
    for row in range(len(bounds) - 1):
        start, end = bounds[row], bounds[row + 1]
        while strip[row] and start < end and table[codes[start]] & (required | _SIZE_BITS) == required:
            start += 1
        while strip[row + 1] and start < end and table[codes[end - 1]] & (required | _SIZE_BITS) == required:
            end -= 1
        common = required
        for at in range(start, end):
            entry = table[codes[np.uint64(at)]]
            common &= entry
            ids[np.uint64(count)] = entry & 0xFFFFFFFF
            count += ((entry >> _SIZE) | keep_gaps) & 1
        if not common:
            return -1
        id_bounds[row + 1] = count
    return count


class _Prepared(NamedTuple):
    """The `texts` that stand in for some `rows`. Putting them in their places would copy all the others."""

    rows: Ints
    texts: Texts


_NONE_PREPARED = _Prepared(np.empty(0, np.int64), Texts.of([]))


class Alphabet:
    """What a scheme makes of each character."""

    def __init__(self, scheme: Scheme, lowercase: bool) -> None:
        self._scheme, self._lowercase = scheme, lowercase
        self._table = CharacterTable(self._entry)

    def spell_words(
        self, texts: Texts, required: int = _PLAIN, prepared: _Prepared = _NONE_PREPARED
    ) -> tuple[Spellings, Ints]:
        """The words of all the texts, and the bounds of each text among them."""
        most, scheme = len(texts.codes) + len(prepared.texts.codes), self._scheme
        # One large block meets far fewer page faults than two smaller ones would.
        block = np.empty(8 * (most + 1) + 4 * most + SLACK, np.uint8)
        starts: Ints = np.ndarray(most + 1, np.int64, block)
        data, word_bounds = block[starts.nbytes :], np.empty(len(texts.bounds), np.int64)
        four_bytes: NDArray[np.uint32] = np.ndarray(len(data) - 3, np.uint32, data, 0, (1,))
        rules = self._table.entries, required, scheme.strips_start, scheme.bare_ends
        sources = *texts, prepared.rows, *prepared.texts
        count = _spell_words(*sources, *rules, four_bytes, starts, word_bounds)
        if count < 0:
            del block, starts, data, four_bytes  # The second try then gets the same pages, already mapped.
            return self.spell_words(texts, KNOWN, self._prepared(texts))
        return Spellings(data, starts[: count + 1]), word_bounds

    def list_characters(
        self, texts: Texts, keep_gaps: bool, strip: NDArray[np.bool_], required: int = _PLAIN
    ) -> Split:
        """`strip` says, for each of the texts' bounds, whether the gaps on both sides of it are dropped."""
        ids, id_bounds = np.empty(len(texts.codes), np.int64), np.empty(len(texts.bounds), np.int64)
        count = _list_characters(*texts, self._table.entries, required, keep_gaps, strip, ids, id_bounds)
        if count < 0:
            rows, new = self._prepared(texts)
            return self.list_characters(
                texts.replaced(rows, new) if len(rows) else texts, keep_gaps, strip, KNOWN
            )
        return Split(ids[:count], id_bounds, None)

    def rewritten(self, texts: Texts, keep_gaps: bool) -> Texts:
        """The texts as a scheme that splits by character reads them."""
        ids, bounds, _ = self.list_characters(texts, keep_gaps, np.zeros(len(texts.bounds), np.bool_))
        return Texts(ids.astype(np.uint32), bounds)

    def _prepared(self, texts: Texts) -> _Prepared:
        """Run `Scheme.prepare` on the texts that need it, and add all new characters to the table."""
        rows = (self._table.cover(texts) & _PLAIN == 0).nonzero()[0]
        strings = texts.strings_at(rows)
        prepared = list(map(self._scheme.prepare, map(str.lower, strings) if self._lowercase else strings))
        if prepared == strings:
            return _NONE_PREPARED
        new = Texts.of(prepared)
        self._table.cover(new)
        return _Prepared(rows, new)

    def _entry(self, character: str) -> int:
        scheme = self._scheme
        plain = not scheme.needs_preparing(character)
        if self._lowercase or scheme.lowercases:
            # Σ has another small form at the end of a word, and İ becomes two characters.
            plain &= character not in "Σİ"
            character = character.lower()[0]
        kind = scheme.kind(character)
        spelling = character.encode("utf-8", "surrogatepass")
        value, size = (
            (ord(character), 1)
            if scheme.by_character
            else (int.from_bytes(spelling, "little"), len(spelling))
        )
        size = 0 if kind == CharacterClass.GAP else size
        return value | size << _SIZE | kind << _CLASS | plain * _PLAIN


alphabet_of = cache(Alphabet)


def lowercased(texts: Texts) -> Texts:
    """`str.lower` of each text."""
    return alphabet_of(SCHEMES[CHRF_CHARACTERS_AND_SPACES], True).rewritten(texts, keep_gaps=True)

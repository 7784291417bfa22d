"""A scheme as a table over code points, and the compiled loops that read text through it."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.backend import host_loop
from ..ragged import Ints
from .interning import SLACK, Spellings
from .schemes import SCHEMES, CharacterClass, State, step
from .texts import WRONG_MARK, Split, Texts

# A table entry holds, from its lowest bit up: the character (32 bits), its size in bytes (8), its kind (8)
# and two flags. The character is in UTF-8, or a code point for a scheme that splits by character.
_SIZE, _KIND = 32, 40
_KNOWN, _PLAIN = 1 << 48, 1 << 49
_BLOCK = 64


def _moves(kind: CharacterClass) -> int:
    """`step` packed into one byte for each state: 8 × the next state + the change in word count + 1."""
    steps = (step(state, kind) for state in State)
    return sum((8 * following + started + 1) << 8 * state for state, (following, started) in enumerate(steps))


_MOVES = np.array([_moves(kind) for kind in CharacterClass], np.int64)


class _Prepared(NamedTuple):
    """Texts, and apart from them the few that `Scheme.prepare` rewrote, so the rest need no copy."""

    codes: NDArray[np.uint32]
    bounds: Ints
    new_codes: NDArray[np.uint32]
    new_bounds: Ints
    new_rows: Ints
    """Each text's place among the rewritten ones, or -1."""


# The loops index with np.uint64, which spares Numba its test for a negative index.
@host_loop
def _common_flags(codes: NDArray[np.uint32], bounds: Ints, table: Ints, flags: Ints) -> None:
    for row in range(len(flags)):
        common = _KNOWN | _PLAIN
        for at in range(bounds[row], bounds[row + 1]):
            common &= table[codes[np.uint64(at)]]
        flags[row] = common


@host_loop
def _spell_words(
    codes: NDArray[np.uint32],
    bounds: Ints,
    new_codes: NDArray[np.uint32],
    new_bounds: Ints,
    new_rows: Ints,
    table: Ints,
    moves: Ints,
    four_bytes: NDArray[np.uint32],
    starts: Ints,
    word_bounds: Ints,
) -> int:
    """Write the words end to end. No branch depends on the text, since mispredicted ones would dominate."""
    size = count = 0
    for row in range(len(new_rows)):
        new = new_rows[row]
        text = (
            codes[bounds[row] : bounds[row + 1]]
            if new < 0
            else new_codes[new_bounds[new] : new_bounds[new + 1]]
        )
        move = 0
        for at in range(len(text)):
            entry = table[text[at]]
            move = moves[(entry >> _KIND) & 0xFF] >> (move & 56)
            four_bytes[np.uint64(size)] = entry & 0xFFFFFFFF
            starts[np.uint64(count)] = size
            count += (move & 3) - 1
            size += (entry >> _SIZE) & 0xFF
        word_bounds[row + 1] = count
    starts[count] = size
    return count


@host_loop
def _list_characters(
    codes: NDArray[np.uint32],
    bounds: Ints,
    new_codes: NDArray[np.uint32],
    new_bounds: Ints,
    new_rows: Ints,
    table: Ints,
    keep_gaps: bool,
    strip: NDArray[np.bool_],
    ids: Ints,
    id_bounds: Ints,
) -> int:
    count = 0
    for row in range(len(new_rows)):
        new = new_rows[row]
        text = (
            codes[bounds[row] : bounds[row + 1]]
            if new < 0
            else new_codes[new_bounds[new] : new_bounds[new + 1]]
        )
        start, end = 0, len(text)
        while strip[row] and start < end and (table[text[start]] >> _SIZE) & 1 == 0:
            start += 1
        while strip[row + 1] and start < end and (table[text[end - 1]] >> _SIZE) & 1 == 0:
            end -= 1
        for at in range(start, end):
            entry = table[text[np.uint64(at)]]
            ids[np.uint64(count)] = entry & 0xFFFFFFFF
            count += ((entry >> _SIZE) | keep_gaps) & 1
        id_bounds[row + 1] = count
    return count


class Alphabet:
    """What a scheme makes of each character. A block of characters is worked out when one first occurs."""

    def __init__(self, name: str, lowercase: bool) -> None:
        self._scheme, self._lowercase = SCHEMES[name], lowercase
        # The table covers all of Unicode, but the OS allocates only the pages that are written.
        self._table = np.zeros(WRONG_MARK, np.int64)

    def spell_words(self, texts: Texts) -> tuple[Spellings, Ints]:
        """The words of all the texts, and the bounds of each text among them."""
        prepared = self._prepared(texts)
        most = len(prepared.codes) + len(prepared.new_codes)
        data = np.empty(4 * most + SLACK, np.uint8)
        four_bytes: NDArray[np.uint32] = np.ndarray(len(data) - 3, np.uint32, data, strides=(1,))
        starts, word_bounds = np.empty(most + 1, np.int64), np.zeros(len(texts.bounds), np.int64)
        count = _spell_words(*prepared, self._table, _MOVES, four_bytes, starts, word_bounds)
        return Spellings(data, starts[: count + 1]), word_bounds

    def list_characters(self, texts: Texts, keep_gaps: bool, strip: NDArray[np.bool_]) -> Split:
        """`strip` says, for each of the texts' bounds, whether the gaps on both sides of it are dropped."""
        prepared = self._prepared(texts)
        most = len(prepared.codes) + len(prepared.new_codes)
        ids, id_bounds = np.empty(most, np.int64), np.zeros(len(texts.bounds), np.int64)
        count = _list_characters(*prepared, self._table, keep_gaps, strip, ids, id_bounds)
        return Split(ids[:count], id_bounds, None)

    def _prepared(self, texts: Texts) -> _Prepared:
        """Run `Scheme.prepare` on the texts with a character that the table cannot handle by itself."""
        rows, new_rows = self._rows_to_prepare(texts), np.full(len(texts.bounds) - 1, -1, np.int64)
        if not len(rows):
            return _Prepared(*texts, texts.codes[:0], texts.bounds[:1], new_rows)
        strings = texts.strings_at(rows)
        lowered = map(str.lower, strings) if self._lowercase else strings
        new = Texts.of(list(map(self._scheme.prepare, lowered)))
        self._rows_to_prepare(new)
        new_rows[rows] = np.arange(len(rows))
        return _Prepared(*texts, *new, new_rows)

    def _rows_to_prepare(self, texts: Texts) -> Ints:
        """The texts that need `Scheme.prepare`. Also adds any new characters to the table."""
        flags = np.empty(len(texts.bounds) - 1, np.int64)
        _common_flags(*texts, self._table, flags)
        rows = (flags != _KNOWN | _PLAIN).nonzero()[0]
        unknown = rows[flags[rows] == 0]
        if not len(unknown):
            return rows
        codes = texts.codes[texts.bounds[unknown[0]] : texts.bounds[unknown[-1] + 1]]
        for start in (np.unique(codes[self._table[codes] == 0] // _BLOCK) * _BLOCK).tolist():
            self._table[start : start + _BLOCK] = [self._entry(chr(start + i)) for i in range(_BLOCK)]
        return self._rows_to_prepare(texts)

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
        return (
            value
            | (0 if kind == CharacterClass.GAP else size) << _SIZE
            | kind << _KIND
            | _KNOWN
            | plain * _PLAIN
        )


alphabet_of = cache(Alphabet)

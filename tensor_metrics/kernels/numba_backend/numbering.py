"""Gives the keys of a prediction small IDs, exactly, and finds those IDs for a reference's keys.

Every key writes its index to its slot in a sparse table, then reads the slot back. The index that
stayed is the ID, if the key at that index is the same. These loops have no branch that is hard to
predict, and since each answer is checked against the keys, the table never needs clearing. The few
keys that lost their slot to another key go to a second table, which probes.
"""

from typing import NamedTuple

from .jit import Pointer, bit_length, choose, clear, hash_bits, helper
from .table import GOLDEN, find, insert, shift_for, slots_for

_SLOTS_PER_KEY = 64
# Past this size, cache misses cost more than lost slots.
_CACHED_SLOTS = 1 << 16


class Tables(NamedTuple):
    """int32 scratch for numbering."""

    first: Pointer
    """Starts as zeros. A negative entry marks a slot that some key lost."""
    first_slots: int
    second: Pointer
    second_slots: int
    losers: Pointer
    """An entry for each key."""


class Numbered(NamedTuple):
    """What `look_up` needs to know of the keys that were numbered."""

    keys: Pointer
    size: int
    first: Pointer
    first_shift: int
    second: Pointer
    second_shift: int
    """0 if no key lost its slot."""


def table_sizes(count: int) -> tuple[int, int]:
    """The slots of the two tables, for up to `count` keys."""
    second = slots_for(count)
    return max(min(_SLOTS_PER_KEY // 8 * second, _CACHED_SLOTS), second), second


@helper
def number(tables: Tables, keys: Pointer, size: int, ids: Pointer) -> Numbered:
    """For `keys[1 : size + 1]`, write to `ids` an index in that range, the same for equal keys."""
    first, losers, wanted = tables.first, tables.losers, _SLOTS_PER_KEY * (size + 1)
    shift = 64 - bit_length(choose(wanted < tables.first_slots, wanted, tables.first_slots) - 1)
    for index in range(1, size + 1):
        first[hash_bits(keys[index], GOLDEN, shift)] = index
    lost = second_shift = 0
    for index in range(1, size + 1):
        key = keys[index]
        ids[index] = winner = first[hash_bits(key, GOLDEN, shift)]
        if keys[winner] != key:
            losers[lost] = index
            lost += 1
    if lost:
        second_shift = shift_for(lost, tables.second_slots)
        clear(tables.second, 1 << (64 - second_shift))
        for entry in range(lost):
            index = losers[entry]
            first[hash_bits(keys[index], GOLDEN, shift)] = -ids[index]
            ids[index] = insert(tables.second, second_shift, keys, index)
    return Numbered(keys, size, first, shift, tables.second, second_shift)


@helper
def look_up(numbered: Numbered, wanted: Pointer, count: int, ids: Pointer) -> None:
    """For `wanted[:count]`, write to `ids` the ID of each key, or 0 if it was not numbered."""
    keys, size, first, shift, second, second_shift = numbered
    for index in range(count):
        key = wanted[index]
        held = first[hash_bits(key, GOLDEN, shift)]
        if held < 0:
            held = second[find(second, second_shift, keys, key)] or -held if second_shift else 0
        # A slot that no key wrote holds an index from some earlier, perhaps longer, row.
        held = choose(held < size, held, size)
        ids[index] = choose(keys[held] == key, held, 0)

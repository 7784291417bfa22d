"""A sparse open-addressing table that gives equal keys the same small ID, exactly.

Keys lie in `keys[1:]`, and a slot holds the index of the first of its key, or 0. That index is the
ID. The table is kept nearly empty because a collision costs a mispredicted branch.
"""

from typing import NamedTuple

from .jit import (
    Pointer,
    bit_length,
    choose,
    clear,
    hash_bits,
    helper,
    keep_rolled,
    low_bits,
    opaque,
    rarely,
    secret,
    shifted,
)
from .lanes import EVERY_LANE, LANES, count_from, fill, gather, load, repeat, store, where

GOLDEN = 0x9E3779B97F4A7C15 - 2**64
# Past this size, cache misses cost more than collisions, and the table is allowed to fill up.
_ROOMY_SLOTS = 1 << 20


def slots_for(count: int) -> int:
    """The size of a table for `count` keys: a power of two."""
    wanted = max(min(8 * count, _ROOMY_SLOTS), 2 * count, 64)
    return 1 << (wanted - 1).bit_length()


@helper
def shift_for(count: int, slots: int) -> int:
    """The hash shift for as much of `slots` as `count` keys, at least one, need: `1 << 64 - shift` slots."""
    return 64 - bit_length(choose(8 * count < slots, 8 * count, slots) - 1)


@helper
def find(table: Pointer, shift: int, keys: Pointer, key: int) -> int:
    """The slot that holds `key`, or else the empty slot where it belongs."""
    slot = hash_bits(key, GOLDEN, shift)
    held = table[slot]
    # One rare branch. Written with `and`, it would be two that each go either way.
    while (keys[held] ^ key) & opaque(choose(held == 0, 0, -1)):
        # No input can be built against a secret stride, and results do not depend on it.
        stride = hash_bits(key ^ (key >> 29), secret(), shift) | 1
        slot = (slot + stride) & hash_bits(-1, 1, shift)
        held = table[slot]
    return slot


@helper
def insert(table: Pointer, shift: int, keys: Pointer, index: int) -> int:
    """Enter `keys[index]`, and return its ID."""
    slot = find(table, shift, keys, keys[index])
    held = choose(table[slot] == 0, index, table[slot])
    table[slot] = held
    return held


_SLOTS_PER_KEY = 64
# Past this size, cache misses cost more than shared slots.
_CACHED_SLOTS = 1 << 16
# What a slot holds once two different keys have been found to share it.
_SHARED = -1


class Tables(NamedTuple):
    """int32 scratch for numbering."""

    first: Pointer
    """Starts as zeros."""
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
    slope: int
    first_shift: int
    second: Pointer
    second_shift: int
    """0 if no slot is shared."""


def table_sizes(count: int) -> tuple[int, int]:
    """The slots of the two tables, for up to `count` keys."""
    whole = 1 << (max(count, LANES) - 1).bit_length()
    # The second table seldom holds many keys, but it must have room for all.
    return max(min(_SLOTS_PER_KEY * whole, _CACHED_SLOTS), slots_for(count)), 2 * whole


@helper
def number(tables: Tables, keys: Pointer, size: int, ids: Pointer) -> Numbered:
    """For `keys[1 : size + 1]`, write to `ids[:size]` an index in that range, the same for equal keys."""
    first, losers = tables.first, tables.losers
    bits = bit_length(min(_SLOTS_PER_KEY * (size + 1), tables.first_slots) - 1)
    # About 1.2 slots for each step in the key: close keys never collide, and they share cache lines.
    slope, shift = hash_bits(GOLDEN, 1, bits - 1) | 1, 64 - bits
    # Backwards, so that what lies beyond the last key cannot take a key's slot.
    for block in range((size - 1) & -LANES, -1, -LANES):
        keep_rolled()
        slots = shifted(ids, block)
        store(slots, load(shifted(keys, block + 1)) * slope >> shift)
        for offset in range(LANES - 1, -1, -1):
            first[slots[offset]] = block + 1 + offset

    lost = second_shift = 0
    for block in range(0, size, LANES):
        keep_rolled()
        held = shifted(ids, block)
        store(held, gather(first, held, 1, 0))
        wrong = (gather(keys, held, 1, 0) == load(shifted(keys, block + 1))) ^ EVERY_LANE
        if rarely(wrong != 0):
            wrong &= low_bits(size - block)
            while wrong:
                keep_rolled()
                losers[lost] = block + bit_length(wrong & -wrong)
                lost, wrong = lost + 1, wrong & (wrong - 1)
    store(shifted(ids, size), repeat(0))

    if lost:
        # Both the key that won the slot and those that lost it are then found in the second table.
        second_shift = shift_for(2 * lost, tables.second_slots)
        clear(tables.second, 1 << (64 - second_shift))
        for entry in range(lost):
            keep_rolled()
            index = losers[entry]
            first[hash_bits(keys[index], slope, shift)] = _SHARED
            insert(tables.second, second_shift, keys, ids[index - 1])
            ids[index - 1] = insert(tables.second, second_shift, keys, index)
    return Numbered(keys, size, first, slope, shift, tables.second, second_shift)


@helper
def mark_places(ids: Pointer, size: int, places: Pointer) -> None:
    """For up to 64 numbered keys, give `places[id]` a bit for each place of that key, and none if absent."""
    fill(shifted(places, 1 - LANES), LANES + size, 0)
    for index in range(size):
        keep_rolled()
        places[ids[index]] |= 1 << index


@helper
def look_up(numbered: Numbered, wanted: Pointer, count: int, ids: Pointer) -> None:
    """For `wanted[:count]`, write each key's ID to `ids`.

    A key that was not numbered gets one of `1 - LANES` to 0. With a single ID for all of them, each
    update of an array at that index would wait for the one before.
    """
    keys, size, first, slope, shift, second, second_shift = numbered
    absent = count_from(1 - LANES)
    # A loop of its own, or LLVM would take the slots out of the vector one by one.
    for block in range(0, count, LANES):
        keep_rolled()
        store(shifted(ids, block), load(shifted(wanted, block)) * slope >> shift)
    for block in range(0, count, LANES):
        keep_rolled()
        sought, out = load(shifted(wanted, block)), shifted(ids, block)
        held = gather(first, out, 1, 0)
        store(out, held)
        # A slot that no key wrote holds an index from some earlier, perhaps longer, row.
        found = (gather(keys, out, 1, 0) == sought) & (held < size + 1)
        store(out, where(found, held, absent))
        shared = held == _SHARED
        if rarely(shared != 0):
            while shared and second_shift:
                keep_rolled()
                offset, shared = bit_length(shared & -shared) - 1, shared & (shared - 1)
                out[offset] = second[find(second, second_shift, keys, wanted[block + offset])]
    store(shifted(ids, count), absent)

"""A sparse open-addressing table that gives equal keys the same small ID, exactly.

Keys lie in `keys[1:]`, and a slot holds the index of the first of its key, or 0. That index is the
ID. The table is kept nearly empty because a collision costs a mispredicted branch.
"""

from .jit import Pointer, bit_length, choose, hash_bits, helper, opaque, secret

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

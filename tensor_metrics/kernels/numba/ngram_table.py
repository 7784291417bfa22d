"""The n-grams of a group of rows as a list of entries, which gets shorter with each order.

A kernel lists a group's tokens, and then for each order numbers the entries, counts what it wants,
and lengthens the n-grams that can still matter. A small group's work all stays in the cache.

Kernels pass a constant to these helpers through `opaque`, or Numba would compile a copy for it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..types import Stream
from .jit import Array, Pointer, address, choose, clear, fetch_add, hash_bits, helper, prefetch, shifted
from .numbering import GOLDEN, find, shift_for, slots_for
from .threads import share_rows

# A large table misses the cache, so a key's slot is fetched this many keys early, and what the slot
# points to half as many.
AHEAD = 32
_CACHED_ENTRIES = 1 << 14
LOW_HALF = (1 << 32) - 1


class Entries(NamedTuple):
    """Each array has `room` places, and is used from index 1, since 0 marks an empty slot."""

    keys: Pointer
    places: Pointer
    """The entry's row in the high half, and its position in the stream in the low. They ascend."""
    wide: Pointer
    """int64 scratch, which numbering overwrites."""
    ids: Pointer
    """The same for equal keys. They count from 1, in order of first appearance."""
    ranks: Pointer
    """How often the key has occurred earlier in its row."""
    names: Pointer
    """For each ID, what stands for it in the keys of the next order, or -1 to drop it."""
    tally: Pointer
    """int32 scratch, which numbering sets to 0 for each ID."""
    table: Pointer
    slots: int


def scratch(entries: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Memory for `entries_in`."""
    room = entries + 2 + AHEAD
    memory = np.empty(5 * room + slots_for(entries) // 2, dtype=np.int64)
    return memory[: 3 * room], memory[3 * room :].view(np.int32)


@helper
def entries_in(wide: Array, narrow: Array) -> Entries:
    room, long, short = len(wide) // 3, address(wide), address(narrow)
    return Entries(
        long, shifted(long, room), shifted(long, 2 * room),
        short, shifted(short, room), shifted(short, 2 * room), shifted(short, 3 * room),
        shifted(short, 4 * room), len(narrow) - 4 * room,
    )  # fmt: skip


@helper
def list_tokens(entries: Entries, end: int, tokens: Array, starts: Array, first: int, rows: int) -> int:
    """Append the known tokens of up to `rows` rows from row `first`. Returns the new `end`.

    `end` is one past the last entry.
    """
    token, start = address(tokens), address(starts)
    for row in range(first, min(first + rows, len(starts) - 1)):
        for position in range(start[row], start[row + 1]):
            entries.keys[end], entries.places[end] = token[position], (row << 32) | position
            end += token[position] >= 0
    return end


@helper
def empty_table(entries: Entries, count: int) -> int:
    """Clear as much of the table as `count` keys need, and return the hash shift for it."""
    shift = shift_for(count, entries.slots)
    clear(entries.table, 1 << (64 - shift))
    return shift


@helper
def fetch_early(entries: Entries, shift: int, upcoming: Pointer) -> None:
    """Start to load what later keys will need. `upcoming` must have `AHEAD` keys after its first."""
    prefetch(shifted(entries.table, hash_bits(upcoming[AHEAD], GOLDEN, shift)))
    soon = entries.table[hash_bits(upcoming[AHEAD // 2], GOLDEN, shift)]
    prefetch(shifted(entries.keys, soon))
    prefetch(shifted(entries.wide, soon))


@helper
def enter(entries: Entries, shift: int, key: int, new_id: int) -> int:
    """The key's ID, which is `new_id` if it had none."""
    slot = find(entries.table, shift, entries.keys, key)
    ngram = entries.table[slot] = choose(entries.table[slot] == 0, new_id, entries.table[slot])
    entries.keys[new_id], entries.wide[new_id] = key, -1
    return ngram


@helper
def next_rank(entries: Entries, ngram: int, row: int) -> int:
    """How many earlier calls had the same ID and row. Rows must not descend."""
    # An ID's latest row is in the high half and its rank in the low, so a later row is larger.
    again = entries.wide[ngram] + 1
    latest = entries.wide[ngram] = choose(again > row << 32, again, row << 32)
    return latest & LOW_HALF


@helper
def assign_ids(entries: Entries, end: int) -> int:
    """Set `ids`, and leave in `keys` the key of each ID. Returns one past the last ID."""
    shift, new_id = empty_table(entries, end), 1
    for index in range(1, end):
        if end > _CACHED_ENTRIES:
            fetch_early(entries, shift, shifted(entries.keys, index))
        ngram = entries.ids[index] = enter(entries, shift, entries.keys[index], new_id)
        new_id += ngram == new_id
    clear(entries.tally, new_id)
    return new_id


@helper
def number_entries(entries: Entries, end: int) -> int:
    """`assign_ids`, and set `ranks` too."""
    id_end = assign_ids(entries, end)
    for index in range(1, end):
        entries.ranks[index] = next_rank(entries, entries.ids[index], entries.places[index] >> 32)
    return id_end


@helper
def lengthen(entries: Entries, end: int) -> int:
    """Replace the n-grams by the (n+1)-grams whose two halves have names. Returns the new `end`."""
    ids, names, places, kept = entries.ids, entries.names, entries.places, 1
    for index in range(1, end - 1):
        key, place = (names[ids[index]] << 32) | names[ids[index + 1]], places[index]
        adjacent = places[index + 1] == place + 1
        entries.keys[kept], places[kept] = key, place
        kept += adjacent & (key >= 0)
    return kept


@helper
def next_group(queue: Array, group: int) -> int:
    """The group for this thread to do after `group`, which is -1 at first. Negative when none is left."""
    draw = address(queue)
    group = group + 1 if (group + 1) % draw[1] else fetch_add(draw, draw[1])
    return group if group < draw[2] else -1


def run_groups(
    compiled: Callable[..., None], rows: Stream, runs: list[tuple[int, int]], groups: int, *args: Any
) -> None:
    """Call `compiled(tokens, starts, queue, wide, narrow, *args)` on as many threads as pay.

    For each `(first, size)` in `runs`, group `g` has the `size` rows from row `first + g * size`.
    """
    if not groups:
        return
    tokens, starts = rows.ids.contiguous().numpy(), np.zeros(len(rows.spans) + 1, dtype=np.int64)
    np.cumsum(rows.spans.numpy(), out=starts[1:])
    if starts[-1] != len(tokens) or rows.spans.numpy().min(initial=0) < 0:
        raise ValueError(f"The rows' sizes do not add up to their {len(tokens):,} tokens.")
    edges = np.arange(groups + 1)
    sizes = sum(np.diff(starts.take(first + size * edges, mode="clip")) for first, size in runs)
    largest = int(np.max(sizes))
    share_rows(lambda queue: compiled(tokens, starts, queue, *scratch(largest), *args), groups, len(tokens))

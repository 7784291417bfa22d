"""Numbering across the rows of a stream, and the n-grams that repeat among them."""

import numpy as np
import torch
from torch import Tensor

from ..types import Numbering, Stream
from .jit import Array, Pointer, address, choose, clear, helper, kernel, opaque, shifted
from .ngram_table import (
    AHEAD,
    LOW_HALF,
    Entries,
    assign_ids,
    empty_table,
    enter,
    entries_in,
    fetch_early,
    lengthen,
    list_tokens,
    next_group,
    next_rank,
    number_entries,
    run_groups,
    scratch,
)


@kernel
def _number(keys: Array, rows: Array, wide: Array, narrow: Array, ids: Array, ranks: Array) -> None:
    entries = entries_in(wide, narrow)
    shift, firsts, new_id = empty_table(entries, len(wide) // 3), entries.names, 1
    for position in range(len(keys)):
        if position + AHEAD < len(keys):
            fetch_early(entries, shift, shifted(address(keys), position))
        first = rank = -1
        if keys[position] >= 0:
            ngram = enter(entries, shift, keys[position], new_id)
            firsts[new_id] = position
            first, rank = firsts[ngram], next_rank(entries, ngram, rows[position])
            new_id += ngram == new_id
        ids[position], ranks[position] = first, rank


def number(keys: Tensor, rows: Tensor) -> Numbering:
    ids, ranks = (np.empty(len(keys), dtype=np.int64) for _ in range(2))
    memory = scratch(int(np.count_nonzero(keys.numpy() >= 0)))
    _number(keys.contiguous().numpy(), rows.numpy(), *memory, ids, ranks)
    return Numbering(torch.from_numpy(ids), torch.from_numpy(ranks))


@kernel
def _count_distinct(
    tokens: Array, starts: Array, queue: Array, wide: Array, narrow: Array, order: int, out: Array
) -> None:
    entries, total, repeats = entries_in(wide, narrow), 0, 0
    end = list_tokens(entries, opaque(1), tokens, starts, opaque(0), len(starts) - 1)
    for index in range(order, end):
        total += entries.places[index] - entries.places[index - order + 1] == order - 1
    for n in range(1, order + 1):
        id_end = assign_ids(entries, end)
        repeats = end - id_end
        if n < order:
            # Only n-grams that repeat can make a longer one that does.
            new_id = 1
            for index in range(1, end):
                ngram = entries.ids[index]
                entries.names[ngram] = choose(ngram == new_id, -1, ngram)
                new_id += ngram == new_id
            end = lengthen(entries, end)
    out[0], out[1] = total - repeats, total


def count_distinct(rows: Stream, order: int) -> Tensor:
    out = np.zeros(2, dtype=np.int64)
    run_groups(_count_distinct, rows, [(0, len(rows.lengths))], 1, order, out)
    return torch.from_numpy(out)


@kernel
def _match_other_rows(
    tokens: Array, starts: Array, queue: Array, wide: Array, narrow: Array, size: int, out: Array
) -> None:
    entries, order, matches = entries_in(wide, narrow), out.shape[1], address(out)
    ids, ranks, most, second = entries.ids, entries.ranks, entries.names, entries.tally
    group = next_group(queue, opaque(-1))
    while group >= 0:
        end = list_tokens(entries, opaque(1), tokens, starts, group * size, size)
        for n in range(order):
            id_end = number_entries(entries, end)
            # An occurrence has a match if its rank is below the n-gram's second largest count in a row.
            clear(most, id_end)
            for index in range(1, end):
                ngram, count = ids[index], ranks[index] + 1
                second[ngram] = max(second[ngram], choose(count <= most[ngram], count, 0))
                most[ngram] = max(most[ngram], count)
            for index in range(1, end):
                matches[(entries.places[index] >> 32) * order + n] += ranks[index] < second[ids[index]]
            for ngram in range(1, id_end):
                entries.names[ngram] = choose(second[ngram] > 0, ngram, -1)
            end = lengthen(entries, end)
        group = next_group(queue, group)


def match_other_rows(rows: Stream, order: int, group_size: int) -> Tensor:
    out = np.zeros((len(rows.lengths), order), dtype=np.int64)
    groups = -(-len(out) // max(group_size, 1))
    run_groups(_match_other_rows, rows, [(0, group_size)], groups, group_size, out)
    return torch.from_numpy(out)


# Pairs are counted for eight right rows at once, each in one byte of a word.
_LANES, _LANE_MAX = 8, 127


@helper
def _list_items(entries: Entries, left: int, right_end: int, end: int) -> int:
    """Number the entries, and replace each rank by its item's ID, or by 0 if no right row holds it.

    The entries from `left` are the left rows'. N-grams that both sides have get names. Returns one
    past the last item.
    """
    ids, ranks, most, offsets, items = entries.ids, entries.ranks, entries.tally, entries.wide, 1
    id_end = number_entries(entries, end)
    for index in range(1, right_end):
        most[ids[index]] = max(most[ids[index]], ranks[index] + 1)
    for ngram in range(1, id_end):
        offsets[ngram] = items
        items += most[ngram]
    for index in range(1, end):
        ngram = ids[index]
        ranks[index] = choose(ranks[index] < most[ngram], offsets[ngram] + ranks[index], 0)
        entries.names[ngram] = choose((index >= left) & (most[ngram] > 0), ngram, -1)
    return items


@helper
def _add_shared(
    entries: Entries, left: int, right_end: int, end: int, first: int, width: int, out: Pointer
) -> None:
    """Add to `out[left row * width + right row - first]` the number of items that both rows hold."""
    places, items, holders = entries.places, entries.ranks, entries.wide
    clear(holders, _list_items(entries, left, right_end, end))
    # List the left rows' items that any right row holds, each with its row in the high half.
    wanted, count = entries.keys, 0
    for index in range(left, end):
        wanted[count] = places[index] & ~LOW_HALF | items[index]
        count += items[index] > 0
    # Cut that list into runs that lie in one row, and are too short to overflow a lane.
    run_starts, runs, stop = entries.tally, 0, 0
    while stop < count:
        run_starts[runs], row, limit = stop, wanted[stop] >> 32, min(count, stop + _LANE_MAX)
        runs += 1
        while stop < limit and wanted[stop] >> 32 == row:
            stop += 1
    run_starts[runs] = count

    start = 1
    while start < right_end:
        # `holders` marks, for each item, which of the next eight right rows hold it.
        lead, stop = places[start] >> 32, start
        while stop < right_end and (places[stop] >> 32) - lead < _LANES:
            holders[items[stop]] |= 1 << 8 * ((places[stop] >> 32) - lead)
            stop += 1
        for run in range(runs):
            total = 0
            for index in range(run_starts[run], run_starts[run + 1]):
                total += holders[wanted[index] & LOW_HALF]
            if total:
                counts = shifted(out, (wanted[run_starts[run]] >> 32) * width + lead - first)
                for lane in range(min(_LANES, first + width - lead)):
                    counts[lane] += (total >> 8 * lane) & _LANE_MAX
        for index in range(start, stop):
            holders[items[index]] = 0
        start = stop


@kernel
def _match_pairs(
    tokens: Array, starts: Array, queue: Array, wide: Array, narrow: Array,
    first_left: int, height: int, out: Array,
) -> None:  # fmt: skip
    """The right rows come first. `first_left` is 0 if they are the left rows too."""
    entries, (order, left_rows, width) = entries_in(wide, narrow), out.shape
    group = next_group(queue, opaque(-1))
    while group >= 0:
        first = group * width
        end = list_tokens(entries, opaque(1), tokens, starts, first, width)
        if first_left:
            end = list_tokens(entries, end, tokens, starts, first_left + group * height, height)
        for n in range(order):
            left = 1
            while left < end and entries.places[left] >> 32 < first_left:
                left += 1
            matches = shifted(address(out), (n * left_rows - first_left) * width)
            _add_shared(entries, left, left if first_left else end, end, first, width, matches)
            end = lengthen(entries, end)
        group = next_group(queue, group)


def match_pairs(rows: Stream, order: int, groups: int, height: int, width: int) -> Tensor:
    out = np.zeros((order, groups * height, width), dtype=np.int64)
    first_left = len(rows.lengths) - groups * height
    if out.size:
        runs = [(0, width), (first_left, height)] if first_left else [(0, width)]
        run_groups(_match_pairs, rows, runs, groups, first_left, height, out)
    return torch.from_numpy(out)

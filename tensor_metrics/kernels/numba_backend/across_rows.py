"""Numbering, look-up and matches across the rows of a stream."""

import numpy as np
import torch
from torch import Tensor

from ..contract import MAX_ORDER, Numbering, Stream
from .entries import (
    LOW_HALF,
    Entries,
    entries_in,
    lengthen,
    list_tokens,
    next_group,
    number_entries,
    run_groups,
    scratch,
)
from .jit import Array, Pointer, address, choose, clear, helper, kernel, opaque, shifted

# Pairs are counted for eight right rows at once, each in one byte of a word.
_LANES, _LANE_MAX = 8, 127
# Rows meet a pool in groups of about this many tokens, which look up each n-gram once.
_POOL_GROUP_TOKENS = 4096


@kernel
def _number(keys: Array, rows: Array, wide: Array, narrow: Array, ids: Array, ranks: Array) -> None:
    entries, end = entries_in(wide, narrow), 1
    for position in range(len(keys)):
        entries.keys[end], entries.places[end] = keys[position], (rows[position] << 32) | position
        end += keys[position] >= 0
        ids[position] = ranks[position] = -1
    number_entries(entries, end)
    firsts, new_id = entries.names, 1
    for index in range(1, end):
        firsts[new_id] = position = entries.places[index] & LOW_HALF
        ids[position], ranks[position] = firsts[entries.ids[index]], entries.ranks[index]
        new_id += entries.ids[index] == new_id


def number(keys: Tensor, rows: Tensor) -> Numbering:
    ids, ranks = (np.empty(len(keys), dtype=np.int64) for _ in range(2))
    _number(keys.numpy(), rows.numpy(), *scratch(int(np.count_nonzero(keys.numpy() >= 0))), ids, ranks)
    return Numbering(torch.from_numpy(ids), torch.from_numpy(ranks))


@kernel
def _match_other_rows(
    tokens: Array, starts: Array, queue: Array, wide: Array, narrow: Array, size: int, out: Array
) -> None:
    entries, order, matches = entries_in(wide, narrow), out.shape[1], address(out)
    ids, ranks, most, second = entries.ids, entries.ranks, entries.names, entries.tally
    group = next_group(queue, opaque(-1))
    while group >= 0:
        first = group * size
        end = list_tokens(
            entries, opaque(1), address(tokens), address(starts), first, min(size, len(out) - first)
        )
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
    run_groups(
        _match_other_rows, rows, [(0, group_size)], -(-len(out) // max(group_size, 1)), group_size, out
    )
    return torch.from_numpy(out)


@helper
def _list_items(entries: Entries, left: int, right_end: int, end: int) -> int:
    """Turn `ranks` into IDs of "the k-th occurrence of an n-gram in a row", or 0 if no right row has it.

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
    # Cut the left entries into runs that lie in one row, and are too short to overflow a lane.
    run_starts, runs = entries.tally, 0
    while left < end:
        run_starts[runs], row, limit = left, places[left] >> 32, min(end, left + _LANE_MAX)
        runs += 1
        while left < limit and places[left] >> 32 == row:
            left += 1
    run_starts[runs] = end

    start = 1
    while start < right_end:
        lead, stop = places[start] >> 32, start
        while stop < right_end and (places[stop] >> 32) - lead < _LANES:
            holders[items[stop]] |= 1 << 8 * ((places[stop] >> 32) - lead)
            stop += 1
        for run in range(runs):
            total = 0
            for index in range(run_starts[run], run_starts[run + 1]):
                total = opaque(total + holders[items[index]])
            if total:
                counts = shifted(out, (places[run_starts[run]] >> 32) * width + lead - first)
                for lane in range(min(_LANES, first + width - lead)):
                    counts[lane] += (total >> 8 * lane) & _LANE_MAX
        for index in range(start, stop):
            holders[items[index]] = 0
        start = stop


@kernel
def _match_pairs(
    tokens: Array,
    starts: Array,
    queue: Array,
    wide: Array,
    narrow: Array,
    first_left: int,
    height: int,
    out: Array,
) -> None:
    entries, (order, left_rows, width) = entries_in(wide, narrow), out.shape
    group = next_group(queue, opaque(-1))
    while group >= 0:
        first = group * width
        end = list_tokens(entries, opaque(1), address(tokens), address(starts), first, width)
        if first_left:
            end = list_tokens(
                entries, end, address(tokens), address(starts), first_left + group * height, height
            )
        for n in range(order):
            left = 1
            while left < end and entries.places[left] >> 32 < first_left:
                left += 1
            matches = shifted(address(out), (n * left_rows - first_left) * width)
            _add_shared(entries, left, left if first_left else end, end, first, width, matches)
            end = lengthen(entries, end)
        group = next_group(queue, group)


def match_pairs(rows: Stream, order: int, groups: int, height: int, width: int) -> Tensor:
    out, first_left = (
        np.zeros((order, groups * height, width), dtype=np.int64),
        len(rows.lengths) - groups * height,
    )
    if out.size:
        runs = [(0, width), (first_left, height)] if first_left else [(0, width)]
        run_groups(_match_pairs, rows, runs, groups, first_left, height, out)
    return torch.from_numpy(out)


def _by_order(tensors: list[Tensor]) -> tuple[Array, ...]:
    """A tuple of one length whatever the order, since each length would compile again."""
    arrays = [tensor.contiguous().numpy() for tensor in tensors]
    return (*arrays, *arrays[:1] * (MAX_ORDER - len(arrays)))


@helper
def _look_up(entries: Entries, end: int, ascending: Array) -> None:
    """Number the entries, and name each ID by the index of its key in `ascending`, or -1."""
    id_end, known, size = number_entries(entries, end), address(ascending), len(ascending)
    keys, found = entries.keys, entries.wide
    clear(found, id_end)
    # All the binary searches take each step together, so that their cache misses overlap.
    while size > 1:
        half = size >> 1
        for ngram in range(1, id_end):
            found[ngram] += choose(known[found[ngram] + half] <= keys[ngram], half, 0)
        size -= half
    for ngram in range(1, id_end):
        entries.names[ngram] = choose(known[found[ngram]] == keys[ngram], found[ngram], -1)


@kernel
def _match_pool(
    tokens: Array,
    starts: Array,
    queue: Array,
    wide: Array,
    narrow: Array,
    size: int,
    keys: Array,
    most: Array,
    out: Array,
) -> None:
    entries, order, matches = entries_in(wide, narrow), out.shape[1], address(out)
    group = next_group(queue, opaque(-1))
    while group >= 0:
        first = group * size
        end = list_tokens(
            entries, opaque(1), address(tokens), address(starts), first, min(size, len(out) - first)
        )
        for n in range(order):
            _look_up(entries, end, keys[n])
            limits = address(most[n])
            for index in range(1, end):
                limit = limits[max(entries.names[entries.ids[index]], 0)]
                matches[(entries.places[index] >> 32) * order + n] += entries.ranks[index] < limit
            end = lengthen(entries, end)
        group = next_group(queue, group)


def match_pool(rows: Stream, keys: list[Tensor], most: list[Tensor]) -> Tensor:
    out = np.zeros((len(rows.lengths), len(keys)), dtype=np.int64)
    size = 1 + len(out) * _POOL_GROUP_TOKENS // (len(rows.ids) + 1)
    run_groups(
        _match_pool, rows, [(0, size)], -(-len(out) // size), size, _by_order(keys), _by_order(most), out
    )
    return torch.from_numpy(out)


@kernel
def _weighted_matches(
    tokens: Array, starts: Array, queue: Array, wide: Array, narrow: Array, lengths: Array,
    samples: int, per_sample: int, keys: Array, squares: Array, out: Array,
) -> None:  # fmt: skip
    entries = entries_in(wide, narrow)
    ids, ranks, in_pred = entries.ids, entries.ranks, entries.tally
    sample = next_group(queue, opaque(-1))
    while sample >= 0:
        first = samples + sample * per_sample
        end = list_tokens(entries, opaque(1), address(tokens), address(starts), sample, opaque(1))
        end = list_tokens(entries, end, address(tokens), address(starts), first, per_sample)
        for n in range(out.shape[2]):
            _look_up(entries, end, keys[n])
            size, square, index, new_id = len(keys[n]), address(squares[n]), 1, 1
            for side in range(1 + per_sample):
                row, product, norm = first + side - 1 if side else sample, 0.0, 0.0
                dropped = max(lengths[row] - n, 0)
                while index < end and entries.places[index] >> 32 == row:
                    ngram, rank = ids[index], ranks[index]
                    name = entries.names[ngram]
                    weight = square[choose((name >= 0) & (name < size), name, 0)]
                    in_pred[ngram] += side == 0
                    # An n-gram that the corpus lacks gets a name of its own if it repeats in the sample.
                    entries.names[ngram] = choose((name < 0) & (ngram < new_id), size + ngram, name)
                    new_id += ngram == new_id
                    # Each occurrence adds what it makes its n-gram's term grow by: (k + 1)² - k² is 2k + 1.
                    norm += weight * (2 * rank + 1)
                    product += weight * choose(rank < in_pred[ngram], 2 * rank + 1, in_pred[ngram])
                    index, dropped = index + 1, dropped - 1
                # An n-gram that has no entry occurs once in the sample, and not in `keys`.
                out[0, row, n], out[1, row, n] = product, norm + dropped * square[0]
            end = lengthen(entries, end)
        sample = next_group(queue, sample)


def weighted_matches(
    rows: Stream, samples: int, per_sample: int, keys: list[Tensor], squares: list[Tensor]
) -> tuple[Tensor, Tensor]:
    out, runs = np.empty((2, len(rows.lengths), len(keys))), [(0, 1), (samples, per_sample)]
    arguments = rows.lengths.numpy(), samples, per_sample, _by_order(keys), _by_order(squares), out
    run_groups(_weighted_matches, rows, runs, samples, *arguments)
    return torch.from_numpy(out[0]), torch.from_numpy(out[1])

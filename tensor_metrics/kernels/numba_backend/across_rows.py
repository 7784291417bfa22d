"""Numbering across the rows of a stream, and the n-grams that repeat among them."""

import numpy as np
import torch
from torch import Tensor

from ..contract import Numbering, Stream
from .jit import Array, address, choose, clear, kernel, opaque, shifted
from .ngram_table import (
    AHEAD,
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

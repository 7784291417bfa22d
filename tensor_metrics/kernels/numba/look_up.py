"""Matches that look n-grams up in an index: a pool's counts, or a corpus's weights."""

import numpy as np
import torch
from torch import Tensor

from ..types import MAX_ORDER, Stream
from .jit import Array, address, choose, clear, helper, kernel, opaque
from .ngram_table import Entries, entries_in, lengthen, list_tokens, next_group, number_entries, run_groups

# Rows meet a pool in groups of about this many tokens, which look up each n-gram once.
_POOL_GROUP_TOKENS = 4096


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
    tokens: Array, starts: Array, queue: Array, wide: Array, narrow: Array,
    size: int, keys: Array, most: Array, out: Array,
) -> None:  # fmt: skip
    entries, order, matches = entries_in(wide, narrow), out.shape[1], address(out)
    group = next_group(queue, opaque(-1))
    while group >= 0:
        end = list_tokens(entries, opaque(1), tokens, starts, group * size, size)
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
    groups = -(-len(out) // size)
    run_groups(_match_pool, rows, [(0, size)], groups, size, _by_order(keys), _by_order(most), out)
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
        end = list_tokens(entries, opaque(1), tokens, starts, sample, opaque(1))
        end = list_tokens(entries, end, tokens, starts, first, per_sample)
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

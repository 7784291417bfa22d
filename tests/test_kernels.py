"""Every back end against naive counters, exactly."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import use_backend
from tensor_metrics.inputs.batch import Batch
from tensor_metrics.inputs.rule import token_rule
from tensor_metrics.inputs.units import AsGiven
from tensor_metrics.kernels.across_rows import number
from tensor_metrics.kernels.per_sample import count_ngrams, lcs

from . import oracles
from .inputs import RULE, batches, padded, similar_rows


def as_batch(preds, target, device):
    return Batch(padded(preds, device), padded(target, device)).sides(AsGiven(token_rule(**RULE)))


def clean_sides(preds, target):
    count = max(map(len, target))
    for row, references in zip(preds, target, strict=True):
        references = references + [[]] * (count - len(references))
        yield oracles.clean(row), [oracles.clean(each, oracles.UNKNOWN_TARGET) for each in references]


def check_counts(preds, target, order, device):
    counts = count_ngrams(as_batch(preds, target, device), order, flags=True)
    for index, (row, references) in enumerate(clean_sides(preds, target)):
        assert counts.lengths[index].tolist() == [len(row), *map(len, references)]
        for n in range(order):
            flags = oracles.match_flags(row, references, n + 1)
            assert counts.values[index, n] == sum(flags)
            marks = ((counts.flags[index] >> n) & 1).tolist()
            assert marks == flags + [0] * (len(marks) - len(flags))


def check_lcs(preds, target, device):
    expected = [[[oracles.lcs(row, each)] for each in rows] for row, rows in clean_sides(preds, target)]
    assert lcs(as_batch(preds, target, device)).values.tolist() == expected


@given(batch=batches(max_size=2), order=st.integers(1, 6))
def test_counts_and_flags(device, batch, order):
    check_counts(*batch, order, device)


@given(batch=batches(max_size=2))
def test_counts_for_each_reference(device, batch):
    expected = [
        [[sum(oracles.match_flags(row, [each], n)) for n in (1, 2, 3)] for each in references]
        for row, references in clean_sides(*batch)
    ]
    assert count_ngrams(as_batch(*batch, device), 3, each_reference=True).values.tolist() == expected


@given(batch=batches(max_size=2))
def test_lcs(device, batch):
    check_lcs(*batch, device)


def triton_sizes():
    ngrams = pytest.importorskip("tensor_metrics.kernels.triton_backend.ngrams")
    return {"word": 32 - 3, "owned": ngrams.BLOCK - 3, "tile": ngrams.BLOCK, "tiles": 2 * (ngrams.BLOCK - 3)}


@pytest.mark.parametrize("offset", [-1, 0, 1])
@pytest.mark.parametrize("size", ["word", "owned", "tile", "tiles"])
def test_counts_around_tile_sizes(device, size, offset):
    length = triton_sizes()[size] + offset
    check_counts(*similar_rows(1, length, length, words=3, references=1, exact_length=True), 4, device)


@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_rule_around_its_block_size(device, offset):
    edge = pytest.importorskip("tensor_metrics.kernels.triton_backend.rule").BLOCK + offset
    preds = [
        [1] * edge + [3, 4, 1, 3],
        [3] + [0] * (edge - 1) + [1, 4] + [0] * 600 + [3],
        [0] * (edge - 1) + [3, 4, 5],
    ]
    check_counts(preds, [[row[::-1]] for row in preds], 2, device)


def test_highest_order_and_one_repeated_token(device):
    check_counts([[3] * 130], [[[3] * 40, [3] * 20 + [4]]], 16, device)


@pytest.mark.parametrize("length", [31, 32, 33, 61, 62, 63, 64, 65, 124, 125, 127, 128, 129])
def test_lcs_around_word_sizes(device, length):
    check_lcs(*similar_rows(1, length, length, words=4, references=1, exact_length=True), device)


@pytest.mark.parametrize("offset", [0, 1, 1030])
def test_lcs_carries_between_strips(device, offset):
    length = 32 * pytest.importorskip("tensor_metrics.kernels.triton_backend.lcs").WORDS + offset
    # Rare words, so that the subsequence is spread over the whole prediction.
    (row,), _ = similar_rows(1, length, words=900, exact_length=True)
    check_lcs([row], [[row[::-90] + row[::70] + row[-3:]]], device)


@given(entries=st.lists(st.tuples(st.integers(0, 3), st.sampled_from([-1, -5, 0, 7, 2**40, 2**63 - 1]))))
def test_numbering(device, entries):
    entries.sort(key=lambda entry: entry[0])
    rows, keys = ([entry[field] for entry in entries] for field in (0, 1))
    ids, ranks = number(*(torch.tensor(each, dtype=torch.int64, device=device) for each in (keys, rows)))
    assert ids.tolist() == [keys.index(key) if key >= 0 else -1 for key in keys]
    assert ranks.tolist() == [
        entries[:at].count(entry) if entry[1] >= 0 else -1 for at, entry in enumerate(entries)
    ]


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize(("count", "length", "words"), [(700, 200, 30), (2, 140_000, 50_000)])
def test_sizes_that_take_threads_and_blocks(backend, count, length, words, two_threads):
    with use_backend(backend):
        check_counts(*similar_rows(count, length, words=words, exact_length=count == 2), 3, "cpu")

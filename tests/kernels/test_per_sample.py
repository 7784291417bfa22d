"""Every back end against naive counters, exactly."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import use_backend
from tensor_metrics.batch.batch import Batch
from tensor_metrics.batch.tokenization import AsGiven
from tensor_metrics.kernels.across_rows import number
from tensor_metrics.kernels.backend import select
from tensor_metrics.kernels.per_sample import align, count_ngrams, lcs
from tensor_metrics.tokenizer.padding_and_eos import token_rule
from tests.helpers import oracles
from tests.helpers.inputs import RULE, batches, padded, similar_rows


def as_batch(preds, target, device):
    return Batch(AsGiven(token_rule(**RULE)), padded(preds, device), padded(target, device)).sides()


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


def naive_edits(first, second):
    above = list(range(len(second) + 1))
    for token in first:
        row = [above[0] + 1]
        for column, other in enumerate(second):
            row.append(min(above[column] + (token != other), above[column + 1] + 1, row[-1] + 1))
        above = row
    return above[-1]


def check_edits(preds, target, device):
    counts = select(torch.device(device), "edits").edits(as_batch(preds, target, device))
    sides = list(clean_sides(preds, target))
    assert counts.values.tolist() == [[[naive_edits(row, each)] for each in rows] for row, rows in sides]
    assert counts.lengths.tolist() == [[len(row), *map(len, rows)] for row, rows in sides]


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


@given(batch=batches(max_size=2))
def test_edits(device, batch):
    check_edits(*batch, device)


def test_edits_of_empty_rows_and_unknown_tokens(device):
    batch = as_batch([[3, 4, 5], [], [], [2, 3, 2]], [[[]], [[3, 4]], [[]], [[2, 3, 2]]], device)
    assert select(torch.device(device), "edits").edits(batch).values.flatten().tolist() == [3, 2, 0, 2]


# The Triton kernels' sizes, written out so that the other back ends' cases run without Triton.
FLAG_BLOCK, SMALL_BLOCK, LARGE_BLOCK, WAVEFRONT_BLOCK, SHORT_STRIP, STRIP = 64, 64, 1024, 128, 256, 1024
RANK_BLOCK, MEDIUM_BLOCK = 32, 256


def test_the_sizes_tested_are_tritons():
    pytest.importorskip("triton")
    from tensor_metrics.kernels.triton import lcs_and_edits as wavefront
    from tensor_metrics.kernels.triton import ngrams
    from tensor_metrics.kernels.triton.align import RANK_BLOCK as tritons_rank_block

    blocks = ngrams.FLAG_BLOCK.value, ngrams.SMALL_BLOCK, ngrams.LARGE_BLOCK, wavefront.BLOCK.value
    assert blocks == (FLAG_BLOCK, SMALL_BLOCK, LARGE_BLOCK, WAVEFRONT_BLOCK)
    assert (tritons_rank_block.value, ngrams.MEDIUM_BLOCK) == (RANK_BLOCK, MEDIUM_BLOCK)
    strips = [wavefront.WORDS.value * bits.value for bits in (wavefront.SHORT_WORD, wavefront.LONG_WORD)]
    assert strips == [SHORT_STRIP, STRIP]


@pytest.mark.parametrize("offset", [-1, 0, 1])
@pytest.mark.parametrize("size", [FLAG_BLOCK, LARGE_BLOCK])
def test_counts_around_tile_sizes(device, size, offset):
    length = size + offset
    (row,), ((reference,),) = similar_rows(1, length, length, words=3, references=1, exact_length=True)
    check_counts([row], [[(reference + row)[:length]]], 4, device)


def test_more_rows_than_columns(device):
    """Triton takes these in small programs, and the longest rows in two blocks."""
    preds, target = similar_rows(3, SMALL_BLOCK + 1, words=5, exact_length=True)
    check_counts(preds + [[]] * 70, target + [[[]]] * 70, 3, device)


def test_counts_of_many_distinct_tokens(device):
    """Enough keys to collide in any hash table, and some that differ only in their high bits."""
    (row,), (references,) = similar_rows(1, 4200, words=5000, exact_length=True)
    row, *references = ([token << token % 50 for token in each] for each in (row, *references))
    check_counts([row], [references], 2, device)


@pytest.mark.parametrize("offset", [-1, 0, 1])
@pytest.mark.parametrize("block", [WAVEFRONT_BLOCK, LARGE_BLOCK])
def test_rule_around_its_block_size(device, block, offset):
    edge = block + offset
    preds = [
        [1] * edge + [3, 4, 1, 3],
        [3] + [0] * (edge - 1) + [1, 4] + [0] * 600 + [3],
        [0] * (edge - 1) + [3, 4, 5],
    ]
    target = [[row[::-1]] for row in preds]
    if block == LARGE_BLOCK:
        check_counts(preds, target, 2, device)
    else:
        check_lcs(preds, target, device)


def naive_alignment(row, reference, classes):
    """From the last token back, each takes the last free one that is equal, and then that has its class."""
    partners = {}
    for key in (lambda token: token, classes.get):
        for place, token in reversed(list(enumerate(row))):
            free = set(range(len(reference))) - set(partners.values())
            equal = [at for at in free if key(reference[at]) == key(token) is not None]
            if equal and place not in partners:
                partners[place] = max(equal)
    return [len(partners), sum(partners.get(place - 1) != partner - 1 for place, partner in partners.items())]


@pytest.mark.parametrize(
    ("length", "words"),
    [(RANK_BLOCK - 1, 3), (RANK_BLOCK, 9), (RANK_BLOCK + 1, 40), (200, 1), (MEDIUM_BLOCK + 1, 100)],
)
def test_alignment_around_tile_sizes(device, length, words):
    (row,), (references,) = similar_rows(1, length, length, words, exact_length=True)
    references[1] = references[1][::-1][:length]
    classes = torch.arange(30) % 4
    expected = [naive_alignment(row, each, dict(enumerate(classes.tolist()))) for each in references]
    assert align(as_batch([row], [references], device), classes).values.tolist() == [expected]


def test_highest_order_and_one_repeated_token(device):
    check_counts([[3] * 130], [[[3] * 40, [3] * 20 + [4]]], 16, device)


@pytest.mark.parametrize("length", [31, 32, 33, 61, 62, 63, 64, 65, 124, 125, 127, 128, 129])
def test_lcs_around_word_sizes(device, length):
    check_lcs(*similar_rows(1, length, length, words=4, references=1, exact_length=True), device)


@pytest.mark.parametrize("length", [31, 32, 33, 61, 62, 63, 64, 65, 124, 125])
def test_edits_around_word_sizes(device, length):
    (row,), ((reference,),) = similar_rows(1, length, length, words=4, references=1, exact_length=True)
    check_edits([row], [[reference, reference[::5]]], device)


@pytest.mark.parametrize(
    ("length", "shift"),
    [(SHORT_STRIP, 0), (SHORT_STRIP + 1, 0), (STRIP, 0), (STRIP + 1, 0), (2 * STRIP + 6, 0), (600, 32)],
)
@pytest.mark.parametrize("check", [check_lcs, check_edits], ids=["lcs", "edits"])
def test_carries_between_strips(device, check, length, shift):
    # Rare words, so that the subsequence is spread over the whole prediction.
    (row,), _ = similar_rows(1, length, words=900, exact_length=True)
    row = [token << shift for token in row]
    check([row], [[row[::-90] + row[::70] + row[-3:]]], device)


@pytest.mark.parametrize("check", [check_lcs, check_edits], ids=["lcs", "edits"])
@pytest.mark.parametrize("wide", [2**32 + 3, 2**32 - 1, 2**32 - 2])
def test_a_wide_id_on_one_side_equals_no_narrow_one(device, check, wide):
    check([[3, 2, wide], [3, 2]], [[[3, 3, 2]], [[wide, 3]]], device)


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

"""The kernels that compare rows with each other, against naive counts and outside oracles."""

import math
import pickle
import random
import tracemalloc
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from tensor_metrics import use_backend
from tensor_metrics.kernels.across_rows import (
    count_distinct,
    index_frequencies,
    index_pool,
    join,
    match_other_rows,
    match_pairs,
    match_pool,
    number,
    stream,
    stream_both,
    weighted_matches,
)
from tensor_metrics.kernels.backend import HOST
from tensor_metrics.kernels.rouge_lsum import lcs_union
from tensor_metrics.kernels.types import MAX_ORDER, SEPARATOR, UNKNOWN, Roles, Rows, Sides, Stream
from tests.helpers.gpu import fewer_if_interpreted, is_interpreted

UNK, NEWLINE = 0, 999
ROLES = Roles((UNK, NEWLINE), (UNKNOWN, SEPARATOR))
QUICK = settings(max_examples=settings.default.max_examples // 2)
ROW = st.lists(st.sampled_from([UNK, 1, 1, 2, 2, 3, 2**40]), max_size=12)


def ragged(rows, per_sample=1, device="cpu"):
    ids = torch.tensor([token for row in rows for token in row], dtype=torch.int64, device=device)
    bounds = np.cumsum([0, *map(len, rows)])
    width = max(map(len, rows), default=0)
    return Rows(ids, len(rows) // per_sample, per_sample, width, bounds).never_empty()


def streamed(rows, device="cpu"):
    return stream(ragged(rows, device=device), ROLES)


def flat(groups):
    return [row for group in groups for row in group]


def grams(row, n):
    """Each unknown token differs from every other."""
    row = [object() if token == UNK else token for token in row]
    return Counter(tuple(row[start : start + n]) for start in range(len(row) - n + 1))


def sentences(count, seed, longest=20, words=30):
    generator = random.Random(seed)
    odds = [1 / word for word in range(1, words)]
    return [generator.choices(range(1, words), odds, k=generator.randint(0, longest)) for _ in range(count)]


def in_groups(rows, size):
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def indexed(corpus, order=4, device="cpu"):
    owners = torch.tensor([image for image, rows in enumerate(corpus) for _ in rows], device=device)
    return index_frequencies(streamed(flat(corpus), device), owners, len(corpus), order)


def weigh(preds, target, frequencies):
    sides = (streamed(rows, frequencies.device) for rows in (preds, flat(target)))
    return weighted_matches(*sides, len(target[0]), frequencies)


@QUICK
@given(
    st.lists(st.lists(ROW, min_size=1, max_size=3), min_size=1, max_size=5),
    st.lists(st.tuples(ROW, st.tuples(ROW, ROW)), min_size=1, max_size=4),
    st.integers(1, 5),
)
@fewer_if_interpreted
def test_weighted_matches_equal_naive_ones(device, corpus, batch, order):
    preds, target = zip(*batch, strict=True)
    products, pred_norms, norms = weigh(preds, target, indexed(corpus, order, device))
    assert products.shape == norms.shape == (len(batch), 2, order)
    assert pred_norms.shape == (len(batch), order)
    for n in range(order):
        df = Counter(gram for rows in corpus for gram in {gram for row in rows for gram in grams(row, n + 1)})

        def weights(row, n=n, df=df):
            counts = grams(row, n + 1).items()
            return {gram: count * math.log(len(corpus) / max(1, df[gram])) for gram, count in counts}

        for sample, (pred, references) in enumerate(batch):
            ours = weights(pred)
            assert pred_norms[sample, n].item() == pytest.approx(sum(w * w for w in ours.values()))
            for index, theirs in enumerate(map(weights, references)):
                product = sum(min(ours.get(gram, 0), w) * w for gram, w in theirs.items())
                assert products[sample, index, n].item() == pytest.approx(product)
                assert norms[sample, index, n].item() == pytest.approx(sum(w * w for w in theirs.values()))


def test_weighted_matches_give_pycocoevalcap_scores(device, two_threads):
    cider = pytest.importorskip("pycocoevalcap.cider.cider")
    images = 6 if is_interpreted() else 900
    preds, target = sentences(images, 0), in_groups(sentences(3 * images, 1), 3)
    texts = [
        {image: [" ".join(map(str, row)) for row in rows] for image, rows in enumerate(side)}
        for side in (target, in_groups(preds, 1))
    ]
    frequencies = pickle.loads(pickle.dumps(indexed(target, device=device).to(HOST))).to(torch.device(device))
    products, pred_norms, norms = (part.cpu() for part in weigh(preds, target, frequencies))
    bigrams = [torch.tensor([max(len(row) - 1, 0.0) for row in rows]) for rows in (preds, flat(target))]
    penalty = torch.exp(-((bigrams[0][:, None] - bigrams[1].view(-1, 3)).double() ** 2) / 72)
    cosines = (products / (pred_norms[:, None] * norms).sqrt()).nan_to_num()
    scores = 10 * (cosines.mean(2) * penalty).mean(1)
    np.testing.assert_allclose(scores, cider.Cider().compute_score(*texts)[1], atol=1e-12)


def test_a_weighted_row_ignores_its_batch_to_the_last_bit(device):
    images = 3 if is_interpreted() else 60
    preds, target = sentences(images, 2, 150), in_groups(sentences(2 * images, 3, 150), 2)
    frequencies = indexed(target, device=device)
    together = weigh(preds, target, frequencies)
    for row in range(images):
        alone = weigh([preds[row]], [target[row]], frequencies)
        assert all(torch.equal(one[0], many[row]) for one, many in zip(alone, together, strict=True))


def test_weighted_matches_read_nothing_back():
    frequencies = indexed(in_groups(sentences(20, 4), 2)).to(torch.device("meta"))
    parts = weigh(sentences(3, 5), in_groups(sentences(6, 6), 2), frequencies)
    assert [(part.shape, part.dtype, part.is_meta) for part in parts] == [
        (shape, torch.float64, True) for shape in ((3, 2, 4), (3, 4), (3, 2, 4))
    ]


def clipped(row, others, n):
    most = Counter()
    for other in others:
        most |= grams(other, n)
    return (grams(row, n) & most).total()


def check_other_rows(rows, order, size, device):
    expected = [
        [clipped(row, group[:at] + group[at + 1 :], n + 1) for n in range(order)]
        for group in in_groups(rows, size)
        for at, row in enumerate(group)
    ]
    assert match_other_rows(streamed(rows, device), order, size).tolist() == expected


def check_pairs(left, right, order, groups, device):
    rows = streamed(left, device)
    matches = match_pairs(rows, rows if left is right else streamed(right, device), order, groups)
    for n in range(order):
        sides = (
            in_groups([grams(row, n + 1) for row in side], len(side) // groups) for side in (left, right)
        )
        expected = [
            [(one & other).total() for other in others]
            for ones, others in zip(*sides, strict=True)
            for one in ones
        ]
        assert matches[n].tolist() == expected


@QUICK
@given(st.lists(ROW, min_size=1, max_size=9), st.integers(1, 5), st.integers(1, 9))
def test_other_rows(device, rows, order, size):
    check_other_rows(rows, order, size, device)


@QUICK
@given(st.data(), st.integers(1, 3), st.integers(1, 4), st.booleans())
def test_pairs(device, data, groups, order, same):
    sizes = [groups * data.draw(st.integers(1, most)) for most in (10, 3)]
    right, left = (data.draw(st.lists(ROW, min_size=size, max_size=size)) for size in sizes)
    check_pairs(right if same else left, right, order, groups, device)


def test_pairs_with_more_matches_than_a_byte_holds(device):
    rows = [[1] * length for length in (126, 127, 128, 0, 255, 256, 257, 700, 1, 300)]
    check_pairs(rows, rows, 2, 1, device)
    check_pairs(rows[::-1], rows, MAX_ORDER, 1, device)


@QUICK
@given(st.lists(ROW, min_size=1, max_size=6), st.integers(1, 5))
def test_distinct(device, rows, order):
    known = [tuple(row[at : at + order]) for row in rows for at in range(len(row) - order + 1)]
    known = [gram for gram in known if UNK not in gram]
    tokens = streamed(rows, device)
    assert count_distinct(tokens, order).tolist() == [len(set(known)), len(known)]


@QUICK
@given(st.lists(ROW, min_size=1, max_size=5), st.lists(ROW, min_size=1, max_size=5), st.integers(1, 5))
def test_pool(device, rows, references, order):
    pool = index_pool(streamed(references, device), order)
    expected = [[clipped(row, references, n + 1) for n in range(order)] for row in rows]
    assert match_pool(streamed(rows, device), pool).tolist() == expected


def test_a_pool_keeps_the_layout_that_saved_state_is_checked_against(device):
    pool = index_pool(streamed([[7, 3, 7, 3], [UNK, 5, 7]], device), 3)
    assert [keys.tolist() for keys in pool.keys] == [
        [-1, 3, 5, 7],
        [-1, 1 << 32 | 3, 2 << 32 | 3, 3 << 32 | 1],
        [-1, 1 << 32 | 3, 3 << 32 | 1],
    ]
    assert [most.tolist() for most in pool.most] == [[0, 2, 1, 2], [0, 1, 1, 2], [0, 1, 1]]


@pytest.mark.parametrize("groups", [1, 250])
def test_sizes_that_take_threads_and_large_tables(groups, two_threads):
    rows, few = sentences(4000, 7, 30, 300), sentences(250, 8)
    results = []
    for backend in ("numba", "torch"):
        with use_backend(backend):
            left, right = streamed(rows), streamed(few)
            pool = index_pool(left, 3)
            results.append(
                [
                    match_other_rows(left, 3, len(rows) // groups),
                    match_pairs(right, left, 2, groups),
                    match_pool(left, index_pool(right, 3)),
                    count_distinct(left, 3),
                    *pool.keys,
                    *pool.most,
                ]
            )
    assert all(map(torch.equal, *results))


@pytest.mark.parametrize(
    "words", [[7], [1, 2], [word << 44 for word in range(1, 200)], [2**63 - word for word in range(1, 200)]],
    ids=["one token", "two tokens", "high bits", "the highest IDs"],
)  # fmt: skip
def test_awkward_tokens_in_rows_around_the_block_sizes(device, words):
    generator = random.Random(0)
    rows = [generator.choices(words, k=length) for length in (63, 64, 65, 129)]
    rows[3][:40] = rows[2][:40]
    check_other_rows(rows, 3, 4, device)
    pool, tokens = index_pool(streamed(rows[2:3], device), 3), streamed(rows, device)
    assert match_pool(tokens, pool).tolist() == [
        [clipped(row, rows[2:3], n) for n in (1, 2, 3)] for row in rows
    ]
    every = sum((grams(row, MAX_ORDER) for row in rows), Counter())
    assert count_distinct(tokens, MAX_ORDER).tolist() == [len(every), every.total()]


def test_no_rows(device):
    none, some = Stream(*torch.zeros(3, 0, dtype=torch.int64, device=device)), streamed([[1, 2]], device)
    assert match_other_rows(none, 2, 2).shape == match_pool(none, index_pool(some, 2)).shape == (0, 2)
    assert match_pairs(none, some, 2, 1).shape == (2, 0, 1)
    assert match_pairs(some, none, 2, 1).shape == (2, 1, 0)
    assert count_distinct(none, 2).tolist() == [0, 0]
    parts = weighted_matches(none, none, 3, indexed([[[1]], [[2]]], 4, device))
    assert [part.shape for part in parts] == [(0, 3, 4), (0, 4), (0, 3, 4)]


def test_matches_read_nothing_back():
    rows = sentences(6, 9)
    pool = index_pool(streamed(rows), 3)
    pool, tokens = pool._make([each.to("meta") for each in field] for field in pool), streamed(rows, "meta")
    assert match_other_rows(tokens, 3, 2).shape == match_pool(tokens, pool).shape == (6, 3)
    assert count_distinct(tokens, 3).shape == (2,)


def check_union(preds, target, device):
    scorer = RougeScorer(["rougeLsum"], tokenizer=SimpleNamespace(tokenize=str.split))
    counts = lcs_union(Sides(ragged(preds, 1, device), ragged(flat(target), len(target[0]), device), ROLES))

    def text(row, unknown):
        return " ".join({UNK: unknown, NEWLINE: "\n"}.get(token, str(token)) for token in row)

    for sample, (pred, references) in enumerate(zip(preds, target, strict=True)):
        lengths = [len(row) - row.count(NEWLINE) for row in (pred, *references)]
        recalls = [scorer.score(text(row, "a"), text(pred, "b"))["rougeLsum"].recall for row in references]
        assert counts.lengths[sample].tolist() == lengths
        hits = [[round(recall * length)] for recall, length in zip(recalls, lengths[1:], strict=True)]
        assert counts.values[sample].tolist() == hits


SUMMARY = st.lists(st.sampled_from([UNK, NEWLINE, 1, 1, 2, 2, 3, 2**40]), max_size=20)


@QUICK
@given(st.lists(st.tuples(SUMMARY, st.tuples(SUMMARY, SUMMARY)), min_size=1, max_size=3))
def test_union_equals_rouge_score(device, batch):
    check_union(*zip(*batch, strict=True), device)


@pytest.mark.parametrize("words", [3, 40, 400])
def test_union_with_sentences_around_word_sizes(words):
    generator = random.Random(words)

    def summary(count):
        sizes = generator.choices([0, 1, 2, 5, 17, 30, 31, 33, 60, 61, 62, 63, 123, 124, 125, 190], k=count)
        return flat([*generator.choices(range(1, words), k=size), NEWLINE] for size in sizes)[:-1]

    check_union([summary(2) for _ in range(40)], [[summary(4)] for _ in range(40)], "cpu")


def peak_memory(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_union_memory_follows_the_input():
    def peak(rows):
        return peak_memory(lambda: lcs_union(Sides(ragged(rows), ragged(rows), ROLES)))

    short, long = [[1, 2, 3]] * 1000, [[1, 2, NEWLINE] * 3000]
    assert peak(long) < 15 * peak([long[0][:900]])
    assert peak(short + long) < 2 * (peak(short) + peak(long))


def test_too_many_entries_are_refused_before_they_are_copied(device):
    """An expanded tensor takes no memory until something copies it."""
    one = torch.ones(1, dtype=torch.int64, device=device)
    whole, half, other_half = (
        Rows(one.expand(count, 2**20), count, 1, 2**20) for count in (2**17, 1024, 1024)
    )
    huge, large = (Stream(one.expand(size), one * (size - 1), one * size) for size in (2**37, 2**30))
    small = streamed([[1]], device)
    for call in (
        lambda: stream(whole, ROLES),
        lambda: stream_both(half, other_half, ROLES, one.device),
        lambda: lcs_union(Sides(half, other_half, ROLES)),
        lambda: join(large, large),
        lambda: number(huge.ids, huge.ids),
        lambda: count_distinct(huge, 2),
        lambda: match_other_rows(huge, 2, 1),
        lambda: match_pairs(huge, huge, 2, 1),
        lambda: match_pairs(large, Stream(*large), 2, 1),
        lambda: index_pool(huge, 2),
        lambda: match_pool(huge, index_pool(small, 2)),
        lambda: index_frequencies(huge, one, 2, 2),
        lambda: weighted_matches(large, large, 1, indexed([[[1]], [[2]]], 2, device)),
    ):
        with pytest.raises(ValueError, match="at most 2,147,483,646"):
            call()


def test_spans_that_overrun_their_tokens_are_refused():
    """A damaged checkpoint can hold such a stream, and compiled code would read past its end."""
    for spans in ([2, 9], [5, -1]):
        rows = Stream(torch.tensor([1, -1, 1, -1]), torch.tensor([1, 1]), torch.tensor(spans))
        with pytest.raises(ValueError, match="do not add up"):
            match_other_rows(rows, 2, 2)

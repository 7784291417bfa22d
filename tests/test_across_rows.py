"""The kernels that compare rows with each other, against naive counts and outside oracles."""

import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics.kernels.across_rows import stream
from tensor_metrics.kernels.contract import UNKNOWN, Roles, Rows
from tensor_metrics.kernels.frequencies import index_frequencies, weighted_matches

UNK = 0
ROLES = Roles((UNK,), (UNKNOWN,))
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


@given(
    st.lists(st.lists(ROW, min_size=1, max_size=3), min_size=1, max_size=5),
    st.lists(st.tuples(ROW, st.tuples(ROW, ROW)), min_size=1, max_size=4),
    st.integers(1, 5),
)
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
    preds, target = sentences(900, 0), in_groups(sentences(2700, 1), 3)
    texts = [
        {image: [" ".join(map(str, row)) for row in rows] for image, rows in enumerate(side)}
        for side in (target, in_groups(preds, 1))
    ]
    frequencies = pickle.loads(pickle.dumps(indexed(target))).to(torch.device(device))
    products, pred_norms, norms = (part.cpu() for part in weigh(preds, target, frequencies))
    bigrams = [torch.tensor([max(len(row) - 1, 0.0) for row in rows]) for rows in (preds, flat(target))]
    penalty = torch.exp(-((bigrams[0][:, None] - bigrams[1].view(-1, 3)).double() ** 2) / 72)
    cosines = (products / (pred_norms[:, None] * norms).sqrt()).nan_to_num()
    scores = 10 * (cosines.mean(2) * penalty).mean(1)
    np.testing.assert_allclose(scores, cider.Cider().compute_score(*texts)[1], atol=1e-12)


def test_a_weighted_row_ignores_its_batch_to_the_last_bit(device):
    if device != "cpu":
        pytest.skip("a GPU adds in any order")
    preds, target = sentences(60, 2, 50), in_groups(sentences(120, 3, 50), 2)
    frequencies = indexed(target)
    together = weigh(preds, target, frequencies)
    for row in range(60):
        alone = weigh([preds[row]], [target[row]], frequencies)
        assert all(torch.equal(one[0], many[row]) for one, many in zip(alone, together, strict=True))


def test_weighted_matches_read_nothing_back():
    frequencies = indexed(in_groups(sentences(20, 4), 2)).to(torch.device("meta"))
    parts = weigh(sentences(3, 5), in_groups(sentences(6, 6), 2), frequencies)
    assert [(part.shape, part.dtype, part.is_meta) for part in parts] == [
        (shape, torch.float64, True) for shape in ((3, 2, 4), (3, 4), (3, 2, 4))
    ]

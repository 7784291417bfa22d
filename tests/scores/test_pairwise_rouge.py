"""ROUGE of all pairs, and the operators that ROUGE's formula launches."""

import random
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist
from rouge_score.rouge_scorer import RougeScorer

from tensor_metrics import use_backend
from tensor_metrics.functional import sentence_rouge
from tensor_metrics.kernels import per_sample
from tensor_metrics.kernels.types import Counts
from tensor_metrics.scores import rouge
from tensor_metrics.scores.rouge import RougeScore, pairwise_rouge
from tests.helpers import oracles
from tests.helpers.inputs import RULE, assert_same, close, padded, rows, similar_rows
from tests.helpers.operators import Launches

EXACT = {"score_dtype": torch.float64, **RULE}
sets = st.lists(rows, min_size=1, max_size=10)


@pytest.mark.parametrize("backend", ["numba", "torch"])
@settings(max_examples=30)
@given(sets, sets, st.sampled_from(["rouge1", "rouge3", "rougeL"]), st.sampled_from(RougeScore._fields))
def test_equals_rouge_score(backend, preds, target, key, measure):
    column, references = (
        RougeScore._fields.index(measure),
        [oracles.cleaned([], [[row]])[1][0] for row in target],
    )
    expected = [
        [oracles.rouge(oracles.clean(row), each, key)[column] for each in references] for row in preds
    ]
    with use_backend(backend):
        for sides in ((preds, target), (padded(preds), padded(target))):
            assert_same(
                pairwise_rouge(*sides, key, measure, **EXACT), torch.tensor(expected, dtype=torch.float64)
            )


def by_rapidfuzz(preds, target):
    common = torch.from_numpy(cdist(preds, target, scorer=LCSseq.similarity)).double()
    return common / torch.tensor([max(1, len(row)) for row in preds])[:, None]


def of_lengths(lengths, words, seed):
    generator = random.Random(seed)
    return [generator.choices(range(3, 3 + words), k=length) for length in lengths]


@pytest.mark.parametrize("words", [2, 30, 600])
def test_rows_around_the_edges_of_strips(words):
    lengths = [0, 1, 62, 63, 64, 65, 125, 126, 127, 128, 189, 190, 700, 5, 17, 30, 63, 2]
    preds, target = (of_lengths(lengths, words, seed) for seed in (0, 1))
    for left, right in ((preds, target), (preds, preds), (preds[:4], target)):
        assert_same(pairwise_rouge(left, right, measure="precision", **EXACT), by_rapidfuzz(left, right))


@pytest.mark.parametrize("shape", [(1, 2049), (1025, 1), (19, 1025)])
def test_many_rows_on_threads(two_threads, monkeypatch, shape):
    monkeypatch.setattr(rouge, "PAIRS_AT_ONCE", 700)
    preds, target = (of_lengths([(70 + 37 * row) % 90 for row in range(size)], 20, size) for size in shape)
    assert_same(pairwise_rouge(preds, target, measure="precision", **EXACT), by_rapidfuzz(preds, target))


def test_blocks_of_the_plain_back_end(monkeypatch):
    module = sys.modules["tensor_metrics.kernels.torch.lcs_and_edits"]
    monkeypatch.setattr(module, "_PAIRS_AT_ONCE", 11)
    monkeypatch.setattr(module, "_TOKENS_AT_ONCE", 50)
    preds, target = (similar_rows(size, 12, seed=size)[0] for size in (5, 7))
    with use_backend("torch"):
        assert_same(pairwise_rouge(preds, target, measure="precision", **EXACT), by_rapidfuzz(preds, target))


@pytest.mark.parametrize("key", ["rouge2", "rougeL"])
def test_groups_equal_sentence_rouge(device, key):
    preds, target = (padded(similar_rows(2 * size, 9, size, words=3)[0], device) for size in (2, 3))
    preds[0, 0] = target[0, 0] = RULE["unk_token_id"]
    preds, target = preds.view(2, 2, 1, -1), target.view(2, 1, 3, -1)
    scores = pairwise_rouge(preds[:, :, 0], target[:, 0], key, beta=1.2, **EXACT)
    with use_backend("numba"):
        pairs = (side.cpu().expand(2, 2, 3, -1).flatten(0, 2) for side in (preds, target))
        expected = sentence_rouge(*pairs, key, beta=1.2, **EXACT).fmeasure
    assert_same(scores, expected.view(2, 2, 3).to(device))


@pytest.mark.parametrize("key", ["rouge2", "rougeL"])
def test_text_and_words(key):
    preds, target = ["The cats sat down.", "", "Name a colour!"], ["the cat sat", "a colour, named", "?"]
    scorer = RougeScorer([key], use_stemmer=True)
    expected = [scorer.score(each, row)[key].fmeasure for row in preds for each in target]
    scores = pairwise_rouge(preds, target, key, tokenize="rouge-score", use_stemmer=True)
    assert scores.flatten().tolist() == close(expected)
    words = ([row.split() for row in side] for side in (preds, target))
    assert_same(pairwise_rouge(*words, key), pairwise_rouge(preds, target, key, tokenize="none"))
    assert_same(pairwise_rouge([preds], [target], key, tokenize="rouge-score", use_stemmer=True)[0], scores)


def test_nothing_to_compare():
    assert pairwise_rouge([], [["a"]]).shape == (0, 1)
    assert pairwise_rouge(["a"], [], tokenize="words").shape == (1, 0)
    assert pairwise_rouge([[], []], [[]]).tolist() == [[0], [0]]
    assert pairwise_rouge([["a"]], [], score_dtype=torch.float64).dtype == torch.float64


def test_refusals():
    with pytest.raises(ValueError, match="rouge_key"):
        pairwise_rouge(["a"], ["a"], "rougeLsum", tokenize="words")
    with pytest.raises(TypeError, match="accumulate"):
        pairwise_rouge([["a"]], [["a"]], accumulate="avg")
    long, many = torch.full((1, 65_537), 5), torch.full((16_385, 2), 5)
    with pytest.raises(ValueError, match="target has rows of 65,537 tokens"):
        pairwise_rouge(many[:1], long, **RULE)
    with pytest.raises(ValueError, match="too large"):
        pairwise_rouge(many, many, **RULE)
    with pytest.raises(ValueError, match=r"1,025 references.*pairwise_rouge"):
        sentence_rouge([["a"]], [[["a"]] * 1025])


@pytest.mark.parametrize("beta", [1, 1.2])
def test_the_formula_rounds_as_in_python(beta):
    """Saved states hold every bit of a score."""
    sizes = [
        (hits, hits + left, hits + right) for hits in range(12) for left in range(12) for right in range(12)
    ]
    preds = [[3] * hits + [4] * (size - hits) for hits, size, _ in sizes]
    target = [[3] * hits + [5] * (size - hits) for hits, _, size in sizes]
    expected = []
    for hits, left, right in sizes:
        precision, recall = hits / max(left, 1), hits / max(right, 1)
        fmeasure = (1 + beta**2) * precision * recall / (beta**2 * precision + recall) if hits else 0
        expected.append([precision, recall, fmeasure])
    for references in (target, [[[], row] for row in target]):
        assert torch.stack(sentence_rouge(preds, references, beta=beta, **EXACT), 1).tolist() == expected


def test_rouge_l_launches_seven_operators_besides_its_kernels(monkeypatch):
    ids = torch.empty(8, 20, dtype=torch.int64, device="meta")
    monkeypatch.setattr(per_sample, "lcs", lambda sides: Counts(ids.new_empty(8, 1, 1), ids.new_empty(8, 2)))
    with Launches() as launches:
        scores = sentence_rouge(ids, ids, **RULE)
    assert len(launches.names) <= 7, launches.names
    assert all(each.is_contiguous() for each in scores)

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import TensorDistinct, TensorPoolBLEU, TensorSelfBLEU
from tensor_metrics.functional import distinct_ngrams, pairwise_bleu, pool_bleu, self_bleu
from tests.helpers import oracles
from tests.helpers.gpu import fewer_if_interpreted
from tests.helpers.inputs import RULE, close, padded, rows, similar_rows

recipes = st.sampled_from(
    [
        {},
        {"n_gram": 2, "smoothing": "none"},
        {"convention": "nltk", "smoothing": "floor"},
        {"convention": "nltk"},
    ]
)
sets = st.lists(rows, min_size=2, max_size=6).flatmap(
    lambda drawn: st.sampled_from([drawn, drawn + drawn[:1]])
)


def leave_one_out(preds):
    kept = [oracles.clean(row, unknown=()) for row in preds]
    return kept, [oracles.present(kept[:at] + kept[at + 1 :]) for at in range(len(kept))]


@given(preds=sets, recipe=recipes)
@fewer_if_interpreted
def test_self_bleu(device, preds, recipe):
    expected = oracles.sentence_bleus(*leave_one_out(preds), **recipe)
    assert self_bleu(padded(preds, device), **recipe, **RULE).tolist() == close(expected)


@given(preds=sets, recipe=recipes)
def test_self_bleu_across_batches(preds, recipe):
    scores = oracles.sentence_bleus(*leave_one_out(preds), **recipe)
    corpus = oracles.bleu(*leave_one_out(preds), corpus=True, **recipe)
    for reduction, expected in (("none", scores), ("mean", sum(scores) / len(scores)), ("corpus", corpus)):
        metric = TensorSelfBLEU(reduction=reduction, **recipe, **RULE)
        for row in preds:
            metric.update([row])
        assert metric.compute().tolist() == close(expected)


def test_self_bleu_within_groups(device):
    preds, _ = similar_rows(12, 9, words=3)
    groups = [preds[start : start + 4] for start in (0, 4, 8)]
    expected = [close(oracles.sentence_bleus(*leave_one_out(group))) for group in groups]
    assert self_bleu(padded(groups, device), **RULE).tolist() == expected
    assert self_bleu(padded(groups, device)[:0], **RULE).shape == (0, 4)


def test_self_bleu_of_one_row():
    metric = TensorSelfBLEU(**RULE)
    with pytest.warns(UserWarning, match="one row"):
        assert math.isnan(metric([[3, 4]]))
    metric.update([[3, 4]])
    assert metric.compute() == 1


@given(preds=sets, pool=sets.filter(lambda pool: any(map(oracles.clean, pool))), recipe=recipes)
@fewer_if_interpreted
def test_pool(device, preds, pool, recipe):
    clean = oracles.cleaned(preds, [pool] * len(preds))
    scores = pool_bleu(padded(preds, device), padded(pool, device), **recipe, **RULE)
    assert scores.tolist() == close(oracles.sentence_bleus(*clean, **recipe))
    metric = TensorPoolBLEU(padded(pool, device), reduction="corpus", **recipe, **RULE).to(device)
    # Lists are counted on the host, where a forced Triton cannot run beside a GPU.
    rows = preds if device == "cpu" else padded(preds, device)
    assert metric(rows).item() == close(oracles.bleu(*clean, corpus=True, **recipe))


def test_pool_of_words():
    metric = TensorPoolBLEU([["a", "b", "c"], ["d"]], reduction="none", n_gram=1)
    assert metric([["x", "y", "a"], ["d"]]).tolist() == close([1 / 3, 1])
    assert metric([["z"]]).tolist() == [0]
    with pytest.raises(TypeError, match="holds words but preds holds token IDs"):
        metric.update([[0]])


def test_pool_stays_out_of_checkpoints():
    metric = TensorPoolBLEU(torch.arange(3, 10_003).view(100, 100), **RULE)
    metric.persistent(True)
    assert sum(value.numel() for value in metric.state_dict().values()) < 50


@given(preds=sets, target=sets, recipe=recipes)
@fewer_if_interpreted
def test_pairwise(device, preds, target, recipe):
    expected = [
        close(
            oracles.sentence_bleus(
                *oracles.cleaned([row] * len(target), [[each] for each in target]), **recipe
            )
        )
        for row in preds
    ]
    assert pairwise_bleu(padded(preds, device), target, **recipe, **RULE).tolist() == expected


def test_pairwise_within_groups(device):
    preds = padded(similar_rows(6, 9, words=3)[0], device).unflatten(0, (3, 2))
    target = padded(similar_rows(12, 7, seed=1, words=3)[0], device).unflatten(0, (3, 4))
    each = torch.stack([pairwise_bleu(*group, **RULE) for group in zip(preds, target, strict=True)])
    assert torch.equal(pairwise_bleu(preds, target, **RULE), each)
    assert pairwise_bleu(preds[0, :0], target[0], **RULE).shape == (0, 4)


def test_pairwise_in_several_blocks():
    preds = padded(similar_rows(600, 6, words=3)[0])
    assert torch.equal(pairwise_bleu(preds, preds, **RULE)[-2:], pairwise_bleu(preds[-2:], preds, **RULE))


@given(preds=st.lists(rows, max_size=5), n=st.integers(1, 4))
@fewer_if_interpreted
def test_distinct(device, preds, n):
    grams = [gram for row in preds for gram in oracles.ngrams(oracles.clean(row, unknown=()), n)]
    expected = close(len(set(grams)) / max(len(grams), 1))
    assert distinct_ngrams(padded(preds, device), n_gram=n, **RULE).item() == expected
    assert TensorDistinct(n_gram=n, **RULE).to(device)(padded(preds, device)).item() == expected


HUGE = torch.zeros(1, 2, dtype=torch.int64).expand(100_000, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: self_bleu([[3]], **RULE), "at least two"),
        (lambda: self_bleu(torch.ones(4, 1, 3, dtype=torch.int64), **RULE), "in each group"),
        (lambda: self_bleu([[[3], [4]], [[3]]], **RULE), "of one size"),
        (lambda: TensorSelfBLEU().update([["a"]]), "takes token IDs"),
        (lambda: TensorDistinct(**RULE).update([[[3], [4]]]), "one row for each sample"),
        (lambda: TensorPoolBLEU([], **RULE), "at least one reference"),
        (lambda: pool_bleu([[3]], [[0, 1]], **RULE), "at least one reference"),
        (lambda: pairwise_bleu(HUGE, HUGE, **RULE), "too large"),
        (lambda: pairwise_bleu(HUGE[:4].view(2, 2, 2), HUGE[:2], **RULE), "same groups"),
        (lambda: TensorSelfBLEU().confidence_interval(), "cannot be resampled"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

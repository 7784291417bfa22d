"""A score's own `inputs`, in the function, the class, collections and rewards."""

import inspect

import numpy as np
import pytest
import torch
import torchmetrics
from hypothesis import given
from hypothesis import strategies as st

import tensor_metrics as tm
from tensor_metrics.rewards import Reward
from tests.helpers.inputs import RULE, close, padded


class Copying(tm.MeanScore):
    inputs = ("source",)
    optional_inputs = ("weight",)

    def sentence_scores(self, batch):
        matches, lengths, _ = batch.against("source").ngrams(1)
        weights = torch.tensor([1 if each is None else each for each in batch.values("weight")])
        return matches[:, 0] / lengths[:, 0].clamp(min=1) * weights


class TensorCopying(tm.ScoreMetric):
    score_type = Copying


class CopyingReward(Reward):
    score_type = Copying


sentence_copying = tm.sentence_function(Copying)
PREDS, TARGET, SOURCE = ["a b", "c d", "e f"], ["x y"] * 3, ["a b c", ["z", "d"], []]
EXPECTED = [1, 0.5, 0]


def forms(**options):
    """Each gives a list of scores."""
    metric, reward = TensorCopying(reduction="none", **options), CopyingReward(**options)

    def by_update(*sides, **inputs):
        metric.reset()
        metric.update(*sides, **inputs)
        return metric.compute().tolist()

    yield lambda *sides, **inputs: sentence_copying(*sides, **inputs, **options).tolist()
    yield lambda *sides, **inputs: metric(*sides, **inputs).tolist()
    yield by_update
    yield reward.score
    for kind in (tm.MetricCollection, torchmetrics.MetricCollection):
        both = kind({"copying": metric.clone(), "bleu": tm.TensorBLEU(**options)})
        yield lambda *sides, both=both, **inputs: both(*sides, **inputs)["copying"].tolist()


def test_every_form_takes_them_in_every_layout():
    by_id = [dict(zip("pqr", side, strict=True)) for side in (PREDS, TARGET)]
    for score in forms(tokenize="words"):
        assert score(PREDS, TARGET, source=SOURCE) == EXPECTED
        for weight in ([2, None, 3], np.array([2, np.nan, 3]), torch.tensor([2, 1, 3])):
            assert score(PREDS, TARGET, source=SOURCE, weight=weight) == [2, 0.5, 0]
        source, weight = {"r": [], "q": "d", "p": "a b"}, {"r": 1, "q": 4, "p": 2}
        assert score(*by_id, source=source, weight=weight) == [2, 2, 0]
        assert score(*by_id, source=SOURCE, weight=[2, 4, 1]) == [2, 2, 0]
        assert score("a b", "x", source="a", weight=3) == [1.5]


rows = st.lists(st.integers(3, 6), min_size=1, max_size=5)


@given(st.lists(st.tuples(rows, rows), min_size=1, max_size=4))
def test_on_token_ids(pairs):
    preds, source = map(list, zip(*pairs, strict=True))
    expected = [sum(min(a.count(it), b.count(it)) for it in set(a)) / len(a) for a, b in pairs]
    for score in forms(**RULE):
        assert score(padded(preds), preds, source=padded(source)) == close(expected)


def test_rows_stay_with_their_inputs_in_a_batch_that_is_scored_in_parts():
    target = [["x y"] * 900, *TARGET[1:], *TARGET * 20]
    for score in forms(tokenize="words"):
        scores = score(PREDS * 21, target, source=SOURCE * 21, weight=range(63))
        assert scores == [row * each for row, each in enumerate(EXPECTED * 21)]


def test_a_reward_reads_columns_and_skips_rows_without_a_reference():
    columns = {
        "reference": [None, "x", "x"],
        "source": ["a", "c", "e f"],
        "weight": [5, 2, 1],
        "other": [0] * 3,
    }
    assert CopyingReward()(completions=PREDS, **columns) == [None, 1, 1]
    with pytest.raises(ValueError, match="column 'source' did not arrive"):
        CopyingReward()(completions=PREDS, reference=TARGET)


def test_a_reward_skips_rows_without_an_input_that_it_needs():
    source = [None, *SOURCE[1:]]
    assert CopyingReward().score(PREDS, TARGET, source=source) == [None, *EXPECTED[1:]]
    assert sentence_copying(PREDS, TARGET, source=source).tolist() == [0, *EXPECTED[1:]]
    assert CopyingReward().score(PREDS, TARGET, source=SOURCE, weight=[None] * 3) == EXPECTED


def test_a_reward_keeps_inputs_with_their_rows_past_a_completion_that_fails():
    reward = CopyingReward(normalize=lambda text: 1 / 0 if "!" in text else text)
    with pytest.warns(UserWarning, match="earns 0"):
        assert reward.score(["a b", "!", "e f"], TARGET, source=["a", "a", "e f"]) == [0.5, 0, 1]


def test_a_score_without_references():
    class Alone(Copying):
        reads_target = False

    assert tm.sentence_function(Alone)(PREDS, source=SOURCE).tolist() == EXPECTED
    assert (
        type("Metric", (tm.ScoreMetric,), {"score_type": Alone})(tokenize="auto")(PREDS, source=SOURCE) == 0.5
    )
    reward = type("Rewarding", (Reward,), {"score_type": Alone})()
    assert reward(completions=PREDS, source=SOURCE) == EXPECTED


def test_they_trace_under_torch_compile():
    metric, ids = TensorCopying(**RULE), torch.tensor([[3, 4], [5, 6]])

    def step(preds, source):
        return metric(preds, preds, source=source), sentence_copying(preds, preds, source=source, **RULE)

    mean, each = torch.compile(step, backend="aot_eager", fullgraph=True)(ids, ids.clamp(max=5))
    assert (mean, metric.compute(), each.tolist()) == (0.75, 0.75, [1, 0.5])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "needs the input 'source'"),
        ({"source": SOURCE[:2]}, "source has 2"),
        ({"source": SOURCE, "weight": [1]}, "weight has 1 entries for 3 rows"),
        ({"source": SOURCE, "weight": 1}, "expected a list"),
    ],
)
def test_refusals(inputs, message):
    for score in forms(tokenize="words"):
        with pytest.raises((TypeError, ValueError), match=message):
            score(PREDS, TARGET, **inputs)


def test_names_are_checked():
    assert {"source", "weight"} <= inspect.signature(sentence_copying).parameters.keys()
    with pytest.raises(TypeError, match="unexpected keyword argument 'source'"):
        tm.TextBLEU()(PREDS, TARGET, source=SOURCE)
    with pytest.raises(TypeError, match="Did you mean 'weight'"):
        tm.MetricCollection([TensorCopying(tokenize="words")])(PREDS, TARGET, source=SOURCE, weights=[1] * 3)
    with pytest.raises(TypeError, match="expected names"):
        type("Bad", (tm.MeanScore,), {"inputs": "source"})
    for name in ("target", "tokenizer"):
        with pytest.raises(TypeError, match="rename it"):
            tm.sentence_function(type("Bad", (tm.MeanScore,), {"inputs": (name,)}))
    with pytest.raises(ValueError, match="must list that name"):
        tm.sentence_function(type("Bad", (Copying,), {"inputs": ()}))(PREDS, TARGET)

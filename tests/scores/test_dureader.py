"""DuReader's BLEU against PaddleNLP's."""

import pytest
import torch

from tensor_metrics import TensorDuReaderBLEU
from tensor_metrics.functional import distinct_ngrams
from tests.helpers.inputs import NO_RULE, RULE, cases, close, padded


@pytest.mark.parametrize("as_tensors", [False, True])
@pytest.mark.parametrize("case", cases("dureader"), ids=lambda case: f"{case['score']:.4f}")
def test_dureader(case, as_tensors):
    options = {"n_gram": case["n_size"], "alpha": case["alpha"], "beta": case["beta"]}
    metric = TensorDuReaderBLEU(**options, score_dtype=torch.float64, **NO_RULE)
    columns = {name: [item[name] for item in case["items"]] for name in case["items"][0]}
    sides = columns.pop("pred"), columns.pop("refs")
    metric.update(*(map(padded, sides) if as_tensors else sides), **columns)
    assert metric.compute().item() == close(case["score"], 1e-12)


def test_paddlenlp_sample():
    preds = [["The", "cat", "The", "cat", "on", "the", "mat"]]
    target = [[sentence.split() for sentence in ("The cat is on the mat", "There is a cat on the mat")]]
    assert TensorDuReaderBLEU(score_dtype=torch.float64)(preds, target).item() == close(
        0.4671379777282001, 1e-12
    )
    assert distinct_ngrams(preds, score_dtype=torch.float64).item() == close(0.8333333333333334, 1e-12)


def dureader(**annotations):
    return TensorDuReaderBLEU(**RULE).update([[3], [4]], [[[3], [4]], [[4]]], **annotations)


def test_a_row_without_an_opinion_needs_no_labels():
    metric = TensorDuReaderBLEU(n_gram=1, **RULE)
    assert metric([[3, 4]], [[[3], [5]]], yn_label=[None], yn_ref=[[]]) == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dureader(yn_label=[1]), "1 entries for 2 rows"),
        (lambda: dureader(yn_label=[1, 1], yn_ref=[[1], [1]]), "one for each"),
        (lambda: dureader(yn_label=[1, 1], yn_ref=[[1, 1], [1, 1]]), "one for each"),
        (lambda: dureader(yn_label=[1, 1], yn_ref=[1, 1]), "one label for each reference"),
        (lambda: dureader(entity_ref=[["北京"], None]), "list of tokens"),
        (lambda: dureader(entity_ref=[[["a"]], None]), "holds words"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

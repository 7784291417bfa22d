import math
import random

import jiwer
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_metrics import TensorCIDEr, TensorErrorRate
from tensor_metrics.functional import corpus_error_rate, sentence_error_rate
from tensor_metrics.rewards import ErrorRateReward
from tensor_metrics.text import TextCER, TextCIDEr, TextWER
from tests.helpers import oracles
from tests.helpers.inputs import RULE, close, padded, rows

speech = st.lists(st.sampled_from(["a", "b", "ab", "Ä", " ", " ", " ", "\t", "."]), max_size=14).map("".join)


@given(pairs=st.lists(st.tuples(speech, speech), min_size=1, max_size=4))
def test_wer_and_cer_equal_jiwer(pairs):
    preds, target = map(list, zip(*pairs, strict=True))
    collapsed = [[" ".join(row.split()) for row in side] for side in (target, preds)]
    assert TextWER()(preds, target).item() == close(jiwer.wer(*collapsed))
    assert TextCER()(preds, target).item() == close(jiwer.cer(target, preds))
    each = list(map(jiwer.wer, *collapsed))
    assert TextWER(reduction="mean")(preds, target).item() == close(sum(each) / len(each))
    assert ErrorRateReward().score(preds, target) == close([1 - min(rate, 1) for rate in each])


@settings(max_examples=20)
@given(pairs=st.lists(st.tuples(rows, rows), min_size=1, max_size=2))
def test_error_rate_on_ids(device, pairs):
    preds, target = map(list, zip(*pairs, strict=True))
    said = [oracles.text(oracles.clean(row)) for row in preds]
    truth = [oracles.text(oracles.clean(row, oracles.UNKNOWN_TARGET)) for row in target]
    sides = padded(preds, device), padded(target, device)
    assert sentence_error_rate(*sides, **RULE).tolist() == close(list(map(jiwer.wer, truth, said)))
    assert corpus_error_rate(*sides, **RULE).item() == close(jiwer.wer(truth, said))


def test_missing_data_never_looks_perfect():
    assert math.isnan(corpus_error_rate([], []))
    assert math.isnan(TextWER()([], []))
    assert TextWER()(["a", "b c"], [[None, "a"], ["b", float("nan")]]) == 0.5
    assert ErrorRateReward().score(["", "", "", "<think>"], ["", None, [], ""]) == [1, None, None, 0]
    on_ids = ErrorRateReward(**RULE).score(None, [[], [3], None], [[1], [3, 4, 5, 1], [1]])
    assert on_ids == [1, 0, None]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TextWER()(["a", ""], ["a", None]), "Row 1 of target has no reference"),
        (lambda: TextWER()([""], [float("nan")]), "no reference"),
        (lambda: TextWER()([""], [[]]), "no reference"),
        (lambda: TensorErrorRate(**RULE)([[3]], [None]), "no reference"),
        (
            lambda: sentence_error_rate([[3]], torch.zeros(1, 2**20 + 1, dtype=torch.int8), **RULE),
            "1,048,576",
        ),
        (lambda: TextCIDEr([["a cat", "the cat"]]), "1 image"),
        (lambda: TextCIDEr([["a cat"], [""], None]), "1 image"),
        (lambda: TensorCIDEr([], **RULE), "0 image"),
        (lambda: TensorCIDEr([[3], [4]], **RULE)([["a"]], [["a"]]), "corpus holds token IDs"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_cer_of_a_long_recording():
    generator = random.Random(0)
    reference = "".join(generator.choices("abcdefgh ", k=80_000)).strip()
    said = "".join(
        each if generator.random() > 0.1 else generator.choice(["", "x", "ab"]) for each in reference
    )
    assert TextCER()(said, reference).item() == close(jiwer.cer(reference, said))


def test_a_gpu_has_a_lower_limit():
    ids = torch.empty(1, 65_537, dtype=torch.int64, device="meta")
    with pytest.raises(ValueError, match="on a GPU is 65,536"):
        sentence_error_rate(ids, ids, **RULE)

import math

import jiwer
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_metrics import TensorCIDEr, TensorErrorRate
from tensor_metrics.functional import corpus_error_rate, sentence_cider, sentence_error_rate
from tensor_metrics.rewards import CIDErReward, ErrorRateReward
from tensor_metrics.text import TextCER, TextCIDEr, TextWER

from . import oracles
from .inputs import RULE, close, padded, rows, similar_rows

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
        (lambda: sentence_error_rate([[3]], torch.zeros(1, 65_537, dtype=torch.int8), **RULE), "65,536"),
        (lambda: TextCIDEr([["a cat", "the cat"]]), "1 image"),
        (lambda: TextCIDEr([["a cat"], [""], None]), "1 image"),
        (lambda: TensorCIDEr([], **RULE), "0 image"),
        (lambda: TensorCIDEr([[3], [4]], **RULE)([["a"]], [["a"]]), "corpus holds token IDs"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def as_text(preds, target):
    return list(map(oracles.text, preds)), [list(map(oracles.text, each)) for each in target]


@given(seed=st.integers(0, 999), images=st.integers(2, 7))
def test_cider_equals_pycocoevalcap_in_any_batch(seed, images):
    preds, target = similar_rows(images, 12, seed, words=6, references=3)
    preds[0], target = preds[0][: seed % 3], [each[: 1 + (seed + at) % 3] for at, each in enumerate(target)]
    texts = as_text(preds, target)
    expected = oracles.coco_cider(*texts)
    assert sentence_cider(padded(preds), padded(target), target, **RULE).tolist() == close(expected, 1e-5)
    assert CIDErReward(corpus=target, **RULE).score(None, target, preds) == close(expected, 1e-5)
    assert CIDErReward(corpus=texts[1]).score(texts[0][::-1], texts[1][::-1]) == close(expected[::-1], 1e-5)
    metric = TextCIDEr(dict(enumerate(texts[1])))
    assert [metric([row], [each]).item() for row, each in zip(*texts, strict=True)] == close(expected, 1e-5)
    assert metric.compute().item() == close(sum(expected) / images, 1e-5)


def test_cider_on_each_back_end(device):
    preds, target = similar_rows(5, 9, words=5)
    metric = TensorCIDEr(padded(target, device), reduction="none", **RULE).to(device)
    assert metric(padded(preds, device), target).tolist() == close(
        oracles.coco_cider(*as_text(preds, target)), 1e-5
    )
    assert metric(padded([], device), []).shape == (0,)


def test_the_end_token_is_in_ciders_corpus_too():
    preds, target = similar_rows(4, 9, words=5)
    ended = [[[*row, 99] for row in each] for each in target]
    expected = oracles.coco_cider(*as_text([[*row, 99] for row in preds], ended))
    reward = CIDErReward(corpus=target, score_eos=True, **RULE)
    assert reward.score(None, target, [[*row, 1] for row in preds]) == close(expected, 1e-5)

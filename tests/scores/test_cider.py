"""CIDEr-D against pycocoevalcap."""

from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import TensorCIDEr
from tensor_metrics.functional import sentence_cider
from tensor_metrics.rewards import CIDErReward
from tensor_metrics.text import TextCIDEr
from tests.helpers import oracles
from tests.helpers.inputs import RULE, close, padded, similar_rows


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

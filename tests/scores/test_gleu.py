"""GLEU against NLTK."""

from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import TensorGLEU
from tensor_metrics.functional import corpus_gleu, sentence_gleu
from tests.helpers import oracles
from tests.helpers.inputs import RULE, batches, close


@given(batch=batches(max_size=3), orders=st.sampled_from([{}, {"min_len": 2, "max_len": 3}, {"min_len": 4}]))
def test_gleu(batch, orders):
    preds, target = oracles.cleaned(*batch)
    expected = [oracles.gleu([row], [rows], **orders) for row, rows in zip(preds, target, strict=True)]
    assert sentence_gleu(*batch, **orders, **RULE).tolist() == close(expected)
    assert corpus_gleu(*batch, **orders, **RULE).item() == close(oracles.gleu(preds, target, **orders))
    assert TensorGLEU(**orders, **RULE)(*batch).item() == close(oracles.gleu(preds, target, **orders))

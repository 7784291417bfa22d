import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from tensor_metrics.text import TextBLEU, TextCHRF
from tests.helpers import oracles
from tests.helpers.awkward_texts import corpora
from tests.helpers.inputs import close


@settings(max_examples=200)
@given(
    corpus=corpora(), tokenize=st.sampled_from(["13a", "intl", "zh", "char", "none"]), lowercase=st.booleans()
)
def test_bleu(corpus, tokenize, lowercase):
    options = {"tokenize": tokenize, "lowercase": lowercase}
    whole, single = BLEU(**options), BLEU(effective_order=True, **options)

    def has_tokens(text):
        return whole.tokenizer(text.rstrip()).split()

    assert TextBLEU(**options)(*corpus).item() == close(oracles.on_texts(whole, *corpus, has_tokens))
    expected = [
        oracles.on_texts(single, [row], [rows], has_tokens) for row, rows in zip(*corpus, strict=True)
    ]
    assert TextBLEU(reduction="none", **options)(*corpus).tolist() == close(expected)


@settings(max_examples=300)
@given(
    corpus=corpora(),
    orders=st.sampled_from(
        [{}, {"word_order": 2}, {"char_order": 0, "word_order": 2}, {"char_order": 2, "beta": 1}]
    ),
    flags=st.fixed_dictionaries({"lowercase": st.booleans(), "whitespace": st.booleans()}),
)
def test_chrf(corpus, orders, flags):
    scorer = CHRF(**orders, **flags)
    has_tokens = len if flags["whitespace"] and scorer.char_order else str.split
    assert TextCHRF(**orders, **flags)(*corpus).item() == close(oracles.on_texts(scorer, *corpus, has_tokens))
    expected = [
        oracles.on_texts(scorer, [row], [rows], has_tokens) for row, rows in zip(*corpus, strict=True)
    ]
    assert TextCHRF(reduction="none", **orders, **flags)(*corpus).tolist() == close(expected)


@pytest.mark.parametrize("metric", [TextBLEU, TextCHRF])
@pytest.mark.parametrize(
    ("preds", "target", "message"),
    [
        (["a cat", "a dog"], "a cat", "2 rows but target has 1"),
        (["a", "b", "c"], [["a", "b", "c"]] * 2, r"\[list\(row\) for row in zip\(\*references\)\]"),
        (["a", "b"], [["a", "b"]], r"\[list\(row\) for row in zip\(\*references\)\]"),
        (["a"], [["a"], ["b"]], r"\[list\(row\) for row in zip\(\*references\)\]"),
        (["a", "b"], ["a"], "2 rows but target has 1"),
        ([None], ["a"], "None where a string belongs"),
        ([[3, 4]], [[3, 4]], "TensorBLEU"),
    ],
)
def test_refusals(metric, preds, target, message):
    with pytest.raises((ValueError, TypeError), match=message):
        metric().update(preds, target)


def test_missing_references_from_pandas():
    assert TextCHRF(reduction="none")(["a", "b"], [["a", float("nan")], float("nan")]).tolist() == [1, 0]


def test_unknown_tokenizer():
    with pytest.raises(ValueError, match="'13a'"):
        TextBLEU(tokenize="moses")

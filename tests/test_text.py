import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from tensor_metrics.text import TextBLEU, TextCHRF

from .inputs import close

PIECES = [
    *("a", "b", "ab", "A", "İ", "ß", "1", "猫", "是", "😀", "👩‍🔬", "e\u0301", "é", "\x00", "\ud800"),
    *(
        " ",
        " ",
        " ",
        "\t",
        "\n",
        "-\n",
        "\u00a0",
        "\u3000",
        "\x1f",
        "\u200b",
        ".",
        ",",
        "(",
        "&amp;",
        "<skipped>",
    ),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@st.composite
def corpora(draw):
    preds = draw(st.lists(texts, min_size=1, max_size=3))
    near = [texts | st.none() | texts.map(row.__add__) for row in preds]
    return preds, [draw(st.lists(each, min_size=1, max_size=3)) for each in near]


def oracle(scorer, preds, target, has_tokens):
    kept = [[text for text in rows if text is not None and has_tokens(text)] or [""] for rows in target]
    streams = [[rows[at] if at < len(rows) else None for rows in kept] for at in range(max(map(len, kept)))]
    return scorer.corpus_score(preds, streams).score / 100


@settings(max_examples=200)
@given(
    corpus=corpora(), tokenize=st.sampled_from(["13a", "intl", "zh", "char", "none"]), lowercase=st.booleans()
)
def test_bleu(corpus, tokenize, lowercase):
    options = {"tokenize": tokenize, "lowercase": lowercase}
    whole, single = BLEU(**options), BLEU(effective_order=True, **options)

    def has_tokens(text):
        return whole.tokenizer(text.rstrip()).split()

    assert TextBLEU(**options)(*corpus).item() == close(oracle(whole, *corpus, has_tokens))
    expected = [oracle(single, [row], [rows], has_tokens) for row, rows in zip(*corpus, strict=True)]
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
    assert TextCHRF(**orders, **flags)(*corpus).item() == close(oracle(scorer, *corpus, has_tokens))
    expected = [oracle(scorer, [row], [rows], has_tokens) for row, rows in zip(*corpus, strict=True)]
    assert TextCHRF(reduction="none", **orders, **flags)(*corpus).tolist() == close(expected)


@pytest.mark.parametrize("metric", [TextBLEU, TextCHRF])
@pytest.mark.parametrize(
    ("preds", "target", "message"),
    [
        ("a cat", ["a cat"], "bare string"),
        (["a cat"], "a cat", "bare string"),
        (["a", "b", "c"], [["a", "b", "c"]] * 2, r"list\(zip\(\*target\)\)"),
        (["a", "b"], [["a", "b"]], r"list\(zip\(\*target\)\)"),
        (["a"], [["a"], ["b"]], r"list\(zip\(\*target\)\)"),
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

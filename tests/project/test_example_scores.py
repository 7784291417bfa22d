"""The scores that docs/reference/custom.md writes out give the values of their papers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from tensor_metrics import sentence_function
from tensor_metrics.rewards import Reward
from tests.helpers.inputs import ROOT, close
from tests.helpers.pages import run_page


@pytest.fixture(scope="module")
def page():
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield run_page(ROOT / "docs/reference/custom.md", monkeypatch)[0]


def in_every_form(metric, preds, target, **inputs):
    """The class's score of each row, once the function and the reward have agreed with it."""
    scores = metric(reduction="none")(preds, target, **inputs).tolist()
    function = sentence_function(metric.score_type, tokenize="auto")
    reward = type("OwnReward", (Reward,), {"score_type": metric.score_type})()
    assert function(preds, target, **inputs).tolist() == close(scores)
    assert reward.score(preds, target, **inputs) == close(scores)
    return scores


def test_sari_of_the_papers_three_outputs(page):
    """The example of Xu et al. (2016), with the values of the authors' script."""
    outputs = [
        "About 95 you now get in .",
        "About 95 species are now agreed .",
        "About 95 species are currently agreed .",
    ]
    scores = in_every_form(page.TextSARI, outputs, [page.references] * 3, source=[page.source] * 3)
    assert scores == close([0.268278, 0.589000, 0.507161])


def test_sari_by_the_papers_formulas(page):
    """SARI is the mean of twelve terms: adding, keeping and deleting, for orders 1 to 4."""
    cases = [
        # Order 1 adds c, keeps a and deletes b. Order 2 adds "a c" and deletes "a b". All five are right.
        ("a b", "a c", ["a c"], 5 / 12),
        # A copy only keeps. Of its words, one of two is wanted: precision 1/2, recall 1, F1 2/3.
        ("a b", "A B", ["a c"], 2 / 3 / 12),
        # One of two references deletes b and "a b", so each deletion earns 1/2. Keeping a has precision 1,
        # and recall 1/2 since b is wanted too.
        ("a b", "a", ["a", "a b"], (1 / 2 + 1 / 2 + 2 / 3) / 12),
        # Adding c and d where c is wanted has F1 2/3, and so has adding "a c" and "c d". a is kept.
        ("a", "a c d", ["a c"], (2 / 3 + 2 / 3 + 1) / 12),
    ]
    source, preds, target, expected = map(list, zip(*cases, strict=True))
    assert in_every_form(page.TextSARI, preds, target, source=source) == close(expected)


def test_anls_by_the_papers_formula(page):
    """1 - edits / the longer length, for the best reference; or 0 once that share reaches a half."""
    expected = {"The Coca": 0, "CocaCola": 8 / 9, "Coca cola": 1, "Cola": 0, "Cat": 0, "Coca Cola Co": 3 / 4}
    target = [["Coca Cola", "Coca Cola Company"]] * len(expected)
    assert in_every_form(page.TextANLS, list(expected), target) == close(list(expected.values()))
    assert in_every_form(page.TextANLS, ["abxy", "abcx"], ["abcd", ["w", "x", "y", "abcd"]]) == [0, 0.75]


WORD = st.text("abAB", min_size=1, max_size=6)


@given(st.lists(st.tuples(WORD, st.lists(WORD, min_size=1, max_size=5)), min_size=1, max_size=4))
def test_anls_equals_rapidfuzz(page, rows):
    def similarity(said, truth):
        distance = Levenshtein.normalized_distance(said.lower(), truth.lower())
        return 1 - distance if distance < 0.5 else 0

    expected = [max(similarity(said, truth) for truth in truths) for said, truths in rows]
    assert page.TextANLS(reduction="none")(*map(list, zip(*rows, strict=True))).tolist() == close(expected)


def test_substring_match_by_the_papers_rule(page):
    """Any reference, normalised as in SQuAD, occurs in the normalised answer; also inside a word."""
    cases = [
        ("It went to Wilhelm Conrad Röntgen, in 1901.", ["Wilhelm Conrad Röntgen"], 1),
        ("Röntgen", ["Wilhelm Conrad Röntgen"], 0),
        ("the BEATLES!", ["Wings", "Queen", "Abba", "The Beatles"], 1),
        ("Conrad Wilhelm", ["Wilhelm Conrad"], 0),
        ("A Parisian", ["Paris"], 1),
        ("", ["Paris"], 0),
    ]
    preds, target, expected = map(list, zip(*cases, strict=True))
    assert in_every_form(page.TextSubstringMatch, preds, target) == expected

"""`normalize="answer"`, against the rules that the docs give and against the values of expressions."""

import warnings
from collections import defaultdict
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics.functional import sentence_exact_match
from tensor_metrics.words.short_answers import normalized_answer

SAME = [
    [
        "Café",
        "CAFE\u0301",
        "café.",
        "«café»",
        "“Café!”",
        "¿café?",
        "**café**",
        "_café_",
        "`café`",
        "***café***",
    ],
    ["Paris", "# Paris", "### Paris", "- Paris", "* Paris", "• Paris", "- **Paris**", "(Paris)", "Paris…"],
    ["us navy", "The U.S. Navy.", "a US navy", "a U.S. Navy", 'the "US" Navy'],
    ["O'Brien", "O’Brien", "OBrien"],
    ["北京", "北京。", "《北京》", "「北京」！", "**北京**"],
    ["मेरा दिल", "मेरा दिल।"],
    ["A", "a", "A.", "(A)", "A)", "[A]", "**A**", "（A）", " A\n", "(A)."],
    ["(A) Paris", "A) Paris", "A. Paris", "A: Paris"],
    ["A, C", "A,C", "A C", "A; C"],
    [
        "5",
        "+5",
        "5.",
        "$5",
        "5%",
        "5 %",
        "5$",
        "...5",
        "the 5",
        "5.00",
        r"\(5\)",
        r"$5$",
        r"\$5",
        r"5\%",
        "(5)",
    ],
    ["-5", "−5", "–5", "- 5", "(-5).", "-$5", "$-5", "**-5**", "-5.0"],
    ["1000000.5", "1,000,000.5", "$1,000,000.50"],
    ["0.5", ".5", "0.50", "$.50"],
    ["100", "100.0"],
    ["(1, 100)", "(1,100)"],
    ["[1000, 2100]", "[1,000, 2,100]", "[1000,2100]"],
    ["x^2 - xy", "x^2-xy"],
    ["1 - sin(x)", "1-sin(x)"],
    ["3:4", "3 : 4"],
    ["是5个", "是**5**个"],
    ["(B) 7", "(B) **7**"],
    ["plan b", "'plan B'", "‘Plan B’."],
    ["约翰史密斯", "约翰·史密斯"],
    ["y'", "y′", "y’"],
    ["10-20", "10%-20%", "10 - 20 %"],
    ["5 of them (all)", "5% of them (all)"],
    ["3-5", "3–5", "3 - 5"],
    ["covid19", "COVID-19"],
    ["xray", "X-ray", "an X-ray"],
    ["3y^2+5y", "3y^2 + 5y", r"\(3y^2 + 5y\)", "$3y^2+5y$"],
    ["[0,1]", "[0, 1]", "[ 0, 1 ]"],
    ["(1,-2)", "(1, -2)"],
    ["2*(3)", "2 * (3)", "2*3"],
    [r"\pi-1", r"\pi - 1"],
    ["x!=1", "x != 1"],
    ["May 5, 2020", "May 5 2020"],
    ["It is 18", "It is **18**.", "it is 18.0"],
]
DIFFERENT = [
    *[
        "答案是-5",
        "答案是5",
        "답은-5",
        "답은5",
        "(2x)^2",
        "2x^2",
        "1/(2x)",
        "1/2x",
        "3 · 4",
        "3, 4",
        "(2n)!",
        "2n",
    ],
    *["y", "y'", "y''"],
    *[
        "5",
        "-5",
        ".5",
        "-.5",
        "<5",
        ">5",
        "15",
        "1.5",
        "1,5",
        "1 5",
        "12",
        "1/2",
        "1:2",
        "35",
        "3-5",
        "3+5",
        "3*5",
    ],
    *[
        "1e5",
        "1e-5",
        "2^3",
        "23",
        "1000",
        "1.000",
        "1,00",
        "100",
        "是5",
        "是-5",
        "x=5",
        "x=-5",
        "½",
        "-½",
        "007",
        "7",
    ],
    *[
        r"\frac{1}{2}",
        r"-\frac{1}{2}",
        r"\frac{12}{}",
        "",
        "A",
        "an",
        "the",
        ".",
        "?",
        "...",
        "5!",
        "x!=5",
        "x²-1",
    ],
    *[
        "x-1",
        "x+1",
        "x1",
        "O-",
        "O+",
        "O",
        "F-16",
        "F16",
        "C",
        "C#",
        "C++",
        "A, C",
        "A and C",
        "and C",
        "A or C",
    ],
    *[
        "or C",
        "Vitamin A",
        "Vitamin",
        "[0,1]",
        "(0,1)",
        "(0,1]",
        "0,1",
        "(1,-2)",
        "(1-2)",
        "(-2)^2",
        "-2^2",
        "x²1",
    ],
    *[
        r"\infty",
        r"-\infty",
        "infty",
        "2*3*4",
        "234",
        "2 3 4",
        "7%3",
        "7 % 2",
        "7 2",
        "73",
        "1.10.0",
        "1.1.0",
        "x≤3",
    ],
    *[
        "x≥3",
        "f(x)",
        "f'(x)",
        "3·5",
        "(A) Paris",
        "(B) Paris",
        "Paris",
        "[1,200]",
        "(1,200)",
        "0,123",
        "123",
        "€5",
    ],
]


@pytest.mark.parametrize("spellings", SAME, ids=lambda each: each[0])
def test_spellings_of_one_answer_are_equal(spellings):
    scores = sentence_exact_match(spellings, spellings[:1] * len(spellings))
    assert [each for each, score in zip(spellings, scores, strict=True) if not score] == []


def equal_pairs(texts):
    pairs = list(product(texts, repeat=2))
    scores = sentence_exact_match(*map(list, zip(*pairs, strict=True)))
    return [pair for pair, score in zip(pairs, scores, strict=True) if score]


def test_different_answers_stay_apart():
    assert equal_pairs(DIFFERENT) == [(each, each) for each in DIFFERENT]


def value(expression):
    """At two points, so that a variable counts. None if the text is no expression."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        try:
            return tuple(round(eval(expression, {"x": x}), 9) for x in (1.25, 3.5))
        except (SyntaxError, NameError, TypeError, ValueError, AttributeError, ArithmeticError):
            return None


PIECES = ["1", "2", "0", "x", ".", "+", "-", "*", "/", "%", "(", ")", " ", "<", "!="]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), st.data())
def test_arithmetic_of_different_value_is_never_equal(pieces, data):
    """An expression against all that differ from it in one place, since those are the likeliest to merge."""
    at = data.draw(st.integers(0, len(pieces)))
    edits = ([*pieces[:at], new, *pieces[at + gone :]] for new in ["", *PIECES] for gone in (0, 1))
    values = {text: value(text.strip()) for text in map("".join, edits)}
    expressions = [text for text in values if values[text] is not None] or ["1"]
    assert [pair for pair in equal_pairs(expressions) if values.get(pair[0]) != values.get(pair[1])] == []


def test_no_expression_of_up_to_four_pieces_equals_one_of_another_value():
    values = defaultdict(set)
    for text in map("".join, product(["", *PIECES], repeat=4)):
        if (found := value(text.strip())) is not None:
            values[normalized_answer(text)].add(found)
    assert len(values) > 1000
    assert {text: found for text, found in values.items() if len(found) > 1} == {}


@pytest.mark.parametrize(
    "piece", ["*", "* a", "(", "$", "1,", "1", "a-", "\\", "_a ", " ", "\u0301", "!", "a.", "(a"]
)
def test_a_long_run_of_one_piece_ends(piece):
    text = piece * 30_000
    assert sentence_exact_match([text], [text]) == 1

"""Exact match and token F1, against TorchMetrics' SQuAD."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchmetrics.functional.text import squad

from tensor_metrics import MetricCollection, TextExactMatch, TextF1, TextTER, TextWER
from tensor_metrics.functional import sentence_exact_match, sentence_f1
from tensor_metrics.rewards import ExactMatchReward, F1Reward
from tests.helpers.inputs import RULE, close, padded

WORDS = ["The", "a", "A", "an", "cat", "Cat,", "U.S.", "us", "-5", "5", ".", "Ä", "the-", "天气", "\t"]
answers = st.lists(st.sampled_from(WORDS), max_size=3).map(" ".join)
samples = st.lists(st.tuples(answers, st.lists(answers, min_size=1, max_size=3)), min_size=1, max_size=4)


SQUAD = {"normalize": "squad", "tokenize": "none"}


def by_squad(preds, target):
    """Exact match, then F1."""
    said = [{"id": str(row), "prediction_text": text} for row, text in enumerate(preds)]
    truth = [{"id": str(row), "answers": {"text": texts}} for row, texts in enumerate(target)]
    return [score.item() / 100 for score in squad(said, truth).values()]


@settings(max_examples=150)
@given(samples=samples)
def test_metrics_and_functions_equal_squad(samples):
    preds, target = map(list, zip(*samples, strict=True))
    scores = MetricCollection([TextExactMatch(**SQUAD), TextF1(**SQUAD)])(preds, target)
    assert [score.item() for score in scores.values()] == close(by_squad(preds, target))
    each = torch.stack(
        [sentence_exact_match(preds, target, **SQUAD), sentence_f1(preds, target, **SQUAD)], dim=1
    )
    assert each.tolist() == [close(by_squad([said], [references])) for said, references in samples]


@pytest.mark.parametrize("score", [sentence_exact_match, sentence_f1])
def test_only_an_empty_answer_matches_an_empty_reference(score):
    preds = ["", "<think>hm</think>", "<think>hm", "no", "", "", "", "A"]
    target = [[""], [""], [""], [""], ["no"], ["no", None], ["no", ""], ["no", "A"]]
    expected = [1, 1, 0, 0, 0, 0, 1, 1]
    assert score(preds, target).tolist() == expected
    # One row with many aliases makes the batch be scored in parts.
    assert score(["b", *preds * 40], [["the b"] * 99, *target * 40]).tolist() == [1, *expected * 40]
    assert score([""], [""], extract=lambda text: None) == 0


@pytest.mark.parametrize("missing", [None, float("nan"), [], [None]])
def test_a_missing_reference_is_not_an_empty_one(missing):
    for metric in (TextExactMatch(), TextF1()):
        with pytest.raises(ValueError, match=r"Row 1 of target has no reference.*question has no answer"):
            metric(["a", ""], ["a", missing])
    for reward in (ExactMatchReward(), F1Reward()):
        assert reward.score(["a", ""], ["a", missing]) == [1, None]


def test_padding_is_not_an_empty_reference(t5_tokenizer):
    preds, target = ["", "A", "", "the Navy"], [["no"], ["no", "A"], [""], ["army", "Navy"]]
    ids = padded([t5_tokenizer(each)["input_ids"] for each in target], fill=0)
    assert sentence_exact_match(preds, ids, tokenizer=t5_tokenizer).tolist() == [0, 1, 1, 1]


def test_on_ids(device):
    sides = padded([[1], [1], [3, 4, 1]], device), padded([[[3], []], [[], []], [[4, 3], [3]]], device)
    options = {"tokenize": None, "normalize": None, **RULE}
    assert sentence_exact_match(*sides, **options).tolist() == [0, 1, 0]
    assert sentence_f1(*sides, **options).tolist() == [0, 1, 1]


def test_short_aliases_are_ordinary_references():
    assert TextF1()(["it was in the USA"], [["US", "USA", "America", "States"]]) == close(0.4)


@pytest.mark.parametrize("reward", [ExactMatchReward(), F1Reward()], ids=["exact match", "f1"])
@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        (
            "A",
            ["A", "a", "<think>B?</think>A"],
            ["", " ", ".", "the", "an", "B", "<think>A", "<think>A</think>"],
        ),
        ("5", ["5", "5.", "<answer>5</answer>"], [".5", "0.5", "55", ""]),
        ("1.5", ["1.5", "(1.5)"], ["15", "1/5", "1-5"]),
        ("The Eiffel Tower", ["eiffel tower!"], ["the", "<answer></answer>"]),
        (["Paris", "", " ", None], ["Paris"], ["", " ", "the", "."]),
        ("", ["", "<think>none</think>"], ["a", ".", "<think>"]),
    ],
)
def test_rewards_pay_only_for_the_answer(reward, reference, right, wrong):
    assert reward.score(right + wrong, [reference] * len(right + wrong)) == [1] * len(right) + [0] * len(
        wrong
    )


def test_more_words_earn_less():
    hedges = ["Paris Paris Paris", "Paris or Rome"]
    assert F1Reward().score(hedges, ["Paris"] * 2) == [0.5, 0.5]
    assert ExactMatchReward().score(hedges, [["Paris", "Rome"]] * 2) == [0, 0]


def test_the_f1_reward_splits_unspaced_scripts():
    assert F1Reward().score(["北京市"], ["北京"]) == [0.8]


@pytest.mark.parametrize(
    ("metric", "preds", "target", "expected"),
    [
        (TextTER(), ["On Friday we sail"], ["we sail on friday"], 0.25),
        (TextWER(measure="insertions"), ["we all sail in friday"], ["we sail on friday night"], 0.2),
        (TextWER(measure="mer"), ["we all sail in friday"], ["we sail on friday night"], 0.5),
        (
            TextWER(),
            ["ten past six", "it is grey"],
            [["10 past 6", "ten past six"], ["it was gray", "it was grey"]],
            1 / 6,
        ),
        (TextExactMatch(), ["The U.S. Navy", "in 1,000 days"], [["US Navy"], ["1000 days"]], 0.5),
        (TextF1(), ["in 1,000 days"], [["1000 days"]], 0.8),
    ],
)
def test_worked_examples(metric, preds, target, expected):
    assert metric(preds, target) == close(expected)


def test_a_sign_is_a_token():
    said, references = ["-5", "\u22125", "-1.5"], ["5", "5", "1.5"]
    assert ExactMatchReward().score(said, references) == [0, 0, 0]
    assert F1Reward().score(said, references) == close([2 / 3] * 3)


def test_exact_match_has_no_limit_of_its_own():
    row = torch.arange(200_000) % 7 + 3
    target = torch.stack([row, row.roll(1), row.index_fill(0, row[:1], 0), row.flip(0)])
    options = {"tokenize": None, "normalize": None, **RULE}
    assert sentence_exact_match(row.expand(4, -1), target, **options).tolist() == [1, 0, 0, 0]


@given(st.lists(st.tuples(*[st.lists(st.integers(3, 4), min_size=1, max_size=4)] * 2), min_size=1))
def test_exact_match_is_equality(pairs):
    scores = sentence_exact_match(*map(list, zip(*pairs, strict=True)), tokenize=None, normalize=None, **RULE)
    assert scores.tolist() == [said == reference for said, reference in pairs]

"""Input as people have it: bare strings, dicts by ID, conversations and a collator's tuples."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import default_collate

import tensor_metrics as tm
from tensor_metrics import functional, rewards, text
from tensor_metrics.batch.batch import Batch
from tensor_metrics.batch.options import TextOptions
from tests.helpers.inputs import RULE, close

PREDS = ["a red bus in town", "a dog runs on sand", "two cats sleep"]
TARGET = [
    ["a red bus at a stop", "the bus in town"],
    ["a dog runs by the sea", "a dog on sand"],
    ["two cats sleep well", "cats asleep"],
]
FIRSTS = [row[0] for row in TARGET]
KEYS = [9, "x", 7]
PAIRED = {
    "TextBLEU": lambda *sides: text.TextBLEU(reduction="none")(*sides),
    "TextROUGE": lambda *sides: text.TextROUGE(reduction="none")(*sides),
    "TextCHRF": lambda *sides: text.TextCHRF(reduction="none")(*sides),
    "TextCIDEr": lambda *sides: text.TextCIDEr(TARGET, reduction="none")(*sides),
    "TensorDuReaderBLEU": lambda *sides: tm.TensorDuReaderBLEU(tokenize="none", reduction="none")(*sides),
    "sentence_gleu": partial(functional.sentence_gleu, tokenize="auto"),
    "sentence_chrf": functional.sentence_chrf,
}
paired = pytest.mark.parametrize("score", PAIRED.values(), ids=PAIRED)
bleu = PAIRED["TextBLEU"]


def message(content, role="assistant"):
    return {"role": role, "content": content}


def chat(answer):
    return [message("Describe the photo.", "user"), message(answer)]


def by_id(values, step=1):
    return dict(list(zip(KEYS, values, strict=True))[::step])


@paired
@pytest.mark.parametrize("form", [str, np.str_, message, chat])
def test_a_lone_prediction_is_a_batch_of_one(score, form):
    pred, references = form(PREDS[0]), list(map(form, TARGET[0]))
    one, several = score(PREDS[:1], FIRSTS[:1]), score(PREDS[:1], TARGET[:1])
    for sides in (pred, references[0]), (pred, references[:1]), ([pred], references[0]):
        assert torch.equal(score(*sides), one)
    for target in (TARGET[0], tuple(TARGET[0]), np.array(TARGET[0]), [TARGET[0]], [None, *TARGET[0]]):
        assert torch.equal(score(pred, target), several)
    assert torch.equal(score(pred, list(map(chat, TARGET[0]))), several)


def test_a_lone_prediction_with_references_in_ids(t5_tokenizer):
    metric, encoded = text.TextBLEU(tokenizer=t5_tokenizer), t5_tokenizer(TARGET[0], padding=True)
    ids, mask = torch.tensor(encoded["input_ids"]), torch.tensor(encoded["attention_mask"])
    for target in (ids, ids.tolist(), ids[None], ids.numpy()):
        assert metric(PREDS[0], target) == text.TextBLEU()(PREDS[:1], TARGET[:1])
    assert metric(PREDS[0], ids, target_mask=mask) == metric(PREDS[0], TARGET[0])
    assert metric(PREDS[0], ids[0]) == metric(PREDS[0], ids[0].tolist()) == metric(PREDS[0], FIRSTS[0])


def test_a_bare_string_without_pairs():
    assert text.TextWER()("", "a cat") == 1
    assert functional.distinct_ngrams("a b a b", tokenize="none") == close(2 / 3)
    assert functional.pool_bleu(PREDS[0], PREDS[0], tokenize="none").tolist() == [1]
    every = functional.pairwise_chrf(PREDS, FIRSTS)
    assert torch.equal(functional.pairwise_chrf(PREDS[0], FIRSTS), every[:1])
    assert torch.equal(functional.pairwise_chrf(PREDS, FIRSTS[0]), every[:, :1])


@paired
@pytest.mark.parametrize("form", [str, lambda row: [row], lambda row: np.array([row]), message, chat])
def test_dicts_follow_the_predictions(score, form):
    assert torch.equal(score(by_id(map(form, PREDS)), by_id(TARGET, -1)), score(PREDS, TARGET))
    assert torch.equal(score(by_id(PREDS), by_id(map(form, FIRSTS), -1)), score(PREDS, FIRSTS))


@given(st.permutations(range(3)), st.permutations(range(3)))
def test_the_order_of_the_references_dict_never_matters(left, right):
    scores = bleu({at: [PREDS[at]] for at in left}, {at: TARGET[at] for at in right})
    assert torch.equal(scores, bleu(PREDS, TARGET)[left])


def test_dicts_equal_pycocoevalcap():
    cider = pytest.importorskip("pycocoevalcap.cider.cider").Cider()
    preds, target = by_id([row] for row in PREDS), by_id(TARGET)
    expected = close(cider.compute_score(target, preds)[1].tolist(), 1e-5)
    assert text.TextCIDEr(target, reduction="none")(preds, by_id(TARGET, -1)).tolist() == expected
    preds, target = (
        {key: [{"image_id": key, "caption": row} for row in rows] for key, rows in side.items()}
        for side in (preds, target)
    )
    assert text.TextCIDEr(target, reduction="none")(preds, target).tolist() == expected


def test_dicts_of_ids_with_masks_and_sample_ids():
    preds, target = {"b": [[3, 9, 4]], "a": [5, 6]}, {"a": [[5, 7]], "b": [[3, 4, 8], [9]]}
    masks = {
        "preds_mask": {"a": [1, 1], "b": [[1, 0, 1]]},
        "target_mask": {"a": [[1, 1]], "b": [[1, 1, 0], [1]]},
    }
    metric = tm.TensorBLEU(n_gram=1, reduction="none", **RULE)
    metric.update(preds, target, **masks, sample_ids=[1, 0])
    assert metric.compute().tolist() == [0.5, 1]
    with pytest.raises(TypeError, match="target is a dict by ID, but target_mask is of type list"):
        metric.update(preds, target, target_mask=list(masks["target_mask"].values()))


def test_dicts_without_pairs():
    for preds in (by_id(PREDS), by_id([row] for row in PREDS)):
        for score in (functional.self_bleu, functional.distinct_ngrams):
            assert torch.equal(score(preds, tokenize="none"), score(PREDS, tokenize="none"))
        pooled = tm.TensorPoolBLEU(by_id(FIRSTS), tokenize="none", reduction="none")(preds, {"ignored": ""})
        assert torch.equal(pooled, functional.pool_bleu(PREDS, FIRSTS, tokenize="none"))
    grouped = functional.pairwise_chrf(by_id(TARGET), by_id(TARGET, -1))
    assert torch.equal(grouped, functional.pairwise_chrf(TARGET, TARGET))


def test_a_collection_takes_them_too():
    metrics = tm.MetricCollection([text.TextBLEU(), text.TextCHRF(), tm.TensorLength(tokenize="none")])
    assert metrics(by_id(PREDS), by_id(TARGET, -1)) == metrics(PREDS, TARGET)
    assert metrics(PREDS[0], TARGET[0]) == metrics(PREDS[:1], TARGET[:1])


@pytest.mark.parametrize(
    ("preds", "target", "error"),
    [
        ({1: "a", 2: "b"}, {1: "a"}, "same keys, but preds alone has 1, such as 2"),
        ({1: "a"}, {1: "a", 2: "b"}, r"target alone has 1, such as 2.*target\[key\] for key in preds"),
        ({1: "a"}, {"1": "a"}, "such as 1, and target alone has 1, such as '1'"),
        ({1: "a"}, ["a"], "preds is a dict by ID, but target is of type list"),
        (["a"], {1: "a"}, "target is a dict by ID, but preds is of type list"),
        ("a", {1: "a"}, "target is a dict by ID"),
        ({1: "a"}, message("a"), "preds is a dict by ID"),
        ({1: ["a", "b"]}, {1: ["a"]}, r"preds\[1\] holds 2 rows.*swapped"),
        ({"from": "gpt", "value": "a"}, {"from": "gpt", "value": "b"}, "'role' and 'content'"),
        (message("a", "user"), "a", "no assistant message"),
        ("a", [["a"], ["b"]], r"zip\(\*references\)"),
        ("a", None, "target is None"),
    ],
)
def test_refusals(preds, target, error):
    with pytest.raises((TypeError, ValueError), match=error):
        bleu(preds, target)


def test_a_tokenizers_or_a_models_output_is_no_dict_by_id(t5_tokenizer):
    from transformers.modeling_outputs import CausalLMOutput

    encoded = t5_tokenizer(PREDS[:1])
    for metric in (text.TextBLEU(tokenizer=t5_tokenizer), tm.TensorBLEU(tokenizer=t5_tokenizer)):
        for sides in (encoded, encoded), (encoded["input_ids"], encoded), ({**encoded}, {**encoded}):
            with pytest.raises(TypeError, match=r"keys \['input_ids'.*Take its"):
                metric.update(*sides)
        with pytest.raises(TypeError, match="teacher_forced"):
            metric.update(CausalLMOutput(logits=torch.zeros(1, 2, 9)), [[3, 4]])


@paired
@pytest.mark.parametrize("form", [message, chat, lambda row: chat([{"type": "text", "text": row}])])
def test_conversations_on_either_side(score, form):
    expected = score(PREDS, FIRSTS)
    assert torch.equal(score(list(map(form, PREDS)), FIRSTS), expected)
    assert torch.equal(score(PREDS, [FIRSTS[0], *map(form, FIRSTS[1:])]), expected)
    assert torch.equal(score(PREDS, [[one, form(other)] for one, other in TARGET]), score(PREDS, TARGET))


def test_conversations_from_pandas_and_datasets():
    columns = {"preds": list(map(chat, PREDS)), "target": [list(map(chat, rows)) for rows in TARGET]}
    data = pytest.importorskip("datasets").Dataset.from_dict(columns)
    for table in (data, data.to_pandas(), data.with_format("numpy")[:]):
        assert torch.equal(bleu(table["preds"], table["target"]), bleu(PREDS, TARGET))
        assert torch.equal(bleu(table["preds"][0], table["target"][0]), bleu(PREDS[:1], TARGET[:1]))


def test_conversations_in_a_corpus_a_pool_and_groups():
    preds, target = list(map(chat, PREDS)), [list(map(chat, rows)) for rows in TARGET]
    assert text.TextCIDEr(target).signature == text.TextCIDEr(TARGET).signature
    assert rewards.CIDErReward(corpus=target).__name__ == rewards.CIDErReward(corpus=TARGET).__name__
    pool, diversity = (
        partial(each, tokenize="none") for each in (functional.pool_bleu, functional.self_bleu)
    )
    assert torch.equal(pool(FIRSTS, preds), pool(FIRSTS, PREDS))
    assert torch.equal(diversity(target), diversity(TARGET))
    assert torch.equal(functional.pairwise_chrf(preds, preds), functional.pairwise_chrf(PREDS, PREDS))


def test_a_conversation_needs_a_text_score():
    for preds in ([chat("a")], chat("a"), message("a")):
        with pytest.raises(TypeError, match="tokenize="):
            functional.sentence_bleu(preds, [["a"]], tokenize=None)


def collated(rows):
    """A perfect batch, as a `DataLoader` gives it."""
    batch = default_collate([{"pred": row[0], "references": row} for row in TARGET[:rows]])
    return batch["pred"], batch["references"]


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("score", [*PAIRED.values(), partial(functional.corpus_bleu, tokenize="13a")])
def test_a_collators_references_raise_and_the_advice_works(score, rows):
    preds, references = collated(rows)
    with pytest.raises(ValueError, match=r"\[list\(row\) for row in zip\(\*references\)\]"):
        score(preds, references)
    fixed = [list(row) for row in zip(*references, strict=True)]
    assert torch.equal(score(preds, fixed), score(preds, TARGET[:rows]))


def test_only_a_first_square_of_tuples_raises():
    metric, square = text.TextBLEU(), list(map(tuple, TARGET[:2]))
    metric.update([], [])
    with pytest.raises(ValueError, match=r"\[list\(row\) for row in references\]"):
        metric.update(FIRSTS[:2], square)
    assert metric(FIRSTS, list(map(tuple, TARGET))) == metric(FIRSTS[:2], square) == 1
    assert bleu(FIRSTS[:1], [(FIRSTS[0],)]) == 1
    assert bleu(FIRSTS[:2], [tuple(chat(row)) for row in FIRSTS[:2]]).tolist() == [1, 1]
    assert functional.corpus_bleu([("a", "b"), ("c", "d")], [("a", "b"), ("c", "d")], n_gram=2) == 1
    assert rewards.BLEUReward().score(FIRSTS[:2], square) == [1, 1]


def test_unanswered_rows_are_found_in_the_parts_of_a_batch_too():
    preds, target = ["", "<think>hm", "a"] * 100, [["a"]] * 300
    target[4] = ["a"] * 1000
    batch, sizes = Batch(TextOptions(tokenize="none").tokenization(), preds, target), []
    by_part = batch.by_row(lambda part: sizes.append(part.size) or part.unanswered())
    assert by_part.tolist() == batch.unanswered().tolist() == [False, True, False] * 100
    assert sorted(sizes) == [1, 299]
    ids = torch.ones(2, 3, dtype=torch.int64)
    assert Batch(TextOptions(**RULE).tokenization(), ids, ids).unanswered().tolist() == [False, False]


@pytest.mark.parametrize(
    "key", ["content", "role", "tool_calls", "from", "thinking", "labels", "text", "target"]
)
def test_any_word_may_be_an_id(key):
    assert tm.TextWER()({"title": "x y", key: "c d"}, {key: "c d", "title": "a b"}) == 0.5
    assert tm.rewards.ErrorRateReward().score({"title": "x", key: "c"}, {key: "c", "title": "a"}) == [0, 1]


def test_content_alone_is_a_message_inside_a_list():
    assert tm.TextWER()([{"content": "a b"}], [[{"content": "a c"}]]) == 0.5
    with pytest.raises(TypeError, match="Map the column"):
        tm.TextWER()({"from": "gpt", "value": "a"}, {"from": "gpt", "value": "b"})


CALL = [{"type": "function", "function": {"name": "weather", "arguments": {}}}]


@pytest.mark.parametrize(
    "reply",
    [
        {"content": "", "tool_calls": CALL},
        {"content": "<think>\n\n</think>\n\n", "tool_calls": CALL},
        {"content": None, "tool_calls": np.array(CALL)},
        {"tool_calls": CALL, "reasoning_content": "I need the weather."},
        {"content": " ", "function_call": CALL[0]["function"]},
        {"content": [{"type": "tool_use", "name": "weather"}]},
    ],
)
def test_a_reference_that_only_calls_a_tool_is_missing(reply):
    reference = [{"role": "user", "content": "Rain?"}, {"role": "assistant", **reply}]
    assert tm.rewards.ErrorRateReward().score(["", "no"], [reference, [reference, "no"]]) == [None, 1]
    assert tm.TextBLEU(reduction="none")(["", "no"], [reference, [reference, "no"]]).tolist() == [0, 1]
    with pytest.raises(ValueError, match="has no reference"):
        tm.TextExactMatch()([""], [reference])


def test_words_beside_a_call_are_a_reference():
    references = [
        {"role": "assistant", "content": text, "tool_calls": calls}
        for text, calls in (("Wait", CALL), ("", []))
    ]
    assert tm.rewards.ExactMatchReward().score(["wait", ""], references) == [1, 1]


@pytest.mark.parametrize(
    "sample",
    [
        {"text": ["Rome", "Paris"], "answer_start": [3, 9]},
        {"text": np.array(["Rome", "Paris"]), "answer_start": np.array([3, 9])},
        {"target": np.array(["Rome", "Paris"], object)},
        {"target": "Paris"},
    ],
)
def test_references_as_data_sets_hold_them(sample):
    reward = tm.rewards.ExactMatchReward()
    for sides in ((["Paris"], [sample]), ("Paris", sample), ({"q": "Paris"}, {"q": sample})):
        assert tm.TextExactMatch()(*sides) == functional.sentence_f1(*sides) == 1
        assert reward.score(*sides) == [1]
    assert tm.rewards.VerlReward(reward)(solution_str="Paris", ground_truth=sample) == 1


def test_squad_2s_question_without_an_answer():
    target = [{"text": [], "answer_start": []}] * 2
    assert tm.TextF1(reduction="none")(["", "Paris"], target).tolist() == [1, 0]
    assert tm.rewards.ExactMatchReward().score(["", "Paris"], target) == [1, 0]


def test_a_dict_that_holds_more_than_references_is_refused():
    with pytest.raises(TypeError, match="Map the column"):
        tm.rewards.ExactMatchReward().score(["24"], [{"target": 24, "numbers": [4, 6]}])


@pytest.mark.parametrize(
    "column", [list, np.array, torch.tensor, lambda rows: [{"target": [it]} for it in rows]]
)
def test_a_rewards_number_is_its_text(column):
    reward = tm.rewards.ExactMatchReward()
    assert reward.score(["18", "-3", "17"], column([18, -3, 18])) == [1, 1, 0]
    assert reward.score(["0.1", "18", "0.00001", "1"], column([0.1, 18.0, 1e-5, float("nan")])) == [
        1,
        1,
        1,
        None,
    ]
    assert reward.score("18", 18) == [1]

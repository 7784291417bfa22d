import pickle
import re

import numpy as np
import pytest
import sacrebleu
import torch

from tensor_metrics.rewards import (
    BLEUReward,
    CHRFReward,
    ErrorRateReward,
    GLEUReward,
    METEORReward,
    RL4LMsReward,
    ROUGEReward,
    VerlReward,
)
from tests.helpers import oracles
from tests.helpers.inputs import RULE, close, load_tokenizer

EOS = 50256


def reply(text):
    return [{"role": "assistant", "content": text}]


@pytest.mark.parametrize(
    "reference",
    [
        "Paris\n",
        reply("Paris"),
        [{"role": "user", "content": "Capital?"}, *reply([{"type": "text", "text": "Paris"}])],
        reply(["Pa", {"text": "ris"}]),
        ["Rome", float("nan"), None, "", " Paris"],
        [reply("Rome"), reply("Paris")],
        np.array(["Rome", "Paris"]),
        [6342],
        [[5], [6342, EOS]],
        torch.tensor([6342, -100]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("completion", [" Paris", reply(" Paris")])
def test_reference_forms(gpt2_tokenizer, reference, completion):
    rewards = BLEUReward(gpt2_tokenizer)(
        prompts=["Q"] * 4,
        completions=[completion, completion, "", " Rome"],
        completion_ids=[[6342, EOS], [6342], [EOS], [10598]],
        reference=[reference, None, reference, "Rome"],
        trainer_state=None,
    )
    assert rewards == [1.0, None, 0.0, 1.0]


def test_each_reward_equals_its_oracle(gpt2_tokenizer):
    completion, references = "the cat sat on a mat", ["the cat is on the mat", "a cat sat"]
    row, *rows = gpt2_tokenizer([completion, *references])["input_ids"]
    on_ids = {"tokenizer": gpt2_tokenizer, "column": "gold", "tokenize": None}
    for reward, expected in (
        (BLEUReward(**on_ids, n_gram=3), oracles.bleu([row], [rows], corpus=False, n_gram=3)),
        (ROUGEReward(**on_ids, measure="recall"), oracles.rouge(row, rows, "rougeL")[1]),
        (METEORReward(**on_ids), oracles.meteor(row, rows)),
    ):
        assert not isinstance(reward, torch.nn.Module)
        copied = pickle.loads(pickle.dumps(reward))
        assert copied(completions=[completion], gold=[references]) == close([expected], 1e-12)
        assert copied.__name__ == reward.__name__


@pytest.mark.parametrize("reference", ["a b c", [64, 275, 269], [64, 275, 269, EOS, 198]])
def test_score_eos(gpt2_tokenizer, reference):
    ids = [[64, 275, 269, EOS], [64, 275, 269], [64, 275, EOS], [EOS]]
    rewards = BLEUReward(gpt2_tokenizer, score_eos=True)(
        completions=["a b c", "a b c", "a b", ""], completion_ids=ids, reference=[reference] * 4
    )
    assert rewards == close([*oracles.sentence_bleus(ids[:3], [[ids[0]]] * 3), 0])
    assert rewards[0] == 1 > rewards[1]


def test_text_that_spells_an_eos_hides_nothing(gpt2_tokenizer):
    spelled, plain = BLEUReward(gpt2_tokenizer, tokenize=None).score(
        ["Paris<|endoftext|> junk", "Paris junk"], ["Paris"] * 2
    )
    assert spelled == plain < 1


def test_names_tell_configurations_apart(gpt2_tokenizer):
    recipes = [
        {},
        {"n_gram": 2},
        {"smoothing": "floor"},
        {"column": "b"},
        {"score_eos": True},
        {"eos_token_id": 5},
    ]
    rewards = [BLEUReward(gpt2_tokenizer, **each) for each in recipes]
    rewards += [
        ROUGEReward(gpt2_tokenizer, **each) for each in ({}, {"rouge_key": "rouge1"}, {"measure": "recall"})
    ]
    assert len({reward.__name__ for reward in rewards}) == len(rewards)


def test_a_repeated_reference_is_encoded_once(gpt2_tokenizer, monkeypatch):
    reward, encoded, encode = BLEUReward(gpt2_tokenizer, tokenize=None), [], type(gpt2_tokenizer).__call__

    def counted(tokenizer, texts, **options):
        encoded.extend(texts)
        return encode(tokenizer, texts, **options)

    monkeypatch.setattr(type(gpt2_tokenizer), "__call__", counted)
    reward(completions=["a", "b", "c"], reference=["the gold"] * 3)
    assert encoded.count("the gold") == 1


def test_rows_without_anything_to_score(gpt2_tokenizer):
    reward = BLEUReward(gpt2_tokenizer, score_eos=True)
    assert reward(completions=["a"], completion_ids=[[64]], reference=[None]) == [None]
    assert reward(completions=["a", "a"], completion_ids=[[64, EOS]] * 2, reference=["", []]) == [0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"completions": ["a"], "answer": ["a"]}, r"'answer'.*remove_unused_columns"),
        ({"completions": ["a"], "reference": ["a", "b"]}, "1 rows but the references have 2"),
        ({"completions": 5, "reference": ["a"]}, "expected a list"),
        ({"completions": ["a"], "reference": [[5]]}, "completion_ids did not arrive"),
        ({"completions": ["a"], "reference": [{"value": ["a"]}]}, "Map the column"),
        ({"completions": ["a"], "reference": [True]}, "text or a conversation"),
        ({"completions": ["a"], "reference": [["a", [5]]]}, "in one form"),
        ({"completions": ["a"], "reference": [[{"role": "user", "content": "a"}]]}, "no assistant message"),
    ],
)
def test_refusals(gpt2_tokenizer, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        BLEUReward(gpt2_tokenizer)(**call)


def test_a_column_that_trl_withholds(gpt2_tokenizer):
    with pytest.raises(ValueError, match="rename_column"):
        BLEUReward(gpt2_tokenizer, "completion")(completions=["a"])


def test_verl_and_rl4lms_call_shapes(gpt2_tokenizer):
    reward = BLEUReward(gpt2_tokenizer)
    compute_score = pickle.loads(pickle.dumps(VerlReward(reward)))
    assert compute_score(data_source="qa", solution_str=" Paris", ground_truth="Paris", extra_info={}) == 1
    assert compute_score("qa", "Paris", None) == compute_score("qa", "Paris", []) == 0
    with pytest.raises(ValueError, match="only text"):
        VerlReward(BLEUReward(gpt2_tokenizer, score_eos=True))
    assert RL4LMsReward(reward)(["Q"] * 2, ["Paris"] * 2, [["Rome", "Paris"]] * 2, [True, False], None) == [
        1,
        0,
    ]


REWARDS = [BLEUReward, GLEUReward, ROUGEReward, METEORReward, CHRFReward, ErrorRateReward]


def test_text_is_compared_as_words_without_a_tokenizer(gpt2_tokenizer):
    completion, reference = "The answer is Paris, France.", "It is Paris, France."
    expected = sacrebleu.sentence_bleu(completion, [reference]).score / 100
    for reward in (BLEUReward(), BLEUReward(gpt2_tokenizer)):
        assert reward.score([completion], [reference]) == close([expected])
    assert CHRFReward().score([completion], [reference]) == close(
        [sacrebleu.sentence_chrf(completion, [reference]).score / 100]
    )


def test_what_makes_a_reward_compare_ids_or_decode_them(gpt2_tokenizer):
    sides = ["The answer is Paris"], ["Paris"]
    for options in ({"tokenize": None}, {"separator_token_ids": 198}):
        assert ROUGEReward(gpt2_tokenizer, **options).score(*sides) == [0]
    assert METEORReward(gpt2_tokenizer, stem_table=[0]).score(*sides) == [0]
    preds, target = (gpt2_tokenizer(side)["input_ids"] for side in sides)
    assert ROUGEReward(gpt2_tokenizer).score(None, target, preds) == [0]
    assert ROUGEReward(gpt2_tokenizer, tokenize="words").score(None, target, preds) == close([0.4])
    assert CHRFReward(gpt2_tokenizer).score(None, target, preds) == CHRFReward().score(*sides)


@pytest.mark.parametrize("kind", REWARDS)
def test_only_the_answer_is_scored(kind):
    answer, reward = "It is Paris", pickle.loads(pickle.dumps(kind()))
    tool_use = [*reply("Let me look."), {"role": "tool", "content": "Rome"}, *reply(answer)]
    completions = [f"<think>a</think>b</think> {answer}", tool_use, f"a</think>{answer}", f"<think>{answer}"]
    (best,) = reward.score([answer], [answer])
    assert reward.score(completions, [f"<think>Rome?</think>\n{answer}"] * 4) == [best, best, best, 0]


def test_extract():
    def tagged(text):
        return re.search("<a>(.*)</a>", text)[1]

    with pytest.warns(UserWarning, match="extract raised TypeError"):
        assert BLEUReward(extract=tagged).score(["<think>x <a>Paris</a>", "Paris"], ["Paris"] * 2) == [1, 0]
    assert ErrorRateReward(extract=lambda text: None).score([""], [""]) == [0]


@pytest.mark.parametrize("kind", REWARDS)
def test_a_strange_completion_never_fails_the_batch(kind, gpt2_tokenizer):
    call = {"role": "assistant", "content": None, "tool_calls": []}
    strange = ["\ud800\x00", [call], [], reply([{"type": "image"}]), "你好" * 9, "x " * (2**20 + 1)]
    for reward in (kind(), kind(gpt2_tokenizer, tokenize=None)) if kind is BLEUReward else [kind()]:
        *scores, last = reward.score([*strange, "a b"], ["a b"] * 7)
        assert scores == [0] * 6
        assert last > 0.9


def test_ids_past_a_limit_earn_nothing():
    assert ROUGEReward(**RULE).score(None, [[3]] * 3, [[3], [3] * 70_000, [3]]) == [1, 0, 1]
    with pytest.raises(ValueError, match="target has rows of 70,000"):
        ROUGEReward(**RULE).score(None, [[3] * 70_000], [[3]])


@pytest.mark.parametrize("form", [torch.tensor, np.array])
@pytest.mark.parametrize("options", [{}, {"score_eos": True}, {"tokenize": "words"}])
@pytest.mark.parametrize("references", [1, 2])
def test_padded_ids_earn_what_their_lists_do(t5_tokenizer, form, options, references):
    preds = [[37, 1712, 19, 1, 0], [37, 1782, 19, 270, 207], [0, 0, 0, 0, 0]]
    target = [[37, 1712, 19, 1], [0, 0, 0, 0], [37, 1782, 1, 0]]
    target = target if references == 1 else [[row, [37, 1782, 19, 1]] for row in target]
    reward = BLEUReward(t5_tokenizer, **options)
    expected = reward(completion_ids=preds, reference=target)
    assert expected[0] == 1 and expected[2] == 0
    assert reward(completion_ids=form(preds), reference=form(target)) == expected
    missing = [*target[:2], None]
    assert reward(completion_ids=form(preds), reference=missing) == [*expected[:2], None]
    with pytest.raises(TypeError, match="numeric answer"):
        BLEUReward()(completion_ids=form(preds), reference=form(target))


def test_several_turns_against_references_in_ids():
    tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    eos, reward = tokenizer.eos_token_id, BLEUReward(tokenizer)
    assert reward.score(None, [[500]], [[500, eos, 198, eos]]) == [1]
    assert reward.score(None, [[600]], [[600, eos, 198, 500, eos]]) == [1]
    turns, ids = [[*reply("Wait"), *reply("Paris")]], [[600, eos, 500, eos]]
    assert reward.score(turns, [tokenizer.encode("Paris")], ids) == [1]
    assert BLEUReward(pad_token_id=None, eos_token_id=eos).score(turns, [[500]], ids) == [1]
    assert BLEUReward(tokenizer, ignore_token_ids=eos).score(None, [[600, 500]], [[600, eos, 500, eos]]) == [
        1
    ]


def test_a_reward_that_cannot_work_says_so():
    with pytest.raises(TypeError, match="numeric answer must be a string"):
        BLEUReward()(completions=["42"], completion_ids=[[19]], reference=[[42]])
    with pytest.raises(ValueError, match="Pass tokenizer="):
        BLEUReward(tokenize=None)
    with pytest.raises(ValueError, match="needs an EOS"):
        BLEUReward(score_eos=True)


def test_decoded_ids_are_text_in_every_way(gpt2_tokenizer):
    completions = ["<think>Rome</think> Paris", "<think> Paris", "Rome A: Paris"]
    ids, references = gpt2_tokenizer(completions)["input_ids"], gpt2_tokenizer([" Paris"] * 3)["input_ids"]
    assert CHRFReward(gpt2_tokenizer).score(None, references, ids)[:2] == [1, 0]
    after_a = {"extract": lambda text: text.partition("A:")[2]}
    assert BLEUReward(gpt2_tokenizer, **after_a).score(completions, references, ids) == [0, 0, 1]
    with pytest.raises(ValueError, match="extract acts on text"):
        BLEUReward(gpt2_tokenizer, tokenize=None, **after_a).score(completions, references, ids)


def test_a_stray_eos_in_one_turn_ends_it():
    reward = BLEUReward(load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct"), eos_token_id=[0, 2])
    assert reward.score(["a", "b"], [[200]] * 2, [[200, 2], [200, 0, 300, 2]]) == [1, 1]


def test_an_empty_row_of_ids_is_silence_in_any_batch(gpt2_tokenizer):
    for options in ({}, {"tokenize": "none"}):
        reward = ErrorRateReward(gpt2_tokenizer, **options)
        assert reward.score([""], [[]], [[EOS]]) == reward.score(["", ""], [[], [5]], [[EOS]] * 2)[:1] == [1]


def test_names_tell_lambdas_and_chosen_splitters_apart():
    rewards = [
        BLEUReward(),
        BLEUReward(tokenize="multilingual"),
        BLEUReward(extract=lambda text: text),
        BLEUReward(extract=lambda text: text.lower()),
    ]
    assert len({reward.__name__ for reward in rewards}) == 4

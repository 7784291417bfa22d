"""One output has one answer, whether it arrives as IDs, as a string or as a parsed message."""

import json

import numpy as np
import pytest
import torch

import tensor_metrics as tm
from tensor_metrics.functional import teacher_forced
from tensor_metrics.rewards import BLEUReward, ExactMatchReward, F1Reward, ROUGEReward
from tensor_metrics.text import TextCER, TextF1
from tests.helpers.chat_models import FAMILIES, chat_tokenizer
from tests.helpers.inputs import close, load_tokenizer

QUESTION = [{"role": "user", "content": "Capital?"}]


def reply(content, **more):
    return [{"role": "assistant", "content": content, **more}]


@pytest.mark.parametrize(
    ("family", "end"), [("gemma 3", "<end_of_turn>"), ("llama 3", "<|eot_id|>"), ("phi 3", "<|end|>")]
)
@pytest.mark.parametrize("form", [str, reply])
def test_a_reward_stops_at_the_end_of_the_turn(family, end, form):
    tokenizer = chat_tokenizer(family)
    ids = tokenizer([f"Paris{end}\nmore junk", f"Paris junk{end}"])["input_ids"]
    completions = list(map(form, tokenizer.batch_decode(ids, skip_special_tokens=True)))
    for given in (ids, [torch.tensor(row) for row in ids]):
        rewards = ROUGEReward(tokenizer)([QUESTION] * 2, completions, given, reference=["Paris"] * 2)
        assert rewards == close([1, 2 / 3])


@pytest.mark.parametrize("written", ["<think>\nNot Rome\n</think>\n\nParis", "Not Rome\n</think>\n\nParis"])
def test_extract_gets_what_the_model_wrote(written):
    tokenizer, seen = chat_tokenizer("qwen 3"), []
    completions = [written, reply(written), reply("Paris", reasoning_content="Not Rome"), reply("Paris")]
    ids = [tokenizer.encode(f"{written}<|im_end|>")] * 4
    F1Reward(tokenizer, extract=seen.append).score(completions, ["Paris"] * 4, ids)
    assert seen == [written] * 4


def test_prompts_in_any_form(gpt2_tokenizer):
    prompts, reward = ["Q <think>\n", "Q"], F1Reward(gpt2_tokenizer)
    ids = gpt2_tokenizer(prompts)["input_ids"]
    column = pytest.importorskip("datasets").Dataset.from_dict({"prompt": prompts})["prompt"]
    padded = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, ids)), True, -100)
    for given in (column, np.array(prompts), ids, padded):
        assert reward.score(["Paris"] * 2, ["Paris"] * 2, prompts=given) == [0, 1]
    assert reward.score("Paris", "Paris", prompts=prompts[0]) == [0]
    by_id = {"a": "Paris", "b": "Paris"}
    assert reward.score(by_id, by_id, prompts={"b": "Q", "a": prompts[0]}) == [0, 1]
    with pytest.raises(ValueError, match="prompts has 2 rows"):
        reward.score(["Paris"], ["Paris"], prompts=prompts)
    with pytest.raises(TypeError, match="with tokenizer="):
        F1Reward().score(["Paris"] * 2, ["Paris"] * 2, prompts=ids)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_reference_that_is_a_whole_chat_is_refused(family):
    tokenizer = chat_tokenizer(family)
    chat = tokenizer.apply_chat_template(QUESTION + reply("Paris"), tokenize=False)
    answer, ids = tokenizer(["Paris", chat])["input_ids"]
    for score, reference in (
        (TextF1(tokenizer=tokenizer), ids),
        (TextF1(tokenizer=tokenizer), chat),
        (tm.TensorROUGE(tokenizer=tokenizer), ids),
        (F1Reward(tokenizer, lowercase=True).score, ids),
    ):
        with pytest.raises(ValueError, match="Pass the answer alone"):
            score([answer], [reference])


@pytest.mark.parametrize(
    ("family", "said"),
    [
        ("gpt-oss", "<|channel|>final<|message|>Paris<|return|>"),
        ("qwen 3", "<think>a</think><answer>Paris</answer><|im_end|>\n<pad><pad>"),
        ("mistral", "<pad><s>[THINK]a[/THINK]Paris</s>"),
        ("gemma 3", "Paris<end_of_turn>\n<eos>"),
    ],
)
def test_strings_that_keep_their_special_tokens(family, said):
    tokenizer = chat_tokenizer(family)
    assert TextCER(tokenizer=tokenizer)([said, "Paris"], ["Paris", said]) == 0
    assert ExactMatchReward(tokenizer).score([said, f"{said} junk"], ["Paris"] * 2) == [1, 0]
    assert TextCER(tokenizer=tokenizer, extract=str)([said], ["Paris"]) > 0


def test_a_decoded_prompt_without_a_line_after_its_header_is_refused():
    tokenizer = chat_tokenizer("gpt-oss")
    prompt = tokenizer.apply_chat_template(QUESTION, add_generation_prompt=True)["input_ids"]
    with pytest.raises(ValueError, match="still holds its prompt"):
        TextF1(tokenizer=tokenizer)([tokenizer.decode(prompt, skip_special_tokens=True) + "Paris"], ["Paris"])


def test_padding_does_not_make_a_forced_pair():
    tokenizer = chat_tokenizer("qwen 3")
    sides = tokenizer(["<think>a b</think>Paris", "<think>a</think>Paris b"])["input_ids"]
    rows = [[[*row, -100]] * 2 for row in sides]
    for form in (list, torch.tensor):
        assert TextF1(tokenizer=tokenizer)(*map(form, rows)) == close(2 / 3)


@pytest.mark.parametrize("before", [[], [-100]])
def test_frames_merge_whatever_their_layout(before):
    tokenizer = load_tokenizer("facebook/wav2vec2-base-960h")
    sides = ([[*before, *tokenizer.encode(each), -100]] for each in ("HHEL", "HELO"))
    assert TextCER(tokenizer=tokenizer)(*sides) == 0.25


def test_a_compiled_forced_pair_is_cut_at_its_labels():
    tokenizer = chat_tokenizer("qwen 3")
    labels, said = (
        torch.tensor([[5, *tokenizer.encode(f"<think>a</{tag}>Paris<|im_end|>")]])
        for tag in ("think", "thonk")
    )
    labels[0, 0], logits = -100, torch.nn.functional.one_hot(said).float()
    force = torch.compile(
        lambda *pair: teacher_forced(*pair, shift=False, tokenizer=tokenizer), backend="eager"
    )
    assert TextF1(tokenizer=tokenizer)(*force(logits, labels)) == 1


def test_only_the_family_that_opened_the_reasoning_closes_it():
    said = ["Rome [/THINK] Paris", "[THINK] Rome </think> Paris"]
    assert F1Reward().score(said, ["Paris"] * 2, prompts=["Q<think>\n"] * 2) == [0, 1]
    assert F1Reward().score(said[:1], ["Paris"], prompts=["Q[THINK]"]) == [1]
    assert ROUGEReward().score([*said, "<think>[/THINK] Paris"], ["Paris"] * 3) == [0.5, 0, 0]
    assert F1Reward().score(["I could say [THINK] here.</think>Paris"], ["Paris"]) == [1]

    tokenizer, answer = chat_tokenizer("gpt-oss"), "Wrap it in a <think> tag"
    said = [
        f"<|channel|>analysis<|message|>it says </think> {answer}",
        f"<|channel|>final<|message|>{answer}",
    ]
    parsed = [reply("", thinking=f"it says </think> {answer}"), reply(answer, thinking="Hm")]
    for completions in (said, tokenizer(said)["input_ids"], parsed):
        assert TextF1(tokenizer=tokenizer, reduction="none")(completions, [parsed[1]] * 2).tolist() == [0, 1]
        assert F1Reward(tokenizer).score(completions, [answer] * 2) == [0, 1]
    after_think = F1Reward(tokenizer, extract=lambda text: text.partition("</think>")[2])
    assert after_think.score(tokenizer(said)["input_ids"], [answer] * 2) == [0, 1]


@pytest.mark.parametrize(("family", "own"), [("mistral", ""), ("gemma 4", "<|channel>thought\n<channel|>")])
def test_any_model_may_be_taught_think_tags(family, own):
    tokenizer = chat_tokenizer(family)
    assert F1Reward(tokenizer).score([tokenizer.encode(f"{own}<think>Rome</think>Paris")], ["Paris"]) == [1]


def test_one_conversation_on_both_sides_is_perfect():
    moved = [reply("Paris", reasoning_content="Not Rome")]
    assert TextF1(extract=str)(moved, moved) == 1
    assert F1Reward(extract=str).score(moved, moved) == [1]


def test_whatever_extract_returns_the_other_rows_are_scored():
    reward = ExactMatchReward(extract=lambda text: json.loads(text)["answer"])
    said = [json.dumps({"answer": each}) for each in ("4", 4, None, [4], True)]
    with pytest.warns(UserWarning, match="not a string"):
        assert reward.score(said, ["4"] * 5) == [1, 1, 0, 0, 0]


def test_advice_names_the_fix():
    with pytest.raises(TypeError, match="Pass tokenizer="):
        BLEUReward().score([[1, 2, 3]], ["a"])
    with pytest.raises(TypeError, match=r"Pass \[ids\]"):
        BLEUReward(pad_token_id=0, eos_token_id=None).score([1, 2], [1, 2])
    with pytest.raises(ValueError, match="no assistant message"):
        BLEUReward().score([[{"role": "model", "content": "a"}]], ["a"])


@pytest.mark.parametrize(
    "normalize", ["no-punctuation", lambda text: text.translate(dict.fromkeys(b",'.()-"))]
)
def test_deleting_punctuation_joins_no_words_under_berts_tokenizer(normalize):
    bert = load_tokenizer("google-bert/bert-base-multilingual-cased")
    target = ["hello, world", "don't", "a (red) bus.", "3.5 well-known", "好, ok", ""]
    preds = ["hello world", "dont", "a red bus", "35 wellknown", "好ok", ""]
    metric = TextCER(tokenizer=bert, normalize=normalize)
    for said in (preds, target, bert(preds)["input_ids"], bert(target)["input_ids"]):
        assert metric(said, target) == 0
    assert metric(["helloworld"], target[:1]) == close(1 / 11)

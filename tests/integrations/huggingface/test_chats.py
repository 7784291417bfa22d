"""`generate=` on chats: whole conversations, prompts that open the reasoning, and answers that were cut."""

import warnings

import numpy as np
import pytest
import torchmetrics
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from tensor_metrics import MetricCollection, TensorBLEU, TensorLength, TensorROUGE, TrainerMetrics
from tensor_metrics.integrations.huggingface.chats import ChatReader
from tensor_metrics.rewards import ROUGEReward
from tensor_metrics.text import TextROUGE
from tests.helpers.causal_trainer import (
    CHATS,
    EXAMPLES,
    GENERATE,
    GENERATING,
    TOKENIZER,
    answered_bleu,
    bleu,
    chat,
    chat_model,
    forced_bleu,
    labelled,
    make_trainer,
    records,
    saying,
    sft_trainer,
)
from tests.helpers.chat_models import FAMILIES, chat_tokenizer, template
from tests.helpers.inputs import close, load_tokenizer

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

SAID = "Far in the north."
ANSWERS = [each[-1]["content"] for each in CHATS]
MESSAGES = [{"messages": each} for each in CHATS]


def mean_rouge(answers):
    return close(np.mean([RougeScorer(["rougeL"]).score(it, SAID)["rougeL"].fmeasure for it in answers]))


def ids_of(tokenizer, messages, **keywords):
    text = tokenizer.apply_chat_template(messages, tokenize=False, **keywords)
    return tokenizer.encode(text, add_special_tokens=False)


def evaluated(trainer, metric, keywords):
    TrainerMetrics(metric, generate=keywords, save=True).attach(trainer)
    return trainer.evaluate(), records(trainer.args.output_dir)


def plain_trainer(folder, tokenizer, rows, **arguments):
    model = chat_model(tokenizer)
    trainer = make_trainer(folder, model=model, tokenizer=tokenizer, eval_dataset=rows, **arguments)
    trainer.compute_metrics = None
    return trainer


# Whole chats


@pytest.mark.parametrize(
    "joined", [{}, {"packing": True, "max_length": 160}, {"padding_free": True, "max_length": None}], ids=str
)
def test_the_reference_is_the_last_assistant_turn(tmp_path, joined):
    tokenizer = chat_tokenizer("qwen 3")
    trainer = sft_trainer(tmp_path, MESSAGES, chat_model(tokenizer), tokenizer, **joined)
    loss = trainer.evaluate()["eval_loss"]
    logged, _ = evaluated(trainer, TextROUGE(tokenizer=tokenizer), saying(tokenizer, SAID))
    assert (logged["eval_rougeL"], logged["eval_loss"]) == (mean_rouge(ANSWERS), loss)
    assert "eval_cut_examples" not in logged


@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - {"smolvlm"}))
def test_whole_chats_equal_trls_prompts_and_completions(tmp_path, family):
    tokenizer, saved = chat_tokenizer(family), []
    # A data set would fill a missing key with None.
    reasoned = [
        each | {"reasoning_content": "", "thinking": ""} for each in chat("Hm?", "Yes.", "So?", "North.")
    ]
    reasoned[-1] |= {"reasoning_content": "I see", "thinking": "I see"}
    for name, chats in (("plain", CHATS), ("reasoned", [reasoned])):
        split = [{"prompt": each[:-1], "completion": each[-1:]} for each in chats]
        for form, rows in enumerate(([{"messages": each} for each in chats], split)):
            trainer = sft_trainer(tmp_path / f"{name}{form}", rows, chat_model(tokenizer), tokenizer)
            saved.append(evaluated(trainer, TensorLength(tokenizer=tokenizer), {"max_new_tokens": 4})[1])
        assert saved[-2] == saved[-1]
    assert all(answer in row["reference"] for answer, row in zip(ANSWERS, saved[0], strict=True))
    assert "I see" not in saved[2][0]["prompt"]


@pytest.mark.parametrize(
    "form", ["whole", "masked EOS", "shifted", "flattened", "only the metric's template"]
)
@pytest.mark.parametrize("name", ["qwen 3", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_whole_chats_in_a_plain_trainer(tmp_path, name, form):
    tokenizer = chat_tokenizer(name) if name in FAMILIES else load_tokenizer(name)
    rows = [{"input_ids": (ids := ids_of(tokenizer, each)), "labels": ids} for each in CHATS]
    if form == "shifted":
        rows = [{"input_ids": row["labels"][:-1], "labels": row["labels"][1:]} for row in rows]
    trainer, prompts = plain_trainer(tmp_path, tokenizer, rows), []
    if form == "masked EOS":
        tokenizer.pad_token = tokenizer.eos_token
        trainer.eval_dataset = [{"input_ids": row["input_ids"]} for row in rows]
        trainer.data_collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    elif form == "flattened":
        trainer.data_collator = transformers.DataCollatorWithFlattening()
    elif form == "only the metric's template":
        trainer.processing_class = None
    generate = trainer.model.generate

    def noting(input_ids, attention_mask, **keywords):
        prompts.extend(ids[mask > 0].tolist() for ids, mask in zip(input_ids, attention_mask, strict=True))
        return generate(input_ids, attention_mask=attention_mask, **keywords)

    trainer.model.generate = noting
    logged, _ = evaluated(trainer, TextROUGE(tokenizer=tokenizer), saying(tokenizer, SAID))
    assert logged["eval_rougeL"] == mean_rouge(ANSWERS)
    assert prompts == [ids_of(tokenizer, each[:-1], add_generation_prompt=True) for each in CHATS]


def test_a_metric_without_a_tokenizer_uses_the_trainers_template(tmp_path):
    tokenizer = chat_tokenizer("llama 3")
    trainer = sft_trainer(tmp_path, MESSAGES, chat_model(tokenizer), tokenizer)
    ends = [tokenizer.eos_token_id, tokenizer.convert_tokens_to_ids("<|eot_id|>")]
    rouge = TensorROUGE(pad_token_id=tokenizer.pad_token_id, eos_token_id=ends)
    _, saved = evaluated(trainer, rouge, saying(tokenizer, ANSWERS[0]))
    assert [each["reference"] for each in saved] == ANSWERS
    assert saved[0]["rougeL"] == 1


@pytest.mark.parametrize("packing", [False, True])
@pytest.mark.parametrize("row", [{"text": "No turns here."}, {"messages": chat("Anyone?")}], ids=str)
def test_a_row_without_an_assistants_turn_raises(tmp_path, row, packing):
    tokenizer = chat_tokenizer("qwen 3")
    trainer = sft_trainer(tmp_path, [row], chat_model(tokenizer), tokenizer, packing=packing)
    with pytest.raises(ValueError, match="an assistant's turn in the chat template"):
        evaluated(trainer, TextROUGE(tokenizer=tokenizer), {"max_new_tokens": 2})


def with_template(text, special=""):
    tokenizer = chat_tokenizer("qwen 3")
    tokenizer.add_special_tokens({"bos_token": "<s>", "additional_special_tokens": special.split()})
    tokenizer.chat_template = text
    return tokenizer


PLAIN_WORDS = (
    "{% for m in messages %}{{ m.role | capitalize }}: {{ m.content }}{{ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
OTHER_TEMPLATES = {
    "no end of turn": lambda: with_template(template("glm4moe"), "<|user|> <|assistant|> <|observation|>"),
    "no header after a tool": lambda: with_template(
        template("mistral_nemo"), "[INST] [/INST] [TOOL_CALLS] [TOOL_RESULTS] [/TOOL_RESULTS]"
    ),
    "always ends in a prompt": lambda: with_template(
        template("llama3_1_v2"), "<|start_header_id|> <|end_header_id|> <|eot_id|>"
    ),
    "tools inside a turn": lambda: with_template(
        template("gemma4_v10"), "<|turn> <turn|> <|tool_call> <tool_call|> <|tool_response> <tool_response|>"
    ),
    "plain words": lambda: with_template(PLAIN_WORDS),
}


def any_tokenizer(name):
    return chat_tokenizer(name) if name in FAMILIES else OTHER_TEMPLATES[name]()


@pytest.mark.parametrize("name", [*sorted(FAMILIES.keys() - {"smolvlm"}), *OTHER_TEMPLATES])
def test_the_last_reply_of_any_chat(name):
    tokenizer = any_tokenizer(name)
    reader = ChatReader([tokenizer], ())
    words = st.lists(st.sampled_from(["assistant", "Assistant:", "user", "\n", " ", "<", "é"]), max_size=4)

    @settings(max_examples=15)
    @given(st.lists(words.map("".join), min_size=2, max_size=6))
    def check(texts):
        said = [f"{text}#{at}." for at, text in enumerate(texts)]
        ids, last = np.array(ids_of(tokenizer, chat(*said))), len(said) // 2 * 2 - 1
        reply = tokenizer.decode(ids[reader.last_reply(ids, may_be_cut=False)])
        assert said[last].strip() in reply
        assert reply.count("#") == 1

    check()


@pytest.mark.parametrize(
    "name", ["gpt-oss", "qwen 3", "tools inside a turn", "no end of turn", "no header after a tool"]
)
def test_the_reply_after_a_tools_result(name):
    tokenizer = any_tokenizer(name)
    call = {"id": "123456789", "type": "function", "function": {"name": "sky", "arguments": {"at": 7}}}
    messages = [
        *chat("Rain?"),
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "dry", "tool_call_id": call["id"], "name": "sky"},
        {"role": "assistant", "content": "No."},
    ]
    ids = np.array(ids_of(tokenizer, messages))
    reply = ChatReader([tokenizer], ()).last_reply(ids, may_be_cut=False)
    assert "dry" in tokenizer.decode(ids[: reply.start])
    assert "No." in tokenizer.decode(ids[reply])


# A prompt that opens the reasoning

OPENED = [
    ("qwen 3.5", "<think>\n", "</think>"),
    ("mistral", "[THINK]", "[/THINK]"),
    ("gemma 4", "<|channel>thought\n", "<channel|>"),
]


@pytest.mark.parametrize("route", ["generate=", "Seq2SeqTrainer"])
@pytest.mark.parametrize(("family", "opening", "closing"), OPENED, ids=[each[0] for each in OPENED])
def test_reasoning_that_never_closes_is_no_answer(tmp_path, family, opening, closing, route):
    tokenizer = chat_tokenizer(family)
    tokenizer.padding_side = "left"
    prompts = [f"Where is it?{opening}", "And where is the other?"]
    answers = [f"Hm{closing}{ANSWERS[0]}", ANSWERS[0]]
    rows = []
    for prompt, answer in zip(*(tokenizer(it)["input_ids"] for it in (prompts, answers)), strict=True):
        whole = {"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer}
        rows.append(whole if route == "generate=" else {"input_ids": prompt, "labels": answer})
    each_row = {"tokenizer": tokenizer, "reduction": "none"}
    scores = MetricCollection(
        {
            "text": TextROUGE(**each_row),
            "wrapped": torchmetrics.wrappers.MinMaxMetric(TextROUGE(tokenizer=tokenizer)),
            "own": TextROUGE(extract=str, **each_row),
            "ids": TensorLength(**each_row),
        }
    )
    for said, is_answer in ((SAID, [False, True]), (f"So{closing}{SAID}", [True, True])):
        keywords = saying(tokenizer, said)
        if route == "generate=":
            trainer = plain_trainer(tmp_path, tokenizer, rows)
            TrainerMetrics(scores, generate=keywords).attach(trainer)
            logged = trainer.evaluate()
        else:
            trainer = plain_trainer(
                tmp_path, tokenizer, rows, **{**GENERATING, "generation_max_length": None}
            )
            # Its loss needs inputs and labels of one width.
            trainer.data_collator.padding, trainer.data_collator.max_length = "max_length", 48
            TrainerMetrics(scores).attach(trainer)
            logged = trainer.evaluate(**keywords)
        assert logged["eval_text"] == close([6 / 7 * each for each in is_answer])
        assert logged["eval_raw"] == close(6 / 7 * np.mean(is_answer))
        ids = tokenizer.encode(said)
        rewards = ROUGEReward(tokenizer).score([ids] * 2, [ANSWERS[0]] * 2, prompts=prompts)
        assert logged["eval_text"] == close(list(rewards))
        assert logged["eval_ids"][0] == logged["eval_ids"][1]
        assert min(logged["eval_own"]) > 0


def test_a_template_that_opens_the_reasoning(tmp_path):
    tokenizer = chat_tokenizer("qwen 3.5")
    for form, (said, expected) in enumerate([(SAID, 0), (f"So</think>{SAID}", mean_rouge(ANSWERS))]):
        trainer = sft_trainer(tmp_path / str(form), MESSAGES, chat_model(tokenizer), tokenizer)
        logged, saved = evaluated(trainer, TextROUGE(tokenizer=tokenizer), saying(tokenizer, said))
        assert (logged["eval_rougeL"], saved[0]["output"]) == (expected, said)


@pytest.mark.parametrize(("said", "expected"), [("A \\boxed{No.}", 0), ("So</think>\\boxed{No.}", 1)])
def test_a_box_inside_the_opened_reasoning_is_no_answer(tmp_path, said, expected):
    tokenizer = chat_tokenizer("qwen 3.5")
    trainer = sft_trainer(tmp_path, MESSAGES[-1:], chat_model(tokenizer), tokenizer)
    logged, _ = evaluated(trainer, TextROUGE(tokenizer=tokenizer, extract="boxed"), saying(tokenizer, said))
    assert logged["eval_rougeL"] == expected


# Answers that max_length has cut


@pytest.mark.parametrize("packing", [False, True])
def test_cut_answers_are_left_out_with_one_warning(tmp_path, packing):
    """The examples have 12, 10, 11, 9 and 15 tokens, so the third just fits."""
    trainer = sft_trainer(tmp_path, labelled(), max_length=11, packing=packing)
    TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER), **GENERATE).attach(trainer)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for logged in (trainer.evaluate(), trainer.evaluate()):
            assert (logged["eval_bleu"], logged["eval_cut_examples"]) == (answered_bleu(EXAMPLES[1:4]), 2)
    assert sum("max_length=11 has cut off the answers of 2 of 5" in str(it.message) for it in caught) == 1


def test_only_generate_under_a_max_length_leaves_examples_out(tmp_path):
    cut = [{name: ids[:11] for name, ids in row.items()} for row in labelled()]
    trainer = sft_trainer(tmp_path, labelled(), max_length=11)
    TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER)).attach(trainer)
    assert trainer.evaluate()["eval_bleu"] == forced_bleu(cut)
    expected = answered_bleu([(prompt, answer[: 11 - len(prompt)]) for prompt, answer in EXAMPLES])
    assert bleu(tmp_path, cut, attach=GENERATE) == expected
    trainer = sft_trainer(tmp_path, cut, max_length=12)
    TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER), **GENERATE).attach(trainer)
    assert trainer.evaluate()["eval_bleu"] == expected


def test_a_chat_that_is_cut_anywhere(tmp_path):
    tokenizer = chat_tokenizer("phi 3")
    ids = ids_of(tokenizer, chat("A?", "Bc", "D?", "Ef"))
    header, end = tokenizer.convert_tokens_to_ids(["<|assistant|>", "<|end|>"])
    headers, ends = ([at + 1 for at, token in enumerate(ids) if token == it] for it in (header, end))
    trainer = plain_trainer(tmp_path, tokenizer, None)
    TrainerMetrics(TextROUGE(tokenizer=tokenizer), generate={"max_new_tokens": 1}, save=True).attach(trainer)
    for length in range(2, len(ids) + 1):
        trainer.args.max_length = trainer.state.global_step = length
        logged = trainer.evaluate([{"input_ids": ids[:length], "labels": ids[:length]}])
        expected = ["Ef"] if length >= ends[3] else ["Bc"] if ends[1] <= length < headers[1] else []
        assert [each["reference"] for each in records(tmp_path, f"eval-step-{length}")] == expected
        assert ("eval_rougeL" in logged, logged.get("eval_cut_examples", 0)) == (bool(expected), not expected)

"""Turns of a chat, and tokenizers of other kinds. `chat_tokenizer` builds small stand-ins for real ones."""

import pickle
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tensor_metrics import TensorBLEU, TensorLength
from tensor_metrics.functional import sentence_bleu, teacher_forced
from tensor_metrics.rewards import BLEUReward
from tensor_metrics.text import TextBLEU, TextCER
from tests.helpers.chat_models import FAMILIES, chat_tokenizer, template
from tests.helpers.inputs import RULE, load_tokenizer, padded

ANSWER = "The capital is Paris."
TURN_ENDS = {
    "gemma 3": "<end_of_turn>",
    "gemma 4": "<turn|>",
    "llama 3": "<|eot_id|>",
    "phi 3": "<|end|>",
    "smolvlm": "<end_of_utterance>",
}


@pytest.mark.parametrize("family", TURN_ENDS)
def test_the_end_of_a_turn_ends_a_row(family):
    tokenizer = chat_tokenizer(family)
    ended = tokenizer.encode(f"{ANSWER}{TURN_ENDS[family]}\n")
    runs_on, answer = ended + tokenizer.encode(f"More{TURN_ENDS[family]}"), tokenizer.encode(ANSWER)
    for kind in (TensorBLEU, TextBLEU):
        assert kind(tokenizer=tokenizer)([runs_on, answer], [answer, ended]) == 1
    with_eos, cut_off = BLEUReward(tokenizer, score_eos=True).score([ended[:-1], answer], [answer] * 2)
    assert with_eos == 1 > cut_off
    every_turn = TensorLength(tokenizer=tokenizer, ignore_token_ids=tokenizer.eos_token_id)
    assert every_turn([runs_on]) == len(f"{ANSWER}\nMore")


def prompts_of(tokenizer):
    for turns in ([("user", "Capital?")], [("system", "Be brief."), ("user", "Capital?")]):
        messages = [{"role": role, "content": content} for role, content in turns]
        yield tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)


@pytest.mark.parametrize("family", [*FAMILIES, "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_prediction_that_holds_its_prompt_is_refused(family):
    tokenizer = chat_tokenizer(family) if family in FAMILIES else load_tokenizer(family)
    answer, pad = tokenizer.encode(ANSWER), tokenizer.pad_token_id
    # DeepSeek writes a system prompt without any opening.
    for prompt in list(prompts_of(tokenizer))[: 1 if family == "r1" else 2]:
        row = tokenizer.encode(prompt + ANSWER)
        for preds in ([answer, row], padded([answer, [pad, pad, *row]])):
            for kind in (TensorBLEU, TextBLEU):
                with pytest.raises(ValueError, match="still holds its prompt"):
                    kind(tokenizer=tokenizer)(preds, [answer] * 2)
        with pytest.raises(ValueError, match="still holds its prompt"):
            sentence_bleu([prompt + ANSWER], [ANSWER], tokenizer=tokenizer, tokenize="13a")
        logits = torch.nn.functional.one_hot(torch.tensor([row])).float()
        assert (
            TensorBLEU(tokenizer=tokenizer)(*teacher_forced(logits, [row], shift=False, tokenizer=tokenizer))
            == 1
        )
    for said in ("user", "system\nfailure", "User"):
        assert TextCER(tokenizer=tokenizer)([tokenizer.encode(said)], [said]) == 0
        assert TextCER(tokenizer=tokenizer)([said], [said]) == 0
    runs_on = [*answer, tokenizer.eos_token_id, *row]
    assert TensorBLEU(tokenizer=tokenizer)([runs_on], [answer]) == 1


@pytest.mark.parametrize("family", ["qwen 3", "gemma 3", "llama 3"])
def test_a_prompt_that_was_decoded_without_special_tokens_is_refused(family):
    tokenizer = chat_tokenizer(family)
    for prompt in prompts_of(tokenizer):
        said = tokenizer.decode(tokenizer.encode(prompt + ANSWER), skip_special_tokens=True)
        with pytest.raises(ValueError, match="still holds its prompt"):
            TextBLEU(tokenizer=tokenizer)([said], [ANSWER])


@pytest.mark.parametrize(
    ("family", "opening"), [("gpt-oss", "<|start|>user"), ("llama 3", "<|start_header_id|>user")]
)
def test_a_prompt_without_its_system_turn_is_refused(family, opening):
    tokenizer = chat_tokenizer(family)
    with pytest.raises(ValueError, match="still holds its prompt"):
        TensorBLEU(tokenizer=tokenizer)([tokenizer.encode(opening + ANSWER)], [[5]])


def test_what_a_tokenizer_adds_to_any_text_opens_no_turn():
    tokenizer = chat_tokenizer("phi 3")
    tokenizer.add_tokens(["[gMASK]"], special_tokens=True)
    tokenizer.chat_template = "[gMASK]" + tokenizer.chat_template
    tokenizer.backend_tokenizer.post_processor = pytest.importorskip(
        "tokenizers"
    ).processors.TemplateProcessing("[gMASK] $A", special_tokens=[("[gMASK]", len(tokenizer) - 1)])
    assert TextBLEU(tokenizer=tokenizer)([tokenizer.encode(ANSWER)], [ANSWER]) == 1


def test_a_processor_and_its_template():
    transformers, tokenizer = pytest.importorskip("transformers"), chat_tokenizer("gemma 3")
    tokenizer.chat_template = None
    processor = transformers.WhisperProcessor(
        transformers.WhisperFeatureExtractor(), load_tokenizer("openai/whisper-tiny")
    )
    assert TextBLEU(tokenizer=processor)([processor.tokenizer.encode(ANSWER)], [ANSWER]) == 1
    processor.tokenizer = tokenizer
    pair = [tokenizer.encode(f"{ANSWER}<end_of_turn>More")], [tokenizer.encode(ANSWER)]
    assert sentence_bleu(*pair, tokenizer=processor) < 1
    processor.chat_template = template("gemma3")
    assert sentence_bleu(*pair, tokenizer=processor) == 1
    assert sentence_bleu(*pair, tokenizer=tokenizer) < 1
    assert pickle.loads(pickle.dumps(BLEUReward(processor))).score(*pair) == [1]


def test_a_function_notices_a_new_template_and_new_markers():
    tokenizer = chat_tokenizer("gemma 3")
    tokenizer.chat_template = {"default": template("qwen2")}

    def score(said):
        return sentence_bleu([tokenizer.encode(said)], [ANSWER], tokenizer=tokenizer, tokenize="13a")

    assert score(f"{ANSWER}<end_of_turn> More") < 1
    tokenizer.chat_template["default"] = template("gemma3")
    assert score(f"{ANSWER}<end_of_turn> More") == 1
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    assert score(f"<think>Rome?</think>{ANSWER}") == 1


def test_mistral_commons_tokenizer():
    package, transformers = pytest.importorskip("mistral_common"), pytest.importorskip("transformers")
    wrapped = transformers.MistralCommonBackend(Path(package.__file__).parent / "data/tekken_240911.json")
    answer = wrapped.encode(ANSWER, add_special_tokens=False)
    row = [wrapped.bos_token_id, *answer, wrapped.eos_token_id, 5000]
    prompt = wrapped.apply_chat_template([{"role": "user", "content": "Capital?"}])["input_ids"]
    for tokenizer in (wrapped, wrapped.tokenizer):
        assert sentence_bleu([row], [answer], tokenizer=tokenizer) == 1
        assert TextCER(tokenizer=tokenizer)([row, [10**6]], [ANSWER, ""]) == 0
        assert BLEUReward(tokenizer, tokenize=None).score([ANSWER, ""], [ANSWER] * 2) == [1, 0]
        with pytest.raises(ValueError, match="still holds its prompt"):
            TextBLEU(tokenizer=tokenizer)([prompt + answer], [ANSWER])


class Operators(TorchDispatchMode):
    """Lists the operators that are not views."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.names += [] if operator.is_view else [str(operator)]
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize(("family", "most"), [(None, 22), ("gemma 3", 15), ("gpt-oss", 17)])
def test_teacher_forcing_takes_few_operators_and_never_visits_the_host(family, most):
    """A tensor on the meta device has no values, so reading one back would raise."""
    options = {"tokenizer": chat_tokenizer(family)} if family else RULE
    logits, labels = (
        torch.empty(4, 9, 300, device="meta"),
        torch.empty(4, 9, dtype=torch.int64, device="meta"),
    )
    teacher_forced(logits, labels, shift=True, **options)
    with Operators() as seen:
        teacher_forced(logits, labels, shift=True, **options)
    assert len(seen.names) <= most
    assert not [name for name in seen.names if "copy" in name or "lift" in name]

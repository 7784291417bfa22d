"""The Trainer's and the model's own settings, which `TrainerMetrics` must follow or correct."""

import os
import warnings

import pytest
import torch
import torchmetrics

from tensor_metrics import MetricCollection, TensorBLEU, TensorLength, TextWER
from tests.helpers.causal_trainer import (
    EOS,
    EXAMPLES,
    GENERATE,
    PAD,
    SIZE,
    TOKENIZER,
    answered_bleu,
    bleu,
    counting_model,
    labelled,
    make_trainer,
    random_model,
    records,
    tiny_t5,
)
from tests.helpers.oracles import text

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

BLEU, WER = TensorBLEU(tokenizer=TOKENIZER), TextWER(tokenizer=TOKENIZER)


# The best checkpoint


class Spoiling(transformers.TrainerCallback):
    """The model is bad after steps 1 and 3, and good after step 2."""

    def on_step_end(self, args, state, control, model, **unused):
        model.lm_head.weight.data.neg_()


@pytest.mark.parametrize("attach", [None, {}], ids=["compute_metrics", "attach"])
@pytest.mark.parametrize("best", ["wer", "eval_wer", "dev_wer"])
def test_the_checkpoint_with_the_lowest_error_rate_is_kept(tmp_path, best, attach):
    trainer = make_trainer(
        tmp_path, WER, attach=attach, train_dataset=labelled(), max_steps=3, eval_strategy="steps",
        eval_dataset={"dev": labelled()} if "dev" in best else labelled(), eval_steps=1, save_steps=1,
        learning_rate=0.0, metric_for_best_model=best, load_best_model_at_end=True, save_only_model=True,
    )  # fmt: skip
    trainer.add_callback(Spoiling)
    trainer.train()
    assert trainer.state.best_model_checkpoint.endswith("checkpoint-2")
    assert trainer.state.best_metric < 0.5


@pytest.mark.parametrize("attach", [None, {}], ids=["compute_metrics", "attach"])
@pytest.mark.parametrize(
    ("metric", "arguments", "greater", "messages"),
    [
        (WER, {"metric_for_best_model": "wer"}, False, 1),
        (MetricCollection({"wer": WER}, prefix="gen_"), {"metric_for_best_model": "gen_wer"}, False, 1),
        (torchmetrics.wrappers.Running(WER), {"metric_for_best_model": "score"}, False, 1),
        (WER, {"metric_for_best_model": "wer", "greater_is_better": False}, False, 0),
        (WER, {"metric_for_best_model": "one_minus_wer"}, True, 0),
        (MetricCollection({"wer": WER, "bleu": BLEU}), {"metric_for_best_model": "bleu"}, True, 0),
        (WER, {}, None, 0),
    ],
)
def test_only_our_name_turns_the_direction_and_says_so_once(
    tmp_path, metric, arguments, greater, messages, attach
):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trainer = make_trainer(tmp_path, metric, attach=attach, **arguments)
        trainer.evaluate(labelled())
        trainer.evaluate(labelled())
    assert trainer.args.greater_is_better is greater
    assert sum("greater_is_better=False" in str(each.message) for each in caught) == messages


# Precision, and the Trainer's preparation of a batch


@pytest.fixture
def own_environment(monkeypatch):
    """Some versions of transformers leave the precision in the environment, for every later Trainer."""
    monkeypatch.setattr(os, "environ", os.environ.copy())


def tiny_whisper(dtype):
    torch.manual_seed(0)
    config = transformers.WhisperConfig(
        vocab_size=SIZE, num_mel_bins=4, d_model=8, encoder_layers=1, decoder_layers=1, encoder_ffn_dim=8,
        decoder_ffn_dim=8, encoder_attention_heads=1, decoder_attention_heads=1, max_source_positions=8,
        pad_token_id=PAD, bos_token_id=2, eos_token_id=EOS, decoder_start_token_id=2, init_std=1.0,
        begin_suppress_tokens=None,
    )  # fmt: skip
    model = transformers.WhisperForConditionalGeneration(config).to(dtype).eval()
    return model, [
        {"input_features": torch.randn(4, 16), "labels": torch.tensor([5, 6, EOS])} for _ in range(2)
    ]


class Casting(transformers.Trainer):
    """It casts the inputs to the model's dtype, as a Trainer does under DeepSpeed."""

    def _prepare_input(self, data):
        is_float = torch.is_tensor(data) and data.is_floating_point()
        return super()._prepare_input(data.to(self.model.dtype) if is_float else data)


@pytest.mark.usefixtures("own_environment")
@pytest.mark.parametrize("way", [{"bf16": True}, {"cls": Casting}], ids=["autocast", "cast inputs"])
def test_whisper_in_bf16(tmp_path, way):
    model, rows = tiny_whisper(torch.bfloat16)
    features = torch.stack([row["input_features"] for row in rows]).bfloat16()
    with torch.autocast("cpu", enabled="bf16" in way):
        expected = TOKENIZER.batch_decode(
            model.generate(features, max_new_tokens=4), skip_special_tokens=True
        )
    trainer = make_trainer(
        tmp_path, WER, model=model, attach={"generate": {"max_new_tokens": 4}, "save": True}, **way
    )
    trainer.data_collator = transformers.default_data_collator
    trainer.evaluate(rows)
    assert [each["output"] for each in records(tmp_path)] == expected
    assert all(expected)


@pytest.mark.usefixtures("own_environment")
@pytest.mark.parametrize("bf16", [True, False])
def test_a_lora_model_generates_in_the_trainers_precision(tmp_path, bf16):
    peft, dtypes = pytest.importorskip("peft"), set()
    model = peft.get_peft_model(counting_model(), peft.LoraConfig(task_type="CAUSAL_LM"))
    model.lm_head.register_forward_hook(lambda module, inputs, output: dtypes.add(output.dtype))
    score = bleu(tmp_path, labelled(), model=model, attach=GENERATE, bf16=bf16, label_names=["labels"])
    assert (score, dtypes) == (answered_bleu(), {torch.bfloat16 if bf16 else torch.float32})


def test_prompts_are_taken_from_the_prepared_batch(tmp_path):
    class Replacing(transformers.Trainer):
        def _prepare_inputs(self, inputs):
            ids = inputs["input_ids"].masked_fill(inputs["labels"] == -100, 9)
            return super()._prepare_inputs({**inputs, "input_ids": ids})

    expected = answered_bleu([([9], answer) for _, answer in EXAMPLES])
    assert bleu(tmp_path, labelled(), cls=Replacing, attach=GENERATE) == expected


# Options of `generate` that need one prompt at a time


def outputs(folder, model, keywords, size):
    options = {"generate": keywords, "save": True}
    metric, folder = TensorLength(tokenizer=TOKENIZER), folder / str(size)
    trainer = make_trainer(folder, metric, model=model, attach=options, per_device_eval_batch_size=size)
    trainer.evaluate(labelled())
    return [each["output"] for each in records(folder)]


@pytest.mark.parametrize("place", ["keyword", "passed", "model", "model, beside a passed one"])
@pytest.mark.parametrize(
    ("options", "bias"),
    [
        ({"min_length": 8}, EOS),
        ({"no_repeat_ngram_size": 2}, 7),
        ({"encoder_no_repeat_ngram_size": 2}, 7),
        ({"prompt_lookup_num_tokens": 2}, 2),
    ],
    ids=str,
)
def test_an_option_counts_wherever_it_is_set(tmp_path, options, bias, place):
    model, common = random_model(), {"max_new_tokens": 8, "eos_token_id": EOS, "pad_token_id": PAD}
    common |= {"sequence_bias": [[[bias], 100.0 * (bias != 2)]]}
    if "model" in place:
        model.generation_config.update(**options)
    else:
        common |= options
    keywords = {"generation_config": transformers.GenerationConfig(**common)} if "passed" in place else common
    expected = []
    for prompt, _ in EXAMPLES:
        ids = torch.tensor([prompt])
        output = model.generate(ids, attention_mask=torch.ones_like(ids), **keywords)[0, len(prompt) :]
        expected.append(text([token for token in output.tolist() if token > 2]))
    assert outputs(tmp_path, model, keywords, 5) == expected


@pytest.mark.parametrize("build", [random_model, tiny_t5])
@pytest.mark.parametrize("option", ["prompt_lookup_num_tokens", "assistant_model"])
def test_assisted_generation_gives_the_greedy_output(tmp_path, build, option):
    keywords = {"max_new_tokens": 6, option: build() if option == "assistant_model" else 2}
    assert outputs(tmp_path, build(), keywords, 4) == outputs(tmp_path, build(), {"max_new_tokens": 6}, 5)


def test_a_passed_configuration_gets_the_cache_and_stays_as_it_was(tmp_path):
    model, config = (
        counting_model(),
        transformers.GenerationConfig(max_new_tokens=16, prompt_lookup_num_tokens=2),
    )
    model.generation_config.use_cache, before = False, config.to_dict()
    assert bleu(tmp_path, labelled(), model=model, attach={"generate": {"generation_config": config}}) == (
        answered_bleu()
    )
    assert config.to_dict() == before


def test_other_prompts_are_still_generated_in_batches(tmp_path):
    model, sizes = counting_model(), set()
    model.generation_config.min_length = 8
    model.lm_head.register_forward_hook(lambda module, inputs, output: sizes.add(len(output)))
    outputs(tmp_path, model, {"max_new_tokens": 4, "min_length": 0}, 5)
    assert sizes == {5}

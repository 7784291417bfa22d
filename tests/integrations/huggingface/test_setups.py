"""`TrainerMetrics` in less usual set-ups, each against a plain loop or a known score."""

import pytest
import torch
import torchmetrics

from tensor_metrics import MetricCollection, TensorBLEU, TensorLength, TrainerMetrics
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
    forced_bleu,
    labelled,
    make_tokenizer,
    make_trainer,
    random_model,
)

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

BLEU, LENGTH = TensorBLEU(tokenizer=TOKENIZER), TensorLength(tokenizer=TOKENIZER)
MODES = pytest.mark.parametrize(
    ("options", "expected"),
    [({}, forced_bleu(labelled())), (GENERATE, answered_bleu())],
    ids=["forced", "generated"],
)


class Outputs(torchmetrics.Metric):
    """Another library's metric, whose result is no tensor: each output up to its EOS."""

    def __init__(self):
        super().__init__()
        self.add_state("rows", [])

    def update(self, preds, target):
        self.rows += list(preds)

    def compute(self):
        return [until_eos(row[row >= 0]) for row in self.rows]


def until_eos(ids):
    return (tokens := [*ids.tolist(), EOS])[: tokens.index(EOS)]


def without_position_ids():
    torch.manual_seed(0)
    config = transformers.BartConfig(
        vocab_size=SIZE, d_model=16, decoder_layers=1, decoder_attention_heads=2, decoder_ffn_dim=8,
        init_std=1.0, pad_token_id=PAD, eos_token_id=EOS, forced_eos_token_id=None,
    )  # fmt: skip
    return transformers.BartForCausalLM(config)


def prompt_tuned():
    peft = pytest.importorskip("peft")
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)
    return peft.get_peft_model(random_model(), config)


@pytest.mark.parametrize(
    ("build", "keywords"),
    [
        (counting_model, {"max_new_tokens": 12, "repetition_penalty": 5.0, "sequence_bias": [[[2], 1.0]]}),
        (random_model, {"max_new_tokens": 8, "num_beams": 2}),
        (random_model, {"max_new_tokens": 8, "no_repeat_ngram_size": 2, "sequence_bias": [[[7], 100.0]]}),
        (random_model, {"max_length": 9}),
        (random_model, {"generation_config": transformers.GenerationConfig(max_length=9, eos_token_id=EOS)}),
        (random_model, {"max_new_tokens": 8, "min_length": 8, "sequence_bias": [[[EOS], 100.0]]}),
        (without_position_ids, {"max_new_tokens": 8}),
        (prompt_tuned, {"max_new_tokens": 8}),
    ],
    ids=[
        "penalty",
        "beams",
        "n-grams",
        "max_length",
        "config",
        "min_length",
        "absolute positions",
        "virtual tokens",
    ],
)
def test_an_output_does_not_depend_on_the_rest_of_its_batch(tmp_path, build, keywords):
    model, expected = build().eval(), []
    model.generation_config.pad_token_id = EOS
    for prompt, _ in EXAMPLES:
        ids = torch.tensor([prompt])
        output = model.generate(input_ids=ids, attention_mask=torch.ones_like(ids), **keywords)
        expected.append(until_eos(output[0, len(prompt) :]))
    trainer = make_trainer(
        tmp_path, Outputs(), model=model, attach={"generate": keywords}, per_device_eval_batch_size=5,
        label_names=["labels"], tokenizer=make_tokenizer(pad="<eos>"),
    )  # fmt: skip
    assert trainer.evaluate(labelled())["eval_score"] == expected


@MODES
@pytest.mark.parametrize("marker", ["return_flash_attn_kwargs", "return_seq_idx"])
def test_packs_without_position_ids(tmp_path, marker, options, expected):
    trainer = make_trainer(tmp_path, attach=options)
    trainer.data_collator = transformers.DataCollatorWithFlattening(
        return_position_ids=False, **{marker: True}
    )
    assert trainer.evaluate(labelled())["eval_bleu"] == expected
    if options:
        with pytest.raises(ValueError, match="assistant_only_loss"):
            trainer.evaluate(labelled(with_prompt=True))


@MODES
@pytest.mark.parametrize("same_trainer", [True, False])
def test_an_evaluation_inside_another(tmp_path, same_trainer, options, expected):
    outer, other, inner = make_trainer(tmp_path, attach={}), make_trainer(tmp_path, attach={}), []
    metrics = TrainerMetrics(BLEU, **options)
    metrics.attach(outer)
    metrics.attach(other)

    class Peek(transformers.TrainerCallback):
        def on_prediction_step(self, *unused, **more):
            outer.remove_callback(Peek)
            inner.append((outer if same_trainer else other).predict(labelled(EXAMPLES[1:3])))

    outer.add_callback(Peek)
    assert outer.evaluate(labelled())["eval_bleu"] == expected
    assert inner[0].metrics["test_bleu"] == 1


def test_a_model_may_answer_with_a_users_turn(tmp_path):
    chat = make_tokenizer()
    chat.chat_template = (
        "{% for m in messages %}{{ 5 if m.role == 'user' else 4 }} {{ m.content }} <eos> {% endfor %}"
        "{% if add_generation_prompt %}4 {% endif %}"
    )
    rows = labelled([([5, 9, EOS, 4], [7, 8])])
    trainer = make_trainer(tmp_path, TensorLength(tokenizer=chat), attach=GENERATE)
    assert trainer.evaluate(rows)["eval_length"] == len(range(5, SIZE))


def test_a_wrapper_remembers_earlier_evaluations(tmp_path):
    trainer = make_trainer(tmp_path, torchmetrics.wrappers.MinMaxMetric(BLEU), attach={})
    trainer.evaluate(labelled(EXAMPLES[1:3]))
    result = trainer.evaluate(labelled())
    assert (result["eval_max"], result["eval_raw"]) == (1, forced_bleu(labelled()))


def test_the_last_attach_gives_a_name_its_score(tmp_path):
    trainer = make_trainer(tmp_path, attach={})
    TrainerMetrics(MetricCollection({"bleu": BLEU, "length": LENGTH}), **GENERATE).attach(trainer)
    TrainerMetrics(BLEU).attach(trainer)
    assert trainer.evaluate(labelled())["eval_bleu"] == forced_bleu(labelled())


def test_a_score_of_the_users_is_not_overwritten(tmp_path):
    trainer = make_trainer(tmp_path, attach={})
    trainer.compute_metrics = lambda given: {"bleu": 70.9}
    with pytest.raises(ValueError, match=r"eval_bleu.*prefix="):
        trainer.evaluate(labelled())


@pytest.mark.parametrize("attach", [None, {}, GENERATE], ids=str)
def test_labels_that_are_all_masked_have_no_score(tmp_path, attach):
    with pytest.warns(UserWarning, match="every label is -100"):
        result = make_trainer(tmp_path, attach=attach).evaluate([{"input_ids": [3, 4], "labels": [-100] * 2}])
    assert "eval_bleu" not in result


def test_another_librarys_error_is_quoted(tmp_path):
    accuracy = torchmetrics.Accuracy("multiclass", num_classes=SIZE, ignore_index=-100)
    with pytest.raises(TypeError, match=r"MulticlassAccuracy cannot take.*same shape"):
        bleu(tmp_path, labelled(), metric=accuracy, attach=GENERATE)


@pytest.mark.parametrize("method", ["DPO", "GRPO"])
def test_trainers_without_labels_are_told_what_to_use(tmp_path, method):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    data = datasets.Dataset.from_list([{"prompt": "3 4 ", "chosen": "5 6", "rejected": "7"}])
    second = random_model() if method == "DPO" else lambda completions, **unused: [0.0] * len(completions)
    arguments = getattr(trl, method + "Config")(str(tmp_path), use_cpu=True, bf16=False, report_to="none")
    trainer = getattr(trl, method + "Trainer")(
        random_model(), second, arguments, train_dataset=data, eval_dataset=data, processing_class=TOKENIZER
    )
    TrainerMetrics(BLEU, **GENERATE).attach(trainer)
    with pytest.raises(ValueError, match=r"no batch with labels.*tensor_metrics.rewards"):
        trainer.evaluate()

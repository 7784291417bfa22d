"""`TrainerMetrics(...).attach(trainer)` and its options, on real trainers with tiny models."""

import random
import weakref

import numpy as np
import pytest
import torch
import torchmetrics
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import MetricCollection, TensorBLEU, TensorLength, TensorROUGE, TrainerMetrics
from tensor_metrics.integrations.huggingface.examples import unpacked
from tensor_metrics.text import TextROUGE
from tests.helpers import oracles
from tests.helpers.causal_trainer import (
    ASKED,
    EOS,
    EXAMPLES,
    GENERATE,
    GENERATING,
    JOINED,
    PAD,
    SIZE,
    TOKENIZER,
    WAYS,
    Stream,
    answered_bleu,
    bleu,
    counting_model,
    forced_bleu,
    labelled,
    make_tokenizer,
    make_trainer,
    plain_loop_bleu,
    random_model,
    sft_trainer,
)
from tests.helpers.inputs import close, load_tokenizer

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

BLEU, UNIGRAMS = TensorBLEU(tokenizer=TOKENIZER), TensorBLEU(tokenizer=TOKENIZER, n_gram=1)
MODES = pytest.mark.parametrize(
    ("options", "expected"),
    [({}, forced_bleu(labelled())), (GENERATE, answered_bleu())],
    ids=["forced", "generated"],
)


@MODES
@pytest.mark.parametrize(
    "way", [*WAYS, {"per_device_eval_batch_size": 1}, {"prediction_loss_only": True}], ids=str
)
def test_scores_beside_the_true_loss(tmp_path, way, options, expected):
    plain = make_trainer(tmp_path, **way)
    plain.compute_metrics = None
    loss = plain.evaluate(labelled())["eval_loss"]
    for side in ("right", "left"):
        result = make_trainer(tmp_path, attach=options, tokenizer=make_tokenizer(side), **way).evaluate(
            labelled()
        )
        assert result["eval_bleu"] == expected
        assert side == "left" or result["eval_loss"] == loss


@MODES
def test_a_stream_that_can_be_read_once(tmp_path, options, expected):
    assert bleu(tmp_path, Stream(labelled()), attach=options) == expected


@MODES
@pytest.mark.parametrize(
    "joined", [{}, *JOINED.values(), {"pad_to_multiple_of": 16, **JOINED["packed"]}], ids=str
)
def test_sft_trainer_hands_over_no_logits(tmp_path, recwarn, joined, options, expected):
    trainer = sft_trainer(tmp_path, labelled(), **joined)
    TrainerMetrics(BLEU, **options).attach(trainer)
    assert trainer.evaluate()["eval_bleu"] == expected
    assert not any("return_outputs" in str(each.message) for each in recwarn)


def test_packed_examples_do_not_see_each_other(tmp_path):
    scores = []
    for joined in ({}, JOINED["packed"]):
        trainer = sft_trainer(tmp_path, labelled(), random_model(), **joined)
        trainer.model.config.use_cache = True
        TrainerMetrics(TensorROUGE("rouge1", tokenizer=TOKENIZER)).attach(trainer)
        TrainerMetrics(UNIGRAMS, **GENERATE).attach(trainer)
        result = trainer.evaluate()
        scores.append([result["eval_rouge1"], result["eval_bleu"]])
    assert scores[0] == scores[1]
    assert scores[0][1] == close(plain_loop_bleu(random_model()))
    assert min(scores[0]) > 0


@given(
    st.lists(
        st.lists(st.lists(st.integers(3, 9), min_size=1, max_size=4), min_size=1, max_size=3), min_size=1
    )
)
def test_any_packs_come_apart(packs):
    def padded(part, value):
        rows = [torch.tensor([token for each in pack for token in part(each)]) for pack in packs]
        return torch.nn.utils.rnn.pad_sequence(rows, True, value)

    batch = {"input_ids": padded(list, PAD), "position_ids": padded(lambda each: range(len(each)), 0)}
    assert [[each.inputs.tolist() for each in row] for row in unpacked(batch, padded(list, -100))] == packs


def test_each_batchs_logits_are_freed_and_computed_once(tmp_path):
    trainer, seen = make_trainer(tmp_path, attach={}), []

    def note(model, args, output):
        assert not any(each() is not None for each in seen)
        seen.append(weakref.ref(output.logits))

    trainer.model.register_forward_hook(note)
    assert trainer.evaluate(labelled())["eval_bleu"] == forced_bleu(labelled())
    assert len(seen) == 3


@MODES
@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_beside_a_compute_metrics_of_the_users(tmp_path, way, options, expected):
    trainer = make_trainer(tmp_path, attach=options, **way)
    trainer.compute_metrics = lambda given, compute_result=True: {"vocabulary": given.predictions.shape[-1]}
    result = trainer.evaluate(labelled())
    assert (result["eval_bleu"], result["eval_vocabulary"]) == (expected, SIZE)


@MODES
def test_predict(tmp_path, options, expected):
    trainer = make_trainer(tmp_path, attach=options)
    output = trainer.predict(labelled())
    assert (output.metrics["test_bleu"], len(output.predictions)) == (expected, 5)
    assert "test_bleu" not in trainer.predict([{"input_ids": [3, 4]}]).metrics
    with pytest.raises(ValueError, match="no batch with labels"):
        trainer.evaluate([{"input_ids": [3, 4]}])


@MODES
def test_while_training(tmp_path, options, expected):
    sets = {"all": labelled(), "easy": labelled(EXAMPLES[1:3])}
    trainer = make_trainer(
        tmp_path, attach=options, train_dataset=labelled(), eval_dataset=sets, max_steps=2,
        eval_strategy="steps", eval_steps=1, save_steps=1, eval_on_start=True, learning_rate=1e-6,
        metric_for_best_model="all_bleu", load_best_model_at_end=True, auto_find_batch_size=True,
    )  # fmt: skip
    failures = iter([RuntimeError("CUDA out of memory.")])

    def fail_once(*unused):
        if trainer.model.training and (failure := next(failures, None)):
            raise failure

    trainer.model.register_forward_pre_hook(fail_once)
    trainer.train()
    history = trainer.state.log_history
    assert [each["eval_all_bleu"] for each in history if "eval_all_bleu" in each] == [expected] * 3
    assert [each["eval_easy_bleu"] for each in history if "eval_easy_bleu" in each] == [1] * 3
    assert trainer.state.best_metric == expected
    assert next(failures, "spent") == "spent"


@MODES
def test_an_interrupted_evaluation_leaves_nothing_behind(tmp_path, options, expected):
    def broken():
        yield from labelled() * 2
        raise KeyboardInterrupt

    trainer = make_trainer(tmp_path, attach=options)
    with pytest.raises(KeyboardInterrupt):
        trainer.evaluate(Stream(broken()))
    assert "generate" not in vars(trainer.model)
    assert not trainer.model._forward_hooks
    assert trainer.evaluate(labelled())["eval_bleu"] == expected


@MODES
def test_a_compiled_model(tmp_path, options, expected):
    model = torch.compile(counting_model(), backend=lambda graph, inputs: graph)
    trainer = make_trainer(
        tmp_path, model=model, attach=options, label_names=["labels"], remove_unused_columns=False
    )
    with torch.compiler.set_stance("force_eager"):
        assert trainer.evaluate(labelled())["eval_bleu"] == expected


def test_attaching_twice(tmp_path, capsys):
    trainer = make_trainer(tmp_path, attach={"show": 1})
    replacement = TrainerMetrics(BLEU, show=1, **GENERATE)
    for each in (replacement, replacement, TrainerMetrics(MetricCollection([BLEU], prefix="forced_"))):
        each.attach(trainer)
    trainer.compute_metrics = replacement
    result = trainer.evaluate(labelled())
    assert (result["eval_bleu"], result["eval_forced_TensorBLEU"]) == (
        answered_bleu(),
        forced_bleu(labelled()),
    )
    assert capsys.readouterr().out.count("reference:") == 1


def test_one_metric_is_logged_under_its_key(tmp_path):
    trainer = make_trainer(tmp_path, TensorROUGE("rouge2", pad_token_id=PAD, eos_token_id=EOS), attach={})
    assert trainer.evaluate(labelled(EXAMPLES[1:3]))["eval_rouge2"] == 1


def test_an_example_without_labels_is_left_out(tmp_path):
    rows = [*labelled(), {"input_ids": [3, 4], "labels": [-100, -100]}]
    trainer = make_trainer(
        tmp_path, TensorLength(tokenizer=TOKENIZER), attach={}, per_device_eval_batch_size=1
    )
    assert trainer.evaluate(rows)["eval_length"] == close(37 / 5)


# The shift


def shifted(rows):
    return [{"input_ids": row["input_ids"][:-1], "labels": row["labels"][1:]} for row in rows]


def unshifted_loss(outputs, labels, num_items_in_batch=None):
    return torch.nn.functional.cross_entropy(outputs.logits.transpose(1, 2), labels)


@MODES
@pytest.mark.parametrize("is_attached", [False, True])
def test_labels_that_are_shifted_already(tmp_path, is_attached, options, expected):
    trainer = make_trainer(tmp_path, attach=options if is_attached else None)
    trainer.compute_loss_func = unshifted_loss
    trainer.compute_metrics = None if is_attached else TrainerMetrics(BLEU, **options)
    assert trainer.evaluate(shifted(labelled()))["eval_bleu"] == expected


def test_bart_as_a_causal_model(tmp_path):
    config = transformers.BartConfig(
        vocab_size=SIZE,
        d_model=8,
        decoder_layers=1,
        decoder_attention_heads=1,
        decoder_ffn_dim=8,
        init_std=1.0,
    )
    torch.manual_seed(0)
    model, rows = transformers.BartForCausalLM(config).eval(), shifted(labelled(with_prompt=True))
    said = [model(torch.tensor([row["input_ids"]])).logits[0, :-1].argmax(-1) for row in rows]
    preds = [row.where(row > 2, 99).tolist() for row in said]
    expected = oracles.bleu(preds, [[row["labels"][:-1]] for row in rows], corpus=True, n_gram=1)
    assert bleu(tmp_path, rows, metric=UNIGRAMS, model=model) == close(expected)
    assert expected > 0
    with pytest.raises(ValueError, match="shift=False"):
        bleu(tmp_path, [{"input_ids": [5, 5, 5], "labels": [5, 5, 5]}], model=model)


@pytest.mark.parametrize(("labels", "if_shifted", "if_not"), [([5, 5, 5], 0, 0), ([9, 6, 6], 1, 2 / 3)])
def test_labels_that_fit_both_alignments_or_neither(tmp_path, labels, if_shifted, if_not):
    def score(loss, **options):
        trainer = make_trainer(tmp_path, UNIGRAMS, attach=options)
        trainer.compute_loss_func = loss
        return trainer.evaluate([{"input_ids": [5, 5, 5], "labels": labels}])["eval_bleu"]

    assert score(None) == score(unshifted_loss, shift=True) == if_shifted
    assert score(unshifted_loss, shift=False) == close(if_not)
    with pytest.raises(ValueError, match=r"shift=True.*shift=False"):
        score(unshifted_loss)


def test_a_loss_that_runs_the_model_on_other_input(tmp_path):
    class Noising(transformers.Trainer):
        def compute_loss(self, model, inputs, *args, **kwargs):
            return super().compute_loss(
                model, {**inputs, "input_ids": inputs["input_ids"].flip(1)}, *args, **kwargs
            )

    assert bleu(tmp_path, labelled(), cls=Noising, attach={}) == forced_bleu(labelled())


# generate= and show=


def test_the_last_turn_is_the_reference(tmp_path, capsys):
    row = {
        "input_ids": [3, 4, 5, EOS, 8, 12, 13, 15, EOS],
        "labels": [-100, 4, 5, EOS, -100, -100, 13, 15, EOS],
    }
    make_trainer(tmp_path, attach={"show": 2, **GENERATE}, per_device_eval_batch_size=1).evaluate([row] * 3)
    assert (
        capsys.readouterr().out.count("prompt:    '3 4 5 8 12'\noutput:    '13 14 15'\nreference: '13 15'\n")
        == 2
    )
    make_trainer(tmp_path, attach={"show": 1}).evaluate([row])
    assert "prompt:    '3'\noutput:    '4 5 6 13 14'\nreference: '4 5 13 15'\n" in capsys.readouterr().out


def test_a_masked_eos_does_not_make_the_line_break_a_turn(tmp_path, capsys):
    chat = load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    model = counting_model()
    model.resize_token_embeddings(len(chat), mean_resizing=False)
    prompt, answer = chat.encode("<|im_start|>user\nWhere?<|im_end|>\n"), chat.encode("Paris<|im_end|>\n")
    ids = torch.tensor(prompt + answer)
    labels = ids.masked_fill(ids == chat.eos_token_id, -100)
    trainer = make_trainer(tmp_path, TextROUGE(tokenizer=chat), model=model, attach={"show": 1, **GENERATE})
    trainer.data_collator = transformers.default_data_collator
    with pytest.raises(ValueError, match="assistant_only_loss"):
        trainer.evaluate([{"input_ids": ids, "labels": labels}])
    labels[: len(prompt)] = -100
    trainer.evaluate([{"input_ids": ids, "labels": labels}])
    assert "reference: 'Paris'" in capsys.readouterr().out


@pytest.mark.parametrize("joined", [{}, *JOINED.values()], ids=str)
def test_labels_that_do_not_set_the_answer_apart(tmp_path, joined):
    trainer = sft_trainer(tmp_path, labelled(with_prompt=True), **joined)
    TrainerMetrics(BLEU, **GENERATE).attach(trainer)
    with pytest.raises(ValueError, match=r"completion_only_loss=True.*assistant_only_loss=True"):
        trainer.evaluate()


def test_what_generate_cannot_do(tmp_path):
    with pytest.raises(ValueError, match="hold the prompt and the answer"):
        bleu(tmp_path, ASKED, attach=GENERATE)
    with pytest.raises(ValueError, match="num_return_sequences=1"):
        bleu(
            tmp_path,
            labelled(),
            attach={"generate": {"max_new_tokens": 2, "num_beams": 2, "num_return_sequences": 2}},
        )


@pytest.mark.parametrize(
    "trainer", [{}, {**GENERATING, "generation_max_length": 20}], ids=["Trainer", "Seq2Seq"]
)
def test_other_keywords_of_generate(tmp_path, trainer):
    keywords = {"max_new_tokens": 16, "return_dict_in_generate": True, "do_sample": True, "top_k": 1}
    assert bleu(tmp_path, labelled(), attach={"generate": keywords}, **trainer) == answered_bleu()
    config = transformers.GenerationConfig(max_new_tokens=16, eos_token_id=EOS, pad_token_id=PAD)
    assert (
        bleu(tmp_path, labelled(), attach={"generate": {"generation_config": config}}, **trainer)
        == answered_bleu()
    )


def test_sampling_leaves_the_training_as_it_was(tmp_path):
    def trained(attach):
        model = random_model()
        model.model.layers[0].self_attn.attention_dropout = 0.5
        trainer = make_trainer(
            tmp_path, model=model, attach=attach, train_dataset=labelled(), eval_dataset=labelled(),
            max_steps=3, eval_strategy="steps", eval_steps=1, save_strategy="no", learning_rate=0.1,
        )  # fmt: skip
        model.config.use_cache = False
        calls = set()
        model.register_forward_pre_hook(
            lambda _, args, given: calls.add((model.training, given.get("use_cache"))), with_kwargs=True
        )
        trainer.train()
        assert model.config.use_cache is False
        # Some versions of the Trainer edit the generation configuration themselves.
        return calls, (
            model.generation_config,
            model.training,
            model.lm_head.weight.tolist(),
            torch.rand(1),
            random.random(),
            np.random.rand(),
        )

    plain, sampled = trained({}), trained({"generate": {"do_sample": True, "max_new_tokens": 4}})
    assert plain[1] == sampled[1]
    assert sampled[0] == plain[0] | {(False, True)}


def test_each_batch_draws_its_own_samples(tmp_path):
    lengths = TensorLength(tokenizer=TOKENIZER, reduction="none")
    keywords = {"do_sample": True, "temperature": 100.0, "max_new_tokens": 16}
    trainer = make_trainer(tmp_path, lengths, attach={"generate": keywords}, per_device_eval_batch_size=1)
    first, second = (trainer.evaluate(labelled()[:1] * 6)["eval_length"] for _ in range(2))
    assert first == second
    assert len(set(first)) > 1


# PEFT


@MODES
@pytest.mark.parametrize("method", ["LoraConfig", "PromptTuningConfig", "PrefixTuningConfig"])
@pytest.mark.parametrize("kind", ["Trainer", "SFTTrainer", "compute_metrics"])
def test_peft(tmp_path, kind, method, options, expected):
    peft = pytest.importorskip("peft")
    settings = {} if method == "LoraConfig" else {"num_virtual_tokens": 3}
    model = peft.get_peft_model(counting_model(), getattr(peft, method)(task_type="CAUSAL_LM", **settings))
    if kind == "SFTTrainer":
        trainer = sft_trainer(tmp_path, labelled(), model, gradient_checkpointing=False)
    else:
        trainer = make_trainer(tmp_path, model=model, eval_dataset=labelled(), label_names=["labels"])
    trainer.compute_metrics = TrainerMetrics(BLEU, **options) if kind == "compute_metrics" else None
    if kind != "compute_metrics":
        TrainerMetrics(BLEU, **options).attach(trainer)
    assert trainer.evaluate()["eval_bleu"] == expected


def test_generation_goes_through_the_adapter(tmp_path):
    peft = pytest.importorskip("peft")
    model = peft.get_peft_model(
        random_model(), peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False, lora_alpha=256)
    )
    expected = plain_loop_bleu(model.eval())
    assert bleu(tmp_path, labelled(), metric=UNIGRAMS, model=model, attach=GENERATE) == close(expected)
    assert expected != plain_loop_bleu(random_model())


# Mistakes


@pytest.mark.parametrize("name", ["BLEUScore", "CharErrorRate", "Perplexity"])
def test_torchmetrics_text_metrics_are_refused(name):
    member = getattr(torchmetrics.text, name)()
    for metric in (member, MetricCollection([BLEU, member]), torchmetrics.wrappers.MinMaxMetric(member)):
        with pytest.raises(TypeError, match=f"{name} cannot take the token IDs.*tensor_metrics.text"):
            TrainerMetrics(metric)


def test_another_librarys_member(tmp_path):
    class Words(torchmetrics.SumMetric):
        def update(self, preds, target):
            super().update(sum(len(text.split()) for text in preds))

    with pytest.raises(TypeError, match="Words cannot take the token IDs"):
        bleu(tmp_path, labelled(), metric=MetricCollection({"bleu": BLEU, "words": Words()}))
    accuracy = torchmetrics.Accuracy("multiclass", num_classes=SIZE, ignore_index=-100, validate_args=False)
    trainer = make_trainer(tmp_path, MetricCollection({"right": accuracy}), attach={})
    assert trainer.evaluate(labelled(EXAMPLES[1:3]))["eval_right"] == 1


@pytest.mark.parametrize(
    "options", [{"generate": True}, {"shift": 1}, {"show": -1}, {"show": True}, {"save": "out"}], ids=str
)
def test_bad_options(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        TrainerMetrics(BLEU, **options)


def test_attach_needs_a_trainer():
    with pytest.raises(TypeError, match="expected a Hugging Face Trainer"):
        TrainerMetrics(BLEU).attach(counting_model())

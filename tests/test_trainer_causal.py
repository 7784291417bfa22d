"""`TrainerMetrics` on real trainers, with a tiny Llama whose weights make it count upwards."""

import weakref

import numpy as np
import pytest
import torch
from torchmetrics import MetricCollection as StockCollection
from torchmetrics.wrappers import MinMaxMetric

from tensor_metrics import MetricCollection, TensorBLEU, TensorLength, TensorROUGE, TrainerMetrics
from tensor_metrics.text import TextBLEU, TextWER

from . import oracles
from .causal_trainer import (
    ANSWERS,
    ASKED,
    EOS,
    EXAMPLES,
    GENERATING,
    PAD,
    PROMPTS,
    SIZE,
    TOKENIZER,
    WAYS,
    argmax,
    blanked,
    bleu,
    counting_model,
    flattened_length,
    forced,
    forced_bleu,
    generated_bleu,
    labelled,
    make_tokenizer,
    make_trainer,
)
from .inputs import close, load_tokenizer

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")


HOOKS = {
    "none": None,
    "argmax": argmax,
    "tuple": lambda logits, labels: (logits.argmax(-1), labels),
    "logits after an auxiliary loss": lambda logits, labels: (logits.new_zeros(1), logits, -logits),
    "narrower": lambda logits, labels: logits[:, :-1].argmax(-1),
    "narrower logits": lambda logits, labels: logits[:, :-1].contiguous(),
    "blanked": blanked,
}


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("hook", HOOKS)
def test_teacher_forced(tmp_path, hook, way):
    for rows in (labelled(), labelled(with_prompt=True)):
        assert bleu(tmp_path, rows, hook=HOOKS[hook], **way) == forced_bleu(rows)
    assert bleu(tmp_path, labelled(EXAMPLES[1:3]), hook=HOOKS[hook], **way) == 1


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_the_trainers_own_padding_is_no_sign_of_alignment(tmp_path, way):
    rows = labelled(with_prompt=True)
    assert bleu(tmp_path, rows, hook=argmax, per_device_eval_batch_size=1, **way) == forced_bleu(rows)
    rows = [rows[0], rows[0], *rows]
    for hook in (argmax, blanked):
        assert bleu(tmp_path, rows, hook=hook, **way) == forced_bleu(rows)


def rolled(logits, labels):
    return logits.argmax(-1).roll(1, 1)


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("hook", [blanked, rolled])
def test_a_hook_that_shifts_where_no_label_shows_it(tmp_path, hook, way):
    rows = labelled(with_prompt=True)
    assert bleu(tmp_path, rows, hook=hook, per_device_eval_batch_size=1, **way) == forced_bleu(rows)
    rows = [{name: ids[:8] for name, ids in row.items()} for row in rows]
    assert bleu(tmp_path, rows, hook=hook, **way) == forced_bleu(rows)
    assert bleu(tmp_path, labelled(), hook=hook, **way) == forced_bleu(labelled())


def test_a_hook_that_indexes_a_tuple(tmp_path):
    class WithExtras(transformers.Trainer):
        def prediction_step(self, *args, **kwargs):
            loss, logits, labels = super().prediction_step(*args, **kwargs)
            return loss, (logits, -logits), labels

    def hook(outputs, labels):
        return rolled(outputs[0], labels)

    assert bleu(tmp_path, labelled(), cls=WithExtras, hook=hook) == forced_bleu(labelled())


def test_a_model_that_copies_its_input_is_not_taken_for_shifted(tmp_path):
    model = counting_model()
    model.lm_head.weight.data.copy_(torch.eye(SIZE))
    rows = [{"input_ids": list(range(3, 13)), "labels": list(range(3, 13))}]
    expected = oracles.bleu([list(range(3, 12))], [[list(range(4, 13))]], corpus=True)
    assert bleu(tmp_path, rows, model=model, hook=argmax) == close(expected)


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_plain_hook_sees_only_real_batches(tmp_path, way):
    seen = []
    bleu(tmp_path, labelled(with_prompt=True), hook=lambda *given: seen.append(1) or argmax(*given), **way)
    assert len(seen) == 3


def sft_scores(folder, hook=argmax, wrap=lambda given: given, **arguments):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    data = datasets.Dataset.from_list(labelled())
    scores = {"bleu": TensorBLEU, "rouge": TensorROUGE, "length": TensorLength}
    ours = TrainerMetrics(MetricCollection({name: cls(tokenizer=TOKENIZER) for name, cls in scores.items()}))
    trainer = trl.SFTTrainer(
        counting_model(),
        trl.SFTConfig(folder, use_cpu=True, bf16=False, per_device_eval_batch_size=2, **arguments),
        train_dataset=data,
        eval_dataset=data,
        processing_class=TOKENIZER,
        preprocess_logits_for_metrics=hook,
        compute_metrics=lambda given, compute_result=True: ours(wrap(given), compute_result),
    )
    result = trainer.evaluate()
    return [result[f"eval_{name}"] for name in scores]


@pytest.mark.parametrize(
    "options",
    [
        *WAYS,
        {"eval_accumulation_steps": 1},
        {"pad_to_multiple_of": 16},
        {"hook": None},
        {"hook": blanked},
        {"hook": HOOKS["narrower"]},
        {"wrap": lambda given: remade(lambda ids, labels: (ids[:, :-1], labels[:, 1:]))(given)},
    ],
)
@pytest.mark.parametrize(
    "joined", [{"padding_free": True, "max_length": None}, {"packing": True, "max_length": 24}]
)
def test_a_packed_row_is_scored_as_its_examples(tmp_path, joined, options):
    rouge = np.mean([oracles.rouge(*row, "rougeL")[2] for row in zip(*forced(labelled()), strict=True)])
    assert sft_scores(tmp_path, **joined, **options) == [forced_bleu(labelled()), close(rouge), close(37 / 5)]


def test_packs_that_cannot_be_taken_apart_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="batch_eval_metrics=True"):
        flattened_length(tmp_path, Stream(labelled()))
    assert flattened_length(tmp_path, Stream(labelled()), batch_eval_metrics=True) == close(37 / 5)
    with pytest.warns(UserWarning, match="eval_packing=False"):
        sft_scores(tmp_path, packing=True, packing_strategy="wrapped", max_length=16)


@pytest.mark.parametrize("hook", [None, argmax])
@pytest.mark.parametrize("packing", [False, True])
def test_sft_trainer(tmp_path, hook, packing):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    texts = [
        {"prompt": oracles.text(prompt), "completion": " " + oracles.text(answer)}
        for prompt, answer in EXAMPLES
    ]
    data = datasets.Dataset.from_list(texts[1:3] if packing else texts)
    trainer = trl.SFTTrainer(
        counting_model(),
        trl.SFTConfig(tmp_path, use_cpu=True, bf16=False, report_to="none", packing=packing),
        train_dataset=data,
        eval_dataset=data,
        processing_class=TOKENIZER,
        preprocess_logits_for_metrics=hook,
        compute_metrics=TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER)),
    )
    assert trainer.evaluate()["eval_bleu"] == (1 if packing else forced_bleu(labelled()))


@pytest.mark.parametrize("collection", [MetricCollection, StockCollection])
@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_each_member_keeps_its_token_options(tmp_path, collection, way):
    members = {
        "bleu": TensorBLEU(tokenizer=TOKENIZER),
        "twin": TensorBLEU(tokenizer=TOKENIZER, smoothing="floor"),
        "fewer": TensorBLEU(tokenizer=TOKENIZER, ignore_token_ids=10),
        "text": TextBLEU(tokenizer=TOKENIZER),
        "wrapped": MinMaxMetric(TensorBLEU(tokenizer=TOKENIZER, ignore_token_ids=5)),
        "length": TensorLength(tokenizer=TOKENIZER),
    }
    scores, rows = collection(members), labelled()
    scores.update([[3, 4]], [[3, 4]])
    trainer = make_trainer(tmp_path, scores, argmax, **way)
    trainer.evaluate(rows[:3])
    result = trainer.evaluate(rows)
    assert [result[f"eval_{name}"] for name in ("bleu", "twin", "text")] == [forced_bleu(rows)] * 3
    assert (result["eval_fewer"], result["eval_raw"]) == (forced_bleu(rows, [10]), forced_bleu(rows, [5]))
    assert result["eval_length"] == close(37 / 5)


def test_separators_survive_teacher_forcing(tmp_path):
    metric, rows = TensorROUGE("rougeLsum", tokenizer=TOKENIZER, separator_token_ids=9), labelled()
    expected = metric.clone()(*forced(rows)).item()
    assert make_trainer(tmp_path, metric, argmax).evaluate(rows)["eval_rougeLsum"] == close(expected)


def remade(change):
    return lambda given: transformers.EvalPrediction(*change(given.predictions, given.label_ids))


def with_pads(*sides):
    return [np.where(side < 0, PAD, side) for side in sides]


@pytest.mark.parametrize(
    ("hook", "change"),
    [
        (None, lambda logits, labels: (logits.argmax(-1), labels)),
        (None, lambda logits, labels: (logits[:, :-1].argmax(-1), labels[:, 1:])),
        (argmax, lambda ids, labels: (ids[:, :-1], labels[:, 1:])),
        (HOOKS["narrower"], lambda ids, labels: (ids, labels[:, 1:])),
        (argmax, with_pads),
        (blanked, with_pads),
    ],
)
@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_a_compute_metrics_around_ours(tmp_path, hook, change, way):
    for rows in (labelled(), labelled(with_prompt=True)):
        assert bleu(tmp_path, rows, hook=hook, wrap=remade(change), **way) == forced_bleu(rows)


class Overriding(transformers.Trainer):
    def evaluation_loop(self, dataloader, *args, **kwargs):
        return super().evaluation_loop(dataloader, *args, **kwargs)


class Rewriting(transformers.Trainer):
    def evaluation_loop(self, loader, *args, **kwargs):
        batch = self.data_collator(list(loader.dataset))
        given = transformers.EvalPrediction(self.model(**batch).logits, batch["labels"])
        scores = {f"eval_{name}": value for name, value in self.compute_metrics(given).items()}
        return transformers.trainer_utils.EvalLoopOutput(None, None, scores, len(batch["labels"]))


class ScoringAfterwards(transformers.Trainer):
    def evaluate(self, rows):
        ours, self.compute_metrics = self.compute_metrics, None
        return {"eval_bleu": ours(self.predict(rows))["bleu"]}


@pytest.mark.parametrize("cls", [Overriding, Rewriting, ScoringAfterwards, transformers.Seq2SeqTrainer])
def test_subclasses(tmp_path, cls):
    assert bleu(tmp_path, labelled(), cls=cls) == forced_bleu(labelled())


def test_a_wrapper_that_is_a_method_of_the_trainer(tmp_path):
    class Wrapping(transformers.Trainer):
        def scores(self, given):
            return self.ours(transformers.EvalPrediction(given.predictions[:, :-1], given.label_ids[:, 1:]))

    trainer = make_trainer(tmp_path, cls=Wrapping, hook=argmax)
    trainer.ours, trainer.compute_metrics = trainer.compute_metrics, trainer.scores
    assert trainer.evaluate(labelled())["eval_bleu"] == forced_bleu(labelled())


def test_sft_trainer_on_conversations_while_it_trains(tmp_path):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    answers = ["It is in the north of France.", "Yes."]
    data = datasets.Dataset.from_list(
        [
            {
                "prompt": [{"role": "user", "content": "Where?"}],
                "completion": [{"role": "assistant", "content": text}],
            }
            for text in answers
        ]
    )
    model = counting_model()
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    scores = {"bleu": TextBLEU(tokenizer=tokenizer), "length": TensorLength(tokenizer=tokenizer)}
    trainer = trl.SFTTrainer(
        model,
        trl.SFTConfig(
            tmp_path, use_cpu=True, bf16=False, max_steps=1, eval_strategy="epoch", save_strategy="no"
        ),
        train_dataset=data,
        eval_dataset=data,
        processing_class=tokenizer,
        # What the argmax of a perfect model would be.
        preprocess_logits_for_metrics=lambda logits, labels: labels.where(labels >= 0, 77).roll(-1, 1),
        compute_metrics=TrainerMetrics(MetricCollection(scores)),
    )
    trainer.train()
    (logged,) = (entry for entry in trainer.state.log_history if "eval_bleu" in entry)
    assert logged["eval_bleu"] == 1
    assert logged["eval_length"] == np.mean([len(tokenizer.encode(text)) for text in answers])


def test_a_method_of_the_users_named_evaluation_loop():
    class Mine:
        def evaluation_loop(self, dataloader):
            ours = TrainerMetrics(TensorLength(tokenizer=TOKENIZER))
            for step, ids in enumerate(dataloader):
                result = ours(transformers.EvalPrediction(ids, ids), compute_result=step == 1)
            return result

    assert Mine().evaluation_loop([np.array([[3, 4, 5]]), np.array([[3]])]) == {"length": 2}


def test_a_callbacks_predictions_are_its_own(tmp_path):
    class Callback(transformers.TrainerCallback):
        def on_evaluate(self, *args, metrics, **kwargs):
            ids = np.array([[3, 4, 5, 6]])
            metrics.update(
                TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER))(transformers.EvalPrediction(ids, ids))
            )

    trainer = make_trainer(tmp_path)
    trainer.add_callback(Callback)
    assert trainer.evaluate(labelled())["bleu"] == 1


def test_predict_with_and_without_labels(tmp_path):
    trainer = make_trainer(tmp_path, hook=argmax)
    assert trainer.predict(labelled()).metrics["test_bleu"] == forced_bleu(labelled())
    assert "test_bleu" not in trainer.predict([{"input_ids": [3, 4]}]).metrics


def test_a_batchs_logits_are_freed_before_the_next(tmp_path):
    seen = []

    def hook(logits, labels):
        assert not any(each() is not None for each in seen)
        seen.append(weakref.ref(logits))
        return logits

    assert bleu(tmp_path, labelled(), hook=hook, batch_eval_metrics=True) == forced_bleu(labelled())


class Unknown(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = counting_model()

    def forward(self, input_ids, attention_mask, labels):
        output = self.inner(input_ids, attention_mask, labels=labels)
        return {"loss": output.loss, "logits": output.logits}


class Stepping(transformers.Trainer):
    def prediction_step(self, *args, **kwargs):
        loss, logits, labels = super().prediction_step(*args, **kwargs)
        return loss, logits.argmax(-1), labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hook": lambda logits, labels: logits[:, 3:].argmax(-1)}, "columns for"),
        ({"hook": lambda logits, labels: blanked(logits, labels.roll(-1, 1))}, "shifted or not"),
        ({"hook": lambda logits, labels: logits.topk(2).indices}, "expected token IDs"),
        ({"hook": argmax, "wrap": remade(lambda ids, labels: (np.roll(ids, 1, 1), labels))}, "has changed"),
        ({"hook": lambda logits, labels: labels.clamp(min=3)}, "shifted already"),
        ({"cls": Stepping}, "generated or an argmax"),
        ({"model": Unknown()}, "Unknown does not show"),
    ],
)
def test_what_cannot_be_told_is_refused(tmp_path, options, message):
    with pytest.raises((ValueError, TypeError), match=f"{message}.*preprocess_logits_for_metrics"):
        bleu(tmp_path, labelled(), **options)


def test_an_unknown_model_with_aligned_predictions(tmp_path):
    for hook in (HOOKS["narrower"], blanked):
        assert bleu(tmp_path, labelled(), model=Unknown(), hook=hook) == forced_bleu(labelled())


def test_logits_outside_a_trainer_are_refused():
    given = transformers.EvalPrediction(np.zeros((1, 2, 5), np.float32), np.array([[3, 4]]))
    with pytest.raises(TypeError, match="teacher_forced"):
        TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER))(given)


def test_a_masked_language_model_is_not_shifted(tmp_path):
    config = transformers.BertConfig(
        vocab_size=SIZE, hidden_size=4, intermediate_size=4, num_hidden_layers=1, num_attention_heads=1
    )
    model = transformers.BertForMaskedLM(config)
    assert bleu(tmp_path, labelled(), model=model, hook=lambda logits, labels: labels.clamp(min=3)) == 1


def test_a_ctc_models_frames_are_scored_as_they_are(tmp_path):
    config = transformers.Wav2Vec2Config(
        vocab_size=SIZE, hidden_size=4, intermediate_size=4, num_hidden_layers=1, num_attention_heads=1,
        conv_dim=[4], conv_stride=[4], conv_kernel=[4], num_conv_pos_embedding_groups=1,
    )  # fmt: skip
    metric, row = (
        TextWER(tokenizer=TOKENIZER),
        {"input_values": torch.rand(24), "labels": torch.tensor([3, 4])},
    )
    frames = torch.tensor([[PAD, 3, PAD, PAD, 5, PAD]])
    trainer = make_trainer(tmp_path, metric, lambda *_: frames, model=transformers.Wav2Vec2ForCTC(config))
    trainer.data_collator = transformers.default_data_collator
    assert trainer.evaluate([row])["eval_wer"] == 0.5


# Generation. `Seq2SeqTrainer` also computes a loss, so a row's labels are as long as its input.


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("included", [[], ["inputs"]], ids=str)
def test_only_the_continuation_counts(tmp_path, way, included):
    options = {**GENERATING, **way, "include_for_metrics": included}
    for pad in ("<pad>", "<eos>"):
        tokenizer = make_tokenizer("left", pad)
        for metric in (TensorBLEU(tokenizer=tokenizer), TextBLEU(tokenizer=tokenizer)):
            assert bleu(tmp_path, ASKED, metric=metric, tokenizer=tokenizer, **options) == generated_bleu()
    # With right padding, the model continues a shorter prompt from its pad.
    assert bleu(tmp_path, ASKED, **options) == generated_bleu([PAD, 10, PAD, 8, 11])


def test_a_users_own_slice_stays_right(tmp_path):
    class Slicing(transformers.Seq2SeqTrainer):
        def prediction_step(self, model, inputs, *args, **kwargs):
            loss, ids, labels = super().prediction_step(model, inputs, *args, **kwargs)
            return loss, ids[:, inputs["input_ids"].shape[1] :], labels

    options = {**GENERATING, "cls": Slicing, "tokenizer": make_tokenizer("left")}
    assert bleu(tmp_path, ASKED, **options) == generated_bleu()


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_subclass_that_generates(tmp_path, way):
    class Generating(transformers.Trainer):
        def prediction_step(self, model, inputs, *args, **kwargs):
            ids = model.generate(inputs["input_ids"], attention_mask=inputs["attention_mask"], max_length=24)
            return None, ids, inputs["labels"]

    assert bleu(tmp_path, ASKED, cls=Generating, tokenizer=make_tokenizer("left"), **way) == generated_bleu()


@pytest.mark.parametrize("way", [*WAYS[:2], {"include_for_metrics": ["inputs"]}], ids=str)
@pytest.mark.parametrize("with_prompt", [False, True])
def test_an_input_that_holds_the_answer_is_refused(tmp_path, way, with_prompt):
    with pytest.raises(ValueError, match="hold the labelled answer"):
        bleu(tmp_path, labelled(with_prompt=with_prompt), **GENERATING, **way)


@pytest.mark.parametrize("pad", ["<pad>", "<eos>"])
def test_the_refusals_recipe_works(tmp_path, pad):
    tokenizer = make_tokenizer("left", pad)
    with pytest.raises(ValueError, match=r"padding_side='left'.*padding='max_length', max_length=width"):
        bleu(tmp_path, labelled(), **GENERATING)
    trainer = make_trainer(tmp_path, tokenizer=tokenizer, **GENERATING)
    trainer.data_collator = transformers.DataCollatorForSeq2Seq(
        tokenizer, padding="max_length", max_length=12
    )
    rows = [
        {"input_ids": ids, "labels": [*answer, EOS]} for ids, answer in zip(PROMPTS, ANSWERS, strict=True)
    ]
    assert trainer.evaluate(rows)["eval_bleu"] == generated_bleu()


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_several_outputs_for_a_row_are_refused(tmp_path, way):
    with pytest.raises(ValueError, match="num_return_sequences=1"):
        make_trainer(tmp_path, **GENERATING, **way).evaluate(ASKED, num_beams=2, num_return_sequences=2)


@pytest.mark.parametrize(
    ("rows", "options"), [(ASKED, GENERATING), (labelled(with_prompt=True), {"hook": argmax})]
)
def test_a_causal_models_output_is_refused_after_predict(tmp_path, rows, options):
    trainer = make_trainer(tmp_path, **options)
    with pytest.raises(ValueError, match=r"predict\(...\).metrics"):
        trainer.compute_metrics(trainer.predict(rows))


@pytest.mark.parametrize("hook", ["argmax", "narrower"])
def test_a_masked_prompt_gives_a_causal_model_away(tmp_path, hook):
    output = make_trainer(tmp_path, hook=HOOKS[hook]).predict(labelled())
    for given in (output, transformers.EvalPrediction(*output[:2])):
        with pytest.raises(ValueError, match=r"predict\(...\).metrics"):
            TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER))(given)


class Stream(torch.utils.data.IterableDataset):
    def __init__(self, *passes):
        self.passes = iter(passes)

    def __iter__(self):
        return iter(next(self.passes, ()))


def test_data_that_differs_on_a_second_pass(tmp_path):
    options = {**GENERATING, "tokenizer": make_tokenizer("left")}
    assert bleu(tmp_path, Stream(ASKED, ASKED[::-1]), **options) == generated_bleu()
    with pytest.raises(ValueError, match="include_for_metrics"):
        bleu(tmp_path, Stream(ASKED), **options)
    assert bleu(tmp_path, Stream(ASKED), include_for_metrics=["inputs"], **options) == generated_bleu()


def test_the_second_pass_leaves_the_random_numbers_alone(tmp_path):
    states = []
    for included in ([], ["inputs"]):
        bleu(tmp_path, ASKED, include_for_metrics=included, **GENERATING)
        states.append(torch.get_rng_state())
    assert torch.equal(*states)

"""`TrainerMetrics` on real trainers, with a tiny Llama whose weights make it count upwards."""

import types
import weakref

import numpy as np
import pytest
import torch
from torchmetrics import MetricCollection as StockCollection
from torchmetrics.wrappers import MinMaxMetric

from tensor_metrics import MetricCollection, TensorBLEU, TensorLength, TensorROUGE, TrainerMetrics
from tensor_metrics.text import TextBLEU
from tests.helpers import oracles
from tests.helpers.causal_trainer import (
    ANSWERS,
    ASKED,
    EOS,
    EXAMPLES,
    GENERATING,
    JOINED,
    PAD,
    PROMPTS,
    SIZE,
    TOKENIZER,
    WAYS,
    Stream,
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
    sft_trainer,
)
from tests.helpers.inputs import close, load_tokenizer

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

ATTACH = r"TrainerMetrics\(metric\)\.attach\(trainer\)"
HOOKS = {
    "none": None,
    "argmax": argmax,
    "logits after an auxiliary loss": lambda logits, labels: (logits.new_zeros(1), logits, -logits),
    "narrower": lambda logits, labels: logits[:, :-1].argmax(-1),
    "blanked": blanked,
    "masked, but not shifted": lambda logits, labels: logits.argmax(-1).masked_fill(labels == -100, -100),
    "the labels themselves": lambda logits, labels: labels.clamp(min=3),
    "top two": lambda logits, labels: logits.topk(2).indices,
}


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("hook", HOOKS)
def test_teacher_forced(tmp_path, hook, way):
    """A hook has no say, in the first evaluation or later."""
    trainer = make_trainer(tmp_path, hook=HOOKS[hook], **way)
    for rows in (labelled(), labelled(with_prompt=True)):
        assert trainer.evaluate(rows)["eval_bleu"] == forced_bleu(rows)
    assert trainer.evaluate(labelled(EXAMPLES[1:3]))["eval_bleu"] == 1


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


@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_only_the_first_evaluation_runs_twice(tmp_path, way):
    trainer, calls = make_trainer(tmp_path, **way), []
    trainer.model.register_forward_hook(lambda *_: calls.append(1))
    for total in (6, 9, 12):
        assert trainer.evaluate(labelled())["eval_bleu"] == forced_bleu(labelled())
        assert len(calls) == total


def sft_scores(folder, hook=argmax, **arguments):
    scores = {"bleu": TensorBLEU, "rouge": TensorROUGE, "length": TensorLength}
    ours = TrainerMetrics(MetricCollection({name: cls(tokenizer=TOKENIZER) for name, cls in scores.items()}))
    given = {
        "preprocess_logits_for_metrics": hook,
        "compute_metrics": lambda given, compute_result=True: ours(given, compute_result),
    }
    result = sft_trainer(folder, labelled(), given=given, **arguments).evaluate()
    return [result[f"eval_{name}"] for name in scores]


@pytest.mark.parametrize(
    "options",
    [
        *WAYS,
        {"eval_accumulation_steps": 1},
        {"pad_to_multiple_of": 16},
        {"hook": None},
    ],
)
@pytest.mark.parametrize("joined", JOINED.values(), ids=JOINED)
def test_a_packed_row_is_scored_as_its_examples(tmp_path, joined, options):
    rouge = np.mean([oracles.rouge(*row, "rougeL")[2] for row in zip(*forced(labelled()), strict=True)])
    assert sft_scores(tmp_path, **joined, **options) == [forced_bleu(labelled()), close(rouge), close(37 / 5)]


def test_packs_that_cannot_be_taken_apart_are_reported(tmp_path):
    for strategy in ("wrapped", "bfd_split"):
        with pytest.warns(UserWarning, match=f"{strategy}.*eval_packing=False"):
            sft_scores(tmp_path, packing=True, packing_strategy=strategy, max_length=16)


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
    "change",
    [lambda ids, labels: (ids[:, :-1], labels[:, 1:]), lambda ids, labels: (ids[:1], labels), with_pads],
)
@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_a_compute_metrics_that_alters_the_predictions_is_refused(tmp_path, change, way):
    trainer = make_trainer(tmp_path, hook=argmax, wrap=remade(change), **way)
    for _ in range(2):
        with pytest.raises(ValueError, match=rf"has altered.*{ATTACH}"):
            trainer.evaluate(labelled())


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_compute_metrics_that_hands_the_predictions_on(tmp_path, way):
    seen = []
    trainer = make_trainer(
        tmp_path, wrap=lambda given: seen.append(1) or remade(lambda *both: both)(given), **way
    )
    for _ in range(2):
        assert trainer.evaluate(labelled())["eval_bleu"] == forced_bleu(labelled())
    assert len(seen) == (6 if "batch_eval_metrics" in way else 2)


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


@pytest.mark.parametrize("cls", [Overriding, transformers.Seq2SeqTrainer])
def test_subclasses(tmp_path, cls):
    assert bleu(tmp_path, labelled(), cls=cls) == forced_bleu(labelled())


class Renamed(transformers.Trainer):
    """As if the loop had another name upstream."""

    def evaluation_loop(self, *args, **kwargs):
        raise NotImplementedError

    def evaluate(self, rows):
        loop = transformers.Trainer.evaluation_loop
        renamed = types.FunctionType(
            loop.__code__.replace(co_name="run"), loop.__globals__, None, loop.__defaults__
        )
        return renamed(self, self.get_eval_dataloader(rows), "Evaluation").metrics


@pytest.mark.parametrize("cls", [Rewriting, ScoringAfterwards, Renamed])
def test_a_loop_that_cannot_be_followed_is_refused(tmp_path, cls):
    with pytest.raises(ValueError, match=ATTACH):
        bleu(tmp_path, labelled(), cls=cls)


def test_sft_trainer_on_conversations_while_it_trains(tmp_path):
    tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    answers = ["It is in the north of France.", "Yes."]
    rows = [
        {
            "prompt": [{"role": "user", "content": "Where?"}],
            "completion": [{"role": "assistant", "content": text}],
        }
        for text in answers
    ]
    model = counting_model()
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)

    def perfect(model, args, kwargs, output):
        if output.get("logits") is not None:
            output["logits"] = torch.nn.functional.one_hot(kwargs["input_ids"].roll(-1, 1)).float()

    model.register_forward_hook(perfect, with_kwargs=True)
    scores = {"bleu": TextBLEU(tokenizer=tokenizer), "length": TensorLength(tokenizer=tokenizer)}
    given = {"compute_metrics": TrainerMetrics(MetricCollection(scores))}
    trainer = sft_trainer(
        tmp_path, rows, model, tokenizer, given, max_steps=1, eval_strategy="epoch", save_strategy="no"
    )
    trainer.train()
    (logged,) = (entry for entry in trainer.state.log_history if "eval_bleu" in entry)
    assert logged["eval_bleu"] == 1
    assert logged["eval_length"] == np.mean([len(tokenizer.encode(text)) for text in answers])


def test_a_callbacks_own_predictions_are_refused(tmp_path):
    class Callback(transformers.TrainerCallback):
        def on_evaluate(self, *args, **kwargs):
            trainer.compute_metrics(transformers.EvalPrediction(*np.array([[[3, 4, 5, 6]]] * 2)))

    trainer = make_trainer(tmp_path)
    trainer.add_callback(Callback)
    with pytest.raises(ValueError, match="call the metric itself"):
        trainer.evaluate(labelled())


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


def test_ids_of_unknown_origin_need_a_shift(tmp_path):
    with pytest.raises(ValueError, match=r"generate= .* or shift="):
        bleu(tmp_path, labelled(), cls=Stepping)
    assert bleu(tmp_path, labelled(), cls=Stepping, attach={"shift": True}) == forced_bleu(labelled())


def test_an_unknown_models_labels_show_the_shift(tmp_path):
    for hook in (None, HOOKS["narrower"], blanked):
        assert bleu(tmp_path, labelled(), model=Unknown(), hook=hook) == forced_bleu(labelled())
    with pytest.raises(ValueError, match="shift=True"):
        bleu(tmp_path, [{"input_ids": [3, 4, 5], "labels": [9, 9, 9]}], model=Unknown())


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
    with pytest.raises(ValueError, match=r"hold the labelled answer.*generate="):
        bleu(tmp_path, labelled(with_prompt=with_prompt), **GENERATING, **way)


@pytest.mark.parametrize("pad", ["<pad>", "<eos>"])
def test_prompts_and_answers_padded_to_one_width(tmp_path, pad):
    tokenizer = make_tokenizer("left", pad)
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
def test_what_predict_returned_is_refused(tmp_path, rows, options):
    output = (lambda: make_trainer(tmp_path, **options).predict(rows))()
    for given in (output, transformers.EvalPrediction(*output[:2])):
        with pytest.raises(ValueError, match=r"predict\(...\).metrics"):
            TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER))(given)


class Templated(torch.utils.data.Dataset):
    """Draws a new beginning for a prompt each time that it is read."""

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return {"input_ids": [*torch.randint(3, SIZE, (7,)).tolist(), 4], "labels": [5, 6, EOS, *[-100] * 5]}


@pytest.mark.parametrize("attach", [None, {}])
def test_a_random_template_for_each_row(tmp_path, attach):
    trainer = make_trainer(tmp_path, TensorLength(tokenizer=TOKENIZER), attach=attach, **GENERATING)
    assert trainer.evaluate(Templated(), max_new_tokens=5)["eval_length"] == 5


def test_streams(tmp_path):
    options = {**GENERATING, "tokenizer": make_tokenizer("left")}
    assert bleu(tmp_path, Stream(ASKED, ASKED[::-1]), **options) == generated_bleu()
    with pytest.raises(ValueError, match=rf"second pass.*{ATTACH}"):
        bleu(tmp_path, Stream(ASKED), **options)
    assert bleu(tmp_path, Stream(ASKED), attach={}, **options) == generated_bleu()
    assert flattened_length(tmp_path, Stream(labelled()), attach={}) == close(37 / 5)


def test_the_second_pass_leaves_the_random_numbers_alone(tmp_path):
    states = []
    for attach in (None, {}):
        bleu(tmp_path, Templated(), attach=attach, **GENERATING)
        states.append(torch.get_rng_state())
    assert torch.equal(*states)

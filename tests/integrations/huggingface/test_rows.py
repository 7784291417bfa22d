"""`latest` and `save=`: what lies behind an evaluation's scores."""

import gc
import tracemalloc

import pytest
import sacrebleu
import torchmetrics

from tensor_metrics import (
    MetricCollection,
    TensorBLEU,
    TensorDistinct,
    TensorLength,
    TensorSelfBLEU,
    TrainerMetrics,
    compare,
)
from tensor_metrics.functional import self_bleu
from tensor_metrics.text import TextBLEU
from tests.helpers import oracles
from tests.helpers.causal_trainer import (
    BY_LENGTH,
    EOS,
    EXAMPLES,
    GENERATE,
    GENERATING,
    JOINED,
    NEXT,
    PAD,
    SIZE,
    TOKENIZER,
    WAYS,
    Stream,
    answered_bleu,
    chat_model,
    forced,
    labelled,
    make_trainer,
    records,
    saying,
    sft_trainer,
    tiny_t5,
)
from tests.helpers.chat_models import chat_tokenizer
from tests.helpers.inputs import close
from tests.helpers.oracles import text

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

BLEU, KEPT = TensorBLEU(tokenizer=TOKENIZER), TensorBLEU(tokenizer=TOKENIZER, keep_samples=True)
OUTPUTS = [list(range(NEXT[prompt[-1]], SIZE)) for prompt, _ in EXAMPLES]
ROW_BLEUS = oracles.sentence_bleus(OUTPUTS, [[answer] for _, answer in EXAMPLES])
REFERENCES = [text(answer) for _, answer in EXAMPLES]
ROUTES = pytest.mark.parametrize("route", ["attach", "compute_metrics"])


def trainer_with(folder, metrics, route="attach", **arguments):
    trainer = make_trainer(folder, **arguments)
    trainer.compute_metrics = None if route == "attach" else metrics
    if route == "attach":
        metrics.attach(trainer)
    return trainer


def column(folder, name, file="eval-step-0"):
    return [each[name] for each in records(folder, file)]


def files(folder):
    return sorted(path.name for path in folder.iterdir())


@ROUTES
def test_each_evaluation_makes_a_new_latest(tmp_path, route):
    metrics = TrainerMetrics(KEPT, **GENERATE)
    trainer = trainer_with(tmp_path, metrics, route)
    assert metrics.latest is None
    logged, first = trainer.evaluate(labelled()), metrics.latest
    trainer.evaluate(labelled(EXAMPLES[1:3]))
    assert metrics.latest.compute_rows().tolist() == [1, 1]
    assert first.compute().item() == logged["eval_bleu"] == answered_bleu()
    assert first.compute_rows().tolist() == close(ROW_BLEUS)
    assert first.confidence_interval().low < logged["eval_bleu"] < first.confidence_interval().high
    assert (KEPT.update_count, files(tmp_path)) == (0, [])
    trainer.evaluate([{"input_ids": [3, 4], "labels": [-100, -100]}])
    assert metrics.latest is None


def test_two_evaluations_of_a_collection_compare(tmp_path):
    metrics = TrainerMetrics(MetricCollection({"bleu": KEPT}, prefix="gen_"), **GENERATE)
    trainer = trainer_with(tmp_path, metrics)
    trainer.evaluate(labelled())
    before = metrics.latest
    trainer.model.lm_head.weight.data.neg_()
    trainer.evaluate(labelled())
    assert compare(before, metrics.latest)["gen_bleu"].p_value < 0.1
    assert before.compute_rows()["gen_bleu"].tolist() == close(ROW_BLEUS)
    metrics.latest.add_metrics({"length": TensorLength(tokenizer=TOKENIZER)})
    assert "eval_gen_length" not in trainer.evaluate(labelled())


@ROUTES
@pytest.mark.parametrize("size", [1, 2, 8])
def test_a_line_has_the_texts_and_each_score_of_a_row(tmp_path, route, size):
    scores = {
        "bleu": BLEU,
        "kept": KEPT,
        "mean": TensorBLEU(tokenizer=TOKENIZER, reduction="mean"),
        "sacre": TextBLEU(tokenizer=TOKENIZER),
        "self": TensorSelfBLEU(tokenizer=TOKENIZER),
        "distinct": TensorDistinct(tokenizer=TOKENIZER),
        "wrapped": torchmetrics.wrappers.MinMaxMetric(BLEU),
    }
    metrics = TrainerMetrics(MetricCollection(scores, prefix="eval_"), save=True, **GENERATE)
    trainer_with(tmp_path, metrics, route, per_device_eval_batch_size=size).evaluate(labelled())
    among_others = self_bleu(OUTPUTS, tokenizer=TOKENIZER).tolist()
    assert records(tmp_path) == [
        {
            "prompt": text(prompt),
            "output": text(output),
            "reference": text(answer),
            **dict.fromkeys(("bleu", "kept", "mean"), close(bleu)),
            "sacre": close(sacrebleu.sentence_bleu(text(output), [text(answer)]).score / 100),
            "self": close(own),
        }
        for (prompt, answer), output, bleu, own in zip(
            EXAMPLES, OUTPUTS, ROW_BLEUS, among_others, strict=True
        )
    ]
    assert files(tmp_path) == ["eval-step-0.jsonl"]


def test_teacher_forced_rows(tmp_path):
    trainer_with(tmp_path, TrainerMetrics(BLEU, save=True)).evaluate(labelled())
    assert column(tmp_path, "bleu") == close(oracles.sentence_bleus(*forced(labelled())))
    assert column(tmp_path, "prompt") == [text(prompt) for prompt, _ in EXAMPLES]
    assert column(tmp_path, "reference") == REFERENCES


@ROUTES
@pytest.mark.parametrize("way", [{}, *({**GENERATING, **way} for way in WAYS)], ids=str)
def test_an_encoder_decoders_prompt_is_its_source(tmp_path, route, way):
    metrics, model = TrainerMetrics(KEPT, save=True), tiny_t5()
    rows = [{"input_ids": [*prompt, EOS], "labels": [*answer, EOS]} for prompt, answer in EXAMPLES]
    trainer_with(tmp_path, metrics, route, model=model, **way).predict(rows)
    saved = records(tmp_path, "test-step-0")
    assert [(it["prompt"], it["reference"]) for it in saved] == [tuple(map(text, it)) for it in EXAMPLES]
    assert [each["bleu"] for each in saved] == metrics.latest.compute_rows().tolist()


@ROUTES
def test_files_are_named_by_data_set_and_step(tmp_path, route):
    sets = {"all": labelled(), "org/easy": labelled(EXAMPLES[1:3])}
    trainer = trainer_with(
        tmp_path, TrainerMetrics(BLEU, save=True), route, train_dataset=labelled(), eval_dataset=sets,
        max_steps=2, eval_strategy="steps", eval_steps=1, save_strategy="no", learning_rate=0.0,
    )  # fmt: skip
    callbacks = list(trainer.callback_handler.callbacks)
    trainer.train()
    for rows in (labelled(), labelled()[:1]):
        trainer.evaluate(rows, metric_key_prefix="test")
    sizes = {path.stem: len(records(tmp_path, path.stem)) for path in tmp_path.iterdir()}
    assert sizes == {
        **{f"eval_all-step-{step}": 5 for step in (1, 2)},
        **{f"eval_org_easy-step-{step}": 2 for step in (1, 2)},
        "test-step-2": 5,
        "test-step-2-2": 1,
    }
    assert trainer.callback_handler.callbacks == callbacks


def test_a_callback_that_evaluates_does_not_rename_the_file(tmp_path):
    trainer = trainer_with(tmp_path, TrainerMetrics(BLEU, save=True), "compute_metrics")

    class Peek(transformers.TrainerCallback):
        def on_evaluate(self, *unused, **more):
            trainer.predict(labelled()[:1])

    trainer.add_callback(Peek)
    trainer.evaluate(labelled())
    assert (len(records(tmp_path)), len(records(tmp_path, "test-step-0"))) == (5, 1)


def test_attached_and_passed_it_saves_once(tmp_path):
    metrics = TrainerMetrics(BLEU, save=True)
    trainer = trainer_with(tmp_path, metrics)
    trainer.compute_metrics = metrics
    trainer.evaluate(labelled())
    assert files(tmp_path) == ["eval-step-0.jsonl"]


@pytest.mark.parametrize("joined", JOINED.values(), ids=str)
def test_packed_rows_are_in_the_order_of_the_packs(tmp_path, joined):
    trainer = sft_trainer(tmp_path, labelled(), **joined)
    TrainerMetrics(BLEU, save=True, **GENERATE).attach(trainer)
    trainer.evaluate()
    saved = " ".join(f"{each['prompt']} {each['reference']} {EOS}" for each in records(tmp_path))
    assert saved == " ".join(text(pack) for pack in trainer.eval_dataset["input_ids"])


@ROUTES
def test_grouping_by_length_does_not_shuffle_the_rows(tmp_path, route):
    metrics = TrainerMetrics(KEPT, save=True, **GENERATE)
    trainer = trainer_with(tmp_path, metrics, route, **BY_LENGTH)
    for _ in range(2):
        trainer.evaluate(labelled())
        assert metrics.latest.compute_rows().tolist() == close(ROW_BLEUS)
    assert column(tmp_path, "reference") == column(tmp_path, "reference", "eval-step-0-2") == REFERENCES


def test_compute_metrics_warns_of_an_order_that_it_cannot_restore(tmp_path):
    metrics = TrainerMetrics(BLEU, save=True)
    trainer = trainer_with(tmp_path, metrics, "compute_metrics", model=tiny_t5(), **BY_LENGTH)
    with pytest.warns(UserWarning, match=r"has shuffled the rows.*attach\(trainer\)"):
        trainer.evaluate(labelled())
    assert column(tmp_path, "prompt") == [""] * 5


def test_any_text_stays_on_its_line(tmp_path):
    tokenizer, said = chat_tokenizer("qwen 3"), 'Say "\\n",\r\n\u2028\x85\0 北京 🙂'
    prompt, answer = tokenizer.encode("Go\n"), tokenizer.encode(said + tokenizer.eos_token + "\n")
    row = {"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer}
    metrics = TrainerMetrics(TextBLEU(tokenizer=tokenizer), save=True, generate=saying(tokenizer, said))
    trainer_with(tmp_path, metrics, model=chat_model(tokenizer), tokenizer=tokenizer).evaluate([row])
    assert records(tmp_path) == [{"prompt": "Go\n", "output": said, "reference": said, "bleu": close(1)}]
    assert "北京" in (tmp_path / "eval-step-0.jsonl").read_text("utf-8")


def test_without_any_tokenizer_the_ids_are_saved(tmp_path):
    metrics = TrainerMetrics(TensorLength(pad_token_id=PAD, eos_token_id=EOS), save=True, **GENERATE)
    trainer = trainer_with(tmp_path, metrics)
    trainer.processing_class = None
    trainer.evaluate(labelled([([12], [14])]))
    assert records(tmp_path) == [
        {"prompt": [12], "output": [13, 14, 15, EOS], "reference": [14, EOS], "length": 3}
    ]


def test_an_interrupted_evaluation_leaves_no_file_and_the_latest(tmp_path):
    def broken():
        yield from labelled() * 2
        raise KeyboardInterrupt

    metrics = TrainerMetrics(KEPT, save=True, **GENERATE)
    trainer = trainer_with(tmp_path, metrics)
    trainer.evaluate(labelled())
    with pytest.raises(KeyboardInterrupt):
        trainer.evaluate(Stream(broken()))
    gc.collect()
    assert files(tmp_path) == ["eval-step-0.jsonl"]
    assert metrics.latest.compute_rows().tolist() == close(ROW_BLEUS)


def test_a_score_may_not_take_the_name_of_a_text():
    with pytest.raises(ValueError, match=r"'output'.*another name"):
        TrainerMetrics(MetricCollection({"output": BLEU}), save=True)


def test_memory_stays_flat_as_rows_grow(tmp_path):
    rows = labelled([([3] * 400, [4] * 400)])
    trainer = trainer_with(tmp_path, TrainerMetrics(BLEU, save=True), per_device_eval_batch_size=8)

    def peak(count):
        tracemalloc.start()
        try:
            trainer.evaluate(rows * count, metric_key_prefix=str(count))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    _, few, many = peak(8), peak(64), peak(512)
    # Python's own caches fill up by some 100 kB.
    assert many - few < (tmp_path / "512-step-0.jsonl").stat().st_size / 4


def test_evaluate_scores_a_test_set_without_keeping_logits(tmp_path):
    trainer = trainer_with(tmp_path, TrainerMetrics(BLEU, **GENERATE))
    trainer.preprocess_logits_for_metrics = lambda logits, labels: pytest.fail("The Trainer got logits.")
    assert trainer.evaluate(labelled(), metric_key_prefix="test")["test_bleu"] == answered_bleu()

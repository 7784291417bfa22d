"""Real models, real tokenizers and the real Trainer."""

import pytest

from tensor_metrics import TensorBLEU, TrainerMetrics
from tensor_metrics.functional import bleu_stats, sentence_bleu, teacher_forced
from tests.helpers import oracles
from tests.helpers.inputs import close
from tests.helpers.t5_trainer import evaluate, expected, shared_t5
from tests.helpers.translator import REFERENCES, SOURCES, t5

transformers = pytest.importorskip("transformers")


@pytest.mark.parametrize("beams", [1, 3])
def test_t5_output(t5_tokenizer, beams):
    inputs = t5_tokenizer(SOURCES, padding=True, return_tensors="pt")
    output = t5().generate(**inputs, num_beams=beams, max_new_tokens=24)
    labels = t5_tokenizer(REFERENCES, padding=True, return_tensors="pt")["input_ids"]
    expected = oracles.sentence_bleus(*oracles.cleaned(output.tolist(), labels[:, None].tolist()))
    assert sentence_bleu(output, labels, tokenizer=t5_tokenizer).tolist() == close(expected)
    assert output[0, -1] in (0, 1)
    assert max(expected) > 0.5


def test_left_padded_gpt2_output(gpt2_tokenizer):
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    inputs = gpt2_tokenizer(["Wow!", "The house is small and the"], padding=True, return_tensors="pt")
    output = model.generate(**inputs, max_new_tokens=8, pad_token_id=50256)
    labels = gpt2_tokenizer(["Wow! I am so happy!", "The house is small and the garden"])["input_ids"]
    assert output[0, 0] == 50256
    for preds in (output, output[:, inputs["input_ids"].shape[1] :]):
        clean = oracles.cleaned(preds.tolist(), [[row] for row in labels], pad=(), eos=(50256,), unknown=())
        assert sentence_bleu(preds, labels, tokenizer=gpt2_tokenizer).tolist() == close(
            oracles.sentence_bleus(*clean)
        )


def test_teacher_forcing_t5(t5_tokenizer):
    batch = t5_tokenizer(SOURCES, text_target=REFERENCES, padding=True, return_tensors="pt")
    labels = batch["labels"].masked_fill_(batch["labels"] == 0, -100)
    logits = t5()(**batch).logits
    stats = bleu_stats(
        *teacher_forced(logits, labels, shift=False, tokenizer=t5_tokenizer), tokenizer=t5_tokenizer
    )
    assert stats.preds_length.tolist() == stats.target_length.tolist() == (labels > 1).sum(1).tolist()
    assert (stats.matches[:, 0] >= ((logits.argmax(-1) == labels) & (labels > 1)).sum(1)).all()


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"batch_eval_metrics": True, "interrupted": True},
        {"eval_do_concat_batches": False},
        {"attach": {}},
        {"attach": {"generate": {"max_length": 24}}, "predict_with_generate": False},
    ],
    ids=str,
)
def test_trainer(tmp_path, arguments):
    assert evaluate(tmp_path, **arguments) == expected()


def test_trainer_without_generation(tmp_path):
    with pytest.raises(TypeError, match="predict_with_generate=True"):
        evaluate(tmp_path, predict_with_generate=False)


@pytest.mark.parametrize(
    ("cls", "hook"),
    [("Trainer", None), ("Trainer", True), ("Seq2SeqTrainer", True), ("Seq2SeqTrainer", None)],
)
def test_teacher_forced_encoder_decoder(tmp_path, t5_tokenizer, cls, hook):
    model = shared_t5()[1]
    batch = t5_tokenizer(SOURCES, text_target=REFERENCES, padding=True, return_tensors="pt")
    said, labels = model(**batch).logits.argmax(-1), batch["labels"]
    preds = [row[kept].tolist() for row, kept in zip(said.where(said > 2, 99_999), labels > 1, strict=True)]
    expected = oracles.bleu(preds, [[row[row > 1].tolist()] for row in labels], corpus=True)
    trainer = getattr(transformers, cls)(
        model,
        transformers.Seq2SeqTrainingArguments(
            str(tmp_path), use_cpu=True, report_to="none", per_device_eval_batch_size=2
        ),
        data_collator=transformers.DataCollatorForSeq2Seq(t5_tokenizer),
        preprocess_logits_for_metrics=hook and (lambda outputs, labels: outputs[0].argmax(-1)),
        compute_metrics=TrainerMetrics(TensorBLEU(tokenizer=t5_tokenizer)),
    )
    rows = [
        t5_tokenizer(source, text_target=target) for source, target in zip(SOURCES, REFERENCES, strict=True)
    ]
    if (cls, hook) == ("Seq2SeqTrainer", None):
        ours, trainer.compute_metrics = trainer.compute_metrics, None
        ours.attach(trainer)
    calls = []
    with model.register_forward_hook(lambda *_: calls.append(1)):
        assert trainer.evaluate(rows)["eval_bleu"] == close(expected)
    assert len(calls) == 3
    assert expected > 0.3

"""The real T5 in a `Seq2SeqTrainer`, and the scores that it must get."""

from functools import cache

import pytest
import torch
from torchmetrics import MetricCollection

from tensor_metrics import TensorBLEU, TensorROUGE, TrainerMetrics
from tests.helpers import oracles
from tests.helpers.inputs import close
from tests.helpers.translator import REFERENCES, SOURCES, t5

transformers = pytest.importorskip("transformers")


class Streamed(torch.utils.data.IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


@cache
def shared_t5():
    return transformers.AutoTokenizer.from_pretrained("google-t5/t5-small"), t5()


def evaluate(folder, streamed=False, interrupted=False, attach=None, **arguments):
    tokenizer, model = shared_t5()
    scores = MetricCollection(
        {
            "bleu": TensorBLEU(tokenizer=tokenizer, keep_samples=True),
            "rouge": TensorROUGE(tokenizer=tokenizer),
        }
    )
    defaults = {"predict_with_generate": True, "generation_max_length": 24, "per_device_eval_batch_size": 2}
    trainer = transformers.Seq2SeqTrainer(
        model,
        transformers.Seq2SeqTrainingArguments(
            str(folder), use_cpu=True, report_to="none", **{**defaults, **arguments}
        ),
        data_collator=transformers.DataCollatorForSeq2Seq(
            tokenizer, model, pad_to_multiple_of=32 if streamed else None
        ),
        compute_metrics=TrainerMetrics(scores) if attach is None else None,
    )
    if attach is not None:
        TrainerMetrics(scores, **attach).attach(trainer)
    rows = [
        tokenizer(source, text_target=reference)
        for source, reference in zip(SOURCES, REFERENCES, strict=True)
    ]
    if interrupted:
        steps = iter(range(2))
        trainer.preprocess_logits_for_metrics = lambda preds, labels: preds * 0 + next(steps)
        with pytest.raises(StopIteration):
            trainer.evaluate(rows)
        trainer.preprocess_logits_for_metrics = None
    elif streamed:
        rows = Streamed(rows)
    elif attach is None:
        trainer.evaluate(rows[:1])
    return {
        name: value for name, value in trainer.evaluate(rows).items() if name in ("eval_bleu", "eval_rouge")
    }


@cache
def expected():
    tokenizer, model = shared_t5()
    output = model.generate(**tokenizer(SOURCES, padding=True, return_tensors="pt"), max_length=24)
    preds, target = oracles.cleaned(output.tolist(), [[row] for row in tokenizer(REFERENCES)["input_ids"]])
    rouge = sum(oracles.rouge(*row, "rougeL")[2] for row in zip(preds, target, strict=True)) / len(preds)
    return close({"eval_bleu": oracles.bleu(preds, target, corpus=True), "eval_rouge": rouge})

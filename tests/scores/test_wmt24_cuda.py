"""Real translations in Lightning's validation on a GPU. `helpers/wmt24.py` says how to point at the files."""

import lightning
import pytest
import torch
from sacrebleu.metrics import BLEU

from tensor_metrics import MetricCollection, TensorBLEU, TensorROUGE
from tensor_metrics.text import TextBLEU
from tests.helpers import oracles
from tests.helpers.gpu import GPU_ONLY
from tests.helpers.inputs import QUIET, close, padded
from tests.helpers.wmt24 import FOLDER, SYSTEMS, decoded, token_ids

pytestmark = [*GPU_ONLY, pytest.mark.skipif(not FOLDER, reason="needs TENSOR_METRICS_WMT24")]


class Validator(lightning.LightningModule):
    def __init__(self, tokenizer):
        super().__init__()
        self.bleu = TensorBLEU(tokenizer=tokenizer)
        members = {"member": TensorBLEU, "rougeL": TensorROUGE, "text": TextBLEU}
        self.together = MetricCollection({name: kind(tokenizer=tokenizer) for name, kind in members.items()})

    def validation_step(self, batch):
        assert batch[0].is_cuda
        self.bleu.update(*batch)
        self.together.update(*batch)
        self.log("bleu", self.bleu)
        self.log_dict(self.together)


@pytest.mark.parametrize("system", SYSTEMS)
def test_validation_equals_sacrebleu(t5_tokenizer, system):
    preds, target = token_ids(t5_tokenizer, system)
    batches = [
        (padded(preds[at : at + 32], fill=0), padded(target[at : at + 32])) for at in range(0, len(preds), 32)
    ]
    loader = torch.utils.data.DataLoader(batches, batch_size=None)
    trainer = lightning.Trainer(**{**QUIET, "accelerator": "cuda"}, devices=1, precision="bf16-mixed")
    (logged,) = trainer.validate(Validator(t5_tokenizer), loader, verbose=False)

    clean = oracles.cleaned(preds, target)
    bleu = oracles.bleu(*clean, corpus=True)
    rouge = sum(oracles.rouge(*pair, "rougeL", None)[2] for pair in zip(*clean, strict=True)) / len(preds)
    text = BLEU().corpus_score(*decoded(t5_tokenizer, preds, target)).score / 100
    print(f"{system} on CUDA: {logged['bleu']:.7f}, sacreBLEU {bleu:.7f}")
    assert logged == close({"bleu": bleu, "member": bleu, "rougeL": rouge, "text": text})

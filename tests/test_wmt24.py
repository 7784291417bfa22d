"""Real translations. Set TENSOR_METRICS_WMT24 to a folder of the WMT24 English-German test set,
with reference-a.txt, reference-b.txt and systems/*.txt, to run these."""

import os
from functools import partial
from pathlib import Path

import lightning
import pytest
import torch
from sacrebleu.metrics import BLEU, CHRF

from tensor_metrics import TensorBLEU, use_backend
from tensor_metrics.functional import sentence_meteor, sentence_rouge
from tensor_metrics.text import TextBLEU, TextCHRF

from . import oracles
from .inputs import close, padded
from .test_lightning import QUIET
from .test_significance import check_against_sacrebleu

FOLDER = os.environ.get("TENSOR_METRICS_WMT24")
pytestmark = pytest.mark.skipif(not FOLDER, reason="TENSOR_METRICS_WMT24 is not set")
SYSTEMS = ["ONLINE-B", "Aya23", "Occiglot", "TSU-HITs", "CycleL"]
PERIOD = 5


def lines(name):
    return (Path(FOLDER) / f"{name}.txt").read_text("utf-8").removesuffix("\n").split("\n")


def references():
    return [lines("reference-a"), lines("reference-b")]


def token_ids(tokenizer, system):
    preds, *streams = (tokenizer(side)["input_ids"] for side in (lines(f"systems/{system}"), *references()))
    return [[0, *row] for row in preds], list(map(list, zip(*streams, strict=True)))


class Validator(lightning.LightningModule):
    def __init__(self, tokenizer):
        super().__init__()
        self.bleu = TensorBLEU(tokenizer=tokenizer)

    def validation_step(self, batch):
        self.bleu.update(*batch)
        self.log("bleu", self.bleu)


@pytest.mark.parametrize("system", SYSTEMS)
def test_bleu_through_lightning(t5_tokenizer, system):
    preds, target = token_ids(t5_tokenizer, system)
    batches = [
        (padded(preds[at : at + 32], fill=0), padded(target[at : at + 32])) for at in range(0, len(preds), 32)
    ]
    loader = torch.utils.data.DataLoader(batches, batch_size=None)
    (logged,) = lightning.Trainer(**QUIET).validate(Validator(t5_tokenizer), loader, verbose=False)
    expected = oracles.bleu(*oracles.cleaned(preds, target), corpus=True)
    print(f"{system}: {logged['bleu']:.7f}, sacreBLEU {expected:.7f}")
    assert logged["bleu"] == close(expected)


@pytest.mark.parametrize("key", ["rouge1", "rouge2", "rougeL", "rougeLsum", "meteor"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_rouge_and_meteor(t5_tokenizer, system, key):
    preds, target = token_ids(t5_tokenizer, system)
    pairs, separator = (
        list(zip(*oracles.cleaned(preds, target), strict=True)),
        PERIOD if key == "rougeLsum" else None,
    )
    if key == "meteor":
        expected, score = [oracles.meteor(*pair) for pair in pairs], sentence_meteor
    else:
        expected = [oracles.rouge(*pair, key, separator) for pair in pairs]

        def score(*sides, **options):
            return torch.stack(sentence_rouge(*sides, key, separator_token_ids=separator, **options), dim=1)

    cuda = torch.cuda.is_available()
    # The interpreter takes about a second for a row.
    for backend, step in (("numba", 1), ("torch", 1), ("triton", 1 if cuda else 100)):
        device = "cuda" if cuda and backend != "numba" else "cpu"
        with use_backend(backend):
            scores = score(padded(preds[::step], device), target[::step], tokenizer=t5_tokenizer)
        torch.testing.assert_close(scores.cpu(), torch.tensor(expected[::step]), atol=1e-6, rtol=0)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(TextBLEU, BLEU), (TextCHRF, CHRF), (partial(TextCHRF, word_order=2), partial(CHRF, word_order=2))],
)
def test_text(ours, theirs, count):
    outputs, streams = [lines(f"systems/{system}") for system in SYSTEMS], references()[:count]
    for output in outputs:
        score = ours()(output, list(zip(*streams, strict=True)))
        assert score.item() == close(theirs().corpus_score(output, streams).score / 100)
    check_against_sacrebleu(partial(ours, keep_samples=True), theirs(), outputs, streams)

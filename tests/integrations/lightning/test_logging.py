import lightning
import pytest
import torch
from lightning.pytorch.callbacks import LambdaCallback
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import MetricCollection

from tensor_metrics import TensorBLEU, TensorROUGE
from tensor_metrics.functional import bleu_stats
from tests.helpers import oracles
from tests.helpers.inputs import QUIET, RULE, close, padded, similar_rows
from tests.helpers.processes import outcome

pytestmark = pytest.mark.filterwarnings("ignore")

PREDS, TARGET = similar_rows(11, 300, words=30)


def loader(rows=slice(None), batch_size=4):
    return DataLoader(
        TensorDataset(padded(PREDS[rows]), padded(TARGET[rows]), torch.arange(11)[rows]), batch_size
    )


def oracle(rows=slice(None)):
    return oracles.bleu(PREDS[rows], TARGET[rows], corpus=True)


class Scorer(lightning.LightningModule):
    def __init__(self, save_whole=False, on_epoch=True):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.train_bleu = TensorBLEU(keep_samples=True, **RULE)
        members = {
            "bleu": TensorBLEU(keep_samples=True, **RULE),
            "nltk": TensorBLEU(keep_samples=True, convention="nltk", **RULE),
            "rouge": TensorROUGE("rouge1", keep_samples=True, **RULE),
        }
        self.val = torch.nn.ModuleList(MetricCollection(members).clone(prefix=f"val{n}/") for n in (0, 1))
        self.save_whole, self.on_epoch, self.steps = save_whole, on_epoch, []

    def training_step(self, batch, index):
        self.train_bleu(*batch[:2], sample_ids=batch[2])
        self.log("train", self.train_bleu, on_step=True, on_epoch=self.on_epoch)
        return self.weight.sum()

    def on_train_batch_end(self, *unused):
        self.steps.append(self.trainer.callback_metrics["train_step" if self.on_epoch else "train"].item())

    def validation_step(self, batch, index, dataloader_idx=0):
        self.val[dataloader_idx].update(*batch[:2], sample_ids=batch[2])
        self.log_dict(self.val[dataloader_idx], add_dataloader_idx=False)

    def on_save_checkpoint(self, checkpoint):
        if self.save_whole:
            with self.train_bleu.sync_context():
                checkpoint["state_dict"].update(self.train_bleu.state_dict(prefix="train_bleu."))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def check_epoch_values(logged):
    rouge = sum(oracles.rouge(*row, "rouge1")[2] for row in zip(PREDS, TARGET, strict=True)) / 11
    expected = {
        "train_epoch": oracle(),
        "val0/bleu": oracle(),
        "val0/rouge": rouge,
        "val1/bleu": oracle(slice(3, 8)),
    }
    expected["val0/nltk"] = oracles.bleu(PREDS, TARGET, corpus=True, convention="nltk")
    assert {name: logged[name].item() for name in expected} == close(expected)


@pytest.mark.parametrize("precision", ["32-true", "bf16-true", "bf16-mixed", "16-true", "64-true"])
def test_step_and_epoch_values(precision):
    model = Scorer()
    trainer = lightning.Trainer(max_epochs=2, precision=precision, enable_checkpointing=False, **QUIET)
    trainer.fit(model, loader(), [loader(), loader(slice(3, 8))])
    assert model.steps == close([oracle(slice(start, start + 4)) for start in (0, 4, 8)] * 2)
    check_epoch_values(trainer.callback_metrics)


def test_exact_counts_after_1000_updates_in_bf16():
    class Counter(Scorer):
        def training_step(self, batch, index):
            self.train_bleu.update(*batch)
            return self.weight.sum()

        def on_train_batch_end(self, *unused):
            assert self.weight.dtype is torch.bfloat16

    model, batch = Counter(), (padded(PREDS), padded(TARGET))
    model.train_bleu = TensorBLEU(**RULE)
    trainer = lightning.Trainer(max_epochs=1, precision="bf16-true", enable_checkpointing=False, **QUIET)
    trainer.fit(model, DataLoader([batch] * 1000, batch_size=None))
    expected = [(1000 * field.sum(0)).tolist() for field in bleu_stats(*batch, **RULE)]
    assert [field.tolist() for field in model.train_bleu.compute_stats()] == expected


def fit_on_two_ranks(model, train, *validation, epochs=1, callbacks=None, **options):
    model.train_bleu.persistent(True)
    trainer = lightning.Trainer(
        strategy="ddp", devices=2, max_epochs=epochs, callbacks=callbacks, enable_checkpointing=False, **QUIET
    )
    trainer.fit(model, train, list(validation) or None, **options)
    return trainer


def epoch_values(rank, world):
    return dict(fit_on_two_ranks(Scorer(), loader(), loader(), loader(slice(3, 8))).callback_metrics)


@pytest.mark.xdist_group("ranks")
def test_epoch_values_on_two_ranks(two_ranks):
    for logged in two_ranks.run(epoch_values):
        check_epoch_values(logged)


def resumed_score(rank, world, path, save_whole):
    scores = []
    # Both act at the end of the epoch, just before Lightning resets the metric.
    save = LambdaCallback(on_train_epoch_end=lambda trainer, _: trainer.save_checkpoint(path))
    score = LambdaCallback(
        on_train_epoch_end=lambda _, model: scores.append(outcome(model.train_bleu.compute))
    )
    fit_on_two_ranks(Scorer(save_whole, on_epoch=False), loader(slice(5)), callbacks=save)
    fit_on_two_ranks(
        Scorer(on_epoch=False), loader(slice(5, None)), epochs=2, callbacks=score, ckpt_path=path
    )
    return scores[-1].item()


@pytest.mark.xdist_group("ranks")
def test_resuming_on_two_ranks(two_ranks, tmp_path):
    by_hand, by_default = (
        two_ranks.run(resumed_score, tmp_path / f"{whole}.ckpt", whole) for whole in (True, False)
    )
    assert by_hand == by_default == [close(oracle(slice(5, None)))] * 2

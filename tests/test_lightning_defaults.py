"""What a user writes first in Lightning, with no hook or option of ours, against one process."""

import logging
import pickle
import shutil
import subprocess
import sys
import warnings
from datetime import timedelta
from importlib import import_module

import lightning
import pytest
import torch
import torchmetrics
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint, OnExceptionCheckpoint
from lightning.pytorch.strategies.launchers import _MultiProcessingLauncher
from torch.utils.data import DataLoader, DistributedSampler
from torchmetrics.aggregation import SumMetric
from torchmetrics.wrappers import BootStrapper, MetricTracker, MinMaxMetric

import tensor_metrics as tm
from tensor_metrics.state.step_log import current_step

from . import oracles
from .inputs import QUIET, ROOT, RULE, assert_same, close, similar_rows
from .processes import on_ranks, outcome

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("lightning defaults")]

PREDS, TARGET = similar_rows(24, 12, words=5)
ROWS = range(11)
WORLD = 2


def bleu(**options):
    return tm.TensorBLEU(**RULE, **options)


def pairs(rows):
    return [PREDS[row] for row in rows], [TARGET[row] for row in rows]


def fed(metric, rows):
    metric.update(*pairs(rows))
    return metric


def oracle(rows):
    return close(oracles.bleu(*pairs(rows), corpus=True))


def loader(rows=ROWS, **options):
    return DataLoader(list(rows), **{"batch_size": 2, "collate_fn": list, **options})


def trainer_of(world=1, package=lightning, **options):
    ranks = {"strategy": "ddp", "devices": world} if world > 1 else {}
    return package.Trainer(**{"enable_checkpointing": False, **ranks, **QUIET, **options})


def add(metric, rows):
    metric.update(*pairs(rows))


def model_of(metric, step=add, package=lightning):
    class Model(package.LightningModule):
        def validation_step(self, rows, index, dataloader_idx=0):
            step(self.metric, rows)

        test_step = predict_step = validation_step

        def training_step(self, rows):
            return self.weight.sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    model = Model()
    model.metric, model.weight = metric, torch.nn.Parameter(torch.ones(1))
    return model


# Evaluation on several ranks


def everything(kind=torchmetrics.MetricCollection):
    members = {
        "corpus": bleu(),
        "same group": bleu(smoothing="floor"),
        "mean": bleu(reduction="mean"),
        "rows": bleu(reduction="none"),
        "self": tm.TensorSelfBLEU(reduction="none", **RULE),
    }
    return kind(members)


def twice(rows):
    return [each for row in rows for each in (row, row + 12)]


def evaluations(rank, world):
    """Each scenario's result, and the rows that one process would have scored."""

    def run(data=None, step=add, metric=None, loop="validate", package=lightning, **options):
        metric = everything() if metric is None else metric
        trainer, model = trainer_of(world, package, **options), model_of(metric, step, package)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if loop == "fit":
                trainer.fit(model, loader(), data or loader())
            else:
                getattr(trainer, loop)(model, data or loader())
            scores = metric.compute()
        assert current_step() is None
        return scores, sum("sample_ids" in str(each.message) for each in caught)

    for loop in ("validate", "test", "predict"):
        yield loop, run(loop=loop), ROWS
    yield "our collection", run(metric=everything(tm.MetricCollection)), ROWS
    yield "the other package", run(package=import_module("pytorch_lightning")), ROWS
    yield "forward", run(step=lambda metric, rows: metric(*pairs(rows))), ROWS
    yield "fewer rows than ranks", run(loader([5])), [5]
    yield "no repeats", run(loader(range(12))), range(12)
    yield "shuffled", run(loader(shuffle=True)), ROWS
    yield "own sampler", run(loader(sampler=DistributedSampler(ROWS, world, rank, seed=4))), ROWS
    yield "wrapped sampler", run(loader(sampler=[9, 4, 4, 7, 1, 0, 2])), [9, 4, 4, 7, 1, 0, 2]
    yield "unbatched", run(loader(batch_size=None, collate_fn=lambda row: [row])), ROWS
    yield "limited", run(limit_val_batches=1), range(2 * world)
    yield "dropped last batch", run(loader(range(2 * world + 1), drop_last=True)), range(2 * world)
    yield "two outputs a row", run(step=lambda metric, rows: add(metric, twice(rows))), twice(ROWS)
    yield "an update a row", run(step=lambda metric, rows: [add(metric, [row]) for row in rows]), ROWS
    # Nothing resets these metrics, so one process counts the sanity check and both epochs.
    yield "fit", run(loop="fit", max_epochs=2, num_sanity_val_steps=-1), [*ROWS] * 3

    def held_back(hook, of_callback=False, data=None, arrange=list, make=everything):
        held, metric = [], make()
        model = model_of(bleu(), lambda _, rows: held.extend(rows))
        owner = lightning.Callback() if of_callback else model
        setattr(owner, hook, lambda *_: add(metric, arrange(held)))
        trainer_of(world, callbacks=[owner] * of_callback).validate(model, data or loader())
        return scored(metric)

    def scored(metric):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return metric.compute(), sum("sample_ids" in str(each.message) for each in caught)

    for hook in ("on_validation_epoch_end", "on_validation_end"):
        yield hook, held_back(hook), ROWS
        yield f"a callback's {hook}", held_back(hook, of_callback=True), ROWS

    lazy = {}
    model = model_of(None, lambda _, rows: add(lazy.setdefault("scores", everything()), rows))
    trainer_of(world).validate(model, loader())
    yield "made late, in a plain dict", scored(lazy["scores"]), ROWS

    def in_rounds(rows):
        return [*rows, *(row + 12 for row in rows)]

    yield "sorted", run(step=lambda metric, rows: add(metric, sorted(rows)), metric=bleu()), ROWS
    yield (
        "joined rounds",
        run(step=lambda metric, rows: add(metric, in_rounds(rows)), metric=bleu()),
        twice(ROWS),
    )

    padded = [row for each in range(world) for row in DistributedSampler(ROWS, world, each, shuffle=False)]
    yield (
        "two loaders' outputs",
        held_back(hook, data=[loader(), loader([1, 2])]),
        [*padded[:6], 1, *padded[6:], 2],
    )
    yield "gathered", held_back(hook, arrange=lambda _: padded, make=bleu), padded * world
    uneven = run(step=lambda metric, rows: add(metric, [row for row in rows if row != 2]))
    yield "uneven outputs", uneven, [row for row in padded if row != 2]

    def rounds(metric, rows):
        add(metric, rows)
        add(metric, rows)

    yield "rounds", run(step=rounds, metric=bleu()), padded * 2
    yield "wrapped", (run(metric=MinMaxMetric(bleu()))[0]["raw"], 0), ROWS
    tracker = MetricTracker(bleu())
    increment = LambdaCallback(on_validation_epoch_start=lambda *_: tracker.increment())
    yield "tracked", run(metric=tracker, callbacks=[increment]), ROWS


def others(rank, world):
    def validated(metric, step=add, data=None):
        trainer_of(world).validate(model_of(metric, step), data or loader())
        return metric

    kept = validated(bleu(keep_samples=True), data=loader(shuffle=True))
    yield "by label", (kept.compute_by([row % 3 for row in ROWS]), kept.compute_rows())
    yield "compared", tm.compare(kept, fed(bleu(keep_samples=True, sync_on_compute=False), ROWS)).difference

    mixed_up = validated(bleu(keep_samples=True), lambda metric, rows: add(metric, sorted(rows)))
    yield "out of order", (mixed_up.compute(), outcome(lambda: mixed_up.compute_by(ROWS)))
    yield "alone", validated(bleu(sync_on_compute=False)).compute()

    def as_tensors(metric, rows):
        metric.update(*[torch.tensor(rows)[:, None].expand(-1, 4) + 3] * 2)

    copies = validated(BootStrapper(bleu(), 2, sampling_strategy="multinomial"), as_tensors).metrics
    yield "bootstrap", [int(each._total().sums[0]) for each in copies]

    def backwards(metric, rows):
        metric.update(*pairs(rows), sample_ids=[-row for row in rows])

    yield "own IDs", validated(bleu(reduction="none"), backwards).compute()
    yield "another library's", validated(SumMetric(), lambda metric, rows: metric.update(len(rows))).compute()

    model = model_of(bleu(), lambda metric, rows: model.log("bleu", fed(metric, rows)))
    trainer = trainer_of(world, max_epochs=2)
    trainer.fit(model, loader(), loader())
    yield "logged", trainer.callback_metrics["bleu"].item()
    yield "two loaders", outcome(lambda: trainer_of(world).validate(model, [loader(), loader([1, 2])]))


# Checkpoints


class Resumable(lightning.LightningModule):
    """Each epoch and each validation sees other rows, so counts that leak show."""

    def __init__(self, manual=False, **options):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.train_bleu, self.val = bleu(**options), tm.MetricCollection({"a": bleu(), "b": bleu()})
        self.train_bleu.persistent(True)
        self.val.persistent(True)
        self.manual, self.scores = manual, {}

    def training_step(self, rows, index):
        # Lightning starts a loader afresh when it resumes, so the rows follow from the step.
        first = 8 * self.current_epoch + 2 * index
        add(self.train_bleu, [first, first + 1][self.global_rank :: self.trainer.world_size])
        if not self.manual:
            self.log("train", self.train_bleu, on_step=False, on_epoch=True)
        return self.weight.sum()

    def validation_step(self, rows):
        add(self.val, [row + self.global_step for row in rows])
        self.log_dict(self.val)

    def on_validation_epoch_end(self):
        self.scores["val", self.global_step] = self.val.compute()["b"].item()

    def on_train_epoch_start(self):
        if self.manual:
            self.train_bleu.reset()

    def on_train_epoch_end(self):
        self.scores["train", self.global_step] = self.train_bleu.compute().item()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


MOMENTS = {
    "epoch end": {"save_on_train_epoch_end": True},
    "validation end": {"save_on_train_epoch_end": False},
    "step": {"every_n_train_steps": 1},
}


def fit(model, world, callbacks=(), **options):
    trainer = trainer_of(
        world,
        max_epochs=2,
        val_check_interval=2,
        num_sanity_val_steps=0,
        callbacks=list(callbacks),
        enable_checkpointing=any(isinstance(each, ModelCheckpoint) for each in callbacks),
    )
    trainer.fit(model, loader(range(4 * world), batch_size=1), loader(range(5)), **options)
    return model.scores


def resumed(world, folder, **options):
    """The scores of an uninterrupted run, and of one from each of its first epoch's checkpoints."""
    savers = [
        ModelCheckpoint(folder, f"{name} {{step}}", save_top_k=-1, every_n_epochs=None, **when)
        for name, when in MOMENTS.items()
    ]
    for at, saver in enumerate(savers):
        saver.__class__ = type(f"Saver{at}", (ModelCheckpoint,), {})
    whole = fit(Resumable(**options), world, savers)
    names = [
        "epoch end step=4",
        "validation end step=2",
        "validation end step=4",
        "step step=3",
        "step step=4",
    ]
    return whole, {
        name: fit(Resumable(**options), world, ckpt_path=folder / f"{name}.ckpt") for name in names
    }


def check_resumed(whole, runs):
    assert whole["train", 4] == oracle(range(8))
    assert whole["train", 8] == oracle(range(8, 16))
    assert whole["val", 6] == oracle(range(6, 11))
    for name, scores in runs.items():
        assert {("train", 8), ("val", 6), ("val", 8)} <= scores.keys(), name
        assert scores == {key: whole[key] for key in scores}, name


def interrupted(rank, world, folder, failing):
    """The state that is saved when some ranks raise in the third step."""
    model = Resumable()

    def fail(trainer, *unused):
        if trainer.global_step == 3:
            raise ZeroDivisionError

    def save(trainer, *unused):
        if rank in failing:
            # Lightning's own barrier would wait for the other ranks once the file is written.
            trainer.strategy.barrier = lambda *_: None
            trainer.save_checkpoint(folder / "interrupted.ckpt")

    with pytest.raises(ZeroDivisionError):
        fit(model, world, [LambdaCallback(on_train_batch_end=fail, on_exception=save)])
    torch.distributed.barrier()
    return score_in(folder / "interrupted.ckpt")


def score_in(path):
    model = Resumable()
    model.load_state_dict(torch.load(path)["state_dict"])
    return outcome(model.train_bleu.compute)


def handed_back(world, folder):
    """The file of weights that the ranks of ddp_spawn leave for the main process."""
    model, trainer = Resumable(manual=True), trainer_of(world, max_epochs=1, limit_val_batches=0)
    trainer.fit(model, loader(range(4 * world), batch_size=1))
    results = _MultiProcessingLauncher(trainer.strategy)._collect_rank_zero_results(trainer, None)
    return results and shutil.move(results.weights_path, folder / "spawned.pt")


def checkpoints(rank, world, folder):
    yield "resumed", resumed(world, folder)
    weights = ModelCheckpoint(folder, "weights {step}", save_top_k=-1, save_weights_only=True)
    fit(Resumable(), world, [weights])
    yield "weights only", score_in(folder / "weights step=2.ckpt")
    steps = ModelCheckpoint(folder, "alone {step}", save_top_k=-1, every_n_train_steps=3)
    fit(Resumable(sync_on_compute=False), world, [steps])
    yield "alone", fit(Resumable(sync_on_compute=False), world, ckpt_path=folder / "alone step=3.ckpt")
    yield "handed back", handed_back(world, folder)
    yield "all raise", interrupted(rank, world, folder, range(world))
    import_module("tensor_metrics.integrations.lightning")._PATIENCE = timedelta(seconds=0.2)
    yield "one raises", interrupted(rank, world, folder, [0])


def work(rank, world, folder):
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    results = {name: (result, list(rows)) for name, result, rows in evaluations(rank, world)}
    return results, dict(others(rank, world)), dict(checkpoints(rank, world, folder))


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    return on_ranks(WORLD, work, tmp_path_factory.mktemp("lightning"))


def test_evaluation_gives_the_score_of_one_process(ranks):
    for rank, (results, *_) in enumerate(ranks):
        for name, ((scores, warned), rows) in results.items():
            expected = fed(everything() if isinstance(scores, dict) else bleu(), rows).compute()
            torch.testing.assert_close(scores, expected, rtol=0, atol=0, equal_nan=True, msg=name)
            assert warned == (
                name in ("uneven outputs", "rounds", "two loaders' outputs", "gathered") and rank == 0
            ), name
        assert results["validate"][0][0]["corpus"].item() == oracle(ROWS)


def test_rows_come_in_the_data_sets_order(ranks):
    kept = fed(bleu(keep_samples=True), ROWS)
    for _, results, _ in ranks:
        assert_same(results["by label"], (kept.compute_by([row % 3 for row in ROWS]), kept.compute_rows()))
        assert results["compared"] == 0


def test_explicit_ids_and_other_libraries_are_left_alone(ranks):
    for _, results, _ in ranks:
        assert_same(results["own IDs"], fed(bleu(reduction="none"), ROWS[::-1]).compute())
        assert results["another library's"] == 12


def test_outputs_out_of_order_lose_the_repeat_but_match_no_labels(ranks):
    for _, results, _ in ranks:
        score, error = results["out of order"]
        assert score.item() == oracle(ROWS)
        assert "sample_ids" in error


def test_bootstraps_and_metrics_that_do_not_sync_are_left_alone(ranks):
    for rank, (_, results, _) in enumerate(ranks):
        assert results["alone"].item() == oracle(list(DistributedSampler(ROWS, WORLD, rank, shuffle=False)))
        assert results["bootstrap"] == [12, 12]


def test_logged_on_several_ranks(ranks):
    for _, results, _ in ranks:
        assert results["logged"] == oracle(ROWS)
        assert "its own instance" in results["two loaders"]


def test_checkpoints_on_several_ranks(ranks):
    main = Resumable()
    main.load_state_dict(torch.load(ranks[0][-1]["handed back"]))
    assert main.train_bleu.compute().item() == oracle(range(8))
    for rank, (*_, results) in enumerate(ranks):
        assert results["alone"]["train", 4] == oracle(range(rank, 8, WORLD))
        check_resumed(*results["resumed"])
        assert results["weights only"].item() == oracle(range(4))
        assert results["all raise"].item() == oracle(range(6))
        assert "one rank's share" in results["one raises"]


@pytest.mark.parametrize("options", [{}, {"keep_samples": True}, {"manual": True}])
def test_resuming_equals_an_uninterrupted_run(tmp_path, options):
    whole, runs = resumed(1, tmp_path, **options)
    if "manual" in options:
        # From the last step's checkpoint, Lightning skips the hook in which this model resets.
        del runs["step step=4"]
    check_resumed(whole, runs)


def test_a_batch_that_an_exception_broke_off_counts_once(tmp_path):
    fail = LambdaCallback(on_before_backward=lambda trainer, *_: 1 / (trainer.global_step - 1))
    trainer = trainer_of(
        callbacks=[fail, OnExceptionCheckpoint(tmp_path)],
        enable_checkpointing=True,
        default_root_dir=tmp_path,
    )
    with pytest.raises(ZeroDivisionError):
        trainer.fit(Resumable(), loader(range(4), batch_size=1), loader())
    assert fit(Resumable(), 1, ckpt_path=tmp_path / "on_exception.ckpt")["train", 4] == oracle(range(8))


def test_the_checkpoint_gains_nothing(tmp_path):
    trainer = trainer_of(max_epochs=1)
    trainer.fit(Resumable(), loader(range(4)), loader())
    trainer.save_checkpoint(tmp_path / "ours.ckpt")
    type(trainer).save_checkpoint(trainer, tmp_path / "plain.ckpt")
    ours, plain = (torch.load(tmp_path / f"{name}.ckpt") for name in ("ours", "plain"))
    assert ours.keys() == plain.keys()
    assert ours["state_dict"].keys() == plain["state_dict"].keys()
    assert ours["callbacks"] == {}


# One process


@pytest.mark.parametrize("package", ["lightning", "pytorch_lightning"])
@pytest.mark.parametrize("loop", ["validate", "test", "predict"])
def test_one_instance_for_two_loaders_raises(package, loop):
    package = import_module(package)
    model = model_of(everything(), package=package)
    getattr(trainer_of(package=package), loop)(model, [loader(), loader([1, 2])])
    for member in model.metric.values():
        with pytest.raises(ValueError, match=r"loaders 0 and 1.*its own instance"):
            member.compute()


def test_two_loaders_may_share_an_instance_that_is_reset_or_only_called():
    steps = []
    model = model_of(bleu(), lambda metric, rows: steps.append(metric(*pairs(rows)).item()))
    reset = LambdaCallback(on_validation_batch_start=lambda *args: args[3] == 0 and model.metric.reset())
    trainer_of(callbacks=[reset]).validate(model, [loader([0, 1]), loader([2, 3, 4])])
    assert steps == [oracle([0, 1]), oracle([2, 3]), oracle([4])]
    assert model.metric.compute().item() == oracle([2, 3, 4])


def test_the_instances_of_two_loaders_merge():
    model = model_of(torch.nn.ModuleList([bleu(), bleu()]), lambda each, rows: add(each[rows[0] > 1], rows))
    trainer_of().validate(model, [loader([0, 1]), loader([2, 3, 4])])
    model.metric[0].merge_state(model.metric[1])
    assert model.metric[0].compute().item() == oracle(range(5))


def test_nothing_stays_on_a_metric_after_an_exception():
    model = model_of(bleu(), lambda metric, rows: 1 / (rows[0] - 4))
    before = set(vars(model.metric))
    with pytest.raises(ZeroDivisionError):
        trainer_of().validate(model, [loader([0, 1]), loader([2, 3, 4])])
    assert vars(model.metric).keys() == before
    assert current_step() is None


def test_a_model_without_our_metrics_is_left_alone():
    trainer, model = trainer_of(), model_of(SumMetric(), lambda metric, rows: metric.update(len(rows)))
    trainer.validate(model, [loader(), loader()])
    assert model.metric.compute() == 22
    assert "save_checkpoint" not in vars(trainer)
    (callback,) = pickle.loads(pickle.dumps(trainer.callbacks))
    assert isinstance(callback, lightning.Callback)


def test_the_callback_imports_nothing_until_the_program_does():
    program = """
import sys, types
sys.modules["stand_in"] = types.SimpleNamespace(Callback=object, __version__="2.6")
import tensor_metrics_lightning
tensor_metrics_lightning.callback("stand_in").on_validation_start(None, None)
print([name for name in ("torch", "numpy", "tensor_metrics") if name in sys.modules])
"""
    run = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, check=True, capture_output=True, text=True
    )
    assert run.stdout == "[]\n"

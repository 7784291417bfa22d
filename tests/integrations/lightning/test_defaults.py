"""What a user writes first in Lightning, with no hook or option of ours, against one process."""

import pickle
import shutil
import subprocess
import sys
import warnings
from datetime import timedelta
from importlib import import_module
from unittest import mock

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
from tests.helpers import oracles
from tests.helpers.inputs import QUIET, ROOT, RULE, assert_same, close, similar_rows
from tests.helpers.processes import outcome

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("ranks")]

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


def in_rounds(rows):
    return [*rows, *(row + 12 for row in rows)]


def with_warnings(call):
    """The call's result, and how many warnings asked for `sample_ids`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(), sum("sample_ids" in str(each.message) for each in caught)


def evaluated(data=None, step=add, metric=None, loop="validate", package=lightning, **options):
    metric = everything() if metric is None else metric
    trainer, model = trainer_of(WORLD, package, **options), model_of(metric, step, package)

    def run():
        if loop == "fit":
            trainer.fit(model, loader(), data or loader())
        else:
            getattr(trainer, loop)(model, data or loader())
        return metric.compute()

    result = with_warnings(run)
    assert current_step() is None
    return result


def held_back(hook, of_callback=False, data=None, arrange=list, make=everything):
    """The steps only hold their rows, and `hook` adds them all."""
    held, metric = [], make()
    model = model_of(bleu(), lambda _, rows: held.extend(rows))
    owner = lightning.Callback() if of_callback else model
    setattr(owner, hook, lambda *_: add(metric, arrange(held)))
    trainer_of(WORLD, callbacks=[owner] * of_callback).validate(model, data or loader())
    return with_warnings(metric.compute)


def made_late():
    lazy = {}
    model = model_of(None, lambda _, rows: add(lazy.setdefault("scores", everything()), rows))
    trainer_of(WORLD).validate(model, loader())
    return with_warnings(lazy["scores"].compute)


def wrapped():
    scores, warned = evaluated(metric=MinMaxMetric(bleu()))
    return scores["raw"], warned


def tracked():
    tracker = MetricTracker(bleu())
    increment = LambdaCallback(on_validation_epoch_start=lambda *_: tracker.increment())
    return evaluated(metric=tracker, callbacks=[increment])


def add_twice(metric, rows):
    add(metric, rows)
    add(metric, rows)


# What the ranks see together, with the row that the sampler repeats.
PADDED = [row for rank in range(WORLD) for row in DistributedSampler(ROWS, WORLD, rank, shuffle=False)]

# Each scenario, and the rows that one process would have scored.
EVALUATIONS = {
    "validate": (evaluated, ROWS),
    "test": (lambda: evaluated(loop="test"), ROWS),
    "predict": (lambda: evaluated(loop="predict"), ROWS),
    "our collection": (lambda: evaluated(metric=everything(tm.MetricCollection)), ROWS),
    "the other package": (lambda: evaluated(package=import_module("pytorch_lightning")), ROWS),
    "forward": (lambda: evaluated(step=lambda metric, rows: metric(*pairs(rows))), ROWS),
    "fewer rows than ranks": (lambda: evaluated(loader([5])), [5]),
    "no repeats": (lambda: evaluated(loader(range(12))), range(12)),
    "shuffled": (lambda: evaluated(loader(shuffle=True)), ROWS),
    "own sampler": (lambda: evaluated(loader(sampler=DistributedSampler(ROWS, seed=4))), ROWS),
    "wrapped sampler": (lambda: evaluated(loader(sampler=[9, 4, 4, 7, 1, 0, 2])), [9, 4, 4, 7, 1, 0, 2]),
    "unbatched": (lambda: evaluated(loader(batch_size=None, collate_fn=lambda row: [row])), ROWS),
    "limited": (lambda: evaluated(limit_val_batches=1), range(2 * WORLD)),
    "dropped last batch": (lambda: evaluated(loader(range(2 * WORLD + 1), drop_last=True)), range(2 * WORLD)),
    "two outputs a row": (lambda: evaluated(step=lambda metric, rows: add(metric, twice(rows))), twice(ROWS)),
    "an update a row": (
        lambda: evaluated(step=lambda metric, rows: [add(metric, [row]) for row in rows]),
        ROWS,
    ),
    # Nothing resets these metrics, so one process counts the sanity check and both epochs.
    "fit": (lambda: evaluated(loop="fit", max_epochs=2, num_sanity_val_steps=-1), [*ROWS] * 3),
    "on_validation_epoch_end": (lambda: held_back("on_validation_epoch_end"), ROWS),
    "on_validation_end": (lambda: held_back("on_validation_end"), ROWS),
    "a callback's on_validation_epoch_end": (
        lambda: held_back("on_validation_epoch_end", of_callback=True),
        ROWS,
    ),
    "a callback's on_validation_end": (lambda: held_back("on_validation_end", of_callback=True), ROWS),
    "made late, in a plain dict": (made_late, ROWS),
    "sorted": (lambda: evaluated(step=lambda metric, rows: add(metric, sorted(rows)), metric=bleu()), ROWS),
    "joined rounds": (
        lambda: evaluated(step=lambda metric, rows: add(metric, in_rounds(rows)), metric=bleu()),
        twice(ROWS),
    ),
    "two loaders' outputs": (
        lambda: held_back("on_validation_end", data=[loader(), loader([1, 2])]),
        [*PADDED[:6], 1, *PADDED[6:], 2],
    ),
    "gathered": (lambda: held_back("on_validation_end", arrange=lambda _: PADDED, make=bleu), PADDED * WORLD),
    "uneven outputs": (
        lambda: evaluated(step=lambda metric, rows: add(metric, [row for row in rows if row != 2])),
        [row for row in PADDED if row != 2],
    ),
    "rounds": (lambda: evaluated(step=add_twice, metric=bleu()), PADDED * 2),
    "wrapped": (wrapped, ROWS),
    "tracked": (tracked, ROWS),
}
WARNED_OF = ("uneven outputs", "rounds", "two loaders' outputs", "gathered")


def evaluation(rank, world, name):
    scenario, _ = EVALUATIONS[name]
    return scenario()


@pytest.mark.parametrize("name", EVALUATIONS)
def test_evaluation_gives_the_score_of_one_process(two_ranks, name):
    _, rows = EVALUATIONS[name]
    for rank, (scores, warned) in enumerate(two_ranks.run(evaluation, name)):
        assert_same(scores, fed(everything() if isinstance(scores, dict) else bleu(), rows).compute())
        assert warned == (name in WARNED_OF and rank == 0)


def test_evaluation_equals_sacrebleu(two_ranks):
    for scores, _ in two_ranks.run(evaluation, "validate"):
        assert scores["corpus"].item() == oracle(ROWS)


def validated(metric, step=add, data=None):
    trainer_of(WORLD).validate(model_of(metric, step), data or loader())
    return metric


def analysed_after_shuffling(rank, world):
    kept = validated(bleu(keep_samples=True), data=loader(shuffle=True))
    alone = fed(bleu(keep_samples=True, sync_on_compute=False), ROWS)
    return kept.compute_by([row % 3 for row in ROWS]), kept.compute_rows(), tm.compare(kept, alone).difference


def test_rows_come_in_the_data_sets_order(two_ranks):
    kept = fed(bleu(keep_samples=True), ROWS)
    for by_label, rows, difference in two_ranks.run(analysed_after_shuffling):
        assert_same((by_label, rows), (kept.compute_by([row % 3 for row in ROWS]), kept.compute_rows()))
        assert difference == 0


def outputs_out_of_order(rank, world):
    metric = validated(bleu(keep_samples=True), lambda metric, rows: add(metric, sorted(rows)))
    return metric.compute(), outcome(lambda: metric.compute_by(ROWS))


def test_outputs_out_of_order_lose_the_repeat_but_match_no_labels(two_ranks):
    for score, error in two_ranks.run(outputs_out_of_order):
        assert score.item() == oracle(ROWS)
        assert "sample_ids" in error


def words(*rows):
    return [row.split() for row in rows]


# Seven rows, so rank 1 gets the rows 1, 3, 5 and a repeat of 0, which is not the shortest.
SAID = words("a b c d e", "f", "g h", "i j k", "l m n o p q", "r s t u v w x", "y z y z")
DISTINCT, SHARED = words(*"0123456"), words(*["a g l"] * 7)
REORDERED = {
    "length": (tm.TensorLength, SAID, None, True),
    "self-BLEU": (tm.TensorSelfBLEU, [[3 + len(row) % 3] * len(row) for row in SAID], None, True),
    "shared references": (tm.TensorErrorRate, SAID, SHARED, True),
    "all alike": (tm.TensorErrorRate, [["a"]] * 7, SHARED, True),
    "sampled, with references": (tm.TensorErrorRate, SAID, DISTINCT, True),
    "sampled, with an ignored target": (tm.TensorLength, SAID, DISTINCT, True),
    "sampled, with ignored strings": (
        tm.TensorLength,
        [[3] * len(row) for row in SAID],
        list("0123456"),
        True,
    ),
    "with an ignored target that is no tokens": (tm.TensorLength, SAID, [0.5] * 7, True),
    "sampled, without references": (tm.TensorLength, SAID, None, False),
    "sampled, with shared references": (tm.TensorErrorRate, SAID, SHARED, False),
    "two could be the repeat": (tm.TensorErrorRate, [*SAID[:2], SAID[1], *SAID[3:]], SHARED, False),
}


def add_sorted(name, metric, rows, rank=0):
    _, preds, target, _ = REORDERED[name]
    rows = sorted(rows, key=lambda row: -len(preds[row]))
    # Under sampling, the repeat's prediction is not the original's.
    said = [preds[row] * (1 + (name.startswith("sampled") and (row, rank) == (0, 1))) for row in rows]
    metric.update(said, target and [target[row] for row in rows])
    return metric


def reordered(rank, world, name):
    metric, data = REORDERED[name][0](**RULE), loader(range(7), batch_size=4)
    return evaluated(data, lambda metric, rows: add_sorted(name, metric, rows, rank), metric)


@pytest.mark.parametrize("name", REORDERED)
def test_a_row_is_dropped_only_if_it_is_shown_to_be_the_repeat(two_ranks, name):
    kind, _, _, is_shown = REORDERED[name]
    expected = add_sorted(name, kind(**RULE), range(7))
    if not is_shown:
        add_sorted(name, expected, [0], rank=1)
    for rank, (score, warned) in enumerate(two_ranks.run(reordered, name)):
        assert_same(score, expected.compute())
        assert warned == (not is_shown and rank == 0)


def own_ids(rank, world):
    def backwards(metric, rows):
        metric.update(*pairs(rows), sample_ids=[-row for row in rows])

    return validated(bleu(reduction="none"), backwards).compute()


def test_explicit_ids_are_left_alone(two_ranks):
    assert_same(two_ranks.run(own_ids), [fed(bleu(reduction="none"), ROWS[::-1]).compute()] * WORLD)


def another_librarys_metric(rank, world):
    return validated(SumMetric(), lambda metric, rows: metric.update(len(rows))).compute()


def test_other_libraries_are_left_alone(two_ranks):
    assert two_ranks.run(another_librarys_metric) == [12] * WORLD


def without_syncing(rank, world):
    return validated(bleu(sync_on_compute=False)).compute()


def test_a_metric_that_does_not_sync_is_left_alone(two_ranks):
    for rank, score in enumerate(two_ranks.run(without_syncing)):
        assert score.item() == oracle(list(DistributedSampler(ROWS, WORLD, rank, shuffle=False)))


def bootstrapped(rank, world):
    def as_tensors(metric, rows):
        metric.update(*[torch.tensor(rows)[:, None].expand(-1, 4) + 3] * 2)

    copies = validated(BootStrapper(bleu(), 2, sampling_strategy="multinomial"), as_tensors).metrics
    return [int(each._total().sums[0]) for each in copies]


def test_a_bootstrap_is_left_alone(two_ranks):
    assert two_ranks.run(bootstrapped) == [[12, 12]] * WORLD


def logged(rank, world):
    """The logged score of a fit, and then the outcome of validating the same model on two loaders."""
    model = model_of(bleu(), lambda metric, rows: model.log("bleu", fed(metric, rows)))
    trainer = trainer_of(world, max_epochs=2)
    trainer.fit(model, loader(), loader())
    score = trainer.callback_metrics["bleu"].item()
    return score, outcome(lambda: trainer_of(world).validate(model, [loader(), loader([1, 2])]))


def test_logged_on_several_ranks(two_ranks):
    for score, error in two_ranks.run(logged):
        assert score == oracle(ROWS)
        assert "its own instance" in error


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


def resumed(rank, world, folder, **options):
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


def test_the_checkpoint_of_an_exception_on_every_rank_is_whole(two_ranks, tmp_path):
    for score in two_ranks.run(interrupted, tmp_path, range(WORLD)):
        assert score.item() == oracle(range(6))


def interrupted_on_rank_0(rank, world, folder):
    # Shortens the wait for the rank that never saves.
    with mock.patch("tensor_metrics.integrations.lightning.checkpoints._PATIENCE", timedelta(seconds=0.2)):
        return interrupted(rank, world, folder, [0])


def test_the_checkpoint_of_an_exception_on_one_rank_is_a_share(two_ranks, tmp_path):
    assert all("one rank's share" in error for error in two_ranks.run(interrupted_on_rank_0, tmp_path))


def handed_back(rank, world, folder):
    """The file of weights that the ranks of ddp_spawn leave for the main process."""
    model, trainer = Resumable(manual=True), trainer_of(world, max_epochs=1, limit_val_batches=0)
    trainer.fit(model, loader(range(4 * world), batch_size=1))
    results = _MultiProcessingLauncher(trainer.strategy)._collect_rank_zero_results(trainer, None)
    return results and shutil.move(results.weights_path, folder / "spawned.pt")


def test_the_weights_that_ddp_spawn_hands_back(two_ranks, tmp_path):
    main = Resumable()
    main.load_state_dict(torch.load(two_ranks.run(handed_back, tmp_path)[0]))
    assert main.train_bleu.compute().item() == oracle(range(8))


def weights_only(rank, world, folder):
    weights = ModelCheckpoint(folder, "weights {step}", save_top_k=-1, save_weights_only=True)
    fit(Resumable(), world, [weights])
    return score_in(folder / "weights step=2.ckpt")


def test_a_checkpoint_of_weights_only(two_ranks, tmp_path):
    for score in two_ranks.run(weights_only, tmp_path):
        assert score.item() == oracle(range(4))


def resumed_without_syncing(rank, world, folder):
    steps = ModelCheckpoint(folder, "alone {step}", save_top_k=-1, every_n_train_steps=3)
    fit(Resumable(sync_on_compute=False), world, [steps])
    return fit(Resumable(sync_on_compute=False), world, ckpt_path=folder / "alone step=3.ckpt")


def test_a_metric_that_does_not_sync_resumes_with_its_own_rows(two_ranks, tmp_path):
    for rank, scores in enumerate(two_ranks.run(resumed_without_syncing, tmp_path)):
        assert scores["train", 4] == oracle(range(rank, 8, WORLD))


def test_resuming_on_several_ranks(two_ranks, tmp_path):
    for whole, runs in two_ranks.run(resumed, tmp_path):
        check_resumed(whole, runs)


@pytest.mark.parametrize("options", [{}, {"keep_samples": True}, {"manual": True}])
def test_resuming_equals_an_uninterrupted_run(tmp_path, options):
    whole, runs = resumed(0, 1, tmp_path, **options)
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

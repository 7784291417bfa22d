"""Every metric of the contract on two and three real ranks, against one process."""

import warnings

import pytest
import torch
import torch.distributed as dist
from torch.distributed import checkpoint
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    set_model_state_dict,
)
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DistributedSampler
from torchmetrics import MetricCollection

import tensor_metrics
from tensor_metrics import paired_test

from .checkpoints import loaded, saved
from .contract import BLEU, METRICS, ROWS
from .inputs import assert_same
from .processes import on_ranks, outcome
from .subclass import Tracking, tracked

pytestmark = pytest.mark.xdist_group("distributed")


def fed(entry, rows, **options):
    return entry.fed(rows, **options) if rows else entry.make(**options)


def scenarios(entry, rank, world, folder, pair):
    uneven = [range(7), range(7, ROWS), range(0)][rank]
    yield "uneven", fed(entry, uneven).compute()
    yield "all on the last rank", fed(entry, range(ROWS * (rank == world - 1))).compute()

    metric = fed(entry, range(7 * (rank == 0)))
    metric.compute()
    outcome(lambda: metric(torch.rand(2, 2), None))
    if rank == 1:
        metric(*entry.batch(range(7, ROWS)))
    yield "one rank updates between computes", metric.compute()

    metric, rows = entry.make(keep_samples=True), list(DistributedSampler(range(ROWS), world, rank))
    metric.update(*entry.batch(rows), sample_ids=rows)
    yield "padded sampler", metric.compute()

    metric = entry.make(dist_sync_on_step=True)
    yield "step value", metric(*entry.batch(uneven))
    yield "after synced steps", metric.compute()
    yield (
        "group",
        fed(entry, uneven, process_group=pair).clone().compute()
        if rank < 2
        else entry.fed(sync_on_compute=False).compute(),
    )

    metric = fed(entry, [range(3), range(3, 7), range(0)][rank])
    share = saved(metric)
    with metric.sync_context():
        whole = saved(metric)
    assert torch.equal(saved(metric)["metric.tally"], share["metric.tally"])
    yield "saved whole", whole
    from_one_process = torch.load(folder / "single.pt")[metric.signature]
    for source, state in (("these ranks", whole), ("one process", from_one_process)):
        resumed = loaded(entry.make(), state)
        if rank == 1:
            resumed.update(*entry.batch(range(7, ROWS)))
        yield f"resumed from {source}", resumed.compute()
    with resumed.sync_context():
        again = saved(resumed)
    yield "resumed twice", loaded(entry.make(), again).compute()

    merged = fed(entry, range(7, ROWS) if rank == 1 else ())
    twin = merged.clone()
    merged.merge_state(loaded(entry.make(), whole))
    yield "merged with a loaded whole", merged.compute()
    with metric.sync_context():
        twin.merge_state(metric)
    yield "merged with a synced whole", twin.compute()

    spoilt = loaded(entry.make(), share) if rank == 0 else entry.fed()
    yield "saved share", share
    yield "share", outcome(spoilt.compute)
    empty = loaded(entry.make(), saved(entry.make()))
    empty.update(*entry.batch(uneven))
    yield "empty share", empty.compute()
    yield "other options", outcome(entry.fed(**entry.other if rank else {}).compute)


def with_a_bad_batch(metric, rank):
    """Three synced steps on two rows each, of which rank 0 refuses its second. Rank 2 is idle."""
    steps = []
    for step in range(3):
        preds, target = BLEU.batch([2 * step + rank] if rank < 2 else [])
        steps.append(
            outcome(lambda p=preds, t=target, s=step: metric(p.float() if (rank, s) == (0, 1) else p, t))
        )
    return steps, metric.compute()


def sharded_model(world, wrap=lambda model: model):
    model = torch.nn.Sequential(torch.nn.Linear(6, 6))
    model.sums, model.kept = BLEU.make(), BLEU.make(reduction="none")
    model.alone = BLEU.make(sync_on_compute=False)
    for metric in (model.sums, model.kept, model.alone):
        metric.persistent(True)
    fully_shard(model, mesh=init_device_mesh("cpu", (world,)))
    return model, wrap(model)


def through_fsdp(rank, world, folder, rows):
    model, _ = sharded_model(world)
    for metric in (model.sums, model.kept):
        metric.update(*BLEU.batch(rows))
    model.alone.update(*BLEU.batch([rank]))
    checkpoint.save({"model": get_model_state_dict(model)}, checkpoint_id=folder / "sharded")
    full = get_model_state_dict(model, options=StateDictOptions(full_state_dict=True, cpu_offload=True))
    for name, wrap in {"plain": lambda model: model, "compiled": torch.compile}.items():
        resumed, wrapped = sharded_model(world, wrap)
        state = {"model": get_model_state_dict(wrapped)}
        checkpoint.load(state, checkpoint_id=folder / "sharded")
        set_model_state_dict(wrapped, state["model"])
        yield name, (resumed.sums.compute(), resumed.kept.compute(), resumed.alone.compute())
    resumed, _ = sharded_model(world)
    set_model_state_dict(
        resumed, full, options=StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
    )
    yield "broadcast", (resumed.sums.compute(), resumed.kept.compute(), resumed.alone.compute())


def hazards(rank, world, folder, rows):
    metric = BLEU.make(keep_samples=True)
    metric.update(*BLEU.batch(rows), sample_ids=list(range(len(rows))))
    yield "each rank counts from 0", outcome(metric.compute)

    synced = {"dist_sync_on_step": True}
    yield "bad batch", with_a_bad_batch(BLEU.make(**synced), rank)
    members = {"a": BLEU.make(**synced), "b": BLEU.make(**synced), "own": Tracking(**synced)}
    yield "bad batch in a collection", with_a_bad_batch(tensor_metrics.MetricCollection(members), rank)
    metric = BLEU.fed(**synced)
    yield "skipped step", outcome(lambda: metric(*BLEU.batch()) if rank else metric.compute())

    alone = BLEU.fed([rank], sync_on_compute=False)
    yield "own state", (saved(alone), loaded(BLEU.make(sync_on_compute=False), saved(alone)).compute())
    states = [None] * world
    dist.all_gather_object(states, saved(alone))
    yield "the next rank's state", outcome(loaded(alone, states[(rank + 1) % world]).compute)

    metric = Tracking()
    metric.update(*BLEU.batch(rows))
    yield "own states", (metric.compute(), metric.compute(), metric.rows == len(rows))

    metric = fed(BLEU, rows, keep_samples=True)
    with metric.sync_context():
        whole = saved(metric)
    yield "no IDs", (outcome(lambda: metric.compute_by(range(ROWS))), whole)

    metric = tensor_metrics.TensorBLEU(**BLEU.options, reduction="mean")
    metric.update([[3]], [[3]])
    for _ in range(30):
        metric.merge_state(metric.clone())
    yield "too large together", outcome(metric.compute)
    yield "fsdp", dict(through_fsdp(rank, world, folder, rows))


def work(rank, world, folder):
    warnings.simplefilter("ignore")
    pair = dist.new_group([0, 1])
    results = {name: dict(scenarios(entry, rank, world, folder, pair)) for name, entry in METRICS.items()}
    bleu, rows = METRICS["bleu"], [range(7), range(7, ROWS), range(0)][rank]
    collection = MetricCollection({"a": bleu.make(), "b": bleu.make(), "c": METRICS["rouge2"].make()})
    if rank == world - 1:
        collection.update(*bleu.batch())
    kept = fed(bleu, rows, keep_samples=True)
    results["more"] = {
        "collection": collection.compute(),
        "stats": kept.compute_stats(),
        "interval": kept.confidence_interval(),
        "p": paired_test(kept, kept.clone()),
    }
    results["pickled share"] = kept
    results["hazards"] = dict(hazards(rank, world, folder, rows))
    return results


@pytest.fixture(scope="module", params=[2, 3])
def ranks(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    torch.save(
        {entry.make().signature: saved(entry.fed(range(7))) for entry in METRICS.values()},
        folder / "single.pt",
    )
    return on_ranks(request.param, work, folder)


@pytest.mark.parametrize("name", METRICS)
def test_every_rank_gets_the_score_of_one_process(ranks, name):
    for results in ranks:
        scores = {
            key: value for key, value in results[name].items() if "share" not in key or key == "empty share"
        }
        del scores["saved whole"], scores["other options"]
        assert_same(scores, dict.fromkeys(scores, METRICS[name].expected()))


@pytest.mark.parametrize("name", METRICS)
def test_unusable_counts_raise_on_every_rank(ranks, name):
    for results in ranks:
        assert "sync_context" in results[name]["share"]
        assert "same metrics on every rank" in results[name]["other options"]


@pytest.mark.parametrize("name", METRICS)
def test_loading_in_one_process(ranks, name):
    entry, results = METRICS[name], ranks[0][name]
    assert_same(loaded(entry.make(), results["saved whole"]).compute(), entry.expected(range(7)))
    with pytest.raises(RuntimeError, match="one rank's share"):
        loaded(entry.make(), results["saved share"]).compute()


def test_collections_statistics_and_intervals(ranks):
    bleu = METRICS["bleu"].fed(keep_samples=True)
    expected = {
        "collection": {"a": bleu.compute(), "b": bleu.compute(), "c": METRICS["rouge2"].expected()},
        "stats": bleu.compute_stats(),
        "interval": bleu.confidence_interval(),
        "p": 1.0,
    }
    for results in ranks:
        assert_same(results["more"], expected)


def test_a_share_is_still_one_when_saved_after_the_group_is_gone(ranks):
    with pytest.raises(RuntimeError, match="one rank's share"):
        loaded(METRICS["bleu"].make(keep_samples=True), saved(ranks[0]["pickled share"])).compute()


@pytest.fixture
def met(ranks):
    return lambda hazard: [results["hazards"][hazard] for results in ranks]


def test_ids_that_each_rank_counts_from_0_raise(met):
    assert all("different references" in error for error in met("each rank counts from 0"))


def test_a_bad_batch_on_one_rank_in_a_synced_step(met):
    rows = [0, 1, 3, 4, 5]
    for rank, (steps, total) in enumerate(met("bad batch")):
        assert [steps[0], steps[2], total] == list(map(BLEU.expected, ([0, 1], [4, 5], rows)))
        assert steps[1] == BLEU.expected([3]) if rank else "float" in steps[1]
    for steps, total in met("bad batch in a collection"):
        for scores, counted in ((steps[2], [4, 5]), (total, rows)):
            score = BLEU.expected(counted)
            assert_same(scores, {"a": score, "b": score, "own": tracked(counted, 1)})
    assert all("out of step" in error for error in met("skipped step"))


def test_a_metric_that_does_not_sync_loads_its_own_state(met):
    for rank, (state, score) in enumerate(met("own state")):
        assert score == loaded(BLEU.make(sync_on_compute=False), state).compute() == BLEU.expected([rank])
    assert all("one rank's share" in error for error in met("the next rank's state"))


def test_a_subclass_syncs_its_own_states(met):
    for first, second, unchanged in met("own states"):
        assert_same([first, second], [tracked(range(ROWS), 7)] * 2)
        assert unchanged


def test_rows_from_several_ranks_without_ids_stay_in_unknown_order(ranks, met):
    error, whole = met("no IDs")[0]
    assert "sample_ids" in error
    merged = BLEU.make(keep_samples=True)
    for results in ranks:
        merged.merge_state(results["pickled share"])
    for metric in (merged, loaded(BLEU.make(keep_samples=True), whole)):
        assert metric.compute() == BLEU.expected()
        with pytest.raises(ValueError, match="order in the data set"):
            metric.compute_by(range(ROWS))


def test_a_sync_cannot_wrap(met):
    assert all("too large" in error for error in met("too large together"))


def test_under_fsdp(met):
    for rank, results in enumerate(met("fsdp")):
        expected = (BLEU.expected(), METRICS["bleu none"].expected(), BLEU.expected([rank]))
        assert_same(results, dict.fromkeys(["plain", "compiled", "broadcast"], expected))

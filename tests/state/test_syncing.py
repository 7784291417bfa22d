"""Every metric of the contract on two and three real ranks, against one process."""

from functools import cache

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
from tests.helpers.checkpoints import loaded, saved
from tests.helpers.contract import BLEU, METRICS, ROWS
from tests.helpers.inputs import assert_same
from tests.helpers.processes import outcome
from tests.helpers.subclass import Tracking, tracked

pytestmark = pytest.mark.xdist_group("ranks")


@pytest.fixture(params=["two_ranks", "three_ranks"])
def ranks(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=METRICS)
def entry(request):
    return METRICS[request.param]


def uneven_rows(rank):
    return [range(7), range(7, ROWS), range(0)][rank]


def fed(entry, rows, **options):
    return entry.fed(rows, **options) if rows else entry.make(**options)


def fed_7_rows_in_all(entry, rank):
    return fed(entry, [range(3), range(3, 7), range(0)][rank])


def saved_whole(metric):
    with metric.sync_context():
        return saved(metric)


def resumed(entry, rank, state):
    """A metric that loads the first 7 rows, and counts the rest on rank 1."""
    metric = loaded(entry.make(), state)
    if rank == 1:
        metric.update(*entry.batch(range(7, ROWS)))
    return metric


# Every metric. Each of these scenarios counts all rows once, and returns the score.


def uneven_shares(rank, world, entry):
    return fed(entry, uneven_rows(rank)).compute()


def all_on_the_last_rank(rank, world, entry):
    return fed(entry, range(ROWS * (rank == world - 1))).compute()


def one_rank_updates_between_computes(rank, world, entry):
    metric = fed(entry, range(7 * (rank == 0)))
    metric.compute()
    outcome(lambda: metric(torch.rand(2, 2), None))
    if rank == 1:
        metric(*entry.batch(range(7, ROWS)))
    return metric.compute()


def padded_sampler(rank, world, entry):
    metric, rows = entry.make(keep_samples=True), list(DistributedSampler(range(ROWS), world, rank))
    metric.update(*entry.batch(rows), sample_ids=rows)
    return metric.compute()


def value_of_a_synced_step(rank, world, entry):
    return entry.make(dist_sync_on_step=True)(*entry.batch(uneven_rows(rank)))


def after_a_synced_step(rank, world, entry):
    metric = entry.make(dist_sync_on_step=True)
    metric(*entry.batch(uneven_rows(rank)))
    return metric.compute()


@cache
def first_two_ranks():
    return dist.new_group([0, 1])


def in_a_smaller_group(rank, world, entry):
    # Every rank must take part in making a group, even a rank outside it.
    pair = first_two_ranks()
    if rank < 2:
        return fed(entry, uneven_rows(rank), process_group=pair).clone().compute()
    return entry.fed(sync_on_compute=False).compute()


def resumed_from_these_ranks(rank, world, entry):
    return resumed(entry, rank, saved_whole(fed_7_rows_in_all(entry, rank))).compute()


def merged_with_a_loaded_whole(rank, world, entry):
    metric = fed(entry, range(7, ROWS) if rank == 1 else ())
    metric.merge_state(loaded(entry.make(), saved_whole(fed_7_rows_in_all(entry, rank))))
    return metric.compute()


def merged_with_a_synced_whole(rank, world, entry):
    metric, other = fed(entry, range(7, ROWS) if rank == 1 else ()).clone(), fed_7_rows_in_all(entry, rank)
    with other.sync_context():
        metric.merge_state(other)
    return metric.compute()


def resumed_from_an_empty_share(rank, world, entry):
    metric = loaded(entry.make(), saved(entry.make()))
    metric.update(*entry.batch(uneven_rows(rank)))
    return metric.compute()


@pytest.mark.parametrize(
    "scenario",
    [
        uneven_shares,
        all_on_the_last_rank,
        one_rank_updates_between_computes,
        padded_sampler,
        value_of_a_synced_step,
        after_a_synced_step,
        in_a_smaller_group,
        resumed_from_these_ranks,
        merged_with_a_loaded_whole,
        merged_with_a_synced_whole,
        resumed_from_an_empty_share,
    ],
)
def test_every_rank_gets_the_score_of_one_process(ranks, entry, scenario):
    assert_same(ranks.run(scenario, entry), [entry.expected()] * ranks.world)


# Every metric: other saved states, and counts that cannot be used


def resumed_once(rank, world, entry, state):
    return resumed(entry, rank, state).compute()


def resumed_twice(rank, world, entry, state):
    metric = resumed(entry, rank, state)
    metric.compute()
    return loaded(entry.make(), saved_whole(metric)).compute()


@pytest.mark.parametrize("scenario", [resumed_once, resumed_twice])
def test_resuming_from_one_process(ranks, entry, scenario):
    assert_same(ranks.run(scenario, entry, saved(entry.fed(range(7)))), [entry.expected()] * ranks.world)


def saved_around_a_sync(rank, world, entry):
    metric = fed_7_rows_in_all(entry, rank)
    return saved(metric), saved_whole(metric), saved(metric)


def test_loading_in_one_process(ranks, entry):
    results = ranks.run(saved_around_a_sync, entry)
    for before, _, after in results:
        assert torch.equal(after["metric.tally"], before["metric.tally"])
    share, whole, _ = results[0]
    assert_same(loaded(entry.make(), whole).compute(), entry.expected(range(7)))
    with pytest.raises(RuntimeError, match="one rank's share"):
        loaded(entry.make(), share).compute()


def rank_0_loads_a_share(rank, world, entry):
    share = saved(fed_7_rows_in_all(entry, rank))
    return outcome((loaded(entry.make(), share) if rank == 0 else entry.fed()).compute)


def test_a_loaded_share_raises_on_every_rank(ranks, entry):
    assert all("sync_context" in error for error in ranks.run(rank_0_loads_a_share, entry))


def other_options(rank, world, entry):
    return outcome(entry.fed(**entry.other if rank else {}).compute)


def test_other_options_raise_on_every_rank(ranks, entry):
    assert all("same metrics on every rank" in error for error in ranks.run(other_options, entry))


# What all metrics have in common, tested on BLEU


def collection_fed_on_the_last_rank(rank, world):
    collection = MetricCollection({"a": BLEU.make(), "b": BLEU.make(), "c": METRICS["rouge2"].make()})
    if rank == world - 1:
        collection.update(*BLEU.batch())
    return collection.compute()


def test_a_collection(ranks):
    expected = {"a": BLEU.expected(), "b": BLEU.expected(), "c": METRICS["rouge2"].expected()}
    assert_same(ranks.run(collection_fed_on_the_last_rank), [expected] * ranks.world)


def kept_share(rank, world):
    return fed(BLEU, uneven_rows(rank), keep_samples=True)


def analysed(rank, world):
    kept = kept_share(rank, world)
    return kept.compute_stats(), kept.confidence_interval(), paired_test(kept, kept.clone())


def test_statistics_and_intervals(ranks):
    bleu = BLEU.fed(keep_samples=True)
    assert_same(ranks.run(analysed), [(bleu.compute_stats(), bleu.confidence_interval(), 1.0)] * ranks.world)


def share_after_syncs(rank, world):
    kept = kept_share(rank, world)
    kept.compute_stats()
    kept.confidence_interval()
    return kept


def test_a_share_is_still_one_when_saved_outside_the_group(ranks):
    share = ranks.run(share_after_syncs)[0]
    with pytest.raises(RuntimeError, match="one rank's share"):
        loaded(BLEU.make(keep_samples=True), saved(share)).compute()


def each_rank_counts_from_0(rank, world):
    metric, rows = BLEU.make(keep_samples=True), uneven_rows(rank)
    metric.update(*BLEU.batch(rows), sample_ids=list(range(len(rows))))
    return outcome(metric.compute)


def test_ids_that_each_rank_counts_from_0_raise(ranks):
    assert all("different references" in error for error in ranks.run(each_rank_counts_from_0))


def with_a_bad_batch(metric, rank):
    """Three synced steps on two rows each, of which rank 0 refuses its second. Rank 2 is idle."""
    steps = []
    for step in range(3):
        preds, target = BLEU.batch([2 * step + rank] if rank < 2 else [])
        steps.append(
            outcome(lambda p=preds, t=target, s=step: metric(p.float() if (rank, s) == (0, 1) else p, t))
        )
    return steps, metric.compute()


def bad_batch(rank, world):
    return with_a_bad_batch(BLEU.make(dist_sync_on_step=True), rank)


def test_a_bad_batch_on_one_rank_in_a_synced_step(ranks):
    for rank, (steps, total) in enumerate(ranks.run(bad_batch)):
        assert [steps[0], steps[2], total] == list(map(BLEU.expected, ([0, 1], [4, 5], [0, 1, 3, 4, 5])))
        assert steps[1] == BLEU.expected([3]) if rank else "float" in steps[1]


def bad_batch_in_a_collection(rank, world):
    synced = {"dist_sync_on_step": True}
    members = {"a": BLEU.make(**synced), "b": BLEU.make(**synced), "own": Tracking(**synced)}
    return with_a_bad_batch(tensor_metrics.MetricCollection(members), rank)


def test_a_bad_batch_on_one_rank_in_a_collections_synced_step(ranks):
    for steps, total in ranks.run(bad_batch_in_a_collection):
        for scores, counted in ((steps[2], [4, 5]), (total, [0, 1, 3, 4, 5])):
            score = BLEU.expected(counted)
            assert_same(scores, {"a": score, "b": score, "own": tracked(counted, 1)})


def rank_0_skips_a_step(rank, world):
    metric = BLEU.fed(dist_sync_on_step=True)
    return outcome(lambda: metric(*BLEU.batch()) if rank else metric.compute())


def test_a_skipped_step_raises(ranks):
    assert all("out of step" in error for error in ranks.run(rank_0_skips_a_step))


def loads_its_own_state(rank, world):
    state = saved(BLEU.fed([rank], sync_on_compute=False))
    return state, loaded(BLEU.make(sync_on_compute=False), state).compute()


def test_a_metric_that_does_not_sync_loads_its_own_state(ranks):
    for rank, (state, score) in enumerate(ranks.run(loads_its_own_state)):
        assert score == loaded(BLEU.make(sync_on_compute=False), state).compute() == BLEU.expected([rank])


def loads_the_next_ranks_state(rank, world):
    alone, states = BLEU.fed([rank], sync_on_compute=False), [None] * world
    dist.all_gather_object(states, saved(alone))
    return outcome(loaded(alone, states[(rank + 1) % world]).compute)


def test_a_metric_that_does_not_sync_refuses_another_ranks_state(ranks):
    assert all("one rank's share" in error for error in ranks.run(loads_the_next_ranks_state))


def subclass_computes_twice(rank, world):
    metric, rows = Tracking(), uneven_rows(rank)
    metric.update(*BLEU.batch(rows))
    return metric.compute(), metric.compute(), metric.rows == len(rows)


def test_a_subclass_syncs_its_own_states(ranks):
    for first, second, unchanged in ranks.run(subclass_computes_twice):
        assert_same([first, second], [tracked(range(ROWS), 7)] * 2)
        assert unchanged


def rows_without_ids(rank, world):
    metric = kept_share(rank, world)
    return saved_whole(metric), outcome(lambda: metric.compute_by(range(ROWS)))


def test_rows_from_several_ranks_without_ids_stay_in_unknown_order(ranks):
    whole, error = ranks.run(rows_without_ids)[0]
    assert "sample_ids" in error
    merged = BLEU.make(keep_samples=True)
    for share in ranks.run(share_after_syncs):
        merged.merge_state(share)
    for metric in (merged, loaded(BLEU.make(keep_samples=True), whole)):
        assert metric.compute() == BLEU.expected()
        with pytest.raises(ValueError, match="order in the data set"):
            metric.compute_by(range(ROWS))


def too_large_together(rank, world):
    metric = BLEU.make(reduction="mean")
    metric.update([[3]], [[3]])
    for _ in range(30):
        metric.merge_state(metric.clone())
    return outcome(metric.compute)


def test_a_sync_cannot_wrap(ranks):
    assert all("too large" in error for error in ranks.run(too_large_together))


# FSDP


def sharded_model(world):
    model = torch.nn.Sequential(torch.nn.Linear(6, 6))
    model.sums, model.kept = BLEU.make(), BLEU.make(reduction="none")
    model.alone = BLEU.make(sync_on_compute=False)
    for metric in (model.sums, model.kept, model.alone):
        metric.persistent(True)
    fully_shard(model, mesh=init_device_mesh("cpu", (world,)))
    return model


def from_shards(model, fresh, folder):
    checkpoint.save({"model": get_model_state_dict(model)}, checkpoint_id=folder)
    state = {"model": get_model_state_dict(fresh)}
    checkpoint.load(state, checkpoint_id=folder)
    set_model_state_dict(fresh, state["model"])


def from_shards_when_compiled(model, fresh, folder):
    from_shards(model, torch.compile(fresh), folder)


def by_broadcast(model, fresh, folder):
    full = get_model_state_dict(model, options=StateDictOptions(full_state_dict=True, cpu_offload=True))
    set_model_state_dict(
        fresh, full, options=StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
    )


def restored_under_fsdp(rank, world, restore, folder):
    model, fresh = sharded_model(world), sharded_model(world)
    for metric in (model.sums, model.kept):
        metric.update(*BLEU.batch(uneven_rows(rank)))
    model.alone.update(*BLEU.batch([rank]))
    restore(model, fresh, folder)
    return fresh.sums.compute(), fresh.kept.compute(), fresh.alone.compute()


@pytest.mark.parametrize("restore", [from_shards, from_shards_when_compiled, by_broadcast])
def test_under_fsdp(ranks, tmp_path, restore):
    for rank, scores in enumerate(ranks.run(restored_under_fsdp, restore, tmp_path)):
        assert_same(scores, (BLEU.expected(), METRICS["bleu none"].expected(), BLEU.expected([rank])))

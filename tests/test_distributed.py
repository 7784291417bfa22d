"""Every metric of the contract on two and three real ranks, against one process."""

import warnings

import pytest
import torch
import torch.distributed as dist
from torch.utils.data import DistributedSampler
from torchmetrics import MetricCollection

from tensor_metrics import paired_test

from .contract import METRICS, ROWS
from .processes import on_ranks, outcome
from .test_contract import assert_same, loaded, saved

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

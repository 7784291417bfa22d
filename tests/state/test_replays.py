"""Metrics in CUDA graphs: in a simulated graph on any machine, and in a real one where there is a GPU."""

import copy
import pickle
from contextlib import nullcontext
from functools import partial

import pytest
import torch
import torchmetrics
from hypothesis import given, settings
from hypothesis import strategies as st

import tensor_metrics as tm
from tensor_metrics.state import step_log
from tests.helpers.checkpoints import loaded, saved
from tests.helpers.contract import METRICS, ROWS
from tests.helpers.gpu import GPU_ONLY
from tests.helpers.graphs import CudaGraph, SimulatedGraph, as_if_on_a_gpu
from tests.helpers.inputs import RULE
from tests.helpers.own_scores import TensorExcess
from tests.helpers.subclass import Tracking

pytestmark = pytest.mark.filterwarnings("ignore:The CUDA Graph is empty", "ignore:The ``compute`` method")

REFUSED = {
    "bleu none": "keeps each row",
    "rougeL none": "keeps each row",
    "self": "keeps each row",
    "self none": "keeps each row",
    "distinct": "keeps each row",
    "rougeLsum": "made on the host",
    "match error rate": "made on the host",
}
CAPTURED = [name for name in METRICS if "text" not in name and name not in REFUSED]
ROUGE = METRICS["rouge2"]


class Machine:
    """Feeds batches of three rows, each named by its first row, eagerly or by a replay."""

    def __init__(self, device):
        self.device, self._all = device, ROUGE.batch()
        self.one_reference = False
        self.graph_type = CudaGraph if device == "cuda" else SimulatedGraph
        self.context = nullcontext if device == "cuda" else as_if_on_a_gpu

    def batch(self, first, device=None):
        preds, target = (side[first : first + 3].to(device or self.device, copy=True) for side in self._all)
        return preds, target[:, :1] if self.one_reference else target

    def eager(self, call, first):
        with self.context():
            return call(*self.batch(first))

    def captured(self, call, warm_up=True):
        """A function that replays `call` on a batch. The warm-up counts batch 0."""
        graph, inputs = self.graph_type(), self.batch(0)
        with self.context():
            if warm_up:
                call(*inputs)
            with graph.capture():
                result = call(*inputs)

        def replay(first):
            for held, new in zip(inputs, self.batch(first), strict=True):
                held.copy_(new)
            graph.replay()
            return result

        return replay

    def expected(self, metric, *batches):
        """From a metric that knows no graph and no GPU."""
        for first in batches:
            metric.update(*self.batch(first, "cpu"))
        return metric.compute()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=GPU_ONLY)])
def machine(request):
    return Machine(request.param)


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, check_device=False, atol=1e-6, rtol=0)


@pytest.mark.parametrize("method", ["update", "forward"])
@pytest.mark.parametrize("name", CAPTURED)
def test_every_replay_counts(machine, name, method):
    entry = METRICS[name]
    machine.one_reference = entry.first_reference_only
    whole, after_reset = (machine.expected(entry.make(), *each) for each in ([0, 1, 5, 8, 5], [2, 6]))
    alone, metric = machine.expected(entry.make(), 1), entry.make().to(machine.device)
    replay = machine.captured(getattr(metric, method))
    assert metric.update_count == 1
    score = replay(1)
    assert_close(score, alone if method == "forward" else None)
    replay(5)
    machine.eager(metric.update, 8)
    replay(5)
    assert_close(metric.compute(), whole)
    assert metric.update_count == 5
    metric.reset()
    assert not metric.update_called
    replay(2)
    assert metric.update_called
    replay(6)
    assert_close(metric.compute(), after_reset)


def members():
    """The first two form a compute group."""
    return {
        "precision": tm.TensorROUGE(measure="precision", **RULE),
        "recall": tm.TensorROUGE(measure="recall", **RULE),
        "bleu": tm.TensorBLEU(**RULE),
    }


BATCHES = st.integers(0, ROWS - 3)
ACTIONS = ["replay update", "replay forward", "update", "forward", "reset", "reset members", "look", "load"]


@pytest.mark.parametrize("kind", [tm.MetricCollection, torchmetrics.MetricCollection])
@settings(max_examples=settings.default.max_examples // 3)
@given(actions=st.lists(st.tuples(st.sampled_from(ACTIONS + ACTIONS[:2]), BATCHES), min_size=2, max_size=8))
def test_a_collection_counts_replays_among_any_other_calls(machine, kind, actions):
    held = members()
    collection, counted = kind(held).to(machine.device), [0, 0]
    replays = {
        f"replay {name}": machine.captured(getattr(collection, name)) for name in ("update", "forward")
    }
    assert len(collection.compute_groups) == 2
    for action, first in actions:
        if action in replays:
            replays[action](first)
        elif action in ("update", "forward"):
            machine.eager(getattr(collection, action), first)
        elif action == "look":
            # This gives the members of a group copies of their state.
            collection["recall"]
        elif action == "load":
            loaded(collection, saved(collection))
        else:
            for each in [collection] if action == "reset" else held.values():
                each.reset()
        counted = [] if "reset" in action else counted if action in ("look", "load") else [*counted, first]
        expected = {name: machine.expected(each, *counted) for name, each in members().items()}
        assert_close(collection.compute(), expected)


def test_members_that_are_computed_and_reset_one_by_one(machine):
    """That is what Lightning does with a logged collection."""
    held = members()
    collection = tm.MetricCollection(held).to(machine.device)
    replay = machine.captured(collection.update)
    collection.reset()
    for epoch in ([1, 4], [7]):
        for first in epoch:
            replay(first)
        for name, member in held.items():
            assert_close(member.compute(), machine.expected(members()[name], *epoch))
            member.reset()


def merged_into_another(metric):
    other = ROUGE.make()
    other.merge_state(metric.metric_state)
    return other


@pytest.mark.parametrize(
    "copied",
    [
        copy.deepcopy,
        lambda metric: pickle.loads(pickle.dumps(metric)),
        lambda metric: loaded(ROUGE.make(), saved(metric)),
        merged_into_another,
    ],
    ids=["clone", "pickle", "checkpoint", "merge"],
)
def test_a_copy_has_the_replays_so_far_and_no_later_one(machine, copied):
    metric = ROUGE.make().to(machine.device)
    replay = machine.captured(metric.update)
    replay(3)
    other = copied(metric)
    replay(6)
    assert_close(other.compute(), machine.expected(ROUGE.make(), 0, 3))
    metric.merge_state(other)
    assert_close(metric.compute(), machine.expected(ROUGE.make(), 0, 3, 6, 0, 3))


def test_two_graphs_and_a_metric_that_stays_on_the_host(machine):
    metric = ROUGE.make()
    first, second = machine.captured(metric.update), machine.captured(metric.update, warm_up=False)
    first(2), second(4), first(6)
    assert_close(metric.compute(), machine.expected(ROUGE.make(), 0, 2, 4, 6))
    metric.cpu().reset()
    second(8)
    assert_close(metric.compute(), machine.expected(ROUGE.make(), 8))


def test_a_warm_up_in_inference_mode(machine):
    metric = ROUGE.make().to(machine.device)
    with torch.inference_mode():
        machine.eager(metric.update, 1)
    machine.captured(metric.update, warm_up=False)(2)
    assert_close(metric.compute(), machine.expected(ROUGE.make(), 1, 2))


def replayed_on_a_rank(rank, world):
    machine, metric = Machine("cpu"), ROUGE.make()
    replay = machine.captured(metric.update)
    metric.reset()
    replay(1 + rank)
    with metric.sync_context():
        synced, whole = metric.compute(), saved(metric)
    replay(5 + rank)
    return synced, loaded(ROUGE.make(), whole).compute(), metric.compute(), metric.update_count, saved(metric)


def test_ranks_sync_and_save_their_replays(two_ranks):
    early, late = (Machine("cpu").expected(ROUGE.make(), *each) for each in ([1, 2], [1, 2, 5, 6]))
    for *scores, updates, share in two_ranks.run(replayed_on_a_rank):
        assert_close(scores, [early, early, late])
        assert updates == 2
        with pytest.raises(RuntimeError, match="one rank's share"):
            loaded(ROUGE.make(), share).compute()


@pytest.mark.parametrize(("scale", "replays"), [(1e30, 4), (1e8, 40), (-1e8, 40)])
def test_replays_cannot_wrap_the_sums_and_reset_forgets_them(machine, scale, replays):
    """An empty prediction scores far from 0, and one that equals its reference scores 0."""
    metric = TensorExcess(scale=scale, **RULE).to(machine.device)
    preds, _ = machine.batch(1)
    inputs = preds.clone(), preds.clone()
    replay = machine.captured(lambda *unused: metric.update(*inputs))
    inputs[0].fill_(0)
    for _ in range(replays):
        replay(0)
    with pytest.raises(OverflowError, match="too large"):
        metric.compute()
    metric.reset()
    inputs[0].copy_(preds)
    replay(0)
    assert (metric.compute().item(), metric.update_count) == (0, 1)


class Reversed(tm.TensorROUGE):
    def update(self, preds, target):
        super().update(preds.flip(1), target)

    def compute(self):
        return 100 * super().compute()


@pytest.mark.parametrize("method", ["update", "forward"])
def test_a_subclass_with_its_own_methods(machine, method):
    make = partial(Reversed, "rouge1", **RULE)
    metric = make().to(machine.device)
    replay = machine.captured(getattr(metric, method))
    replay(3), replay(7)
    assert_close(metric.compute() / 100, machine.expected(make(), 0, 3, 7) / 100)
    assert metric.update_count == 3


def refused(machine, metric, call, cause):
    """The refusal must come before CUDA's own, and leave the counts as they were."""
    before = metric.compute()
    with pytest.raises(RuntimeError, match=f"A CUDA graph cannot capture.*{cause}"):
        machine.captured(call, warm_up=False)
    assert_close(metric.compute(), before)


@pytest.mark.parametrize("name", REFUSED)
def test_what_waits_for_the_host_or_grows_is_refused(machine, name):
    metric = METRICS[name].make().to(machine.device)
    machine.eager(metric.update, 0)
    refused(machine, metric, metric.update, REFUSED[name])


def test_other_refusals(machine, monkeypatch):
    text, lists = METRICS["text bleu"], [side.tolist() for side in ROUGE.batch()]
    of_text, bleu, fresh = text.fed(), tm.TensorBLEU(**RULE), ROUGE.fed()
    syncing = ROUGE.make(dist_sync_on_step=True, distributed_available_fn=lambda: False)
    tracking, grouped = Tracking().to(machine.device), tm.MetricCollection(members())
    mixed = tm.MetricCollection(
        {"ours": ROUGE.fed(), "theirs": torchmetrics.SumMetric()}, compute_groups=False
    )
    for each in (bleu, tracking, grouped, syncing):
        machine.eager(each, 0)
    refused(machine, of_text, lambda *unused: of_text.update(*text.batch()), "on text")
    refused(machine, bleu, lambda *unused: bleu(*lists), "lists or host tensors")
    refused(machine, bleu, lambda *unused: bleu.reset(), "reset")
    refused(machine, bleu, lambda *unused: bleu.compute(), "compute")
    refused(machine, fresh, fresh.update, "first batch.*once before capturing")
    refused(machine, grouped, grouped.update, "first update.*once before capturing")
    machine.eager(grouped.update, 0)
    refused(machine, grouped, lambda *unused: grouped["recall"], "taking a member out")
    refused(machine, tracking, tracking, "Tracking, which keeps rows, largest, sizes")
    refused(machine, mixed, mixed.update, "SumMetric")
    syncing.distributed_available_fn, syncing.sync_on_compute = lambda: True, False
    refused(machine, syncing, syncing, "dist_sync_on_step")
    monkeypatch.setattr(step_log, "_loops", {})
    step_log.publish(lambda: step_log.Step(0, 0, 0, places=[0, 2, 4]))
    refused(machine, bleu, bleu.update, "several ranks")

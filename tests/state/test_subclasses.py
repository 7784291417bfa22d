"""A metric that gives only `_count` and `_result`, with statistics of either sign; and TorchScript."""

import io

import pytest
import torch
import torchmetrics
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

import tensor_metrics as tm
from tensor_metrics.state import fixed_point
from tensor_metrics.state.fixed_point import LIMIT, guarded_fixed_point, sum_of_scores
from tensor_metrics.state.metric_state import BatchStatistics
from tensor_metrics.state.module import StatefulMetric
from tensor_metrics.state.saved_format import Layout, encode
from tensor_metrics.state.totals import Totals
from tests.helpers.checkpoints import loaded, saved
from tests.helpers.contract import BLEU, METRICS
from tests.helpers.subclass import Tracking


class Sum(StatefulMetric):
    """The sum of one number for each row."""

    def __init__(self, keep=False, signed=True, **options):
        super().__init__({"metric": "sum"}, Layout(1, keep, False, signed), **options)

    def _count(self, preds, target, preds_mask, target_mask, sample_ids):
        ids = None if sample_ids is None else torch.tensor(sample_ids)
        return BatchStatistics(torch.as_tensor(preds, dtype=torch.int64)[:, None], sample_ids=ids)

    def _result(self, totals):
        return totals.sums[1]


class SumOfScores(StatefulMetric):
    def __init__(self):
        super().__init__({"metric": "scores"}, Layout(2, False, False))

    def _count(self, preds, *unused):
        return BatchStatistics(guarded_fixed_point(torch.tensor(preds, dtype=torch.float64)))

    def _result(self, totals):
        return sum_of_scores(totals.sums[1:])


def fed(metric, *batches):
    for batch in batches:
        metric.update(batch)
    return metric


BATCHES = st.lists(st.lists(st.integers(-(2**40), 2**40), min_size=1, max_size=4), min_size=1, max_size=4)
TWO_RANKS = {"distributed_available_fn": lambda: True, "dist_sync_fn": lambda values, group: [values] * 2}


@given(batches=BATCHES, keep=st.booleans())
def test_negative_statistics_add_merge_sync_and_load(batches, keep):
    metric, total = Sum(keep), sum(map(sum, batches))
    assert [metric(batch) for batch in batches] == list(map(sum, batches))
    assert (metric.compute(), metric.update_count) == (total, len(batches))
    resumed = loaded(Sum(keep), saved(metric))
    resumed.merge_state(metric)
    assert fed(resumed, [-1]).compute() == 2 * total - 1
    assert fed(Sum(keep, **TWO_RANKS), *batches).compute() == 2 * total


@given(st.lists(st.integers(-(2**50), 2**50), min_size=1, max_size=8))
def test_negative_scores_add_exactly(steps):
    assert fed(SumOfScores(), *([each * 2.0**-40] for each in steps)).compute() == sum(steps) * 2.0**-40


def test_format_1_has_no_negative_statistics():
    metric = Sum()
    for value in (5, -5):
        vector = encode(Totals.of(torch.tensor([[value]]), False), metric._fingerprint)[:-1]
        vector[0] = 1
        metric.load_state_dict({"tally": vector})
        if value > 0:
            assert metric.compute() == value
    with pytest.raises(RuntimeError, match="damaged"):
        metric.compute()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("method", ["update", "forward"])
def test_the_range_holds_on_both_sides(sign, method):
    counts, scores = fed(Sum(), [sign * (LIMIT - 1)]), fed(SumOfScores(), [sign * 2e9])
    refused = [(counts, [sign]), (scores, [sign * 2e9]), (scores, [sign * 1e30]), (scores, [1e30, -1e30])]
    for metric, batch in [*refused, (scores, [sign * torch.inf])]:
        with pytest.raises(OverflowError, match="too large"):
            getattr(metric, method)(batch)
    with pytest.raises(ValueError, match="is NaN"):
        getattr(scores, method)([torch.nan])
    assert (counts.compute(), scores.compute()) == (sign * (LIMIT - 1), sign * 2e9)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("batches", [[2e9, 2e9, -2e9, -2e9], [-2e9, 1e30], [1e30, -2e9]])
def test_where_nothing_is_read_back_a_sum_stays_out_of_range(monkeypatch, sign, batches):
    monkeypatch.setattr(fixed_point, "_free_to_read", lambda values: False)
    assert fed(SumOfScores(), [sign * 2e9], [-sign * 1e9]).compute() == sign * 1e9
    with pytest.raises(OverflowError, match="too large"):
        fed(SumOfScores(), *([sign * each] for each in batches)).compute()


def test_a_group_of_rows_cannot_wrap_though_other_rows_cancel_it():
    totals = fed(Sum(keep=True), *[[2**61], [-(2**61)]] * 8)._total()
    assert [int(each.sums[1]) for each in totals.split([[0], [1]])] == [2**61, -(2**61)]
    with pytest.raises(OverflowError, match="too large"):
        totals.split([list(range(0, 16, 2)), list(range(1, 16, 2))])


def test_forward_counts_a_repeated_sample_id_once():
    metric = Sum(keep=True)
    assert metric([1, 2, 2], sample_ids=[0, 1, 1]) == 3
    assert metric([2, 4], sample_ids=[1, 2]) == 6
    assert metric.compute() == 7


def test_forward_adds_nothing_if_scoring_fails_or_the_metric_is_synced():
    class Picky(Sum):
        def _result(self, totals):
            if totals.sums[1] == 13:
                raise ValueError("unlucky")
            return totals.sums[1]

    metric = fed(Picky(**TWO_RANKS), [1])
    with pytest.raises(ValueError, match="unlucky"):
        metric([13])
    with metric.sync_context(), pytest.raises(Exception, match="unsync"):
        metric([1])
    assert (metric.compute(), metric.update_count) == (2, 1)


def test_a_state_that_only_count_changes_is_restored_and_merged():
    class Calls(Sum):
        def __init__(self):
            super().__init__()
            self.add_state("calls", torch.tensor(0), "sum")

        def _count(self, *args):
            self.calls += 1
            return super()._count(*args)

    metric = fed(Calls(), [1])
    assert metric([2]) == 2
    for method in (metric, metric.update):
        with pytest.raises(ValueError):
            method(["text"])
    assert (metric.compute(), metric.calls, metric.update_count) == (3, 2, 2)


def test_users_classes_never_share_a_compute_group():
    class Other(Sum):
        pass

    collection = torchmetrics.MetricCollection({"a": Sum(), "b": Sum(), "c": Other()})
    assert sorted(fed(collection, [1], [2]).compute_groups.values()) == [["a", "b"], ["c"]]
    assert collection.compute() == {"a": 3, "b": 3, "c": 3}


def test_forward_of_unsigned_statistics_takes_four_operators_on_a_gpu():
    """The meta device stands for a GPU: reading from it raises."""
    operators = []

    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            operators.extend([] if function.is_view else [function])
            return function(*args, **(kwargs or {}))

    batch, metric = torch.ones(3, dtype=torch.int64, device="meta"), Sum(signed=False)
    metric(batch)
    with Noting():
        metric(batch)
    assert len(operators) == 4
    assert Sum()(batch).is_meta


# TorchScript


class Model(torch.nn.Module):
    def __init__(self, metric):
        super().__init__()
        self.metric = metric

    def forward(self, values):
        return values + 1


def collection():
    return tm.MetricCollection({"a": BLEU.make(), "b": BLEU.make(), "c": METRICS["gleu"].make()})


HELD = {name: (entry.make, entry) for name, entry in METRICS.items()}
HELD |= {"subclass": (Tracking, BLEU), "collection": (collection, BLEU)}


@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated", "ignore:This property will be removed")
@pytest.mark.parametrize("name", HELD)
def test_a_model_that_holds_a_metric_can_be_scripted(name):
    make, entry = HELD[name]
    model, file = Model(make()), io.BytesIO()
    torch.jit.script(model)
    model.metric(*entry.batch(range(3)))
    model.metric.update(*entry.batch(range(3, 6)))
    score = str(model.metric.compute())
    torch.jit.save(torch.jit.script(model), file)
    file.seek(0)
    assert torch.jit.load(file)(torch.ones(())) == 2
    assert str(model.metric.compute()) == score

"""What every metric promises. "Same" means bit for bit."""

import pickle

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchmetrics import Metric, MetricCollection

import tensor_metrics
from tests.helpers.checkpoints import loaded, saved
from tests.helpers.contract import METRICS, ROWS
from tests.helpers.gpu import needs_cuda
from tests.helpers.inputs import assert_same

FIRST, SECOND = range(5), range(5, ROWS)


@pytest.fixture(params=METRICS)
def entry(request):
    return METRICS[request.param]


def test_every_class_has_joined():
    exported = [
        getattr(module, name) for module in (tensor_metrics, tensor_metrics.text) for name in module.__all__
    ]
    classes = {each for each in exported if isinstance(each, type) and issubclass(each, Metric)}
    assert classes - {entry.metric for entry in METRICS.values()} == {tensor_metrics.ScoreMetric}


@settings(max_examples=8)
@given(order=st.permutations(range(ROWS)), cuts=st.lists(st.integers(0, ROWS), max_size=5).map(sorted))
def test_any_batching_and_order(entry, order, cuts):
    batches = [order[start:stop] for start, stop in zip([0, *cuts], [*cuts, ROWS], strict=True)]
    expected = entry.fed(score_dtype=torch.float64).compute()
    assert 0 < expected.mean().abs() < (entry.metric.plot_upper_bound or 14)
    actual = entry.fed(*batches, score_dtype=torch.float64).compute()
    assert_same(actual, expected[order] if expected.ndim else expected)


@pytest.mark.filterwarnings("ignore:Self-BLEU of one row")
def test_forward_scores_the_batch_and_accumulates(entry):
    metric = entry.make()
    for rows in (FIRST, SECOND[:1], SECOND[1:]):
        value = metric(*entry.batch(rows))
        assert_same(value, entry.expected(rows))
        assert value.shape == ((len(rows),) if metric.reduction == "none" else ())
    assert_same(metric.compute(), entry.expected())
    assert metric.update_count == 3


def test_before_any_update_and_after_reset(entry):
    used = entry.fed()
    used.reset()
    for metric in (entry.make(), used):
        with pytest.warns(UserWarning, match="before the ``update``"):
            score = metric.compute()
        if isinstance(metric, tensor_metrics.TensorErrorRate | tensor_metrics.TextTER):
            assert score.isnan()
        else:
            assert score.tolist() == ([] if metric.reduction == "none" else 0)


@pytest.mark.parametrize("method", ["update", "forward"])
def test_a_refused_batch_changes_nothing(entry, method):
    metric, (preds, target) = entry.fed(FIRST), entry.batch(SECOND)
    for bad in ({"preds": torch.rand(6, 3, 9)}, {"sample_ids": [1]}, {"preds_mask": [[1]]}):
        with pytest.raises((ValueError, TypeError)):
            getattr(metric, method)(**{"preds": preds, "target": target, **bad})
    assert metric.update_count == 1
    metric.update(preds, target)
    assert_same(metric.compute(), entry.expected())


@pytest.mark.parametrize(
    "duplicate", [lambda metric: metric.clone(), lambda metric: pickle.loads(pickle.dumps(metric))]
)
def test_copies_are_whole_and_independent(entry, duplicate):
    metric = entry.fed(FIRST)
    twin = duplicate(metric)
    twin.update(*entry.batch(SECOND))
    assert_same(twin.compute(), entry.expected())
    assert_same(metric.compute(), entry.expected(FIRST))
    assert twin.signature == metric.signature != entry.make(**entry.other).signature


def test_merge_state(entry):
    metric, other = entry.make(), entry.fed(SECOND)
    metric.merge_state(entry.fed(FIRST).metric_state)
    metric.merge_state(other)
    other.reset()
    with pytest.raises(ValueError, match="same options"):
        metric.merge_state(entry.fed(**entry.other))
    assert_same(metric.compute(), entry.expected())


def test_repeated_sample_ids_count_once(entry):
    metric = entry.make(keep_samples=True)
    for rows in ([9, 2, 6, 2], [0, 1, 3, 4, 5], [10, 9, 8, 7, 0]):
        metric.update(*entry.batch(rows), sample_ids=torch.tensor(rows))
    assert_same(metric.compute(), entry.expected())


def test_rows_without_sample_ids_all_count(entry):
    metric = entry.fed(SECOND[:3], keep_samples=True)
    metric(*entry.batch(FIRST), sample_ids=list(FIRST))
    metric.update(*entry.batch(SECOND[3:]))
    assert_same(metric.compute(), entry.expected())


@pytest.mark.filterwarnings("error")
def test_checkpoint(entry):
    assert not entry.fed().state_dict()
    metric = entry.fed(SECOND)
    metric.compute()
    assert_same(loaded(metric, saved(entry.fed(FIRST))).compute(), entry.expected(FIRST))
    metric(*entry.batch(SECOND))
    assert_same(metric.compute(), entry.expected())
    assert_same(loaded(entry.make(), saved(metric)).compute(), entry.expected())


def test_checkpoint_under_other_options(entry):
    metric = loaded(entry.make(), saved(entry.fed(**entry.other)))
    assert_same(metric(*entry.batch()), entry.expected())
    for spoilt in (metric, loaded(entry.make(), saved(metric))):
        with pytest.raises(RuntimeError, match=r"other options.*reset\(\)"):
            spoilt.compute()
    for fresh in (metric.reset() or metric, loaded(entry.make(), saved(entry.make(**entry.other)))):
        fresh.update(*entry.batch())
        assert_same(fresh.compute(), entry.expected())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_precision(entry, dtype):
    expected, metric = entry.expected(), entry.fed(FIRST)
    torch.nn.Sequential(metric).to(dtype).type(dtype).half()
    metric.set_dtype(dtype)
    torch.set_default_dtype(dtype)
    try:
        with torch.autocast("cpu", torch.bfloat16):
            metric(*entry.batch(SECOND))
            assert_same(metric.compute(), expected)
            assert_same(entry.expected(), expected)
    finally:
        torch.set_default_dtype(torch.float32)
    assert expected.dtype is torch.float32


def test_inference_mode(entry):
    metric = entry.make()
    with torch.inference_mode():
        metric.reset()
        metric.update(*entry.batch(FIRST))
    metric.update(*entry.batch(SECOND))
    assert_same(metric.compute(), entry.expected())


@pytest.mark.parametrize("kind", [MetricCollection, tensor_metrics.MetricCollection])
def test_collection_groups_by_state(entry, kind):
    members = {
        "a": entry.make(),
        "b": entry.make(score_dtype=torch.float64),
        "other": entry.make(**entry.other),
    }
    collection = kind(members)
    # After an empty batch all states are equal, which is when wrong groups form.
    collection.update(*entry.batch([]))
    collection(*entry.batch(FIRST))
    collection.update(*entry.batch(SECOND))
    assert sorted(collection.compute_groups.values()) == [["a", "b"], ["other"]]
    assert_same(collection.compute()["a"], entry.expected())
    assert_same(collection.compute()["other"], entry.fed(**entry.other).compute())
    collection.update(*entry.batch([]))
    members["a"].reset()
    assert_same(members["b"].compute().float(), entry.expected())


@pytest.mark.parametrize("kind", [MetricCollection, tensor_metrics.MetricCollection])
def test_all_metrics_on_ids_fit_one_collection(kind):
    entries = {name: entry for name, entry in METRICS.items() if "text" not in name and name != "error rate"}
    collection = kind({name: entry.make() for name, entry in entries.items()})
    for rows in (FIRST, SECOND):
        preds, target = METRICS["bleu"].batch(rows)
        collection.update(preds=preds.abs(), target=target, preds_mask=preds >= 0)
    assert_same(collection.compute(), {name: entry.expected() for name, entry in entries.items()})


def test_plot(entry):
    import matplotlib.pyplot as plt

    figure, axes = entry.fed().plot()
    assert len(axes.lines) >= 1
    plt.close(figure)


def test_built_on_the_meta_device(entry):
    with torch.device("meta"):
        emptied, moved, resumed = entry.make(), entry.make(), entry.make()
    emptied.to_empty(device="cpu").update(*entry.batch())
    moved.to("cpu").update(*entry.batch())
    for metric in (emptied, moved, loaded(resumed, saved(entry.fed()))):
        assert_same(metric.compute(), entry.expected())


@needs_cuda
@pytest.mark.parametrize(("home", "source"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_state_and_results_stay_on_the_metrics_device(entry, home, source):
    metric = entry.fed(FIRST).to(home)
    assert metric(*entry.batch(SECOND, source)).device.type == home
    torch.testing.assert_close(metric.compute(), entry.expected().to(home))

"""Which rows pulled a score down, and whether one system beats another."""

import numpy as np
import pytest
import torch

from tensor_metrics import MetricCollection, TensorDistinct, compare, paired_test
from tensor_metrics.text import TextBLEU, TextCHRF
from tests.helpers.contract import BY_ROW, METRICS, ROWS
from tests.helpers.inputs import assert_same, close
from tests.helpers.paired_systems import bleu, scored, systems
from tests.helpers.processes import outcome

LABELS = [["de", 7, ("long", 1)][row % 3] for row in range(ROWS)]


@pytest.mark.parametrize("name", METRICS)
def test_rows_and_labels(name):
    entry, order = METRICS[name], [*range(5, ROWS), *range(6)]
    metric = entry.make(keep_samples=True)
    metric.update(*entry.batch(order), sample_ids=order)
    assert_same(
        metric.compute_by(LABELS), {LABELS[at]: entry.expected(range(at, ROWS, 3)) for at in range(3)}
    )
    if entry.metric is TensorDistinct:
        with pytest.raises(TypeError, match="compute_by"):
            metric.compute_rows()
    else:
        assert_same(metric.compute_rows(), entry.fed(reduction="none").compute())


def test_labels_in_any_container():
    metric = bleu(rows=3)
    for labels in (
        torch.tensor([4, 2, 4]),
        np.array([4, 2, 4]),
        iter([4, 2, 4]),
        list(torch.tensor([4, 2, 4])),
    ):
        assert list(metric.compute_by(labels)) == [4, 2]
    assert list(metric.compute_by(np.array([np.nan, 1, np.nan]))) == [None, 1]
    assert bleu(rows=0).compute_by([]) == {}


def test_compare_equals_a_plain_paired_bootstrap():
    references, *outputs = systems()
    outputs[1][:30] = references[:30]
    metrics = [scored(TextBLEU(keep_samples=True, reduction="mean"), each, references) for each in outputs]
    result, gains = (
        compare(*metrics),
        (metrics[1].compute_rows() - metrics[0].compute_rows()).double().numpy(),
    )
    means = np.random.default_rng(0).choice(gains, (20_000, len(gains))).mean(1)
    assert result.difference == close(gains.mean())
    assert [result.low, result.high] == close(np.quantile(means, [0.025, 0.975]).tolist(), 0.008)
    assert result.p_value == paired_test(*metrics) < 0.01
    assert compare(*metrics[::-1]) == close((-result.difference, -result.high, -result.low, result.p_value))


@pytest.mark.parametrize("name", BY_ROW)
def test_a_metric_does_not_differ_from_itself(name):
    metric = METRICS[name].fed(keep_samples=True)
    assert compare(metric, metric.clone(), resamples=20) == (0, 0, 0, 1)


def test_compare_collections():
    references, *outputs = systems()
    template = MetricCollection({"bleu": TextBLEU(keep_samples=True), "chrf": TextCHRF(keep_samples=True)})
    old, new = (scored(template.clone(f"{at}/"), each, references) for at, each in enumerate(outputs))
    results = compare(old, new)
    assert results == {f"0/{name}": compare(old[name], new[name]) for name in ("bleu", "chrf")}
    assert results["0/bleu"].difference == close((new["bleu"].compute() - old["bleu"].compute()).item())


def kept(preds, target):
    return scored(TextBLEU(reduction="none"), preds, target)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bleu().compute_by(["a"]), "1 entries, but the metric has counted 2 rows"),
        (lambda: bleu().compute_by("ab"), "one label for each row"),
        (lambda: bleu(keep_samples=False).compute_by("ab"), "keep_samples=True"),
        (lambda: bleu(keep_samples=False).compute_rows(), "keep_samples=True"),
        (lambda: compare(bleu(), bleu(keep_samples=False)), "keep_samples=True"),
        (lambda: compare(bleu(), bleu(rows=3)), "2 rows but system has 3"),
        (lambda: compare(bleu(), bleu(n_gram=2)), "differ in their options"),
        (lambda: compare(kept(["a", "b"], ["a", "b"]), kept(["b", "a"], ["b", "a"])), "different references"),
        (
            lambda: compare(MetricCollection({"a": bleu()}), MetricCollection({"b": bleu()})),
            "build both alike",
        ),
        (lambda: compare(MetricCollection({"a": bleu()}), bleu()), "row by row"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def analyse(rank, world):
    entry, rows = METRICS["text wer"], list(range(rank, ROWS, world))
    numbered, unnumbered = entry.make(keep_samples=True), entry.fed(rows, keep_samples=True)
    numbered.update(*entry.batch(rows), sample_ids=rows)
    return (
        numbered.compute_rows(),
        numbered.compute_by(LABELS),
        outcome(lambda: unnumbered.compute_by(LABELS)),
    )


@pytest.mark.xdist_group("ranks")
def test_on_two_ranks(two_ranks):
    alone = METRICS["text wer"].fed(keep_samples=True)
    for rows, by_label, refusal in two_ranks.run(analyse):
        assert_same((rows, by_label), (alone.compute_rows(), alone.compute_by(LABELS)))
        assert "sample_ids" in refusal

import numpy as np
import pytest
import torch
from sacrebleu.metrics import BLEU, CHRF

from tensor_metrics import paired_test
from tensor_metrics.text import TextBLEU, TextCHRF
from tests.helpers.contract import BY_ROW, METRICS
from tests.helpers.paired_systems import bleu, check_against_sacrebleu, systems


@pytest.mark.parametrize(("ours", "theirs"), [(TextBLEU, BLEU), (TextCHRF, CHRF)])
def test_agrees_with_sacrebleu(ours, theirs):
    references, *outputs = systems()
    check_against_sacrebleu(lambda: ours(keep_samples=True), theirs(), outputs, [references])


@pytest.mark.parametrize("name", BY_ROW)
def test_every_row_metric(name):
    metric, before = METRICS[name].fed(keep_samples=True), (torch.get_rng_state(), np.random.get_state()[2])
    low, high = metric.confidence_interval()
    assert low < metric.compute().mean() < high
    assert metric.confidence_interval() == (low, high)
    # With many resamples, a score of 0 or 1 for each row gives the same ends under any seed.
    assert len({tuple(map(float, metric.confidence_interval(resamples=9, seed=it))) for it in range(4)}) > 1
    assert metric.confidence_interval(confidence=0.5).low > low
    assert (
        paired_test(metric, metric.clone())
        == paired_test(metric, metric.clone(), method="randomization")
        == 1
    )
    assert torch.equal(torch.get_rng_state(), before[0])
    assert np.random.get_state()[2] == before[1]


def test_a_vector_has_the_interval_of_its_mean():
    mean = METRICS["bleu mean"].fed(keep_samples=True)
    assert METRICS["bleu none"].fed().confidence_interval() == mean.confidence_interval()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bleu(keep_samples=False).confidence_interval(), "keep_samples=True"),
        (lambda: bleu(rows=0).confidence_interval(), "at least one row"),
        (lambda: bleu().confidence_interval(confidence=95), "from 0 to 1"),
        (lambda: bleu().confidence_interval(resamples=0), "1 or more"),
        (lambda: paired_test(bleu(), bleu(keep_samples=False)), "keep_samples=True"),
        (lambda: paired_test(bleu(), bleu(smoothing="floor")), "differ in their options"),
        (lambda: paired_test(bleu(), bleu(rows=3)), "2 rows but system has 3"),
        (lambda: paired_test(bleu(sample_ids=[0, 1]), bleu(sample_ids=[0, 2])), "sample_ids"),
        (lambda: paired_test(bleu(sample_ids=[0, 1]), bleu()), "sample_ids"),
        (lambda: paired_test(bleu(), bleu(), method="t"), "'bootstrap', 'randomization'"),
        (lambda: paired_test(bleu(), METRICS["self"].fed()), "row by row"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

import random

import numpy as np
import pytest
import torch
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from tensor_metrics import TensorBLEU, paired_test
from tensor_metrics.adapters.metric import RowMetric
from tensor_metrics.text import TextBLEU, TextCHRF

from . import oracles
from .contract import METRICS
from .inputs import RULE, close

BY_ROW = [name for name, entry in METRICS.items() if issubclass(entry.metric, RowMetric)]


def systems():
    generator = random.Random(1)
    references = [[generator.randrange(40) for _ in range(generator.randint(4, 20))] for _ in range(150)]

    def system(error_rate):
        return [[word if generator.random() > error_rate else 99 for word in row] for row in references]

    return [list(map(oracles.text, rows)) for rows in (references, system(0.3), system(0.31))]


def scored(metric, preds, target, **more):
    metric.update(preds, target, **more)
    return metric


def check_against_sacrebleu(ours, theirs, outputs, streams, resamples=2000):
    metrics = [scored(ours(), output, list(zip(*streams, strict=True))) for output in outputs]
    for method, test_type in (("randomization", "ar"), ("bootstrap", "bs")):
        _, table = PairedTest(list(enumerate(outputs)), {"m": theirs}, streams, test_type, resamples)()
        results = list(table.values())[1]
        for metric, result in zip(metrics[1:], results[1:], strict=True):
            error = (2 * result.p_value * (1 - result.p_value) / resamples) ** 0.5
            p_value = paired_test(metrics[0], metric, method=method, resamples=resamples, seed=1)
            assert p_value == close(result.p_value, 4 * error + 1 / resamples)
    for metric, result in zip(metrics, results, strict=True):
        low, high = metric.confidence_interval(resamples=resamples, seed=1)
        assert 50 * (high - low).item() == pytest.approx(float(result.ci), rel=0.15)
        assert 50 * (high + low).item() == close(float(result.mean), 0.2 * float(result.ci))


@pytest.mark.parametrize(("ours", "theirs"), [(TextBLEU, BLEU), (TextCHRF, CHRF)])
def test_agrees_with_sacrebleu(ours, theirs):
    references, *outputs = systems()
    check_against_sacrebleu(lambda: ours(keep_samples=True), theirs(), outputs, [references])


@pytest.mark.parametrize("name", BY_ROW)
def test_every_row_metric(name):
    metric, before = METRICS[name].fed(keep_samples=True), (torch.get_rng_state(), np.random.get_state()[2])
    low, high = metric.confidence_interval()
    assert low < metric.compute().mean() < high
    assert metric.confidence_interval() == (low, high) != metric.confidence_interval(seed=1)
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


def bleu(rows=2, sample_ids=None, **options):
    metric = TensorBLEU(**{"keep_samples": True, **RULE, **options})
    return scored(metric, [[3]] * rows, [[3]] * rows, sample_ids=sample_ids)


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

"""Systems to compare, and sacreBLEU's paired tests as the oracle."""

import random
from functools import partial

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from tensor_metrics import MetricCollection, TensorBLEU, TextBLEU, TextCHRF, TextTER, paired_test, report

from . import oracles
from .inputs import RULE, close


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
    metrics = [
        scored(ours(), output, [list(row) for row in zip(*streams, strict=True)]) for output in outputs
    ]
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


def bleu(rows=2, sample_ids=None, **options):
    metric = TensorBLEU(**{"keep_samples": True, **RULE, **options})
    return scored(metric, [[3]] * rows, [[3]] * rows, sample_ids=sample_ids)


def check_report(outputs, streams, resamples=2000):
    """BLEU, chrF++ and TER of each of a dict of systems, against sacreBLEU's paired bootstrap."""
    target = [list(row) for row in zip(*streams, strict=True)]
    kinds = {"bleu": TextBLEU, "chrf": partial(TextCHRF, word_order=2), "ter": TextTER}
    ours = {
        name: scored(
            MetricCollection({key: kind(keep_samples=True) for key, kind in kinds.items()}), output, target
        )
        for name, output in outputs.items()
    }
    theirs = {"bleu": BLEU(), "chrf": CHRF(word_order=2), "ter": TER()}
    _, table = PairedTest(list(outputs.items()), theirs, streams, "bs", resamples)()
    expected = [result for row in zip(*list(table.values())[1:], strict=True) for result in row]
    for row, result in zip(report(ours, resamples=resamples).rows, expected, strict=True):
        assert 100 * row["score"] == close(result.score, 1e-9)
        assert 50 * (row["high"] - row["low"]) == pytest.approx(float(result.ci), rel=0.15)
        assert 50 * (row["high"] + row["low"]) == close(float(result.mean), 0.2 * float(result.ci))
        if result.p_value is None:
            assert row["p_value"] is None
        else:
            error = (2 * result.p_value * (1 - result.p_value) / resamples) ** 0.5
            assert row["p_value"] == close(result.p_value, 4 * error + 1 / resamples)

"""A small batch costs a GPU what its launches cost, so each call's launches are held to a bound.

The meta device stands for the GPU: its tensors take none of the CPU's shortcuts, and cannot be read back.
"""

from contextlib import nullcontext
from functools import partial

import pytest
import torch

import tensor_metrics as tm
from tensor_metrics import functional, use_backend
from tensor_metrics.batch import all_pairs
from tensor_metrics.kernels import backend
from tests.helpers.inputs import RULE, padded, similar_rows
from tests.helpers.operators import Launches
from tests.helpers.own_scores import TensorExcess

PREDS, TARGET = map(padded, similar_rows(16, 30, references=1))


def collection():
    rouges = (tm.TensorROUGE(key, **RULE) for key in ("rouge1", "rouge2", "rougeL"))
    return tm.MetricCollection([tm.TensorBLEU(**RULE), *rouges])


# What makes each call, and the most launches that it may take.
CALLS = {
    "TensorCIDEr": (lambda: tm.TensorCIDEr(TARGET, **RULE), 41),
    "self_bleu": (lambda: lambda preds, target: functional.self_bleu(preds, **RULE), 19),
    "TensorPoolBLEU": (lambda: tm.TensorPoolBLEU(TARGET[:, 0], **RULE), 29),
    "sentence_meteor": (lambda: partial(functional.sentence_meteor, **RULE), 16),
    "distinct_ngrams": (lambda: lambda preds, target: functional.distinct_ngrams(preds, **RULE), 8),
    "collection": (collection, 46),
    "TensorBLEU": (lambda: tm.TensorBLEU(**RULE), 5),
    "TensorROUGE": (lambda: tm.TensorROUGE(**RULE), 14),
    "a user's MeanScore": (lambda: TensorExcess(**RULE), 12),
}


@pytest.fixture
def launches(monkeypatch):
    """Lists Triton's launches among the operators, and skips them."""
    pytest.importorskip("triton")
    from tensor_metrics.kernels import triton as triton_backend

    counted = Launches()
    monkeypatch.setattr(backend, "_PREFERRED", {**backend._PREFERRED, "meta": "triton"})
    monkeypatch.setattr(backend, "_started", {})
    monkeypatch.setattr(backend, "self_check", lambda *unused: None)
    monkeypatch.setattr(triton_backend, "check_device", lambda device: None)
    monkeypatch.setattr(
        triton_backend.launch.Kernel, "launch", lambda kernel, *args, **more: counted.names.append(kernel)
    )
    return counted


@pytest.mark.parametrize("name", CALLS)
def test_launches_are_few_at_any_size(launches, name):
    make, bound = CALLS[name]
    call, counts = make(), []
    call = call.to("meta") if isinstance(call, torch.nn.Module) else call
    for shape in ((16, 32), (16, 32), (256, 1024), (3000, 130)):
        sides = torch.empty(2, *shape, dtype=torch.int64, device="meta").unbind()
        launches.names.clear()
        with launches:
            call(*sides)
        counts.append(len(launches.names))
    # The first call also copies tables to the device.
    assert 0 < counts[1] == counts[2] == counts[3] <= bound, launches.names


@pytest.mark.parametrize("function", [functional.pairwise_bleu, functional.pairwise_rouge])
@pytest.mark.parametrize(
    ("shape", "forced", "expected"),
    [
        ((32, 32), False, "cpu"),
        ((32, 32), True, "meta"),
        ((257, 8), False, "meta"),
        ((8, 4097), False, "meta"),
    ],
)
def test_a_small_pairwise_job_goes_to_the_host(monkeypatch, function, shape, forced, expected):
    def where(left, right, roles, device):
        raise LookupError(device.type)

    monkeypatch.setattr(all_pairs, "stream_both", where)
    sides = torch.empty(2, *shape, dtype=torch.int64, device="meta").unbind()
    with pytest.raises(LookupError, match=expected), use_backend("torch") if forced else nullcontext():
        function(*sides, **RULE)

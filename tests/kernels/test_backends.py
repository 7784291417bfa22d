"""Choosing a back end, falling back, and living inside a training process."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.data import DataLoader

from tensor_metrics import TensorBLEU, functional, use_backend
from tensor_metrics.functional import sentence_bleu
from tensor_metrics.kernels.backend import select
from tests.helpers.contract import METRICS
from tests.helpers.gpu import CUDA, needs_cuda
from tests.helpers.inputs import ROOT, RULE, padded, similar_rows
from tests.helpers.processes import run_python

LARGE = tuple(map(padded, similar_rows(64, 600, exact_length=True)))
ON_THE_HOST = ("rougeLsum", "match error rate")
ON_DEVICE = [name for name in METRICS if "text" not in name and name not in ON_THE_HOST]


def chosen(device):
    return select(torch.device(device), "count_ngrams").__name__.split(".")[-1]


def test_default_choice():
    assert chosen("cpu") == "numba"
    assert chosen("meta") == "torch"
    with pytest.raises(ValueError, match="'numba'"), use_backend("cuda"):
        pass


@needs_cuda
def test_default_choice_on_cuda():
    assert chosen("cuda:0") == "triton"


def test_lazy_imports_and_fallback():
    program = """
import sys, warnings, pytest, torchmetrics
theirs = set(sys.modules)
import tensor_metrics
from tensor_metrics.functional import sentence_bleu
assert not {"numba", "triton", "sacrebleu", "nltk", "lightning", "trl"} & (sys.modules.keys() - theirs)
sys.modules["numba"] = None
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    print([sentence_bleu([["a"]], [["a"]]).item() for _ in range(3)], len(caught), caught[0].message)
for name in ("numba", "triton"):
    with pytest.raises(RuntimeError, match="cannot start"), tensor_metrics.use_backend(name):
        sentence_bleu([["a"]], [["a"]])
"""
    assert run_python("-c", program).startswith("[1.0, 1.0, 1.0] 1 The numba back end cannot start")


@pytest.mark.skipif(sys.platform != "linux", reason="Triton needs Linux")
def test_triton_compiles_for_three_gpu_generations():
    compiled = set(run_python("-m", "tests.helpers.compile_triton").splitlines())
    sources = "".join(
        path.read_text("utf-8") for path in (ROOT / "tensor_metrics/kernels/triton").glob("*.py")
    )
    kernels = re.findall(r"@Kernel\ndef (\w+)", sources)
    assert "count_kernel" in kernels
    assert compiled == {f"{kernel} {capability}" for kernel in kernels for capability in (75, 80, 90)}


def test_concurrent_callers(two_threads):
    expected, threads = sentence_bleu(*LARGE, **RULE), torch.get_num_threads()
    with ThreadPoolExecutor(6, initializer=torch.set_num_threads, initargs=[2]) as pool:
        results = list(pool.map(lambda _: sentence_bleu(*LARGE, **RULE), range(60)))
    assert all(torch.equal(result, expected) for result in results)
    assert torch.get_num_threads() == threads


def score_in_worker(item):
    torch.set_num_threads(2)
    return sentence_bleu(*LARGE, **RULE)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_forked_workers_after_the_parent_has_used_threads(two_threads):
    expected = sentence_bleu(*LARGE, **RULE)
    loader = DataLoader(
        range(4), num_workers=2, collate_fn=score_in_worker, multiprocessing_context="fork", timeout=60
    )
    assert [torch.equal(result, expected) for result in loader] == [True] * 4


def test_another_default_device():
    expected = sentence_bleu(*LARGE, **RULE)
    metric, lists = TensorBLEU(reduction="none", **RULE), [side.tolist() for side in LARGE]
    with torch.device("meta"):
        assert torch.equal(metric(*lists), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ON_DEVICE)
def test_update_reads_nothing_back(name):
    """A meta tensor has no values, so any read raises. On CUDA, PyTorch's own detector is used."""
    entry, device = METRICS[name], "cuda" if CUDA else "meta"
    metric, (preds, target) = entry.make().to(device), entry.batch(device=device)
    # A kernel's first use checks its answer, and copies its tables to the device.
    metric(preds, target)
    functional.bleu_token_rewards(preds, target, **RULE)
    if name == "dureader" and CUDA:
        pytest.skip("its annotations are lists, which are copied to the device")
    if CUDA:
        torch.cuda.set_sync_debug_mode("error")
    try:
        metric.update(preds, target, preds > 0, target > 0)
        assert metric(preds, target).device.type == device
        assert functional.bleu_token_rewards(preds, target, **RULE).shape == preds.shape
    finally:
        if CUDA:
            torch.cuda.set_sync_debug_mode("default")


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.names.append(operator.__name__)
        return operator(*args, **kwargs or {})


@pytest.mark.skipif(sys.platform != "linux", reason="Triton needs Linux")
@pytest.mark.gpu
def test_sentence_bleu_takes_two_launches(monkeypatch):
    from torch.utils._python_dispatch import _disable_current_modes

    from tensor_metrics.kernels.triton.launch import Kernel

    preds, target = METRICS["bleu"].batch(range(2), "cuda" if CUDA else "cpu")
    options = {"preds_mask": preds > 0, "target_mask": target > 0, **RULE}
    preds, operators, launch = preds.int(), Operators(), Kernel.launch

    def counted_launch(kernel, *args):
        operators.names.append(kernel.jit.fn.__name__)
        # The interpreter copies its arguments with operators of its own.
        with _disable_current_modes():
            launch(kernel, *args)

    with use_backend("triton"):
        sentence_bleu(preds, target, **options)
        monkeypatch.setattr(Kernel, "launch", counted_launch)
        with operators:
            sentence_bleu(preds, target, **options)
    launches = [name for name in operators.names if not name.startswith(("new_empty", "detach", "view"))]
    assert launches == ["count_kernel", "score_kernel"]

"""A back end proves each kernel before it is trusted."""

import warnings

import pytest
import torch

from tensor_metrics import functional, use_backend
from tensor_metrics.kernels import backend
from tensor_metrics.kernels import numba as numba_backend
from tensor_metrics.kernels import torch as torch_backend
from tensor_metrics.kernels.self_checks import SELF_CHECKS, self_check
from tensor_metrics.kernels.types import Backend
from tensor_metrics.scores.rouge import pairwise_rouge
from tensor_metrics.scores.ter import sentence_ter
from tests.helpers.inputs import RULE, similar_rows
from tests.helpers.processes import run_python

PREDS, TARGET = similar_rows(4, 9, words=4, references=1)
NUMBAS_OWN = [
    name for name in SELF_CHECKS if getattr(numba_backend, name) is not getattr(torch_backend, name)
]


def every_kernel():
    flat = [rows[0] for rows in TARGET]
    names = ["sentence_bleu", "corpus_bleu", "sentence_rouge", "sentence_meteor", "sentence_error_rate"]
    return [
        *(getattr(functional, name)(PREDS, flat, **RULE) for name in (*names, "pairwise_bleu", "pool_bleu")),
        functional.sentence_cider(PREDS, flat, flat, **RULE),
        functional.self_bleu(PREDS, **RULE),
        functional.distinct_ngrams(PREDS, **RULE),
        functional.sentence_chrf(["a cat"], ["a hat"]),
        pairwise_rouge(PREDS, flat, **RULE),
        sentence_ter(["a cat"], ["a hat"]),
    ]


def test_each_kernel_of_the_protocol_has_a_proof_that_each_back_end_passes(device):
    assert SELF_CHECKS.keys() == {name for name in vars(Backend) if name[0] != "_"} - {"check_device"}
    for kernel in SELF_CHECKS:
        self_check(backend.select(torch.device(device), kernel), kernel, torch.device(device))
        self_check(torch_backend, kernel, torch.device(device))


def off_by_one(result):
    if callable(result):
        return lambda *args: result(*args) + 1
    if isinstance(result, torch.Tensor):
        return result + 1
    parts = [part if part is None else part + 1 for part in result]
    return getattr(result, "_make", tuple)(parts)


def failing(result):
    raise OSError("no compiler")


@pytest.mark.parametrize("fault", [off_by_one, failing])
@pytest.mark.parametrize("kernel", NUMBAS_OWN)
def test_a_faulty_kernel_falls_back_with_one_warning(monkeypatch, kernel, fault):
    expected, sound = every_kernel(), getattr(numba_backend, kernel)
    monkeypatch.setattr(numba_backend, kernel, lambda *args: fault(sound(*args)))
    for name, fresh in (("_started", {}), ("_failed", {}), ("_warned", set())):
        monkeypatch.setattr(backend, name, fresh)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.testing.assert_close([every_kernel(), every_kernel()], [expected] * 2)
    assert [str(each.message)[:31] for each in caught] == ["The numba back end cannot start"]
    with pytest.raises(RuntimeError, match="cannot start"), use_backend("numba"):
        every_kernel()


def test_work_on_the_host_does_not_select_triton():
    """Without its interpreter Triton refuses host tensors, which is what CUDA rows become for these."""
    program = """
from tensor_metrics import functional, use_backend
with use_backend("triton"):
    print(functional.sentence_rouge([["a", "."]], [["a"]], "rougeLsum", separator_tokens=".").fmeasure.item())
    print(functional.sentence_chrf(["a"], ["a"]).item())
"""
    assert run_python("-c", program).split() == ["1.0", "1.0"]

import os
import re
import sys
from contextlib import closing
from importlib.metadata import version
from importlib.util import find_spec

import pytest
import torch
from hypothesis import HealthCheck, settings

# Triton reads this when it is imported, which importing the package may do. A GPU runs the kernels for real.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
    if find_spec("triton") and version("triton").startswith("3.3."):
        import triton.language
        from triton.runtime.interpreter import InterpreterBuilder

        # This version's interpreter calls a method that it lacks. Its compiler is not affected.
        InterpreterBuilder.get_int1_ty = lambda builder: triton.language.int1
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["MPLBACKEND"] = "agg"

from tensor_metrics import use_backend

from .helpers.gpu import CUDA
from .helpers.inputs import load_tokenizer
from .helpers.processes import Ranks

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=1000)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers already fill the cores, and PyTorch's spinning threads would fight over them.
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"

# How transformers and its hub say that a file is neither on this machine nor within reach.
NOT_DOWNLOADED = re.compile(
    "LocalEntryNotFoundError|OfflineModeIsEnabled|couldn't find (them|it) in the cached files"
    "|does not appear to have a file named"
)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Under `HF_HUB_OFFLINE=1`, a test skips if it, or a process that it starts, lacks a model's files."""
    report = yield
    is_offline = os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")
    if is_offline and report.failed and NOT_DOWNLOADED.search(report.longreprtext + report.capstderr):
        report.outcome = "skipped"
        report.longrepr = str(item.path), item.location[1] or 0, "needs a model that has not been downloaded"
    return report


ON_A_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in ["triton", "torch on cuda"][: 1 + CUDA]]


@pytest.fixture(params=["numba", "torch", *ON_A_GPU])
def device(request):
    """Forces each back end in turn, and gives the device that it runs on."""
    backend = request.param.split()[0]
    if backend == "triton" and sys.platform != "linux":
        pytest.skip("Triton needs Linux")
    with use_backend(backend):
        yield "cuda" if CUDA and request.param in ("triton", "torch on cuda") else "cpu"


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def two_ranks():
    with closing(Ranks(2)) as ranks:
        yield ranks


@pytest.fixture(scope="session")
def three_ranks():
    with closing(Ranks(3)) as ranks:
        yield ranks


@pytest.fixture(scope="session")
def t5_tokenizer():
    return load_tokenizer("google-t5/t5-small")


@pytest.fixture(scope="session")
def gpt2_tokenizer():
    tokenizer = load_tokenizer("distilbert/distilgpt2")
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    return tokenizer

"""Compiles, for named GPUs and without one, each Triton launch that the public calls make."""

import subprocess
import tempfile
import warnings
from pathlib import Path

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.driver import driver
from triton.runtime.jit import JITFunction

from tensor_metrics import functional, use_backend
from tensor_metrics.kernels import backend, triton_backend
from tensor_metrics.kernels.contract import Roles, Rows, Sides

from .inputs import RULE

CUOBJDUMP = Path(triton.__file__).parent / "backends/nvidia/bin/cuobjdump"


class NamedGpu:
    """Enough of a driver for Triton to specialise and compile a launch as it does on that GPU."""

    def __init__(self, capability):
        self.capability = capability

    def get_current_device(self):
        return self.capability

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.capability, 32)


def spills(cubin):
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        usage = subprocess.check_output([CUOBJDUMP, "-res-usage", file.name], text=True)
    return " STACK:0 " not in usage


def compile_only(kernel, *args, run=JITFunction.run, **options):
    compiled = run(kernel, *args, **{**options, "warmup": True})
    assert not spills(compiled.asm["cubin"]), f"{compiled.name} spills registers"
    print(compiled.name, triton.runtime.driver.active.capability)
    return compiled.hash


def public_calls():
    compiled = []
    JITFunction.run = lambda *args, **options: compiled.append(compile_only(*args, **options))
    for width, start in ((32, 0), (33, 0), (40, 3), (4097, 0)):
        ids = torch.zeros(2, width, dtype=torch.int64)
        functional.sentence_bleu(ids[:, start:], ids, **RULE)
    assert len(set(compiled)) == 3, "a new width must not compile again"

    functional.corpus_bleu(
        ids.int(), ids.short(), preds_mask=ids == 0, n_gram=1, score_dtype=torch.float64, **RULE
    )
    functional.bleu_token_rewards(ids, ids, target_mask=ids.float(), n_gram=6, **RULE)
    functional.sentence_rouge(ids, ids, "rougeL", **RULE)
    ragged = Rows(ids[0], 2, 1, 4000, torch.tensor([0, 97, 4097]).numpy())
    triton_backend.edits(Sides(ragged, ragged, Roles()))


if __name__ == "__main__":
    warnings.filterwarnings("error", module="triton", category=UserWarning)
    triton_backend.check_device = backend.self_check = lambda *unused: None
    for capability in (75, 80, 90):
        driver.set_active(NamedGpu(capability))
        with use_backend("triton"):
            public_calls()

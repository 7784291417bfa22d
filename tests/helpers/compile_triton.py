"""Compiles, for named GPUs and without one, each Triton launch that the public calls make."""

import re
import subprocess
import tempfile
import warnings
from functools import cache
from pathlib import Path

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.driver import driver
from triton.runtime.jit import JITFunction

from tensor_metrics import functional, use_backend
from tensor_metrics.kernels import backend
from tensor_metrics.kernels import triton as triton_backend
from tensor_metrics.kernels.types import Roles, Rows, Sides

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


@cache
def spilled_bytes(cubin):
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        usage = subprocess.check_output([CUOBJDUMP, "-res-usage", file.name], text=True)
    return int(re.findall(r"STACK:(\d+)", usage)[0])


def compile_only(kernel, *args, run=JITFunction.run, **options):
    compiled = run(kernel, *args, **{**options, "warmup": True})
    # A few spilled values cost less than the threads that more registers would displace.
    assert spilled_bytes(compiled.asm["cubin"]) <= 128, f"{compiled.name} spills many registers"
    print(compiled.name, triton.runtime.driver.active.capability)
    return compiled.hash


def public_calls():
    compiled = []
    # No kernel runs, and later operators use the kernels' outputs as indices.
    torch.Tensor.new_empty = torch.Tensor.new_zeros
    JITFunction.run = lambda *args, **options: compiled.append(compile_only(*args, **options))
    # `Kernel` reuses the code of its first launch, which is right only if Triton would pick the same.
    for rows, width, start in ((1, 32, 0), (16, 33, 0), (2, 40, 3), (2, 4097, 0)):
        ids = torch.zeros(rows, width, dtype=torch.int64)
        functional.sentence_bleu(ids[:, start:], ids, **RULE)
    functional.sentence_bleu(ids[:1, ::2], ids[:1].as_strided((1, 9), (2**33, 1)), **RULE)
    assert len(set(compiled)) == 2, "sizes, strides and alignment must not change the code"

    for many in (ids.T, ids[:1, :200].expand(300, -1)):
        functional.sentence_bleu(many, many, **RULE)
        functional.bleu_token_rewards(many, many, **RULE)
    functional.corpus_bleu(
        ids.int(), ids.short(), preds_mask=ids == 0, n_gram=1, score_dtype=torch.float64, **RULE
    )
    functional.bleu_token_rewards(ids, ids, target_mask=ids.float(), n_gram=6, **RULE)
    functional.sentence_rouge(ids, ids, "rougeL", **RULE)
    ragged = Rows(ids[0], 2, 1, 4000, torch.tensor([0, 97, 4097]).numpy())
    triton_backend.edits(Sides(ragged, ragged, Roles()))

    for rows, table in ((ids, None), (ids.T, [3, 3])):
        functional.sentence_meteor(rows, rows, stem_table=table, **RULE)
    triton_backend.align(Sides(ragged, ragged, Roles()), None)
    triton_backend.stream(ragged, Roles())
    functional.distinct_ngrams(ids.int(), preds_mask=ids == 0, **RULE)
    rows, keys = triton_backend.stream(Rows(ids, 2, 1, 4097), Roles()), [ids[0, :1]] * 4
    rows.spans.fill_(4098)
    triton_backend.match_other_rows(rows, 4, 2)
    triton_backend.match_pool(rows, keys, keys)
    triton_backend.weighted_matches(rows, 1, 1, keys, [each.double() for each in keys])
    triton_backend.add_rows(ids[0, :3], triton_backend.fixed_point(ids[0].double(), True), True)


if __name__ == "__main__":
    warnings.filterwarnings("error", module="triton", category=UserWarning)
    triton_backend.check_device = backend.self_check = lambda *unused: None
    for capability in (75, 80, 90):
        driver.set_active(NamedGpu(capability))
        with use_backend("triton"):
            public_calls()

"""`sentence_bleu` on each back end, beside the other BLEUs."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from sacrebleu.metrics import BLEU
from torch import Tensor
from torchmetrics.functional.text import bleu_score

from tensor_metrics import use_backend
from tensor_metrics.functional import sentence_bleu

from .measure import Contender, Row, format_row, race
from .peers import as_text, nltk_loop, optional
from .workloads import OPTIONS, PAD, Workload

SIZES = [(32, 32), (128, 256), (256, 1024), (8, 32768)]
PAPER_GRID = [(batch, length) for length in (256, 1024) for batch in (16, 32, 64, 128, 256, 512)]
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]

_FIRST_CALL = """
import sys, time, torch
from tensor_metrics.functional import sentence_bleu
ids = torch.arange(64, device=sys.argv[1]).view(2, 32)
start = time.perf_counter()
sentence_bleu(ids, ids, pad_token_id=0, eos_token_id=1).tolist()
print(time.perf_counter() - start)
"""


def ours(preds: Tensor, target: Tensor, device: str) -> Iterator[Contender]:
    preds, target = preds.to(device), target.to(device)

    def plain_pytorch() -> Tensor:
        with use_backend("torch"):
            return sentence_bleu(preds, target, **OPTIONS)

    yield Contender(
        f"tensor_metrics, {device}", lambda: sentence_bleu(preds, target, **OPTIONS), True, device=device
    )
    yield Contender(f"tensor_metrics, {device}, plain PyTorch", plain_pytorch, True, device=device)


def peers(preds: Tensor, target: Tensor) -> Iterator[Contender]:
    rows, references = as_text(preds.tolist()), [[text] for text in as_text(target.tolist())]
    scorer = BLEU(tokenize="none", effective_order=True, force=True)
    pairs = list(zip(rows, references, strict=True))
    yield nltk_loop(preds.tolist(), target.tolist())
    yield Contender("sacreBLEU", lambda: [scorer.sentence_score(*pair).score / 100 for pair in pairs], True)

    def bleuscore() -> Callable[[], Any]:
        from bleuscore import compute

        return lambda: compute(references, rows)

    large = preds.numel() > 300_000
    yield optional("bleuscore", "bleuscore", bleuscore)
    yield optional("TorchMetrics", "torchmetrics", lambda: lambda: bleu_score(rows, references), large)
    for device in DEVICES:

        def paper(device: str = device) -> Callable[[], Any]:
            from rxlm.metrics.tensorbleu import tensor_sentence_bleu

            sides = preds.to(device), target[:, None].to(device)
            return lambda: tensor_sentence_bleu(*sides, pad_token_id=PAD)

        yield optional(f"TensorBLEU paper, {device}", "rxlm", paper, large and device == "cpu", device=device)


def first_call(device: str) -> Row:
    command = [sys.executable, "-c", _FIRST_CALL, device]
    runs = sorted(float(subprocess.check_output(command, cwd=Path(__file__).parent.parent)) for _ in range(3))
    row = {"case": "first call", "contender": f"tensor_metrics, {device}", "median_ms": round(1e3 * runs[1])}
    print(format_row(row))
    return row


def run(workload: Workload, sizes: list[tuple[int, int]] = SIZES) -> Iterator[Row]:
    for batch, length in sizes:
        sides = workload(batch, length)
        contenders = [*peers(*sides), *(each for device in DEVICES for each in ours(*sides, device))]
        yield from race(f"{batch}×{length}", contenders)
    yield from map(first_call, DEVICES)

"""`sentence_bleu` on each back end, beside the other BLEUs."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch
from sacrebleu.metrics import BLEU
from torch import Tensor
from torchmetrics.functional.text import bleu_score

from tensor_metrics import use_backend
from tensor_metrics.functional import bleu_stats, sentence_bleu

from .measure import Contender, Row, format_row, race
from .peers import as_text, nltk_loop, optional
from .workloads import OPTIONS, PAD, Workload, unpadded

SIZES = [(32, 32), (128, 256), (256, 1024), (8, 32768)]
PAPER_GRID = [(batch, length) for length in (256, 1024) for batch in (16, 32, 64, 128, 256, 512)]
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
# Some real sentences have under four tokens, where only NLTK's convention gives NLTK's number.
ANY_LENGTH = {"convention": "nltk", "smoothing": "exp"}

_FIRST_CALL = """
import sys, time
start = time.perf_counter()
import torch
imported = time.perf_counter()
from tensor_metrics.functional import sentence_bleu
ids = torch.arange(2, 66, device=sys.argv[1]).view(2, 32)
called = time.perf_counter()
assert sentence_bleu(ids, ids, pad_token_id=0, eos_token_id=1).tolist() == [1, 1]
print(imported - start, time.perf_counter() - called)
"""


def ours(preds: Tensor, target: Tensor, device: str, **options: Any) -> Iterator[Contender]:
    preds, target, options = preds.to(device), target.to(device), OPTIONS | options

    def plain_pytorch() -> Tensor:
        with use_backend("torch"):
            return sentence_bleu(preds, target, **options)

    yield Contender(
        f"tensor_metrics, {device}", lambda: sentence_bleu(preds, target, **options), device=device
    )
    yield Contender(f"tensor_metrics, {device}, plain PyTorch", plain_pytorch, device=device)


def peers(preds: Tensor, target: Tensor) -> Iterator[Contender]:
    lists = unpadded(preds), unpadded(target)
    rows, references = as_text(lists[0]), as_text(lists[1])
    nested, scorer = [[text] for text in references], BLEU(tokenize="none", effective_order=True, force=True)
    pairs = list(zip(rows, nested, strict=True))
    nltk = nltk_loop(*lists)
    yield nltk

    # Each peer is checked where its definition is NLTK's.
    scores, stats = torch.tensor(nltk.call()), bleu_stats(preds, target, **OPTIONS)
    long_enough = stats.preds_length >= 4
    yield Contender(
        "sacreBLEU",
        lambda: [scorer.sentence_score(*pair).score for pair in pairs],
        lambda result: torch.tensor(result)[long_enough] / 100,
        scores[long_enough],
    )

    def bleuscore() -> Callable[[], Any]:
        from bleuscore import compute

        return lambda: compute(nested, rows)["bleu"]

    large = preds.numel() > 300_000
    corpus = (
        BLEU(tokenize="none", smooth_method="none", force=True).corpus_score(rows, [references]).score / 100
    )
    yield optional("bleuscore", "bleuscore", bleuscore, expected=corpus)
    yield optional(
        "TorchMetrics", "torchmetrics", lambda: lambda: bleu_score(rows, nested), large, expected=corpus
    )
    yield from (paper(preds, target, device) for device in DEVICES)


def paper(preds: Tensor, target: Tensor, device: str) -> Contender:
    """The TensorBLEU paper's code. It is checked on the rows that need no smoothing."""

    def make() -> Callable[[], Any]:
        from rxlm.metrics.tensorbleu import tensor_sentence_bleu

        sides = preds.to(device), target[:, None].to(device)
        return lambda: tensor_sentence_bleu(*sides, pad_token_id=PAD)

    all_orders_match = (bleu_stats(preds, target, **OPTIONS).matches > 0).all(1)
    return optional(
        f"TensorBLEU paper, {device}",
        "rxlm",
        make,
        (preds.numel() > 300_000 and device == "cpu") or len(preds) > 1000,
        device=device,
        read=lambda result: result.cpu()[all_orders_match],
        expected=sentence_bleu(preds, target, **OPTIONS)[all_orders_match],
    )


def first_call(device: str) -> Iterator[Row]:
    """In a new process: with no kernel on disk, and then with those that the first process left."""
    with TemporaryDirectory() as cache:
        environment = {**os.environ, "TENSOR_METRICS_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
        command, root = [sys.executable, "-c", _FIRST_CALL, device], Path(__file__).parent.parent
        runs = [subprocess.check_output(command, cwd=root, env=environment).split() for _ in range(6)]
    imports, (cold, *warm) = ([float(run[field]) for run in runs] for field in (0, 1))
    for name, seconds in (
        ("import torch", median(imports)),
        ("empty cache", cold),
        ("warm cache", median(warm)),
    ):
        row = {"case": f"first call, {device}", "contender": name, "median_ms": round(1e3 * seconds)}
        print(format_row(row))
        yield row


def run(workload: Workload, sizes: list[tuple[int, int]] = SIZES) -> Iterator[Row]:
    cases = {f"{batch}×{length}": workload(batch, length) for batch, length in sizes}
    if sizes is SIZES:
        cases["3,000 sentences"] = workload.padded_sentences(3000)
    for case, sides in cases.items():
        options = ANY_LENGTH if "sentences" in case else {}
        mine = [each for device in DEVICES for each in ours(*sides, device, **options)]
        yield from race(case, [*peers(*sides), *mine])
    for device in DEVICES:
        yield from first_call(device)

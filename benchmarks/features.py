"""Each other feature beside its peers. In every case the first contender is the baseline."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from nltk.translate import bleu_score, gleu_score
from rouge_score.rouge_scorer import RougeScorer
from torch import Tensor
from torchmetrics.functional.text import rouge_score

from tensor_metrics import TensorBLEU, TensorPoolBLEU, functional
from tensor_metrics.rewards import BLEUReward

from .bleu import DEVICES
from .measure import Contender, Row, race
from .peers import EXP, as_text, nltk_loop, nltk_meteor, optional
from .workloads import OPTIONS, Workload, sentences

ROUGE_KEYS = ("rouge1", "rouge2", "rougeL")
FAST_BLEU = {"convention": "nltk", "smoothing": "floor", **OPTIONS}


def ours(score: Callable[..., Any], *sides: Tensor, name: str = "tensor_metrics") -> list[Contender]:
    return [
        Contender(
            f"{name}, {device}", partial(score, *(side.to(device) for side in sides)), True, device=device
        )
        for device in DEVICES
    ]


def classes(workload: Workload) -> Iterator[Row]:
    preds, target = workload(32, 32)
    metric = TensorBLEU(**OPTIONS)
    calls = [
        Contender(name, partial(getattr(metric, name), preds, target)) for name in ("update", "__call__")
    ]
    calls[1].name = "forward"
    yield from race("TensorBLEU 32×32", [nltk_loop(preds.tolist(), target.tolist()), *calls])


def rouge(workload: Workload, batch: int, length: int) -> Iterator[Row]:
    preds, target = workload(batch, length)
    rows, references = as_text(preds.tolist()), as_text(target.tolist())
    scorer = RougeScorer(ROUGE_KEYS, tokenizer=SimpleNamespace(tokenize=str.split))

    def rouge_rust() -> Callable[[], Any]:
        from fast_rouge import score_batch_flat

        def call() -> list[Any]:
            scores = score_batch_flat(references, rows)
            return [getattr(scores, f"{key}_fmeasure") for key in ROUGE_KEYS]

        return call

    def google() -> list[Any]:
        scores = list(map(scorer.score, references, rows))
        return [[each[key].fmeasure for each in scores] for key in ROUGE_KEYS]

    def three_calls(*sides: Tensor) -> Tensor:
        return torch.stack([functional.sentence_rouge(*sides, key, **OPTIONS).fmeasure for key in ROUGE_KEYS])

    def rapidfuzz() -> Callable[[], Any]:
        from rapidfuzz.distance import LCSseq

        lists = preds.tolist(), target.tolist()
        return lambda: [common / length for common in map(LCSseq.similarity, *lists)]

    large = length > 256
    theirs = [
        optional("rouge-rust", "fast_rouge", rouge_rust, exact=True),
        optional("rouge-score", "rouge_score", lambda: google, large, exact=True),
        optional(
            "TorchMetrics",
            "torchmetrics",
            lambda: partial(rouge_score, rows, references, rouge_keys=ROUGE_KEYS),
            large,
        ),
    ]
    yield from race(f"ROUGE-1, -2, -L {batch}×{length}", theirs + ours(three_calls, preds, target))
    lcs = ours(lambda *sides: functional.sentence_rouge(*sides, **OPTIONS).fmeasure, preds, target)
    yield from race(
        f"ROUGE-L {batch}×{length}", [optional("RapidFuzz", "rapidfuzz", rapidfuzz, exact=True), *lcs]
    )


def per_row(workload: Workload) -> Iterator[Row]:
    preds, target = workload(128, 256)
    lists = preds.tolist(), target.tolist()
    meteor = ours(partial(functional.sentence_meteor, **OPTIONS), preds, target)
    yield from race("METEOR 128×256", [nltk_meteor(*lists), *meteor])

    nested = [[row] for row in lists[1]]
    gleu = Contender("NLTK", lambda: list(map(gleu_score.sentence_gleu, nested, lists[0])), True)
    yield from race(
        "GLEU 128×256", [gleu, *ours(partial(functional.sentence_gleu, **OPTIONS), preds, target)]
    )

    reward = partial(BLEUReward(None, **OPTIONS), completion_ids=lists[0], reference=lists[1])
    by_token = ours(
        lambda *sides: functional.bleu_token_rewards(*sides, **OPTIONS).sum(1),
        preds,
        target,
        name="bleu_token_rewards",
    )
    yield from race(
        "Rewards 128×256", [nltk_loop(*lists), Contender("BLEUReward on IDs", reward, True), *by_token]
    )


def across_rows(workload: Workload) -> Iterator[Row]:
    rows = sentences(workload, 11_000)
    words = [[str(token) for token in row if token] for row in rows.tolist()]
    weights = {"bleu": (0.25,) * 4}

    def fast_self_bleu() -> Callable[[], Any]:
        from fast_bleu import SelfBLEU

        return lambda: SelfBLEU(words[:3000], weights).get_score()["bleu"]

    def fast_pool_bleu() -> Callable[[], Any]:
        from fast_bleu import BLEU

        scorer = BLEU(words[:10_000], weights)
        return lambda: scorer.get_score(words[10_000:])["bleu"]

    self_bleu = ours(partial(functional.self_bleu, **FAST_BLEU), rows[:3000])
    yield from race(
        "Self-BLEU of 3,000", [optional("fast-bleu", "fast_bleu", fast_self_bleu, exact=True), *self_bleu]
    )

    pool = TensorPoolBLEU(rows[:10_000], reduction="none", **FAST_BLEU)
    scoring = Contender("tensor_metrics, cpu", lambda: (pool.reset(), pool(rows[10_000:]))[1], True)
    yield from race(
        "1,000 rows, pool of 10,000",
        [optional("fast-bleu", "fast_bleu", fast_pool_bleu, exact=True), scoring],
    )

    preds, target = workload(256, 32)
    left, right = preds.tolist(), target.tolist()

    def loop() -> list[list[float]]:
        return [
            [bleu_score.sentence_bleu([other], row, smoothing_function=EXP) for other in right]
            for row in left
        ]

    pairwise = ours(partial(functional.pairwise_bleu, **OPTIONS), preds, target)
    yield from race("Pairwise 256×256×32", [Contender("NLTK", loop, True), *pairwise])

    def python_set() -> float:
        grams = [gram for row in words for gram in itertools.pairwise(row)]
        return len(set(grams)) / len(grams)

    distinct = ours(partial(functional.distinct_ngrams, **OPTIONS), rows)
    yield from race("Distinct-2 of 11,000", [Contender("Python set", python_set, True), *distinct])


def run(workload: Workload) -> Iterator[Row]:
    yield from classes(workload)
    yield from rouge(workload, 128, 256)
    yield from rouge(workload, 256, 1024)
    yield from per_row(workload)
    yield from across_rows(workload)

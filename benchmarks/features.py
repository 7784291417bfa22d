"""Each other feature beside its peers. In every case the first contender is the baseline."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
import torchmetrics
from nltk.translate import bleu_score, gleu_score
from rouge_score.rouge_scorer import RougeScorer
from torch import Tensor
from torchmetrics.functional.text import rouge_score

from tensor_metrics import MetricCollection, TensorBLEU, TensorPoolBLEU, TensorROUGE, functional
from tensor_metrics.rewards import BLEUReward

from .bleu import DEVICES
from .measure import Contender, Row, race
from .peers import EXP, as_text, nltk_loop, nltk_meteor, optional
from .workloads import OPTIONS, Workload, sentences, unpadded

ROUGE_KEYS = ("rouge1", "rouge2", "rougeL")
FAST_BLEU = {"convention": "nltk", "smoothing": "floor", **OPTIONS}


def ours(score: Callable[..., Any], *sides: Tensor, name: str = "tensor_metrics") -> list[Contender]:
    return [
        Contender(f"{name}, {device}", partial(score, *(side.to(device) for side in sides)), device=device)
        for device in DEVICES
    ]


def classes(workload: Workload) -> Iterator[Row]:
    preds, target = workload(32, 32)
    lists, updated, called = (preds.tolist(), target.tolist()), TensorBLEU(**OPTIONS), TensorBLEU(**OPTIONS)
    nltk = nltk_loop(*lists)
    corpus = bleu_score.corpus_bleu([[row] for row in lists[1]], lists[0], smoothing_function=EXP)
    contenders = [
        replace(nltk, expected=functional.sentence_bleu(preds, target, **OPTIONS)),
        Contender("update", partial(updated.update, preds, target), lambda _: updated.compute(), corpus),
        Contender("forward", partial(called, preds, target), expected=corpus),
    ]
    yield from race("TensorBLEU 32×32", contenders)


def collections(workload: Workload) -> Iterator[Row]:
    lists = [unpadded(side) for side in workload.padded_sentences(3000)]

    def contender(name: str, kind: type[torchmetrics.MetricCollection]) -> Contender:
        scores = kind(
            {"bleu": TensorBLEU(**OPTIONS), **{key: TensorROUGE(key, **OPTIONS) for key in ROUGE_KEYS}}
        )
        return Contender(name, partial(scores.update, *lists), lambda _: list(scores.compute().values()))

    kinds = {"TorchMetrics' collection": torchmetrics.MetricCollection, "our collection": MetricCollection}
    yield from race("BLEU and ROUGE, 3,000 lists", list(itertools.starmap(contender, kinds.items())))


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
        optional("rouge-rust", "fast_rouge", rouge_rust),
        optional("rouge-score", "rouge_score", lambda: google, large),
        optional(
            "TorchMetrics",
            "torchmetrics",
            lambda: partial(rouge_score, rows, references, rouge_keys=ROUGE_KEYS),
            large,
            read=lambda means: [means[f"{key}_fmeasure"] for key in ROUGE_KEYS],
            expected=three_calls(preds, target).mean(1),
        ),
    ]
    yield from race(f"ROUGE-1, -2, -L {batch}×{length}", theirs + ours(three_calls, preds, target))
    lcs = ours(lambda *sides: functional.sentence_rouge(*sides, **OPTIONS).fmeasure, preds, target)
    yield from race(f"ROUGE-L {batch}×{length}", [optional("RapidFuzz", "rapidfuzz", rapidfuzz), *lcs])


def per_row(workload: Workload) -> Iterator[Row]:
    preds, target = workload(128, 256)
    lists = preds.tolist(), target.tolist()
    meteor = ours(partial(functional.sentence_meteor, **OPTIONS), preds, target)
    yield from race("METEOR 128×256", [nltk_meteor(*lists), *meteor])

    nested = [[row] for row in lists[1]]
    gleu = Contender("NLTK", lambda: list(map(gleu_score.sentence_gleu, nested, lists[0])))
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
    yield from race("Rewards 128×256", [nltk_loop(*lists), Contender("BLEUReward on IDs", reward), *by_token])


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
    yield from race("Self-BLEU of 3,000", [optional("fast-bleu", "fast_bleu", fast_self_bleu), *self_bleu])

    pool = TensorPoolBLEU(rows[:10_000], reduction="none", **FAST_BLEU)
    scoring = Contender("tensor_metrics, cpu", lambda: (pool.reset(), pool(rows[10_000:]))[1])
    yield from race(
        "1,000 rows, pool of 10,000",
        [optional("fast-bleu", "fast_bleu", fast_pool_bleu), scoring],
    )

    preds, target = workload(256, 32)
    left, right = preds.tolist(), target.tolist()

    def loop() -> list[list[float]]:
        return [
            [bleu_score.sentence_bleu([other], row, smoothing_function=EXP) for other in right]
            for row in left
        ]

    pairwise = ours(partial(functional.pairwise_bleu, **OPTIONS), preds, target)
    yield from race("Pairwise 256×256×32", [Contender("NLTK", loop), *pairwise])

    def python_set() -> float:
        grams = [gram for row in words for gram in itertools.pairwise(row)]
        return len(set(grams)) / len(grams)

    distinct = ours(partial(functional.distinct_ngrams, **OPTIONS), rows)
    yield from race("Distinct-2 of 11,000", [Contender("Python set", python_set), *distinct])


def run(workload: Workload) -> Iterator[Row]:
    yield from classes(workload)
    yield from collections(workload)
    yield from rouge(workload, 128, 256)
    yield from rouge(workload, 256, 1024)
    yield from per_row(workload)
    yield from across_rows(workload)

"""Speech, question answering, captioning and MBR, each beside its usual tools. These download t5-small."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torchmetrics.text import SQuAD

from tensor_metrics import MetricCollection, functional
from tensor_metrics.text import TextCER, TextCIDEr, TextExactMatch, TextF1, TextWER

from .features import ours
from .measure import Contender, Row, race
from .peers import optional
from .text import updating
from .workloads import OPTIONS, Workload


def error_rates(workload: Workload) -> Iterator[Row]:
    preds, target = workload.texts(3000)

    def peer(module: str, name: str) -> Contender:
        return optional(module, module, lambda: partial(getattr(__import__(module), name), target, preds))

    yield from race(
        "WER of 3,000 sentences",
        [peer("werx", "wer"), peer("jiwer", "wer"), updating(TextWER(), preds, target)],
    )
    yield from race("CER of 3,000 sentences", [peer("jiwer", "cer"), updating(TextCER(), preds, target)])
    # jiwer keeps a lone no-break space inside its word.
    spaced = [[" ".join(text.split()) for text in side] for side in (preds, target)]
    theirs = optional("jiwer", "jiwer", lambda: partial(__import__("jiwer").mer, *spaced[::-1]))
    yield from race("MER of 3,000 sentences", [theirs, updating(TextWER(measure="mer"), *spaced)])

    # About three hours of speech in one row.
    said, truth = (" ".join(side)[:150_000].strip() for side in workload.texts(4000))
    theirs = optional("jiwer", "jiwer", lambda: partial(__import__("jiwer").cer, truth, said))
    yield from race("CER of 150,000 characters", [theirs, updating(TextCER(), [said], [truth])])

    sides = workload(256, 1024)

    def rapidfuzz() -> Callable[[], Any]:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cpdist

        lists = [side.tolist() for side in sides]
        return partial(cpdist, *lists, scorer=Levenshtein.distance, workers=torch.get_num_threads())

    theirs = optional("RapidFuzz's cpdist", "rapidfuzz", rapidfuzz, read=lambda edits: edits / 1024)
    yield from race(
        "Error rate 256×1024", [theirs, *ours(partial(functional.sentence_error_rate, **OPTIONS), *sides)]
    )


def answers(workload: Workload) -> Iterator[Row]:
    """An answer is the first few words of a sentence, and has two references."""
    preds, texts = ([text.split() for text in side] for side in workload.texts(10_000))
    preds = [" ".join(words[: 1 + row % 5]) for row, words in enumerate(preds)]
    target = [[" ".join(words[: 1 + row % size]) for size in (5, 3)] for row, words in enumerate(texts)]
    said = [{"id": str(row), "prediction_text": text} for row, text in enumerate(preds)]
    truth = [{"id": str(row), "answers": {"text": each}} for row, each in enumerate(target)]

    def squad() -> list[float]:
        metric = SQuAD()
        metric.update(said, truth)
        return [score.item() / 100 for score in metric.compute().values()]

    # TorchMetrics adds its scores in float32.
    def both(name: str, **options: str) -> Contender:
        scores = MetricCollection([TextExactMatch(**options), TextF1(**options)])
        return replace(updating(scores, preds, target, name=name), tolerance=1e-4)

    contenders = [
        Contender("TorchMetrics' SQuAD", squad),
        both("tensor_metrics", normalize="squad", tokenize="none"),
        replace(both('the same under "answer"'), scores=False),
    ]
    yield from race("Exact match and F1 of 10,000", contenders)


def cider(workload: Workload) -> Iterator[Row]:
    preds, texts = workload.texts(5000)
    preds, target = preds[:1000], [texts[row::1000][: 3 + row % 3] for row in range(1000)]

    def pycocoevalcap() -> Callable[[], Any]:
        from pycocoevalcap.cider.cider import Cider

        sides = dict(enumerate(target)), {at: [row] for at, row in enumerate(preds)}
        return lambda: Cider().compute_score(*sides)[0]

    mine = Contender(
        "tensor_metrics", lambda: TextCIDEr(target, tokenize="none")(preds, target), tolerance=1e-5
    )
    yield from race(
        "CIDEr-D of 1,000, with its index", [optional("pycocoevalcap", "pycocoevalcap", pycocoevalcap), mine]
    )


def mbr(workload: Workload) -> Iterator[Row]:
    left, right = ([side[at : at + 32] for at in range(0, 512, 32)] for side in workload.texts(512))

    def fastchrf() -> Callable[[], Any]:
        from fastchrf import pairwise_chrf

        return partial(pairwise_chrf, left, right)

    contenders = [
        optional("fastchrf", "fastchrf", fastchrf, read=lambda scores: torch.tensor(scores).double() / 100),
        Contender("tensor_metrics", partial(functional.pairwise_chrf, left, right)),
    ]
    yield from race("Pairwise chrF, 16 groups of 32×32", contenders)


def run(workload: Workload) -> Iterator[Row]:
    for case in (error_rates, answers, cider, mbr):
        yield from case(workload)

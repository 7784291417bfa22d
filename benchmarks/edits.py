"""TER, and ROUGE-L of all pairs, each beside its usual tool. These download t5-small's tokenizer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest
from torch import Tensor

from tensor_metrics import MetricCollection, TextBLEU, TextCHRF, report
from tensor_metrics.scores.rouge import pairwise_rouge
from tensor_metrics.scores.ter import TextTER

from .features import ours
from .measure import Contender, Row, race
from .peers import optional
from .text import uncached, updating, with_sacrebleu
from .workloads import OPTIONS, Workload, unpadded

# The sentences of one WMT24 system.
SYSTEM = 998


def ter(workload: Workload) -> Iterator[Row]:
    preds, target = workload.texts(SYSTEM)
    # WMT24 opens with a line that every system copies, so the small batches come from further on.
    for name, rows in (
        ("1 sentence", slice(1, 2)),
        ("8 sentences", slice(1, 9)),
        (f"{SYSTEM} sentences", slice(None)),
    ):
        sides = preds[rows], target[rows]
        theirs = with_sacrebleu("sacreBLEU", TER, partial(tuple, sides))
        yield from race(f"TER of {name}", [theirs, updating(TextTER(), *sides)])


def table(workload: Workload) -> Iterator[Row]:
    """From the strings to the table. Each system is the first, with another word of each row left out."""
    preds, target = workload.texts(SYSTEM)
    words = list(map(str.split, preds))
    systems = {str(at): [" ".join(row[:at] + row[at + 1 :]) for row in words] for at in range(5)}

    def theirs() -> list[float]:
        metrics = {"bleu": BLEU(), "chrf": CHRF(word_order=2), "ter": TER()}
        _, results = PairedTest(list(systems.items()), metrics, [target], "bs", 1000)()
        return [each.score / 100 for row in zip(*list(results.values())[1:], strict=True) for each in row]

    def ours() -> list[float]:
        kinds = {"bleu": TextBLEU, "chrf": partial(TextCHRF, word_order=2), "ter": TextTER}
        scored = {}
        for name, output in systems.items():
            scored[name] = MetricCollection({key: kind(keep_samples=True) for key, kind in kinds.items()})
            scored[name].update(output, target)
        return [row["score"] for row in report(scored).rows]

    # sacreBLEU takes minutes, so it is timed once.
    contenders = [Contender("sacreBLEU", uncached(theirs), once=True), Contender("tensor_metrics", ours)]
    yield from race("BLEU, chrF++ and TER of 5 systems", contenders)


def _rapidfuzz(*sides: Tensor) -> Callable[[], Any]:
    """The normalised similarity under insertions and deletions is ROUGE-L's F-measure."""
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import cdist

    scorer = Indel.normalized_similarity
    return partial(cdist, *map(unpadded, sides), scorer=scorer, workers=torch.get_num_threads())


def all_pairs(workload: Workload) -> Iterator[Row]:
    preds, target = workload.padded_sentences(3000)
    for height, width in ((500, 3000), (1, 50_000), (8, 50_000)):
        sides = preds[1 : 1 + height], target[torch.arange(width) % len(target)]
        theirs = optional("RapidFuzz's cdist", "rapidfuzz", partial(_rapidfuzz, *sides))
        yield from race(
            f"Pairwise ROUGE-L, {height}×{width:,}",
            [theirs, *ours(partial(pairwise_rouge, **OPTIONS), *sides)],
        )


def run(workload: Workload) -> Iterator[Row]:
    for case in (ter, table, all_pairs):
        yield from case(workload)

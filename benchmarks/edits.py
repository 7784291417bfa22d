"""TER, and ROUGE-L of all pairs, each beside its usual tool. These download t5-small's tokenizer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from sacrebleu.metrics import TER
from torch import Tensor

from tensor_metrics.scores.rouge import pairwise_rouge
from tensor_metrics.scores.ter import TextTER

from .features import ours
from .measure import Row, race
from .peers import optional
from .text import updating, with_sacrebleu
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
    for case in (ter, all_pairs):
        yield from case(workload)

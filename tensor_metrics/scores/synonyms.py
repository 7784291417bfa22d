"""METEOR's alignment with WordNet. Being synonyms is not transitive, so the kernel's classes cannot do it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import lru_cache
from typing import Any

import torch

from ..kernels.contract import Counts

Stage = tuple[Callable[[int], Collection[Hashable]], Callable[[int], Hashable]]
"""The keys that a predicted token accepts, and the key of a reference's token."""


@lru_cache(maxsize=100_000)
def _synonyms(wordnet: Any, word: str) -> frozenset[str]:
    names = (lemma.name() for synset in wordnet.synsets(word) for lemma in synset.lemmas())
    return frozenset(name for name in names if "_" not in name)


def _pairs_and_chunks(preds: list[int], reference: list[int], stages: Sequence[Stage]) -> tuple[int, int]:
    """In each stage, from the last word back, a free word takes the last free one that it accepts."""
    partners: dict[int, int] = {}
    for accepted, key_of in stages:
        taken, free = set(partners.values()), defaultdict(list)
        for position, token in enumerate(reference):
            if token >= 0 and position not in taken:
                free[key_of(token)].append(position)
        for position in reversed(range(len(preds)) if free else ()):
            if preds[position] >= 0 and position not in partners:
                candidates = [free[key] for key in accepted(preds[position]) if free.get(key)]
                if candidates:
                    partners[position] = max(candidates, key=lambda positions: positions[-1]).pop()
    links = sum(partners.get(position + 1) == partner + 1 for position, partner in partners.items())
    return len(partners), len(partners) - links


def align_with_synonyms(
    samples: list[tuple[list[int], list[list[int]]]], stems: Sequence[str], wordnet: Any
) -> Counts:
    """What the kernel `align` gives, with a third stage. As in NLTK, synonyms are those of the stems."""

    def stem(token: int) -> str:
        return stems[token] if token < len(stems) else ""

    stages: list[Stage] = [
        (lambda token: (token,), lambda token: token),
        (lambda token: (stem(token),), stem),
        (lambda token: _synonyms(wordnet, stem(token)), stem),
    ]
    values = [[_pairs_and_chunks(row, each, stages) for each in theirs] for row, theirs in samples]
    lengths = [[len(row), *map(len, theirs)] for row, theirs in samples]
    return Counts(*(torch.tensor(each, device="cpu") for each in (values, lengths)))

"""IDs for words."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor


class Words:
    """Numbers words as they come. Words in `known` keep their ID there, and it is not changed."""

    def __init__(self, known: Mapping[str, int] | None = None) -> None:
        self._known = known or {}
        self.ids: dict[str, int] = {}

    def encode(self, rows: Sequence[Sequence[Any]], name: str) -> Tensor:
        """The IDs of all the rows, end to end."""
        words, known, ids = list(chain.from_iterable(rows)), self._known, self.ids
        phrases = set()
        try:
            # In order of appearance, so that every process gives a pool of words the same IDs.
            fresh = [str.__str__(word) for word in dict.fromkeys(words) if word not in ids]
        except TypeError:
            stray = next(word for word in words if not isinstance(word, str))
            raise TypeError(
                f"{name} mixes words with {stray!r:.40}; pass only words or only token IDs."
            ) from None
        for word in fresh:
            ids[word] = known.get(word, len(known) + len(ids))
            if len(word.split(maxsplit=1)) > 1:
                phrases.add(word)
        # A word may hold a space, but a row of nothing else is a list of whole sentences.
        for row in rows if phrases else ():
            if len(row) and phrases.issuperset(row):
                raise bare_string(name, row[0])
        return torch.from_numpy(np.fromiter(map(ids.__getitem__, words), np.int64, len(words)))


def bare_string(name: str, text: str | bytes) -> TypeError:
    return TypeError(
        f"{name} has the bare string {text[:40]!r} where a sentence belongs. Pass token IDs or "
        "lists of words (sentence.split()), or score text with tensor_metrics.text.TextBLEU."
    )

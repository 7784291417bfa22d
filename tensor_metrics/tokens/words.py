"""IDs for words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor


class Words:
    """Numbers words in their order of appearance, after those in `known`, which is not changed."""

    def __init__(self, known: Mapping[str, int] | None = None) -> None:
        self._known = known
        self.ids: defaultdict[str, int] = defaultdict(count().__next__)

    def encode(self, rows: Sequence[Sequence[str]]) -> Tensor:
        """The IDs of all the rows, end to end."""
        ids = np.fromiter(map(self.ids.__getitem__, chain.from_iterable(rows)), np.int64)
        if known := self._known:
            renumbered = [known.get(word, len(known) + index) for word, index in self.ids.items()]
            ids = np.array(renumbered, dtype=np.int64)[ids]
        return torch.from_numpy(ids)

    def encode_checked(self, rows: Sequence[Sequence[Any]], name: str) -> Tensor:
        """The same for rows from a user. Each distinct word is checked once."""
        seen = len(self.ids)
        try:
            ids = self.encode(rows)
            spaced = [word for word in islice(self.ids, seen, None) if len(str.split(word)) > 1]
        except TypeError:
            stray = next(word for word in chain.from_iterable(rows) if not isinstance(word, str))
            raise TypeError(
                f"{name} mixes words with {stray!r:.40}; pass only words or only token IDs."
            ) from None
        # A word may hold a space, but a row of nothing else is a list of whole sentences.
        phrases = set(spaced)
        for row in rows if phrases else ():
            if len(row) and phrases.issuperset(row):
                raise bare_string(name, row[0])
        return ids


def bare_string(name: str, text: str | bytes) -> TypeError:
    return TypeError(
        f"{name} has the bare string {text[:40]!r} where a sentence belongs. Pass token IDs or "
        "lists of words (sentence.split()), or score text with tensor_metrics.text.TextBLEU."
    )

"""IDs for words."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray


class WordNumbers:
    """Numbers words in their order of appearance."""

    def __init__(self) -> None:
        self.ids: defaultdict[str, int] = defaultdict(count().__next__)

    def number_rows(self, rows: Sequence[Sequence[Any]], name: str) -> NDArray[np.int64]:
        """The IDs of a user's rows, end to end. Each distinct word is checked once."""
        seen = len(self.ids)
        try:
            ids = np.fromiter(map(self.ids.__getitem__, chain.from_iterable(rows)), np.int64)
            spaced = [word for word in islice(self.ids, seen, None) if len(str.split(word)) > 1]
        except TypeError:
            stray = next(word for word in chain.from_iterable(rows) if not isinstance(word, str))
            raise TypeError(
                f"{name} mixes words with {stray!r:.40}; pass only words or only token IDs."
            ) from None
        # One word may contain a space, but if all in a row do, the row is a list of sentences.
        phrases = set(spaced)
        for row in rows if phrases else ():
            if len(row) and phrases.issuperset(row):
                raise bare_string(name, row[0])
        return ids


def bare_string(name: str, text: str | bytes) -> TypeError:
    return TypeError(
        f"{name} has the bare string {text[:40]!r} where a sentence belongs. Pass token IDs or "
        "lists of words (sentence.split()). To score text, pass tokenize='13a' or another splitter, or "
        "use a class of tensor_metrics.text."
    )

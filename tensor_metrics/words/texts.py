"""Many strings in one array, and what splitting makes of them."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support.ragged import Ints, bounds_of, trimmed

Codes = NDArray[np.uint32]

WRONG_ID = 2**63 - 1
"""A token that teacher forcing got wrong. After splitting, a word that matches nothing."""
BREAK_ID = 2**63 - 2
"""After splitting, the break between two sentences."""
WRONG_MARK = 0x110000
"""Stands for `WRONG_ID` inside a text. The value is just past Unicode, so no string can hold it."""
_JOINED_AT_ONCE = 128  # Few enough to stay in the processor's cache.


class Texts(NamedTuple):
    """Text `i` is `codes[bounds[i]:bounds[i + 1]]`.

    A code is a Unicode code point, or `WRONG_MARK`. Saved state holds codes, so they must never change.
    """

    codes: NDArray[np.uint32]
    bounds: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> "Texts":
        try:
            bounds = bounds_of(strings)
            codes = np.empty(bounds[-1], np.uint32)
            for row in range(0, len(strings), _JOINED_AT_ONCE):
                if joined := "".join(strings[row : row + _JOINED_AT_ONCE]):
                    # NumPy keeps a string as its code points.
                    codes[bounds[row] : bounds[row] + len(joined)].view(f"U{len(joined)}")[0] = joined
        except TypeError:
            for text in strings:
                if not isinstance(text, str):
                    raise TypeError(f"Found {text!r:.40} where a string belongs.") from None
            raise
        return cls(codes, bounds)

    @classmethod
    def restored(cls, codes: Ints, bounds: Ints) -> "Texts":
        """From the int64 codes that a metric's state holds."""
        codes, bounds = trimmed(codes, bounds, np.int64)
        in_range = 0 <= codes.min(initial=0) <= codes.max(initial=0) <= WRONG_MARK
        if not in_range or bounds[-1] != len(codes) or (np.diff(bounds) < 0).any():
            raise ValueError("The saved text is damaged: it is not rows of Unicode code points.")
        return cls(codes.astype(np.uint32), bounds)

    def joined(self, other: "Texts") -> "Texts":
        """These texts, and then the other's."""
        (codes, bounds), (more, more_bounds) = trimmed(*self, np.uint32), trimmed(*other, np.uint32)
        return Texts(np.concatenate((codes, more)), np.concatenate((bounds, more_bounds[1:] + len(codes))))

    def string(self) -> str:
        """All the codes as one string, for texts without wrong tokens."""
        return _string(self.codes)

    def strings(self) -> list[str]:
        """A wrong token shows as U+FFFD."""
        codes, bounds = trimmed(*self, np.uint32)
        whole = _string(np.where(codes == WRONG_MARK, 0xFFFD, codes))
        return [whole[start:end] for start, end in pairwise(bounds.tolist())]

    def strings_at(self, rows: Ints) -> list[str]:
        """For rows without wrong tokens."""
        spans = zip(self.bounds[rows].tolist(), self.bounds[rows + 1].tolist(), strict=True)
        return [_string(self.codes[start:end]) for start, end in spans]

    def replaced(self, rows: Ints, new: "Texts") -> "Texts":
        """With `new` in the place of the ascending `rows`."""
        starts, ends = self.bounds[rows].tolist(), self.bounds[rows + 1].tolist()
        parts = [self.codes[self.bounds[0] : self.bounds[-1]]] * (2 * len(rows) + 1)
        kept = zip([self.bounds[0], *ends], [*starts, self.bounds[-1]], strict=True)
        parts[::2] = [self.codes[start:end] for start, end in kept]
        parts[1::2] = [new.codes[start:end] for start, end in pairwise(new.bounds.tolist())]
        lengths = np.zeros_like(self.bounds)
        lengths[1:] = self.bounds[1:] - self.bounds[:-1]
        lengths[rows + 1] = new.bounds[1:] - new.bounds[:-1]
        return Texts(np.concatenate(parts), lengths.cumsum())


def _string(codes: NDArray[np.uint32]) -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")


class Split(NamedTuple):
    """One row of IDs for each text. Two words have the same ID exactly when they are equal."""

    ids: Ints
    bounds: Ints
    words: Callable[[], list[str]] | None
    """Gives the word of each ID, from 0 up. None where IDs are code points, the same in every call."""

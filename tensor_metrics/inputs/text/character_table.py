"""A table over code points, through which the compiled loops read text."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...kernels.backend import host_loop
from ..ragged import Ints
from .texts import WRONG_MARK, Texts

KNOWN = 1 << 62
"""Set in each entry that has been worked out. The other entries are 0."""
_BLOCK = 64


# Host loops index with np.uint64, which spares Numba its test for a negative index.
@host_loop
def _common_bits(codes: NDArray[np.uint32], bounds: Ints, entries: Ints, bits: Ints) -> bool:
    all_known = True
    for row in range(len(bits)):
        common = -1
        for at in range(bounds[row], bounds[row + 1]):
            common &= entries[codes[np.uint64(at)]]
        bits[row] = common
        all_known &= common != 0
    return all_known


class CharacterTable:
    """An integer for each character. A block of characters is worked out when one of them first occurs."""

    def __init__(self, entry: Callable[[str], int]) -> None:
        self._entry = entry
        # The table covers all of Unicode, but the OS allocates only the pages that are written.
        self.entries = np.zeros(WRONG_MARK, np.int64)

    def cover(self, texts: Texts) -> Ints:
        """Work out the texts' new characters. Gives, for each text, the bits that all its entries share."""
        bits = np.empty(len(texts.bounds) - 1, np.int64)
        while not _common_bits(*texts, self.entries, bits):
            unknown = (bits == 0).nonzero()[0]
            codes = texts.codes[texts.bounds[unknown[0]] : texts.bounds[unknown[-1] + 1]]
            for start in (np.unique(codes[self.entries[codes] == 0] // _BLOCK) * _BLOCK).tolist():
                block = range(start, start + _BLOCK)
                self.entries[start : start + _BLOCK] = [self._entry(chr(code)) | KNOWN for code in block]
        return bits

"""The scripts that are written without spaces between words."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

# Unicode's Script property, which Python's own tables lack.
_UNSPACED = {
    "Han": "2E80-2E99 2E9B-2EF3 2F00-2FD5 3005 3007 3021-3029 3038-303B 3400-4DBF 4E00-9FFF F900-FA6D "
    "FA70-FAD9 16FE2-16FE3 16FF0-16FF6 20000-2A6DF 2A700-2B81E 2B820-2CEAD 2CEB0-2EBE0 2EBF0-2EE5D "
    "2F800-2FA1D 30000-3134A 31350-33479",
    "Hiragana": "3041-3096 309D-309F 1B001-1B11F 1B123 1B132 1B150-1B152 1F200",
    "Katakana": "30A1-30FA 30FD-30FF 31F0-31FF 32D0-32FE 3300-3357 FF66-FF6F FF71-FF9D 1AFF0-1AFF3 "
    "1AFF5-1AFFB 1AFFD-1AFFE 1B000 1B120-1B122 1B124-1B128 1B155 1B164-1B168",
    "Thai": "E01-E3A E40-E5B",
    "Lao": "E81-E82 E84 E86-E8A E8C-EA3 EA5 EA7-EBD EC0-EC4 EC6 EC8-ECE ED0-ED9 EDC-EDF",
    "Khmer": "1780-17DD 17E0-17E9 17F0-17F9 19E0-19FF",
    "Myanmar": "1000-109F A9E0-A9FE AA60-AA7F 116D0-116E3",
}
_RANGES = sorted(
    (int(span.partition("-")[0], 16), int(span.rpartition("-")[2], 16) + 1, script)
    for script, spans in _UNSPACED.items()
    for span in spans.split()
)
# A code point is inside a range if an odd number of these edges are at or below it.
_EDGES = [edge for start, end, _ in _RANGES for edge in (start, end)]
_EDGE_ARRAY = np.array(_EDGES, np.uint32)


def is_unspaced(character: str) -> bool:
    return bisect_right(_EDGES, ord(character)) % 2 == 1


def unspaced_script(character: str) -> str | None:
    """The name of the character's script, if that is written without spaces."""
    edges = bisect_right(_EDGES, ord(character))
    return _RANGES[edges // 2][2] if edges % 2 else None


def count_unspaced(codes: NDArray[np.uint32]) -> int:
    """How many of the code points are in a script that is written without spaces."""
    return int(np.count_nonzero(_EDGE_ARRAY.searchsorted(codes[codes >= _EDGES[0]], "right") & 1))

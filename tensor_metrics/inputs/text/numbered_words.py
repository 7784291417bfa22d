"""Finds and numbers the words of many texts, with a share of the texts for each thread."""

from functools import partial
from itertools import pairwise
from string import punctuation
from typing import NamedTuple

import numpy as np
import torch

from ...kernels.backend import HOST, on_host, select
from ..ragged import Ints, joined_bounds, trimmed
from .alphabet import Alphabet
from .interning import Spellings, number_spellings
from .texts import Texts

# A smaller share does not repay waking a thread, and merging its words with the others'.
_CHARACTERS_PER_THREAD = 131_072
_IS_PUNCTUATION = np.array([chr(byte) in punctuation for byte in range(256)])


class NumberedWords(NamedTuple):
    ids: Ints
    """In order of first appearance, whatever the number of threads. Fingerprints depend on that."""
    bounds: Ints
    words: Spellings
    """The word of each ID."""


def numbered_words(texts: Texts, alphabet: Alphabet, sheds_punctuation: bool) -> NumberedWords:
    codes, bounds = texts
    threads = len(codes) // _CHARACTERS_PER_THREAD
    if threads < 2 or (threads := min(threads, torch.get_num_threads())) < 2:
        return _on_one_thread(alphabet, sheds_punctuation, texts)
    firsts = bounds.searchsorted(np.arange(threads) * len(codes) // threads).tolist()
    rows = pairwise([*firsts, len(bounds) - 1])
    shares = [Texts(*trimmed(codes, bounds[first : end + 1], np.uint32)) for first, end in rows]
    with on_host():
        work = partial(_on_one_thread, alphabet, sheds_punctuation)
        return _merged(select(HOST, "map_on_threads").map_on_threads(work, shares, len(codes)))


def _on_one_thread(alphabet: Alphabet, sheds_punctuation: bool, texts: Texts) -> NumberedWords:
    spellings, bounds = alphabet.spell_words(texts)
    if sheds_punctuation:
        spellings, bounds = _shed_punctuation(spellings, bounds)
    ids, words = number_spellings(spellings)
    return NumberedWords(ids, bounds, words)


def _merged(shares: list[NumberedWords]) -> NumberedWords:
    """Each share has its own IDs. Numbering all the shares' distinct words gives common ones."""
    common_ids, words = number_spellings(Spellings.joined([share.words for share in shares]))
    bounds = joined_bounds([share.bounds for share in shares])
    ids = rest = np.empty(bounds[-1], np.int64)
    for share in shares:
        # With the default mode, NumPy would write to a buffer first.
        common_ids.take(share.ids, out=rest[: len(share.ids)], mode="clip")
        common_ids, rest = common_ids[len(share.words.starts) - 1 :], rest[len(share.ids) :]
    return NumberedWords(ids, bounds, words)


def _shed_punctuation(spellings: Spellings, bounds: Ints) -> tuple[Spellings, Ints]:
    """As in chrF++, a word loses one punctuation mark from its end or, failing that, from its start."""
    data, starts = spellings
    first, last = starts[:-1], starts[1:] - 1
    at_end = _IS_PUNCTUATION[data[last]]
    words = ((at_end | _IS_PUNCTUATION[data[first]]) & (first < last)).nonzero()[0]
    starts = np.insert(starts, words + 1, np.where(at_end[words], last[words], first[words] + 1))
    return Spellings(data, starts), bounds + words.searchsorted(bounds)

"""Gives equal words equal IDs."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.backend import host_loop
from ..ragged import Ints, bounds_of
from .texts import Split

SLACK = 24
"""The spare bytes that must follow the last word, since words are read 16 bytes at a time."""

# Random hash keys, so that no text can be crafted to collide. The word IDs do not depend on the keys.
_KEYS = np.frombuffer(os.urandom(8 * 6), np.int64).copy()
# Row n keeps the first n of 16 bytes.
_MASKS = (np.tri(17, 16, -1, np.uint8) * np.uint8(0xFF)).view(np.int64)
_LOW = 0xFFFFFFFF
# The columns of a known word's record: its first 16 bytes, its length, and the next word in its bucket.
_HEAD, _NECK, _LENGTH, _NEXT = range(4)


class Spellings(NamedTuple):
    """Word `i` is the UTF-8 in `data[starts[i]:starts[i + 1]]`."""

    data: NDArray[np.uint8]
    starts: Ints


@host_loop
def _intern(
    eight_bytes: Ints,
    starts: Ints,
    keys: Ints,
    masks: Ints,
    buckets: NDArray[np.uint32],
    records: Ints,
    origins: Ints,
    ids: Ints,
) -> int:
    """A hash table with chains. Known words count from 1, so that 0 ends a chain."""
    key0, key1, key2, key3, key4, key5 = keys[0], keys[1], keys[2], keys[3], keys[4], keys[5]
    count = 0
    for word in range(len(ids)):
        start = starts[word]
        length = starts[word + 1] - start
        kept = np.uint64(min(length, 16))
        head = eight_bytes[np.uint64(start)] & masks[kept, 0]
        neck = eight_bytes[np.uint64(start + 8)] & masks[kept, 1]
        code = ((head & _LOW) + key0) * ((head >> 32) + key1) + ((neck & _LOW) + key2) * ((neck >> 32) + key3)
        code += length * key4
        for offset in range(16, length, 8):
            more = eight_bytes[start + offset] & masks[min(length - offset, 8), 0]
            code = (code >> 32) * key5 + ((more & _LOW) + key0) * ((more >> 32) + key1)
        bucket = np.uint64((code >> 32) & (len(buckets) - 1))
        known, last = np.uint64(buckets[bucket]), np.uint64(0)
        while known:
            differs = (records[known, _HEAD] ^ head) | (records[known, _NECK] ^ neck)
            differs |= records[known, _LENGTH] ^ length
            offset = 16
            while offset < length and not differs:
                more = eight_bytes[start + offset] ^ eight_bytes[origins[known] + offset]
                differs = more & masks[min(length - offset, 8), 0]
                offset += 8
            if not differs:
                break
            known, last = np.uint64(records[known, _NEXT]), known
        if not known:
            count += 1
            known = np.uint64(count)
            records[known, _HEAD], records[known, _NECK] = head, neck
            records[known, _LENGTH], records[known, _NEXT], origins[known] = length, 0, start
            if last:
                records[last, _NEXT] = count
            else:
                buckets[bucket] = count
        ids[word] = np.int64(known) - 1
    return count


def number_spellings(spellings: Spellings, bounds: Ints) -> Split:
    data, starts = spellings
    total = len(starts) - 1
    eight_bytes: Ints = np.ndarray(len(data) - 7, np.int64, data, strides=(1,))
    buckets = np.zeros(1 << (total // 2).bit_length(), np.uint32)
    records, origins = np.empty((total + 1, 4), np.int64), np.empty(total + 1, np.int64)
    ids = np.empty(total, np.int64)
    with np.errstate(over="ignore"):  # The hash wraps around, of which NumPy warns when nothing is compiled.
        known = slice(1, 1 + _intern(eight_bytes, starts, _KEYS, _MASKS, buckets, records, origins, ids))
    return Split(ids, bounds, partial(_words, data, origins[known], records[known, _LENGTH].copy()))


def _words(data: NDArray[np.uint8], starts: Ints, lengths: Ints) -> list[str]:
    """Decodes all the words at once, with a space after each. No scheme keeps a space inside a word."""
    ends = (lengths + 1).cumsum()
    spaced = data[
        np.repeat(starts + lengths + 1 - ends, lengths + 1) + np.arange(lengths.sum() + len(lengths))
    ]
    spaced[ends - 1] = ord(" ")
    return str(spaced.data, "utf-8", "surrogatepass").split(" ")[:-1]


def number_words(words: Sequence[str]) -> tuple[Ints, list[str]]:
    """The ID of each word, and the word of each ID."""
    known: dict[str, int] = {}
    firsts = np.fromiter(map(known.setdefault, words, count()), np.int64, len(words))
    return (firsts == np.arange(len(words))).cumsum()[firsts] - 1, list(known)


def number_rows(rows: Sequence[Sequence[str]]) -> Split:
    ids, words = number_words(list(chain.from_iterable(rows)))
    return Split(ids, bounds_of(rows), words.copy)

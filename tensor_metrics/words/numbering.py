"""Gives equal words equal IDs."""

import os
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.backend import host_loop
from ..support.ragged import Ints
from .texts import Texts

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

    @classmethod
    def of(cls, words: Texts) -> "Spellings":
        data = np.frombuffer(bytearray(words.string() + "\0" * SLACK, "utf-8", "surrogatepass"), np.uint8)
        later = _later_bytes(data)
        characters_before = later - np.arange(len(later))
        return cls(data, words.bounds + characters_before.searchsorted(words.bounds, "right"))

    def texts(self) -> Texts:
        """Each word as a text."""
        data = self.data[: self.starts[-1]]
        codes, _ = Texts.of([str(data.data, "utf-8", "surrogatepass")])
        return Texts(codes, self.starts - _later_bytes(data).searchsorted(self.starts))

    def strings(self) -> list[str]:
        return self.texts().strings()


def _later_bytes(utf8: NDArray[np.uint8]) -> Ints:
    """Where the bytes lie that are not the first of their character."""
    return (utf8 & 0xC0 == 0x80).nonzero()[0]


@host_loop
def _intern(
    data: NDArray[np.uint8],
    eight_bytes: Ints,
    starts: Ints,
    keys: Ints,
    buckets: NDArray[np.uint32],
    records: Ints,
    ids: Ints,
) -> int:
    """A hash table with chains. Known words count from 1, so that 0 ends a chain.

    Each new word moves to the front of `data` and `starts`, over words that have been read.
    """
    key0, key1, key2, key3, key4, key5 = keys[0], keys[1], keys[2], keys[3], keys[4], keys[5]
    count = end = 0
    for word in range(len(ids)):
        start, end = end, starts[word + 1]
        length = end - start
        kept = np.uint64(min(length, 16))
        head = eight_bytes[np.uint64(start)] & _MASKS[kept, 0]
        neck = eight_bytes[np.uint64(start + 8)] & _MASKS[kept, 1]
        code = ((head & _LOW) + key0) * ((head >> 32) + key1) + ((neck & _LOW) + key2) * ((neck >> 32) + key3)
        code += length * key4
        for offset in range(16, length, 8):
            more = eight_bytes[start + offset] & _MASKS[min(length - offset, 8), 0]
            code = (code >> 32) * key5 + ((more & _LOW) + key0) * ((more >> 32) + key1)
        bucket = np.uint64((code >> 32) & (len(buckets) - 1))
        known, last = np.uint64(buckets[bucket]), np.uint64(0)
        while known:
            differs = (records[known, _HEAD] ^ head) | (records[known, _NECK] ^ neck)
            differs |= records[known, _LENGTH] ^ length
            offset = 16
            while offset < length and not differs:
                more = eight_bytes[start + offset] ^ eight_bytes[starts[np.int64(known) - 1] + offset]
                differs = more & _MASKS[min(length - offset, 8), 0]
                offset += 8
            if not differs:
                break
            known, last = np.uint64(records[known, _NEXT]), known
        if not known:
            front = starts[count]
            if length <= 16 <= start - front:
                eight_bytes[np.uint64(front)], eight_bytes[np.uint64(front + 8)] = head, neck
            else:
                for offset in range(length):
                    data[np.uint64(front + offset)] = data[np.uint64(start + offset)]
            count += 1
            starts[count] = front + length
            known = np.uint64(count)
            records[known, _HEAD], records[known, _NECK] = head, neck
            records[known, _LENGTH], records[known, _NEXT] = length, 0
            if last:
                records[last, _NEXT] = count
            else:
                buckets[bucket] = count
        ids[word] = np.int64(known) - 1
    return count


def number_spellings(spellings: Spellings) -> tuple[Ints, Spellings]:
    """The ID of each word, in order of first appearance, and the word of each ID. Overwrites `spellings`."""
    data, starts = spellings
    total = len(starts) - 1
    eight_bytes: Ints = np.ndarray(len(data) - 7, np.int64, data, 0, (1,))
    buckets = np.zeros(1 << (total // 2).bit_length(), np.uint32)
    records, ids = np.empty((total + 1, 4), np.int64), np.empty(total, np.int64)
    with np.errstate(over="ignore"):  # The hash wraps around, of which NumPy warns when nothing is compiled.
        count = _intern(data, eight_bytes, starts, _KEYS, buckets, records, ids)
    return ids, Spellings(data, starts[: count + 1])


def number_words(words: Sequence[str]) -> tuple[Ints, list[str]]:
    """The ID of each word, and the word of each ID."""
    known: dict[str, int] = {}
    firsts = np.fromiter(map(known.setdefault, words, count()), np.int64, len(words))
    return (firsts == np.arange(len(words))).cumsum()[firsts] - 1, list(known)

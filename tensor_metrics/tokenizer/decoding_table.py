"""A table from token ID to bytes, and whether it can stand in for a tokenizer's `decode`.

Only this file uses private names of transformers' tokenizers. If one changes, `decode` itself is called.
"""

import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.backend import host_loop
from ..support.ragged import Ints, bounds_of
from ..words.texts import Texts

# What a row needs after the table: nothing, the tokenizer's last edits to the text, or its own decoding.
DONE, NEEDS_EDITS, NEEDS_TOKENIZER = range(3)
_NOT_UTF8 = b"\xff"
_SLACK = 16

# A byte-level token spells a printable byte as that character, and the others as U+0100 onwards.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + rank): byte for rank, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}


def byte_level_bytes(token: str) -> bytes | None:
    return bytes(map(_BYTE_OF.__getitem__, token)) if set(token) <= _BYTE_OF.keys() else None


def fallback_byte(token: str) -> bytes | None:
    return bytes.fromhex(token[3:5]) if re.fullmatch("<0x[0-9A-Fa-f]{2}>", token) else None


@host_loop
def _size_bound(ids: Ints, sizes: Ints) -> int:
    total, beyond = 0, len(sizes) - 1
    for token in ids:
        total += sizes[np.uint64(token if 0 <= token < beyond else beyond)]
    return total


@host_loop
def _concatenate(ids: Ints, bounds: Ints, starts: Ints, pieces: Ints, out: Ints, out_bounds: Ints) -> None:
    """`pieces` and `out` are views that reach eight bytes from any byte."""
    count = len(starts) // 2
    size = 0
    for row in range(len(bounds) - 1):
        form = count  # The offset of the first-token forms in `starts`; 0 after the first kept token.
        for at in range(bounds[row], bounds[row + 1]):
            token = ids[np.uint64(at)]
            if 0 <= token < count:
                start = starts[np.uint64(form + token)]
                length = starts[np.uint64(form + token + 1)] - start
                out[np.uint64(size)] = pieces[np.uint64(start)]
                out[np.uint64(size + 8)] = pieces[np.uint64(start + 8)]
                offset = 16
                while offset < length:
                    out[size + offset] = pieces[start + offset]
                    offset += 8
                size += length
                if form and starts[token + 1] > starts[token]:
                    form = 0
        out_bounds[row + 1] = size


@host_loop
def _read_utf8(
    data: NDArray[np.uint8],
    bounds: Ints,
    edited: NDArray[np.uint8],
    codes: NDArray[np.uint32],
    code_bounds: Ints,
    needs: Ints,
) -> int:
    count = 0
    for row in range(len(needs)):
        at, end = bounds[row], bounds[row + 1]
        need, previous = np.int64(DONE), np.int64(0)
        while at < end:
            code = np.int64(data[np.uint64(at)])
            at += 1
            if code < 0x80:
                need |= np.int64(edited[np.uint64(previous << 7 | code)])
                previous = code
            else:
                more = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
                broken = code < 0xC2 or code > 0xF4 or at + more > end
                code &= 0x3F >> more
                for offset in range(more):
                    byte = np.int64(data[np.uint64(at + offset)])
                    broken |= byte >> 6 != 2
                    code = code << 6 | (byte & 0x3F)
                overlong = code >> (5 * more + 1) == 0
                if broken or overlong or code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
                    need = np.int64(NEEDS_TOKENIZER)
                    break
                at += more
                previous = np.int64(0)
            codes[np.uint64(count)] = code
            count += 1
        needs[row], code_bounds[row + 1] = need, count
    return count


def _eight_bytes(data: NDArray[np.uint8]) -> Ints:
    return np.ndarray(len(data) - 7, np.int64, data, strides=(1,))


class Pieces(NamedTuple):
    """The bytes of each ID in two forms: inside a row, then as its first token. Skipped IDs have none."""

    data: NDArray[np.uint8]
    starts: Ints
    sizes: Ints
    """The longer of each ID's two forms, and then 0 for all other IDs."""
    edited: NDArray[np.uint8]
    """`NEEDS_EDITS` for each pair of ASCII characters that a later edit of the text may involve."""

    @classmethod
    def of(
        cls,
        backend: Any,
        count: int,
        anchor: int,
        raw_bytes: Callable[[str], bytes | None],
        special: Collection[int],
        irregular: Collection[int],
        edited_pairs: Collection[str],
    ) -> "Pieces":
        """Asks a `tokenizers.Tokenizer` for each ID's text, alone and after the ordinary token `anchor`.

        `irregular` IDs get bytes that are never valid, which leaves their rows to the tokenizer.
        """
        decode = backend.decode
        prefix = decode([anchor], True)
        inner, first = [], []
        for token in range(count):
            alone, following = decode([token], True), decode([anchor, token], True)[len(prefix) :]
            forms = following.encode(), alone.encode()
            if "\ufffd" in following and (raw := raw_bytes(backend.id_to_token(token))):
                forms = raw, raw
            # An empty token that is not skipped still keeps the next one from being first.
            if token in irregular or not (
                following or token in special or backend.id_to_token(token) is None
            ):
                forms = _NOT_UTF8, _NOT_UTF8
            inner.append(forms[0])
            first.append(forms[1])
        starts = bounds_of(inner + first)
        data = np.frombuffer(b"".join([*inner, *first, bytes(_SLACK)]), np.uint8).copy()
        edited = np.zeros(128 * 128, np.uint8)
        edited[[ord(pair[0]) << 7 | ord(pair[1]) for pair in edited_pairs]] = NEEDS_EDITS
        return cls(data, starts, np.append(np.diff(starts).reshape(2, count).max(0), 0), edited)

    def respelt(self, token: int, inner: bytes, first: bytes) -> "Pieces":
        """The same table, with these two forms of one token."""
        data, starts, sizes = self.data, self.starts.copy(), self.sizes.copy()
        for index, form in ((len(sizes) - 1 + token, first), (token, inner)):
            start, end = starts[index : index + 2]
            data = np.concatenate([data[:start], np.frombuffer(form, np.uint8), data[end:]])
            starts[index + 1 :] += len(form) - (end - start)
        sizes[token] = max(len(inner), len(first))
        return Pieces(data, starts, sizes, self.edited)

    def decode(self, ids: Ints, bounds: Ints) -> tuple[Texts, Ints]:
        """The texts, and what each still needs. One that is not valid UTF-8 needs the tokenizer."""
        data = np.empty(_size_bound(ids, self.sizes) + _SLACK, np.uint8)
        byte_bounds, code_bounds = np.zeros((2, len(bounds)), np.int64)
        _concatenate(ids, bounds, self.starts, _eight_bytes(self.data), _eight_bytes(data), byte_bounds)
        codes, needs = np.empty(byte_bounds[-1], np.uint32), np.empty(len(bounds) - 1, np.int64)
        count = _read_utf8(data, byte_bounds, self.edited, codes, code_bounds, needs)
        return Texts(codes[:count], code_bounds), needs


_METHODS = frozenset(
    (
        "decode",
        "_decode",
        "clean_up_tokenization",
        "_preprocess_token_ids",
        "_strip_prompt",
        "_filter_timestamp_ids",
    )
)
# The classes whose decoding is known, as transformers 5 and 4 name them.
_FAST = {
    "transformers.tokenization_utils_tokenizers.TokenizersBackend",
    "transformers.tokenization_utils_fast.PreTrainedTokenizerFast",
}
_WHISPER = {
    "transformers.models.whisper.tokenization_whisper.WhisperTokenizer",
    "transformers.models.whisper.tokenization_whisper_fast.WhisperTokenizerFast",
}
_KNOWN = {"transformers.tokenization_utils_base.PreTrainedTokenizerBase", *_FAST, *_WHISPER}
# Every phrase that `clean_up_tokenization` replaces has one of these pairs.
_CLEANED_PAIRS = (" .", " ?", " !", " ,", " '", "n'")


class _Lineage(NamedTuple):
    """What a tokenizer's class inherits from."""

    is_fast: bool
    is_whisper: bool
    namespaces: Sequence[tuple[Mapping[str, Any], str | None]]
    """The live attributes of each class, and its module's name if the class is known."""


@cache
def _lineage(kind: type) -> _Lineage:
    names = {owner: f"{owner.__module__}.{owner.__qualname__}" for owner in kind.__mro__[:-1]}
    namespaces = [
        (vars(owner), owner.__module__ if name in _KNOWN else None) for owner, name in names.items()
    ]
    return _Lineage(not _FAST.isdisjoint(names.values()), not _WHISPER.isdisjoint(names.values()), namespaces)


def _runs_known_code(tokenizer: Any, lineage: _Lineage) -> bool:
    """No subclass, patch or attribute has replaced a method that decoding goes through."""
    if not lineage.is_fast:
        return False
    for namespace, module in [(vars(tokenizer), None), *lineage.namespaces]:
        for name in _METHODS:
            if name in namespace:
                method = namespace[name]
                function = method.__func__ if type(method) is staticmethod else method
                if module is None or getattr(function, "__globals__", {}).get("__name__") != module:
                    return False
    return True


def merges_repeats(tokenizer: Any) -> bool:
    """Whether `decode` takes IDs for CTC frames, in which repeats merge unless the pad parts them."""
    decoder = getattr(getattr(tokenizer, "backend_tokenizer", None), "decoder", None)
    by_decoder = type(decoder).__name__ == "CTC" and tokenizer.pad_token_id is not None
    kind: type = type(tokenizer)
    return by_decoder or _groups_tokens(kind)


@cache
def _groups_tokens(kind: type) -> bool:
    decode = getattr(kind, "_decode", getattr(kind, "decode", None))
    return decode is not None and "group_tokens" in inspect.signature(decode).parameters


class TokenInventory(NamedTuple):
    """The part of a vocabulary that can change. Reading it takes as long as decoding the added tokens."""

    size: int
    added: dict[int, bool]
    """Whether each added token is special."""


class DecodingSetup(NamedTuple):
    """All that a tokenizer's decoding depends on, apart from its `tokens`. Cheap to read and compare."""

    backend: Any
    decoder: bytes
    cleans_up: bool
    whisper: bool

    @classmethod
    def of(cls, tokenizer: Any) -> "DecodingSetup | None":
        kind: type = type(tokenizer)
        if not _runs_known_code(tokenizer, lineage := _lineage(kind)):
            return None
        backend = tokenizer.backend_tokenizer
        try:
            decoder = b"null" if backend.decoder is None else backend.decoder.__getstate__()
        except Exception:  # A decoder written in Python cannot describe itself, and raises a bare Exception.
            return None
        cleans_up = tokenizer.clean_up_tokenization_spaces and (
            type(backend.model).__name__ != "BPE"
            # Versions that lack this option clean up after BPE too.
            or getattr(
                tokenizer, "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output", True
            )
        )
        return cls(backend, decoder, bool(cleans_up), lineage.is_whisper)

    def tokens(self) -> TokenInventory:
        added = self.backend.get_added_tokens_decoder()
        return TokenInventory(
            self.backend.get_vocab_size(False), {key: token.special for key, token in added.items()}
        )

    def irregular_ids(self) -> set[int]:
        """A row with one of these needs the tokenizer itself: Whisper drops the prompt that it opens."""
        return {self.backend.token_to_id("<|startofprev|>")} - {None} if self.whisper else set()

    def pieces(self, added: dict[int, bool]) -> Pieces | None:
        raw_bytes = _raw_bytes_for(json.loads(self.decoder))
        ids = self.backend.get_vocab(True)
        count = max([*ids.values(), *added], default=0) + 1
        plain = (
            ids[token] for token in ids if token.isascii() and token.isalnum() and ids[token] not in added
        )
        anchor = min(plain, default=None)
        if raw_bytes is None or anchor is None or count > 2 * len(ids):
            return None
        pairs = _CLEANED_PAIRS * self.cleans_up + ("<|",) * self.whisper
        special = {token_id for token_id, is_special in added.items() if is_special}
        return Pieces.of(self.backend, count, anchor, raw_bytes, special, self.irregular_ids(), pairs)

    def edit(self, tokenizer: Any, text: str) -> str:
        """What `decode` does to the joined pieces."""
        text = tokenizer.clean_up_tokenization(text) if self.cleans_up else text
        return tokenizer._filter_timestamp_ids(text) if self.whisper and "<|" in text else text


def _raw_bytes_for(decoder: dict[str, Any] | None) -> Callable[[str], bytes | None] | None:
    """A function that gives the raw bytes of a token that is only part of a character.

    None if a table cannot replace the decoder, because a token's text depends on more than whether it
    comes first. CTC's decoder, which merges repeats, is an example.
    """
    steps = decoder.get("decoders", [decoder]) if decoder else []
    kinds = [step["type"] for step in steps]
    if kinds in ([], ["Metaspace"], ["WordPiece"]):
        return lambda token: None
    if kinds == ["ByteLevel"]:
        return byte_level_bytes
    if kinds[:3] == ["Replace", "ByteFallback", "Fuse"] and steps[0]["pattern"] == {"String": "▁"}:
        strips_one_space = [{"type": "Strip", "content": " ", "start": 1, "stop": 0}]
        return fallback_byte if steps[0]["content"] == " " and steps[3:] in ([], strips_one_space) else None
    return None

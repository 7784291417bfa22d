"""Works out whether a table can stand in for a tokenizer's `decode`, from the code and parts that it runs.

Only this file uses private names of transformers' tokenizers. If one changes, `decode` itself is called.
"""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from .pieces import Pieces, byte_level_bytes, fallback_byte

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


class Tokens(NamedTuple):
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

    def tokens(self) -> Tokens:
        added = self.backend.get_added_tokens_decoder()
        return Tokens(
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

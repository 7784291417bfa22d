"""Works out whether a table can stand in for a tokenizer's `decode`, from the code and parts that it runs."""

import inspect
import json
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from .pieces import Pieces, byte_level_bytes, fallback_byte

_METHODS = (
    "decode",
    "_decode",
    "clean_up_tokenization",
    "_preprocess_token_ids",
    "_strip_prompt",
    "_filter_timestamp_ids",
)
_BASE = "transformers.tokenization_utils_base", "PreTrainedTokenizerBase"
_FAST = "transformers.tokenization_utils_tokenizers", "TokenizersBackend"
_WHISPER = "transformers.models.whisper.tokenization_whisper", "WhisperTokenizer"
# Every phrase that `clean_up_tokenization` replaces has one of these pairs.
_CLEANED_PAIRS = (" .", " ?", " !", " ,", " '", "n'")


def _loaded(module: str, name: str) -> Any:
    """A class of transformers, if it has been imported. Otherwise no tokenizer can be an instance of it."""
    return getattr(sys.modules.get(module), name, ())


def _runs_known_code(tokenizer: Any) -> bool:
    """No subclass, patch or attribute has replaced a method that decoding goes through."""
    if not isinstance(tokenizer, _loaded(*_FAST)) or not vars(tokenizer).keys().isdisjoint(_METHODS):
        return False
    known = [_loaded(*place) for place in (_BASE, _FAST, _WHISPER)]
    return all(
        owner in known and getattr(vars(owner)[name], "__globals__", {}).get("__name__") == owner.__module__
        for owner in type(tokenizer).__mro__
        for name in vars(owner).keys() & _METHODS
    )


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


class DecodingSetup(NamedTuple):
    """All that a tokenizer's decoding depends on. Cheap to read and compare, to detect a change."""

    backend: Any
    size: int
    added: dict[int, bool]
    """Whether each added token is special."""
    decoder: bytes
    cleans_up: bool
    whisper: bool

    @classmethod
    def of(cls, tokenizer: Any) -> "DecodingSetup | None":
        if not _runs_known_code(tokenizer):
            return None
        backend = tokenizer.backend_tokenizer
        try:
            decoder = b"null" if backend.decoder is None else backend.decoder.__getstate__()
        except Exception:  # A decoder written in Python cannot describe itself, and raises a bare Exception.
            return None
        forced = getattr(
            tokenizer, "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output", True
        )
        is_bpe = isinstance(backend.model, sys.modules["tokenizers"].models.BPE)
        return cls(
            backend,
            backend.get_vocab_size(False),
            {token_id: token.special for token_id, token in backend.get_added_tokens_decoder().items()},
            decoder,
            bool(tokenizer.clean_up_tokenization_spaces and (forced or not is_bpe)),
            isinstance(tokenizer, _loaded(*_WHISPER)),
        )

    def pieces(self) -> Pieces | None:
        raw_bytes = _raw_bytes_for(json.loads(self.decoder))
        ids = self.backend.get_vocab(True)
        count = max([*ids.values(), *self.added], default=0) + 1
        plain = (
            ids[token]
            for token in ids
            if token.isascii() and token.isalnum() and ids[token] not in self.added
        )
        anchor = min(plain, default=None)
        if raw_bytes is None or anchor is None or count > 2 * len(ids):
            return None
        # Whisper drops the prompt that this token opens.
        irregular = [ids.get("<|startofprev|>", -1)] if self.whisper else []
        pairs = _CLEANED_PAIRS * self.cleans_up + ("<|",) * self.whisper
        special = {token_id for token_id, is_special in self.added.items() if is_special}
        return Pieces.of(self.backend, count, anchor, raw_bytes, special, irregular, pairs)

    def edit(self, tokenizer: Any, text: str) -> str:
        """What `decode` does to the joined pieces."""
        text = tokenizer.clean_up_tokenization(text) if self.cleans_up else text
        return tokenizer._filter_timestamp_ids(text) if self.whisper else text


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

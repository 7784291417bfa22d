"""Finds the Hugging Face tokenizer that `tokenizer=` stands for, and notices when it changes."""

from collections.abc import Mapping
from functools import lru_cache
from os import PathLike, fspath, scandir
from os.path import isdir
from typing import Any

from ..words.splitting import SPLITTER_NAMES
from .decoder_spaces import spacing_setup

_WATCHED = ("special_tokens_map", "all_special_tokens", "chat_template")
_WATCHED_IN_A_PROCESSOR = ("tokenizer", "chat_template", "decoder_type")


def instance_of(tokenizer: Any) -> Any:
    """The object that a Hugging Face Hub name or a folder stands for. Anything else as it is."""
    if isinstance(tokenizer, str) and tokenizer in SPLITTER_NAMES:
        raise ValueError(
            f"tokenizer={tokenizer!r} names a way to split text; pass tokenize={tokenizer!r}. "
            "tokenizer= is the Hugging Face tokenizer that made the token IDs."
        )
    if isinstance(tokenizer, str | PathLike):
        files = scandir(fspath(tokenizer)) if isdir(tokenizer) else ()
        return _from_pretrained(
            fspath(tokenizer), max((each.stat().st_mtime_ns for each in files), default=0)
        )
    return tokenizer


def loaded(tokenizer: Any) -> Any:
    """The Hugging Face tokenizer that a name, a folder, a processor or mistral-common's own stands for."""
    tokenizer = instance_of(tokenizer)
    if _is_tokenizer(tokenizer):
        return tokenizer
    if is_processor(tokenizer):
        return tokenizer.tokenizer
    if type(tokenizer).__module__.startswith("mistral_common."):
        pieces = getattr(tokenizer, "instruct_tokenizer", tokenizer)
        return _mistral_backend(getattr(pieces, "tokenizer", pieces).file_path)
    raise TypeError(
        f"tokenizer is a {type(tokenizer).__name__}; expected a Hugging Face tokenizer or processor, or a "
        "tokenizer's name or folder. Otherwise pass pad_token_id= and eos_token_id=. A function that splits "
        "text goes in tokenize=."
    )


def _is_tokenizer(value: Any) -> bool:
    return hasattr(type(value), "added_tokens_decoder") or hasattr(value, "all_special_ids")


def is_processor(value: Any) -> bool:
    return not _is_tokenizer(value) and _is_tokenizer(getattr(value, "tokenizer", None))


@lru_cache(maxsize=8)
def _from_pretrained(name: str, changed_at: int) -> Any:
    """`changed_at` is only a cache key, so that a rewritten folder is loaded again."""
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name)
    except OSError as error:
        raise OSError(
            f"tokenizer={name!r} cannot be loaded as a Hugging Face tokenizer. Note that a reward's first "
            "argument is its tokenizer: pass other options by name, as in rouge_key= or column=."
        ) from error


@lru_cache(maxsize=8)
def _mistral_backend(path: PathLike[str]) -> Any:
    from transformers import MistralCommonBackend

    return MistralCommonBackend(path)


def added_tokens(tokenizer: Any) -> Mapping[int, Any]:
    # In the tokenizer that wraps mistral-common's, this is a method that only raises.
    added = getattr(tokenizer, "added_tokens_decoder", {})
    return added if isinstance(added, Mapping) else {}


class TokenizerWatch:
    """Tells whether a tokenizer has changed, since users set its pad token and add tokens at any time."""

    def __init__(self, given: Any) -> None:
        self._given, self._tokenizer = instance_of(given), loaded(given)
        # Listing Whisper's 1,600 added tokens would cost five times as much as scoring a small batch.
        self._lists_added = len(added_tokens(self._tokenizer)) <= 256
        self._in_processor = _WATCHED_IN_A_PROCESSOR if is_processor(self._given) else ()
        self._seen = self._look()

    def _look(self) -> tuple[Any, ...]:
        tokenizer = self._tokenizer
        added = added_tokens(tokenizer) if self._lists_added else {}
        return (
            len(tokenizer) if hasattr(tokenizer, "__len__") else None,
            [token for token, each in added.items() if each.special],
            spacing_setup(tokenizer),
            *(_frozen(getattr(tokenizer, name, None)) for name in _WATCHED),
            *(_frozen(getattr(self._given, name, None)) for name in self._in_processor),
        )

    def has_changed(self) -> bool:
        return self._look() != self._seen


def _frozen(value: Any) -> Any:
    """A copy of a dict, such as one of named chat templates, which could be changed in place."""
    return value.copy() if type(value) is dict else value

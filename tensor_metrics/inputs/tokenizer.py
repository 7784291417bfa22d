"""What is read from a Hugging Face tokenizer."""

from functools import lru_cache
from os import PathLike, fspath, scandir
from os.path import isdir
from typing import Any, NamedTuple

from .text import SPLITTER_NAMES

_WATCHED = ("special_tokens_map", "all_special_tokens", "chat_template")


class SpecialIds(NamedTuple):
    eos: Any
    pad: Any
    bos: Any
    unknown: Any
    flagged: tuple[int, ...]
    """The IDs that are flagged as special, which `decode(skip_special_tokens=True)` skips."""
    silent: tuple[int, ...]
    """The IDs that decoding skips although they are not flagged, such as Whisper's timestamps."""
    turn_gaps: tuple[int, ...] | None
    """The line breaks that a chat template puts after an EOS, or None without a template."""


def loaded(tokenizer: Any) -> Any:
    """Load a tokenizer from its Hugging Face Hub name or its folder. An instance is only checked."""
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
    if not hasattr(type(tokenizer), "added_tokens_decoder") and not hasattr(tokenizer, "all_special_ids"):
        raise TypeError(
            f"tokenizer is a {type(tokenizer).__name__}; expected a Hugging Face tokenizer (of a processor, "
            "pass its .tokenizer), its name or its folder. Otherwise pass pad_token_id= and eos_token_id=. "
            "A function that splits text goes in tokenize=."
        )
    return tokenizer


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


def special_ids(tokenizer: Any) -> SpecialIds:
    added = getattr(tokenizer, "added_tokens_decoder", {})
    if getattr(tokenizer, "is_fast", False):
        flagged = [token for token, each in added.items() if each.special]
    else:
        flagged = tokenizer.all_special_ids
    named = (getattr(tokenizer, f"{name}_token_id", None) for name in ("eos", "pad", "bos", "unk"))
    others = tuple(added.keys() - flagged)
    gaps = _line_breaks(tokenizer) if getattr(tokenizer, "chat_template", None) else None
    return SpecialIds._make((*named, tuple(flagged), _silent(tokenizer, others) if others else (), gaps))


class TokenizerWatch:
    """Tells whether a tokenizer has changed, since users set its pad token and add tokens at any time."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        # Listing Whisper's 1,600 added tokens would cost five times as much as scoring a small batch.
        self._lists_added = len(getattr(tokenizer, "added_tokens_decoder", ())) <= 256
        self._seen = self._look()

    def _look(self) -> tuple[Any, ...]:
        tokenizer = self._tokenizer
        added = getattr(tokenizer, "added_tokens_decoder", {}) if self._lists_added else {}
        return (
            len(tokenizer) if hasattr(tokenizer, "__len__") else None,
            [token for token, each in added.items() if each.special],
            *(getattr(tokenizer, name, None) for name in _WATCHED),
        )

    def has_changed(self) -> bool:
        return self._look() != self._seen


def encoded(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    return tokenizer(texts, add_special_tokens=False, return_attention_mask=False, verbose=False)["input_ids"]


@lru_cache(maxsize=8)
def _silent(tokenizer: Any, tokens: tuple[int, ...]) -> tuple[int, ...]:
    """The `tokens` that decode to nothing. Each is tried between two words, as decoders strip the ends."""
    before, after = encoded(tokenizer, ["a", "b"])
    rows = [before + after, *([*before, token, *after] for token in tokens)]
    without, *texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
    silent = [token for token, text in zip(tokens, texts, strict=True) if text == without]
    # A decoder that collapses white space hides an added line break, which is a token all the same.
    return tuple(token for token in silent if tokenizer.convert_ids_to_tokens(token).strip())


@lru_cache(maxsize=8)
def _line_breaks(tokenizer: Any) -> tuple[int, ...]:
    return tuple({token for row in encoded(tokenizer, ["\n", "\n\n", "\r\n", " "]) for token in row})


def has_line_break(tokenizer: Any) -> bool:
    return "\n" in tokenizer.decode(encoded(tokenizer, ["a\nb"])[0], skip_special_tokens=True)


def token_texts(tokenizer: Any) -> list[str]:
    return list(tokenizer.batch_decode([[token] for token in range(len(tokenizer))]))

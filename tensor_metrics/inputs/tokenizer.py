"""What is read from a Hugging Face tokenizer."""

from collections.abc import Mapping
from functools import lru_cache
from os import PathLike, fspath, scandir
from os.path import isdir
from typing import Any, NamedTuple

from .chat_template import ChatTurns, chat_turns, encoded
from .decoder_spaces import spacing_setup
from .reasoning import MARKERS
from .text import SPLITTER_NAMES
from .text.decoding_setup import merges_repeats

_WATCHED = ("special_tokens_map", "all_special_tokens", "chat_template")
_WATCHED_IN_A_PROCESSOR = ("tokenizer", "chat_template", "decoder_type")


class SpecialIds(NamedTuple):
    eos: Any
    pad: Any
    bos: Any
    unknown: Any
    word_delimiter: int | None
    """The token that stands for a space in a CTC tokenizer, which flags it as special yet decodes it."""
    flagged: tuple[int, ...]
    """The IDs that are flagged as special, which `decode(skip_special_tokens=True)` skips."""
    silent: tuple[int, ...]
    """The IDs that decoding skips although they are not flagged, such as Whisper's timestamps."""
    markers: tuple[tuple[int, str], ...]
    """The ID and the text of each flagged token that marks reasoning."""
    chat: ChatTurns | None
    gives_frames: bool | None
    """Whether the tokenizer's models are CTC models. None if only some are."""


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


def _added_tokens(tokenizer: Any) -> Mapping[int, Any]:
    # In the tokenizer that wraps mistral-common's, this is a method that only raises.
    added = getattr(tokenizer, "added_tokens_decoder", {})
    return added if isinstance(added, Mapping) else {}


def special_ids(tokenizer: Any, processor: Any = None) -> SpecialIds:
    """`processor` is the one that holds the tokenizer, if the user passed that."""
    added = _added_tokens(tokenizer)
    template = getattr(processor, "chat_template", None) or getattr(tokenizer, "chat_template", None)
    if getattr(tokenizer, "is_fast", False):
        texts = {token: each.content for token, each in added.items() if each.special}
        flagged = list(texts)
    else:
        flagged = tokenizer.all_special_ids
        texts = dict(zip(flagged, getattr(tokenizer, "all_special_tokens", ()), strict=False))
    others = tuple(added.keys() - flagged)
    texts |= {token: added[token].content for token in others} if template else {}
    is_for_speech = merges_repeats(tokenizer)
    eos, pad, bos, unknown = (
        getattr(tokenizer, f"{it}_token_id", None) for it in ("eos", "pad", "bos", "unk")
    )
    return SpecialIds(
        eos,
        pad,
        bos,
        unknown,
        word_delimiter=getattr(tokenizer, "word_delimiter_token_id", None) if is_for_speech else None,
        flagged=tuple(flagged),
        silent=_silent(tokenizer, others) if others else (),
        markers=tuple((token, texts[token]) for token in flagged if texts.get(token) in MARKERS),
        chat=chat_turns(tokenizer, template, texts),
        gives_frames=is_for_speech and _gives_frames(tokenizer, processor),
    )


def spelt_filler(tokenizer: Any, chat: ChatTurns | None) -> tuple[str, ...]:
    """Padding, the BOS and the ends of a row, as decoding spells them. A plain word never counts as one."""
    tokens = [getattr(tokenizer, f"{name}_token", None) for name in ("pad", "bos", "eos")]
    tokens += [tokenizer.decode([token]) for token in chat.end] if chat else []
    return tuple(dict.fromkeys(each for each in tokens if isinstance(each, str) and each[:1] in ("<", "[")))


def _gives_frames(tokenizer: Any, processor: Any) -> bool | None:
    if decoder := getattr(processor, "decoder_type", None):
        return decoder == "ctc"
    serves_transducers = any(each.__name__.startswith("Parakeet") for each in type(tokenizer).__mro__)
    return None if serves_transducers else True


class TokenizerWatch:
    """Tells whether a tokenizer has changed, since users set its pad token and add tokens at any time."""

    def __init__(self, given: Any) -> None:
        self._given, self._tokenizer = instance_of(given), loaded(given)
        # Listing Whisper's 1,600 added tokens would cost five times as much as scoring a small batch.
        self._lists_added = len(_added_tokens(self._tokenizer)) <= 256
        self._in_processor = _WATCHED_IN_A_PROCESSOR if is_processor(self._given) else ()
        self._seen = self._look()

    def _look(self) -> tuple[Any, ...]:
        tokenizer = self._tokenizer
        added = _added_tokens(tokenizer) if self._lists_added else {}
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


@lru_cache(maxsize=8)
def _silent(tokenizer: Any, tokens: tuple[int, ...]) -> tuple[int, ...]:
    """The `tokens` that decode to nothing. Each is tried between two words, as decoders strip the ends."""
    before, after = encoded(tokenizer, ["a", "b"])
    rows = [before + after, *([*before, token, *after] for token in tokens)]
    without, *texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
    silent = [token for token, text in zip(tokens, texts, strict=True) if text == without]
    # A decoder that collapses white space hides an added line break, which is a token all the same.
    return tuple(token for token in silent if tokenizer.convert_ids_to_tokens(token).strip())


def has_line_break(tokenizer: Any) -> bool:
    return "\n" in tokenizer.decode(encoded(tokenizer, ["a\nb"])[0], skip_special_tokens=True)


def token_texts(tokenizer: Any) -> list[str]:
    return list(tokenizer.batch_decode([[token] for token in range(len(tokenizer))]))

"""What is read from a Hugging Face tokenizer."""

from functools import lru_cache
from typing import Any, NamedTuple

from .chat_template import ChatTurns, chat_turns, encoded
from .decoding_table import merges_repeats
from .loading import added_tokens
from .reasoning import MARKERS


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


def special_ids(tokenizer: Any, processor: Any = None) -> SpecialIds:
    """`processor` is the one that holds the tokenizer, if the user passed that."""
    added = added_tokens(tokenizer)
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

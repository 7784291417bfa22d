"""What is read from a Hugging Face tokenizer."""

from typing import Any, NamedTuple


class SpecialIds(NamedTuple):
    eos: Any
    pad: Any
    bos: Any
    unknown: Any
    skipped: tuple[int, ...]
    """All that `decode(skip_special_tokens=True)` skips."""


def _checked(tokenizer: Any) -> Any:
    if not hasattr(type(tokenizer), "added_tokens_decoder") and not hasattr(tokenizer, "all_special_ids"):
        raise TypeError(
            f"tokenizer is a {type(tokenizer).__name__}; expected a Hugging Face tokenizer (of a "
            "processor, pass its .tokenizer). Otherwise pass pad_token_id= and eos_token_id=."
        )
    return tokenizer


def special_ids(tokenizer: Any) -> SpecialIds:
    """Read on every call: users set the pad token and add special tokens at any time."""
    if getattr(_checked(tokenizer), "is_fast", False):
        skipped = [token for token, added in tokenizer.added_tokens_decoder.items() if added.special]
    else:
        skipped = tokenizer.all_special_ids
    named = (getattr(tokenizer, f"{name}_token_id", None) for name in ("eos", "pad", "bos", "unk"))
    return SpecialIds._make((*named, tuple(skipped)))


def token_texts(tokenizer: Any) -> list[str]:
    return list(_checked(tokenizer).batch_decode([[token] for token in range(len(tokenizer))]))

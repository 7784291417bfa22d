"""Spaces that only a decoder added. BERT's puts them around Chinese characters and punctuation."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ..support.ragged import trimmed
from ..words.texts import WRONG_MARK, Texts
from .chat_template import encoded
from .decoding_table import merges_repeats

_NOT_ASKED, _JOINED, _ISOLATED = range(3)
_WHITE_SPACE = [code for code in range(0x3001) if chr(code).isspace()]
_INSIDE_WORDS = list(map(ord, "'\N{RIGHT SINGLE QUOTATION MARK}-"))
_DIGITS = list(map(ord, "0123456789"))


class DecoderSpaces:
    """Knows which characters a tokenizer isolates, by asking it about each one once."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._kinds = np.zeros(WRONG_MARK + 1, np.int8)
        # A tokenizer refuses surrogates.
        self._kinds[0xD800:0xE000] = self._kinds[WRONG_MARK] = _JOINED

    def __reduce__(self) -> tuple[Any, ...]:
        return decoder_spaces, (self._tokenizer,)

    def __call__(self, texts: Texts, normalize: Callable[[Texts], Texts] | None) -> Texts:
        """The normalized texts, which are the same whatever white space lay beside isolated characters."""
        texts = self._removed(texts)
        return self._removed(normalize(self._respaced(texts))) if normalize else texts

    def _respaced(self, texts: Texts) -> Texts:
        """With a space after each run of isolated characters, so that deleting the run joins no words.

        A lone apostrophe or hyphen gets none, and neither does a lone character between digits.
        """
        codes, bounds = trimmed(*texts, np.uint32)
        isolated = self._is_isolated(codes) & ~np.isin(codes, _WHITE_SPACE)
        ends = np.setdiff1d((isolated[:-1] & ~isolated[1:]).nonzero()[0] + 1, bounds)
        is_lone = ~isolated[ends - 2] & ~np.isin(ends - 1, bounds)
        in_number = np.isin(codes[ends - 2], _DIGITS) & np.isin(codes[ends], _DIGITS)
        ends = ends[~(is_lone & (np.isin(codes[ends - 1], _INSIDE_WORDS) | in_number))]
        return Texts(np.insert(codes, ends, ord(" ")), bounds + ends.searchsorted(bounds))

    def _removed(self, texts: Texts) -> Texts:
        """Without the white space beside isolated characters: decoding cannot tell whether it was there."""
        codes, bounds = trimmed(*texts, np.uint32)
        is_space = np.isin(codes, _WHITE_SPACE, kind="table")
        spaces, others = is_space.nonzero()[0], (~is_space).nonzero()[0]
        if not len(spaces) or not len(others):
            return texts
        rows, following = bounds.searchsorted(spaces, "right") - 1, spaces - np.arange(len(spaces))
        neighbours = others.take([following - 1, following], mode="clip")
        in_row = (bounds[rows] <= neighbours) & (neighbours < bounds[rows + 1])
        added = spaces[(in_row & self._is_isolated(codes[neighbours])).any(0)]
        return Texts(np.delete(codes, added), bounds - added.searchsorted(bounds))

    def _is_isolated(self, codes: Any) -> Any:
        if new := np.unique(codes[self._kinds[codes] == _NOT_ASKED]).tolist():
            spaced = [" " in text for text in _round_trips(self._tokenizer, "".join(map(chr, new)))]
            self._kinds[new] = np.where(spaced, _ISOLATED, _JOINED)
        return self._kinds[codes] == _ISOLATED


def _round_trips(tokenizer: Any, characters: str) -> list[str]:
    """What decoding makes of each character between two letters."""
    rows = encoded(tokenizer, [f"a{character}a" for character in characters])
    return [tokenizer.decode(row, clean_up_tokenization_spaces=False).strip() for row in rows]


def spacing_setup(tokenizer: Any) -> tuple[Any, ...]:
    """The parts of a tokenizer that decide where it adds spaces. Cheap to read, to detect a change."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        return ()
    isolates_chinese = getattr(backend.normalizer, "handle_chinese_chars", None)
    return type(backend.pre_tokenizer), type(backend.decoder), isolates_chinese


def decoder_spaces(tokenizer: Any) -> DecoderSpaces | None:
    """None for most tokenizers, which give back the spaces that they were given."""
    return None if merges_repeats(tokenizer) else _probed(tokenizer, spacing_setup(tokenizer))


@lru_cache(maxsize=8)
def _probed(tokenizer: Any, setup: tuple[Any, ...]) -> DecoderSpaces | None:
    """`setup` is only a cache key. A probe that comes back as the unknown token shows nothing."""
    probes = "-,中"
    pairs = zip(probes, _round_trips(tokenizer, probes), strict=True)
    isolates = any(f" {probe} " in text for probe, text in pairs)
    return DecoderSpaces(tokenizer) if isolates else None

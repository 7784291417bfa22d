"""From texts to rows of numbered words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, repeat
from string import punctuation
from typing import Any

import numpy as np

from ..support.checks import flag, one_of, optional_callable
from ..support.ragged import Ints, Seams, bounds_of, cut, cut_before, trimmed
from .alphabet import alphabet_of
from .normalizers import NORMALIZERS
from .numbering import Spellings, number_spellings, number_words
from .schemes import CHRF_CHARACTERS, CHRF_CHARACTERS_AND_SPACES, CHRF_WORDS, EARLIER_SCHEMES, SCHEMES
from .stemming import stemmed, stems_of
from .texts import BREAK_ID, WRONG_ID, WRONG_MARK, Split, Texts

_INTERNAL_NAMES = CHRF_CHARACTERS, CHRF_CHARACTERS_AND_SPACES, CHRF_WORDS, *EARLIER_SCHEMES
_OWN_NAMES = [name for name in SCHEMES if name not in _INTERNAL_NAMES]
_SACREBLEU_NAMES = ["ja-mecab", "ko-mecab", "spm", "flores101", "flores200", "spBLEU-1K"]
SPLITTER_NAMES = _OWN_NAMES + _SACREBLEU_NAMES
_LINE_BREAK = ord("\n")
SHORTEST_STEMMED = 4
# Takes out the spaces that a decoder added. It is given the normalizer, which must run between its steps.
Spaces = Callable[[Texts, Callable[[Texts], Texts] | None], Texts] | None


@dataclass(frozen=True)
class Splitting:
    """How texts become words: sentences are found, then normalized, lowercased, tokenized and stemmed.

    A token that teacher forcing got wrong cuts its text in two, and each part is processed by itself.
    """

    tokenize: str | Callable[[str], list[str]]
    normalize: str | Callable[[str], str] | None = None
    lowercase: bool = False
    use_stemmer: bool = False
    """As in rouge-score: Porter's stem of each token of more than three characters."""
    sentences: bool | Callable[[str], list[str]] = False
    """Put `BREAK_ID` between the lines of a text, or between the sentences that a callable finds."""

    def __post_init__(self) -> None:
        _check_tokenize(self.tokenize)
        if isinstance(self.normalize, str):
            one_of("normalize", self.normalize, NORMALIZERS)
        else:
            optional_callable("normalize", self.normalize, "string to string")
        if not isinstance(self.sentences, bool):
            optional_callable("split_sentences", self.sentences, "text to sentences, such as sent_tokenize")
        flag("lowercase", self.lowercase)
        flag("use_stemmer", self.use_stemmer)

    def __hash__(self) -> int:
        # The callables are left to ==, since one may be unhashable.
        return hash((callable(self.tokenize) or self.tokenize, self.lowercase, self.use_stemmer))

    @property
    def breaks_keep_words(self) -> bool:
        """Whether the split with sentences, less its `BREAK_ID`s, is always the split without them."""
        line_break_is_a_gap = self.tokenize in ("none", "words", "rouge-score", CHRF_CHARACTERS, CHRF_WORDS)
        return line_break_is_a_gap and self.normalize is None and not callable(self.sentences)

    def split(self, texts: Texts, spaces: Spaces = None) -> Split:
        codes, bounds = trimmed(*texts, np.uint32)
        cuts = codes >= WRONG_MARK
        if self.sentences is True:
            cuts |= codes == _LINE_BREAK
        at = cuts.nonzero()[0]
        if not len(at):
            return self._split_parts(Texts(codes, bounds), at, spaces)
        wrong = codes[at] != _LINE_BREAK
        if self.breaks_keep_words and not wrong.any():
            bounds, seams = cut_before(bounds, at)  # The splitter skips line breaks, so no copy is needed.
        else:
            codes, bounds, seams = cut(codes, bounds, at)
        ids, bounds, words = self._split_parts(Texts(codes, bounds), seams.after[wrong], spaces)
        return Split(*seams.join(ids, bounds, np.where(wrong, WRONG_ID, BREAK_ID)), words)

    def _split_parts(self, parts: Texts, after_wrong: Ints, spaces: Spaces) -> Split:
        """`after_wrong` lists the parts that follow a wrong token."""
        if not callable(self.sentences):
            return self._split_sentences(parts, after_wrong, spaces)
        found = [_strings_from("split_sentences", self.sentences(text)) or [""] for text in parts.strings()]
        seams, sentences = Seams.between(found), Texts.of(list(chain.from_iterable(found)))
        ids, bounds, words = self._split_sentences(sentences, seams.first[after_wrong], spaces)
        return Split(*seams.join(ids, bounds, BREAK_ID), words)

    def _split_sentences(self, texts: Texts, after_wrong: Ints, spaces: Spaces) -> Split:
        if spaces:
            texts = spaces(texts, self._normalize if self.normalize else None)
        elif self.normalize is not None:
            texts = self._normalize(texts)
        if callable(self.tokenize) or self.tokenize not in SCHEMES:
            return self._split_by_function(texts)
        scheme = SCHEMES[self.tokenize]
        alphabet = alphabet_of(scheme, self.lowercase)
        if scheme.by_character:
            strip = np.full(len(texts.bounds), self.tokenize == "characters")
            strip[after_wrong] = False
            return alphabet.list_characters(texts, self.tokenize != CHRF_CHARACTERS, strip)
        spellings, bounds = alphabet.spell_words(texts)
        if self.tokenize == CHRF_WORDS:
            spellings, bounds = _shed_punctuation(spellings, bounds)
        ids, words = number_spellings(spellings)
        if self.use_stemmer:
            stem_ids, words = number_spellings(Spellings.of(stemmed(words.texts(), SHORTEST_STEMMED)))
            ids = stem_ids[ids]
        return Split(ids, bounds, words.strings)

    def _normalize(self, texts: Texts) -> Texts:
        if callable(self.normalize):
            return Texts.of([_normalized(self.normalize(text)) for text in texts.strings()])
        return NORMALIZERS[str(self.normalize)](texts)

    def _split_by_function(self, texts: Texts) -> Split:
        tokenize = self.tokenize if callable(self.tokenize) else _sacrebleu_tokenizer(self.tokenize)
        strings = map(str.lower, texts.strings()) if self.lowercase else texts.strings()
        rows = [_strings_from("tokenize", tokenize(text)) for text in strings]
        ids, words = number_words(list(chain.from_iterable(rows)))
        if self.use_stemmer:
            stem_ids, words = number_words(stems_of(words, SHORTEST_STEMMED))
            ids = stem_ids[ids]
        return Split(ids, bounds_of(rows), words.copy)


@cache
def _sacrebleu_tokenizer(name: str) -> Callable[[str], list[str]]:
    """Cached here and not in a `Splitting`, because some of sacreBLEU's tokenizers cannot be pickled."""
    try:
        from sacrebleu.metrics import BLEU
    except ImportError as error:
        raise ImportError(
            f"tokenize={name!r} is one of sacreBLEU's tokenizers: pip install sacrebleu"
        ) from error
    tokenizer = BLEU(tokenize=name).tokenizer
    return lambda text: tokenizer(text.rstrip()).split()


def _check_tokenize(tokenize: Any) -> None:
    if hasattr(tokenize, "encode") and hasattr(tokenize, "decode"):
        raise TypeError(
            f"tokenize= was given a {type(tokenize).__name__}, which belongs in tokenizer=. "
            "tokenize= says how text is split into words, such as '13a'."
        )
    if not callable(tokenize) and not (isinstance(tokenize, str) and tokenize in SCHEMES):
        _sacrebleu_tokenizer(one_of("tokenize", tokenize, SPLITTER_NAMES))


def _normalized(result: Any) -> str:
    if not isinstance(result, str):
        raise TypeError(f"normalize returned {result!r:.60}; it must return a string.")
    return result


def _strings_from(option: str, result: Any) -> Sequence[str]:
    listed = isinstance(result, list) or (
        isinstance(result, Sequence) and not isinstance(result, str | bytes)
    )
    if not listed or not all(map(isinstance, result, repeat(str))):
        raise TypeError(f"{option} returned {result!r:.60}; it must return a list of strings.")
    return result


_IS_PUNCTUATION = np.array([chr(byte) in punctuation for byte in range(256)])


def _shed_punctuation(spellings: Spellings, bounds: Ints) -> tuple[Spellings, Ints]:
    """As in chrF++, a word loses one punctuation mark from its end or, failing that, from its start."""
    data, starts = spellings
    first, last = starts[:-1], starts[1:] - 1
    at_end = _IS_PUNCTUATION[data[last]]
    words = ((at_end | _IS_PUNCTUATION[data[first]]) & (first < last)).nonzero()[0]
    starts = np.insert(starts, words + 1, np.where(at_end[words], last[words], first[words] + 1))
    return Spellings(data, starts), bounds + words.searchsorted(bounds)

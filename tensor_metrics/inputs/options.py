"""The token and text options, which every form shares, and the tokenization that they describe."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from typing_extensions import Self

from ..kernels.contract import DROP, UNKNOWN
from ..support.checks import settle
from .rule import NO_SEPARATORS, Separators, TokenRule, Unset, token_rule
from .text import Splitting, vocabulary_of
from .tokenization import AsGiven, FromText, Tokenization, text_roles
from .tokenizer import loaded

Tokenize = str | Callable[[str], list[str]] | None


@dataclass(frozen=True, kw_only=True)
class TokenOptions:
    """Which token IDs count.

    Args:
        tokenizer: A Hugging Face tokenizer, its name or its folder. Its EOS ends a row, and its other
            special IDs are dropped. With `tokenize`, it decodes token IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
    """

    tokenizer: Any = None
    pad_token_id: int | Unset | None = "unset"
    eos_token_id: int | Iterable[int] | Unset | None = "unset"
    unk_token_id: int | None = None
    ignore_token_ids: int | Iterable[int] | None = None

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            settle(self, tokenizer=loaded(self.tokenizer))
        for name in ("eos_token_id", "ignore_token_ids"):
            if isinstance(ids := getattr(self, name), Iterator):
                settle(self, **{name: tuple(ids)})

    def rule(self, separators: Separators = NO_SEPARATORS, unknown_role: int = UNKNOWN) -> TokenRule:
        ids = self.pad_token_id, self.eos_token_id, self.unk_token_id, self.ignore_token_ids
        return token_rule(self.tokenizer, *ids, separators=separators, unknown_role=unknown_role)


@dataclass(frozen=True, kw_only=True)
class TextOptions(TokenOptions):
    """The token options, and how text becomes words.

    Args:
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "rouge-score", "characters", or a function from a string to its words.
            "auto" is "{splitter}", with a check that it suits the data.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" is the same, but numbers keep their signs and
            decimal points, and a text that would become empty is only lowercased.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does. Needs NLTK.
    """

    tokenize: Tokenize = None
    normalize: str | Callable[[str], str] | None = None
    lowercase: bool = False
    use_stemmer: bool = False
    _marks_ends: bool = False
    """A reward's `score_eos`."""

    @property
    def is_auto(self) -> bool:
        return isinstance(self.tokenize, str) and self.tokenize == "auto"

    def resolving_auto(self, tokenize: Tokenize) -> Self:
        return replace(self, tokenize=tokenize) if self.is_auto else self

    def tokenization(self, unknown_role: int = UNKNOWN) -> Tokenization:
        if self.tokenize is None:
            return self.as_given(self.rule(unknown_role=unknown_role))
        return self.from_text(unknown_role=unknown_role)

    def as_given(self, rule: TokenRule) -> AsGiven:
        if self.normalize or (rule.stated and (self.lowercase or self.use_stemmer)):
            raise ValueError(
                "normalize, lowercase and use_stemmer act on text, and token IDs would be scored as they "
                "are. Pass tokenize='words' or another splitter, or use a class of tensor_metrics.text."
            )
        return AsGiven(rule, self.lowercase, self.use_stemmer, self._marks_ends)

    def from_text(
        self, sentences: Any = False, break_role: int = DROP, unknown_role: int = UNKNOWN
    ) -> FromText:
        """`sentences` is as in `Splitting`, and `break_role` is the role of a break between two."""
        assert self.tokenize is not None
        splitting = Splitting(self.tokenize, self.normalize, self.lowercase, self.use_stemmer, sentences)
        vocabulary = None if self.tokenizer is None else vocabulary_of(self.tokenizer)
        roles = text_roles(break_role, unknown_role)
        return FromText(splitting, self.rule(), vocabulary, roles, self._marks_ends)

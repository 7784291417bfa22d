"""The token and text options, which every form shares, and the tokenization that they describe."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from typing_extensions import Self

from ..kernels.types import DROP, UNKNOWN
from ..support.checks import flag, one_of, optional_callable, settle
from ..tokenizer.decoder_spaces import decoder_spaces
from ..tokenizer.decoding import vocabulary_of
from ..tokenizer.loading import is_processor, loaded
from ..tokenizer.padding_and_eos import NO_SEPARATORS, Separators, TokenRule, Unset, token_rule
from ..tokenizer.special_ids import spelt_filler
from ..words.schemes import CHRF_CHARACTERS_AND_SPACES
from ..words.splitting import Splitting
from .answers import AnswerReader
from .extractors import EXTRACTORS, Extract
from .tokenization import AsGiven, FromText, Tokenization, text_roles

Tokenize = str | Callable[[str], list[str]] | None


@dataclass(frozen=True, kw_only=True)
class TokenOptions:
    """Which token IDs count.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any = None
    pad_token_id: int | Unset | None = "unset"
    eos_token_id: int | Iterable[int] | Unset | None = "unset"
    unk_token_id: int | None = None
    ignore_token_ids: int | Iterable[int] | None = None
    ctc: bool | None = None
    _processor: Any = None
    """The processor that was passed as `tokenizer`, which may hold the chat template."""

    def __post_init__(self) -> None:
        if self.ctc is not None:
            flag("ctc", self.ctc)
        if self.tokenizer is not None:
            processor = self.tokenizer if is_processor(self.tokenizer) else self._processor
            settle(self, tokenizer=loaded(self.tokenizer), _processor=processor)
        for name in ("eos_token_id", "ignore_token_ids"):
            if isinstance(ids := getattr(self, name), Iterator):
                settle(self, **{name: tuple(ids)})

    def rule(self, separators: Separators = NO_SEPARATORS, unknown_role: int = UNKNOWN) -> TokenRule:
        ids = self.pad_token_id, self.eos_token_id, self.unk_token_id, self.ignore_token_ids
        return token_rule(
            self.tokenizer,
            *ids,
            ctc=self.ctc,
            processor=self._processor,
            separators=separators,
            unknown_role=unknown_role,
        )


@dataclass(frozen=True, kw_only=True)
class TextOptions(TokenOptions):
    """The token options, and how text becomes words.

    Args:
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "{splitter}", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
    """

    tokenize: Tokenize = None
    normalize: str | Callable[[str], str] | None = None
    lowercase: bool = False
    use_stemmer: bool = False
    extract: Extract = None
    _marks_ends: bool = False
    """A reward's `score_eos`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.extract, str):
            one_of("extract", self.extract, EXTRACTORS)
        else:
            optional_callable("extract", self.extract, "a prediction's text to its answer")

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
        if (
            self.normalize
            or self.extract not in (None, str)
            or (rule.stated and (self.lowercase or self.use_stemmer))
        ):
            raise ValueError(
                "extract, normalize, lowercase and use_stemmer act on text, and token IDs would be scored as "
                "they are. Pass tokenize='words' or another splitter, or use a class of tensor_metrics.text. "
                "To score the IDs, pass normalize=None, lowercase=False and use_stemmer=False."
            )
        return AsGiven(rule, self.lowercase, self.use_stemmer, self._marks_ends)

    def from_text(
        self, sentences: Any = False, break_role: int = DROP, unknown_role: int = UNKNOWN
    ) -> FromText:
        """`sentences` is as in `Splitting`, and `break_role` is the role of a break between two."""
        assert self.tokenize is not None
        splitting = Splitting(self.tokenize, self.normalize, self.lowercase, self.use_stemmer, sentences)
        rule, roles = self.rule(), text_roles(break_role, unknown_role)
        counts_spaces = self.tokenize in ("characters", CHRF_CHARACTERS_AND_SPACES)
        spaces = decoder_spaces(self.tokenizer) if counts_spaces and self.tokenizer is not None else None
        return FromText(splitting, rule, self.reader(rule), roles, self._marks_ends, spaces)

    def reader(self, rule: TokenRule) -> AnswerReader:
        if self.tokenizer is None:
            return AnswerReader(self.extract, None, rule.decoding, rule.ctc, (), ())
        vocabulary, filler = vocabulary_of(self.tokenizer), spelt_filler(self.tokenizer, rule.chat)
        unknown = getattr(self.tokenizer, "unk_token_id", None)
        return AnswerReader(self.extract, vocabulary, rule.decoding, rule.ctc, rule.markers, filler, unknown)

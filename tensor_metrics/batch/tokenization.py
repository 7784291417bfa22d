"""What counts as a token. Tokenizations are hashed by value, so metrics with equal ones share their work."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import reduce
from itertools import chain, count, islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..kernels.across_rows import stream
from ..kernels.backend import HOST, on_host
from ..kernels.types import BREAK, SEPARATOR, UNKNOWN, Roles, Rows
from ..support.fingerprint import name_of
from ..support.ragged import bounds_from, bounds_of, runs
from ..tokenizer.decoder_spaces import DecoderSpaces
from ..tokenizer.decoding import Vocabulary
from ..tokenizer.padding_and_eos import TokenRule, roles_by_priority
from ..words.numbering import number_words
from ..words.splitting import SHORTEST_STEMMED, Splitting
from ..words.stemming import stems_of
from ..words.texts import BREAK_ID, WRONG_ID, Texts
from .answers import AnswerReader
from .arguments import Argument, Content, ragged_rows
from .lists_and_dicts import bare_string

_ANYWHERE = nullcontext()


class Tokenized(NamedTuple):
    """The tokens of several arguments, as IDs in one numbering."""

    rows: list[Rows]
    """The rows of each argument. Only tensors of IDs still have their dimension for references."""
    roles: Roles
    words: Callable[[], Sequence[str]] | None = None
    """Gives the word of each ID, where the IDs were made up for this batch."""


def text_roles(breaks: int = SEPARATOR, unknown: int = UNKNOWN) -> Roles:
    """The roles in split text, where only a sentence break and a wrong token are special."""
    return roles_by_priority((breaks, (BREAK_ID,)), (unknown, (WRONG_ID,)))


def refuse_mixed_kinds(*held: tuple[str, Content | None]) -> None:
    """Takes the name of each argument, and what it holds."""
    holder = {kind: name for name, kind in held}
    if "words" in holder and "token IDs" in holder:
        raise TypeError(
            f"{holder['words']} holds words but {holder['token IDs']} holds token IDs, so nothing could "
            "match. Pass IDs on both sides, or words on both."
        )


def _with_ends(tokens: Tokenized, arguments: Sequence[Argument]) -> Tokenized:
    pairs = zip(tokens.rows, arguments, strict=True)
    return Tokenized([with_end_tokens(*pair, tokens.roles) for pair in pairs], text_roles(), tokens.words)


@dataclass(frozen=True)
class AsGiven:
    """The tokens are the user's own: token IDs under the token rule, or lists of words."""

    rule: TokenRule
    lowercase: bool = False
    use_stemmer: bool = False
    marks_ends: bool = False
    """Whether the end of a row is a token too."""

    reads_text: ClassVar[bool] = False

    def describe(self) -> dict[str, Any]:
        changes = {"lowercase": self.lowercase, "use_stemmer": self.use_stemmer}
        return {**self.rule.describe(), **{name: True for name, on in changes.items() if on}}

    def identity(self) -> str:
        """Whatever changes the tokens but is not in `describe`. It may hold addresses."""
        # `describe` shows neither ctc=None nor ctc=False, yet in a Trainer a CTC model turns only None on.
        return " ctc=False" if self.rule.ctc.option is False else ""

    def counting(self) -> AbstractContextManager[None]:
        """The context to count in. Token IDs are counted on the device where they lie."""
        return _ANYWHERE

    def unanswered(self, preds: Argument) -> NDArray[np.bool_]:
        """No row lacks an answer, since nothing is cut from IDs or from lists of words."""
        return np.zeros(preds.rows, bool)

    def tokenized(self, *arguments: Argument) -> Tokenized:
        kinds, contents = [], []
        for each in arguments:
            kinds.append(each.kind)
            contents.append(each.content)
        if "words" in kinds:
            tokens = self._numbered_words(arguments)
        else:
            tokens = Tokenized(contents, self.rule.for_ids() if "token IDs" in kinds else self.rule.roles)
            if self.rule.ctc.may_change_ids():
                tokens = tokens._replace(rows=list(map(self._speech_tokens, arguments)))
        return _with_ends(tokens, arguments) if self.marks_ends else tokens

    def _speech_tokens(self, argument: Argument) -> Rows:
        rows, ctc = argument.content, self.rule.ctc
        if argument.kind is None:
            return rows
        rows = ctc.collapsed(rows) if argument.name == "preds" and ctc.has_frames() else rows
        return ctc.stripped(rows, self.rule.roles)

    def _numbered_words(self, arguments: Sequence[Argument]) -> Tokenized:
        refuse_mixed_kinds(*((each.name, each.kind) for each in arguments))
        numbers = WordNumbers()
        rows = [_numbered(each, numbers) if each.kind else each.content for each in arguments]
        words = list(numbers.ids)
        if self.lowercase or self.use_stemmer:
            table, words = number_words(self._changed(words))
            rows = [each._replace(ids=torch.from_numpy(table)[each.ids.long()]) for each in rows]
        return Tokenized(rows, self.rule.for_words(words), words.copy)

    def _changed(self, words: list[str]) -> list[str]:
        words = list(map(str.lower, words)) if self.lowercase else words
        return stems_of(words, SHORTEST_STEMMED) if self.use_stemmer else words


class WordNumbers:
    """Numbers words in their order of appearance."""

    def __init__(self) -> None:
        self.ids: defaultdict[str, int] = defaultdict(count().__next__)

    def number_rows(self, rows: Sequence[Sequence[Any]], name: str) -> NDArray[np.int64]:
        """The IDs of a user's rows, end to end. Each distinct word is checked once."""
        seen = len(self.ids)
        try:
            ids = np.fromiter(map(self.ids.__getitem__, chain.from_iterable(rows)), np.int64)
            spaced = [word for word in islice(self.ids, seen, None) if len(str.split(word)) > 1]
        except TypeError:
            stray = next(word for word in chain.from_iterable(rows) if not isinstance(word, str))
            raise TypeError(
                f"{name} mixes words with {stray!r:.40}; pass only words or only token IDs."
            ) from None
        # One word may contain a space, but if all in a row do, the row is a list of sentences.
        phrases = set(spaced)
        for row in rows if phrases else ():
            if len(row) and phrases.issuperset(row):
                raise bare_string(name, row[0])
        return ids


def _numbered(words: Argument, numbers: WordNumbers) -> Rows:
    ids = torch.from_numpy(numbers.number_rows(words.content, words.name))
    return ragged_rows(ids, bounds_of(words.content), words.name, words.mask)


@dataclass(frozen=True)
class FromText:
    """The tokens are the words or characters of strings, and of token IDs once they are decoded."""

    splitting: Splitting
    rule: TokenRule
    reader: AnswerReader
    roles: Roles
    """The roles of the IDs that splitting gives."""
    marks_ends: bool = False
    """Whether the end of a row is a token too."""
    decoder_spaces: DecoderSpaces | None = None
    """Set where spaces count as characters, and the tokenizer's decoder adds some."""

    reads_text: ClassVar[bool] = True

    @property
    def vocabulary(self) -> Vocabulary | None:
        return self.reader.vocabulary

    def describe(self) -> dict[str, Any]:
        """The tokenizer is left out, so that saved counts load whether IDs or their text were scored."""
        how = self.splitting
        only_if_set = {"normalize": name_of(how.normalize), "use_stemmer": how.use_stemmer}
        only_if_set |= {"extract": name_of(self.reader.extract), **self.rule.ctc.describe()}
        described = {"tokens": "text", "tokenize": name_of(how.tokenize), "lowercase": how.lowercase}
        return described | {name: value for name, value in only_if_set.items() if value}

    def identity(self) -> str:
        """Whatever changes the tokens but is not in `describe`. It may hold addresses."""
        return (
            "" if self.vocabulary is None else f" {id(self.vocabulary)} {self.rule.decoding} {self.rule.ctc}"
        )

    def counting(self) -> AbstractContextManager[None]:
        """The context to count in. Text is counted on the host, wherever its IDs lay."""
        return on_host()

    def texts(self, argument: Argument) -> Texts:
        """The answer in each row of an argument."""
        texts = self.reader.answers(argument).texts
        if isinstance(texts, Texts):
            return texts
        return argument.remember(("texts", self.reader), lambda: Texts.of(texts))

    def unanswered(self, preds: Argument) -> NDArray[np.bool_]:
        """Whether each prediction has no answer, as opposed to an empty one."""
        flags = np.zeros(preds.rows, bool)
        if rows := self.reader.answers(preds).unanswered:
            flags[rows] = True
        return flags

    def tokenized(self, *arguments: Argument) -> Tokenized:
        # Tokenizations that differ only in their roles share the split.
        key = self.splitting, self.reader, arguments[1:]
        rows, _, words = arguments[0].remember(key, lambda: self._split_answers(arguments))
        tokens = Tokenized(rows, self.roles, words)
        return _with_ends(tokens, arguments) if self.marks_ends else tokens

    def _split_answers(self, arguments: tuple[Argument, ...]) -> Tokenized:
        def joined() -> Texts:
            self.reader.decode_side_by_side(arguments)
            answers: list[Any] = [self.reader.answers(each).texts for each in arguments]
            if Texts in map(type, answers):
                return reduce(Texts.joined, map(self.texts, arguments))
            return Texts.of(list(chain(*answers)))

        # Tokenizations that split differently share the joined text.
        texts = arguments[0].remember((self.reader, arguments[1:]), joined)
        return self.split(texts, {each.name: each.rows for each in arguments})

    def split(self, texts: Texts, rows_by_argument: Mapping[str, int]) -> Tokenized:
        """Split the texts of several arguments at once, so that equal words get equal IDs in all."""
        ids, bounds, words = self.splitting.split(texts, self.decoder_spaces)
        rows = []
        for name, size in rows_by_argument.items():
            own, bounds = bounds[: size + 1], bounds[size:]
            start = own.item(0)
            rows.append(
                ragged_rows(torch.from_numpy(ids[start : own.item(-1)]), own - start if start else own, name)
            )
        return Tokenized(rows, self.roles, words and _Once(words))


class _Once:
    """Lists the words at the first call. Making a `functools.cache` would slow down a small batch."""

    def __init__(self, words: Callable[[], Sequence[str]]) -> None:
        self._words = words
        self._listed: Sequence[str] = ()

    def __call__(self) -> Sequence[str]:
        self._listed = self._listed or self._words()
        return self._listed


Tokenization = AsGiven | FromText


# No vocabulary reaches this ID.
END_ID = BREAK_ID - 1


def with_end_tokens(rows: Rows, argument: Argument, roles: Roles) -> Rows:
    """The kept tokens of each row, then `END_ID` unless the row is empty or was cut off."""
    ids, lengths, spans = (field.numpy() for field in stream(rows.to(HOST).never_empty(), roles))
    starts = spans.cumsum() - spans
    ids = np.where(ids == BREAK, BREAK_ID, np.where(ids < 0, WRONG_ID, ids))
    ids[starts + lengths] = END_ID
    lengths = lengths + (argument.ended & (lengths > 0))
    bounds = bounds_from(lengths)
    return ragged_rows(torch.from_numpy(ids[runs(starts, lengths)]), bounds, argument.name)

"""What counts as a token. Tokenizations are hashed by value, so metrics with equal ones share their work."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, reduce
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..kernels.across_rows import stream
from ..kernels.backend import HOST, on_host
from ..kernels.contract import BREAK, SEPARATOR, UNKNOWN, Roles, Rows
from ..support.fingerprint import name_of
from .conversations import after_reasoning
from .ends import with_end_tokens
from .ragged import bounds_of
from .reader import Argument, Content, ragged_rows
from .rule import TokenRule, roles_by_priority
from .text import BREAK_ID, SHORTEST_STEMMED, WRONG_ID, Splitting, Texts, Vocabulary, number_words, stems_of
from .words import WordNumbers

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
        return ""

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
        return _with_ends(tokens, arguments) if self.marks_ends else tokens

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


def _numbered(words: Argument, numbers: WordNumbers) -> Rows:
    ids = torch.from_numpy(numbers.number_rows(words.content, words.name))
    return ragged_rows(ids, bounds_of(words.content), words.name, words.mask)


@dataclass(frozen=True)
class FromText:
    """The tokens are the words or characters of strings, and of token IDs once they are decoded."""

    splitting: Splitting
    rule: TokenRule
    vocabulary: Vocabulary | None
    roles: Roles
    """The roles of the IDs that splitting gives."""
    marks_ends: bool = False
    """Whether the end of a row is a token too."""

    reads_text: ClassVar[bool] = True

    def describe(self) -> dict[str, Any]:
        """The tokenizer is left out: it does not change the score of a text."""
        how = self.splitting
        only_if_set = {"normalize": name_of(how.normalize), "use_stemmer": how.use_stemmer}
        described = {"tokens": "text", "tokenize": name_of(how.tokenize), "lowercase": how.lowercase}
        return described | {name: value for name, value in only_if_set.items() if value}

    def identity(self) -> str:
        """Whatever changes the tokens but is not in `describe`. It may hold addresses."""
        return "" if self.vocabulary is None else f" {id(self.vocabulary)} {self.rule.before_decoding}"

    def counting(self) -> AbstractContextManager[None]:
        """The context to count in. Text is counted on the host, wherever its IDs lay."""
        return on_host()

    def texts(self, argument: Argument) -> Texts:
        """The text of each row of an argument."""
        if argument.kind == "text":
            return argument.remember("texts", lambda: Texts.of(argument.content))
        return argument.remember(
            (self.rule.before_decoding, self.vocabulary), lambda: self._decoded(argument)
        )

    def unanswered(self, preds: Argument) -> NDArray[np.bool_]:
        """Whether each prediction has no answer, as opposed to an empty one."""
        return np.array([after_reasoning(text) is None for text in self.texts(preds).strings()], bool)

    def _decoded(self, argument: Argument) -> Texts:
        rows, roles = argument.content, self.rule.before_decoding
        if argument.kind is None:
            return Texts.of([""] * argument.rows)
        if self.vocabulary is None:
            raise TypeError(
                f"{argument.name} holds token IDs, and there is no tokenizer to turn them into text. Pass "
                "tokenizer=, or score the IDs as they are, with a class such as TensorBLEU."
            )
        kept = stream(rows.to(HOST), roles)
        ids = kept.ids.numpy()
        if SEPARATOR in roles.roles:
            ids[ids == BREAK] = roles.ids[roles.roles.index(SEPARATOR)]
        return self.vocabulary.decode(
            ids, np.append(0, kept.spans.numpy().cumsum()), argument.name != "preds"
        )

    def tokenized(self, *arguments: Argument) -> Tokenized:
        def joined() -> Texts:
            if all(each.kind == "text" for each in arguments):
                return Texts.of(list(chain.from_iterable(each.content for each in arguments)))
            return reduce(Texts.joined, map(self.texts, arguments))

        def split() -> Tokenized:
            texts = arguments[0].remember(source, joined)
            return self.split(texts, {each.name: each.rows for each in arguments})

        # Tokenizations that differ only in later steps share the joined text, or the split too.
        source = (self.rule.before_decoding, self.vocabulary, arguments[1:])
        tokens = arguments[0].remember((self.splitting, source), split)._replace(roles=self.roles)
        return _with_ends(tokens, arguments) if self.marks_ends else tokens

    def split(self, texts: Texts, rows_by_argument: Mapping[str, int]) -> Tokenized:
        """Split the texts of several arguments at once, so that equal words get equal IDs in all."""
        ids, bounds, words = self.splitting.split(texts)
        rows = []
        for name, count in rows_by_argument.items():
            own, bounds = bounds[: count + 1], bounds[count:]
            rows.append(ragged_rows(torch.from_numpy(ids[own[0] : own[-1]]), own - own[0], name))
        return Tokenized(rows, self.roles, words and cache(words))


Tokenization = AsGiven | FromText

"""What counts as a token. Units are hashed by value, so that metrics with equal ones share their work."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch

from ..kernels.across_rows import stream
from ..kernels.backend import HOST
from ..kernels.contract import BREAK, SEPARATOR, UNKNOWN, Roles, Rows
from ..support.fingerprint import name_of
from .ragged import bounds_of
from .reader import Argument, Kind, ragged_rows
from .rule import TokenRule, roles_by_priority
from .text import BREAK_ID, SHORTEST_STEMMED, WRONG_ID, Splitting, Texts, Vocabulary, number_words, stems_of
from .words import WordNumbers


class Tokenized(NamedTuple):
    """Several sides in one numbering."""

    rows: list[Rows]
    """Each side's. Only tensors of IDs still have their dimension for references."""
    roles: Roles
    words: Callable[[], Sequence[str]] | None = None
    """The word of each ID, if the IDs hold for this batch alone."""


def text_roles(breaks: int = SEPARATOR, unknown: int = UNKNOWN) -> Roles:
    """The rule for split text, where only two IDs are special."""
    return roles_by_priority((breaks, (BREAK_ID,)), (unknown, (WRONG_ID,)))


def refuse_mixed_kinds(*held: tuple[str, Kind | None]) -> None:
    holder = {kind: name for name, kind in held}
    if "words" in holder and "token IDs" in holder:
        raise TypeError(
            f"{holder['words']} holds words but {holder['token IDs']} holds token IDs, so nothing could "
            "match. Pass IDs on both sides, or words on both."
        )


class AsGiven(NamedTuple):
    """Token IDs under the token rule, or lists of words."""

    rule: TokenRule
    lowercase: bool = False
    use_stemmer: bool = False

    @property
    def reads_text(self) -> bool:
        return False

    def describe(self) -> dict[str, Any]:
        changes = {"lowercase": self.lowercase, "use_stemmer": self.use_stemmer}
        return {**self.rule.describe(), **{name: True for name, on in changes.items() if on}}

    def tokenized(self, *sides: Argument) -> Tokenized:
        kinds = [side.kind for side in sides]
        if "words" not in kinds:
            roles = self.rule.for_ids() if "token IDs" in kinds else self.rule.roles
            return Tokenized([side.content for side in sides], roles)
        refuse_mixed_kinds(*((side.name, side.kind) for side in sides))
        numbers = WordNumbers()
        rows = [_numbered(side, numbers) if side.kind else side.content for side in sides]
        words = list(numbers.ids)
        if self.lowercase or self.use_stemmer:
            table, words = number_words(self._changed(words))
            rows = [each._replace(ids=torch.from_numpy(table)[each.ids.long()]) for each in rows]
        return Tokenized(rows, self.rule.for_words(words), words.copy)

    def _changed(self, words: list[str]) -> list[str]:
        words = list(map(str.lower, words)) if self.lowercase else words
        return stems_of(words, SHORTEST_STEMMED) if self.use_stemmer else words


def _numbered(side: Argument, numbers: WordNumbers) -> Rows:
    ids = torch.from_numpy(numbers.number_rows(side.content, side.name))
    return ragged_rows(ids, bounds_of(side.content), side.name, side.mask)


class FromText(NamedTuple):
    """The words or characters of strings, and of token IDs once they are decoded."""

    splitting: Splitting
    rule: TokenRule
    vocabulary: Vocabulary | None
    roles: Roles

    @property
    def reads_text(self) -> bool:
        return True

    def describe(self) -> dict[str, Any]:
        """The tokenizer is left out: it does not change the score of a text."""
        how = self.splitting
        later = {"normalize": name_of(how.normalize), "use_stemmer": how.use_stemmer}
        described = {"tokens": "text", "tokenize": name_of(how.tokenize), "lowercase": how.lowercase}
        return described | {name: value for name, value in later.items() if value}

    def texts(self, side: Argument) -> Texts:
        if side.kind == "text":
            return side.remember("texts", lambda: Texts.of(side.content))
        return side.remember((self.rule.before_decoding, self.vocabulary), lambda: self._decoded(side))

    def _decoded(self, side: Argument) -> Texts:
        rows, roles = side.content, self.rule.before_decoding
        if side.kind is None:
            return Texts.of([""] * side.rows)
        if self.vocabulary is None:
            raise TypeError(
                f"{side.name} holds token IDs, and there is no tokenizer to turn them into text. Pass "
                "tokenizer=, or score the IDs as they are, with a class such as TensorBLEU."
            )
        kept = stream(rows.to(HOST), roles)
        ids = kept.ids.numpy()
        if SEPARATOR in roles.roles:
            ids[ids == BREAK] = roles.ids[roles.roles.index(SEPARATOR)]
        return self.vocabulary.decode(ids, np.append(0, kept.spans.numpy().cumsum()), side.name != "preds")

    def tokenized(self, *sides: Argument) -> Tokenized:
        def joined() -> Texts:
            if all(side.kind == "text" for side in sides):
                return Texts.of(list(chain.from_iterable(side.content for side in sides)))
            return reduce(Texts.joined, map(self.texts, sides))

        def split() -> Tokenized:
            return self.split(sides[0].remember(source, joined), {side.name: side.rows for side in sides})

        source = (self.rule.before_decoding, self.vocabulary, sides[1:])
        return sides[0].remember((self.splitting, source), split)._replace(roles=self.roles)

    def split(self, texts: Texts, rows_by_side: Mapping[str, int]) -> Tokenized:
        ids, bounds, words = self.splitting.split(texts)
        rows = []
        for name, count in rows_by_side.items():
            own, bounds = bounds[: count + 1], bounds[count:]
            rows.append(ragged_rows(torch.from_numpy(ids[own[0] : own[-1]]), own - own[0], name))
        return Tokenized(rows, self.roles, words and cache(words))


Units = AsGiven | FromText

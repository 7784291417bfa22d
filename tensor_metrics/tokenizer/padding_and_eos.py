"""From the token options to the role of each special ID: padding is dropped, and an EOS ends a row."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from ..kernels.types import DROP, END, SEPARATOR, UNKNOWN, Roles
from ..support.checks import plain, whole_number
from .chat_template import ChatTurns, Ids
from .ctc import Ctc
from .special_ids import special_ids, token_texts

MAX_ID = 2**63 - 1
ROLE_NAMES = {END: "eos", UNKNOWN: "unk", DROP: "drop", SEPARATOR: "sep"}
# The default of `pad_token_id` and `eos_token_id`, where None says that there is no such token.
Unset = Literal["unset"]


class Separators(NamedTuple):
    """The tokens that end a sentence, as IDs and as words, and what the rule does with them."""

    role: int = SEPARATOR
    ids: Ids = ()
    words: tuple[str, ...] = ()


NO_SEPARATORS = Separators()


class TokenRule(NamedTuple):
    roles: Roles
    stated: bool
    """Whether the caller has said what padding and EOS are. Without that, IDs are refused."""
    separators: Separators = NO_SEPARATORS
    decoding: Roles = Roles()
    """The rule for rows that will be decoded, which leaves special IDs to the tokenizer."""
    ctc: Ctc = Ctc()
    chat: ChatTurns | None = None
    """With a chat model's tokenizer, how its turns begin and end."""
    scores_every_turn: bool = False
    """Whether the caller ignores the EOS, so that whole chats are scored."""
    markers: tuple[tuple[int, str], ...] = ()
    """The ID and the text of each special token that marks reasoning."""
    earlier_roles: tuple[Roles, ...] = ()
    """The roles that earlier releases gave under the same options, by which they named their saved state."""

    @property
    def turn_gaps(self) -> Ids | None:
        """With a chat model's tokenizer, the line breaks that may follow an EOS."""
        return self.chat.gaps if self.chat else None

    def for_words(self, listed: Sequence[str]) -> Roles:
        """Words have no filler, so only the separators apply. `listed` has the word of each ID."""
        role, separator_ids, words = self.separators
        if separator_ids and not words:
            raise ValueError("Words arrived, but the separators are IDs. Name them with separator_tokens=.")
        return roles_by_priority((role, tuple(listed.index(word) for word in words if word in listed)))

    def for_ids(self) -> Roles:
        if self.separators.words and not self.separators.ids:
            raise ValueError(
                "Token IDs arrived, but the separators are words. Pass tokenizer=, or separator_token_ids=."
            )
        if not self.stated:
            raise ValueError(
                "Token IDs arrived, but not which of them are filler. Pass tokenizer=, or both "
                "pad_token_id= and eos_token_id= (None if there is none). List BOS and any other "
                "IDs that should not be scored in ignore_token_ids=."
            )
        return self.roles

    def ids_of(self, role: int) -> Ids:
        return _ids_of(self.roles, role)

    def describe(self) -> dict[str, Any]:
        described = describe_roles(self.roles)
        if self.separators.words:
            described["sep_words"] = ",".join(map(ascii, self.separators.words))
        return {"tokens": "ids", **described, **self.ctc.describe()}


def _ids_of(roles: Roles, role: int) -> Ids:
    return tuple(token for token, its in zip(roles.ids, roles.roles, strict=True) if its == role)


def describe_roles(roles: Roles) -> dict[str, str]:
    """The IDs of each role, as in `{"drop": "0,32000-32099"}`."""
    return {name: _ranges(ids) for role, name in ROLE_NAMES.items() if (ids := _ids_of(roles, role))}


def _ranges(ids: Ids) -> str:
    runs = ([token for _, token in run] for _, run in groupby(enumerate(ids), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def unset(value: Any) -> bool:
    return isinstance(value, str) and value == "unset"


def id_option(name: str, value: Any, lowest: int = 0) -> Ids:
    """No ID, one or several, as a tuple."""
    if type(value) is int and lowest <= value <= MAX_ID:
        return (value,)
    if value is None or unset(value):
        return ()
    value = plain(value)
    several = value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    # `[tokenizer.bos_token_id]` holds None where the tokenizer has no BOS.
    return tuple(whole_number(name, each, lowest, MAX_ID) for each in several if each is not None)


@lru_cache(maxsize=64)
def roles_by_priority(*listed: tuple[int, Ids]) -> Roles:
    """An ID that is listed twice takes its first role."""
    table = {token: role for role, ids in reversed(listed) for token in ids if token >= 0}
    ids = tuple(sorted(token for token, role in table.items() if role))
    return Roles(ids, tuple(table[token] for token in ids))


def token_rule(
    tokenizer: Any = None,
    pad_token_id: Any = "unset",
    eos_token_id: Any = "unset",
    unk_token_id: Any = None,
    ignore_token_ids: Any = None,
    *,
    ctc: bool | None = None,
    processor: Any = None,
    separators: Separators = NO_SEPARATORS,
    unknown_role: int = UNKNOWN,
) -> TokenRule:
    """The rule that the options state. The diversity metrics give the unknown ID the role ORDINARY."""
    ends, pads = id_option("eos_token_id", eos_token_id), id_option("pad_token_id", pad_token_id, -MAX_ID)
    unknown = id_option("unk_token_id", unk_token_id)
    ignored = id_option("ignore_token_ids", ignore_token_ids, -MAX_ID)
    first = (separators[:2], (DROP, ignored))
    if tokenizer is None:
        roles = roles_by_priority(*first, (END, ends), (DROP, pads), (unknown_role, unknown))
        # A CTC model has no EOS.
        stated = not unset(pad_token_id) and (bool(ctc) or not unset(eos_token_id))
        return TokenRule(roles, stated, separators, ctc=Ctc(ctc, False, _blanks(pads, ctc)))

    its = special_ids(tokenizer, processor)
    ends += id_option("tokenizer.eos_token_id", its.eos, -MAX_ID)
    pads += id_option("tokenizer.pad_token_id", its.pad, -MAX_ID)
    filler = pads + id_option("tokenizer.bos_token_id", its.bos, -MAX_ID)
    unknown += id_option("tokenizer.unk_token_id", its.unknown, -MAX_ID)
    turn_end = its.chat.end if its.chat else ()
    # Ignoring the EOS is how a caller asks for every turn, so the end of a turn is then dropped too.
    scores_every_turn = not set(ignored).isdisjoint(ends + turn_end)
    row_ends = ends if scores_every_turn else ends + turn_end

    def roles_with(ends: Ids, dropped: Ids) -> Roles:
        return roles_by_priority(
            *first, (END, ends), (DROP, filler), (unknown_role, unknown), (DROP, dropped)
        )

    skipped = tuple(token for token in its.flagged if token != its.word_delimiter) + its.silent
    return TokenRule(
        roles_with(row_ends, skipped),
        True,
        separators,
        roles_by_priority(first[1], (END, row_ends), (DROP, filler)),
        Ctc(ctc, its.gives_frames, _blanks(pads, ctc), its.word_delimiter),
        its.chat,
        scores_every_turn,
        its.markers,
        (roles_with(ends, its.flagged), roles_with(ends, its.flagged + its.silent)),
    )


def _blanks(pads: Ids, ctc: bool | None) -> Roles:
    if ctc and not any(token >= 0 for token in pads):
        raise ValueError("ctc=True needs the blank, which is the pad ID. Pass tokenizer= or pad_token_id=.")
    return roles_by_priority((DROP, pads))


def separator_words(given: Any) -> tuple[str, ...]:
    listed = () if given is None else given if isinstance(given, list | tuple | set) else (given,)
    if not all(isinstance(word, str) and word for word in listed):
        raise TypeError(
            f"separator_tokens={given!r} is not valid; expected a string or a list of them. "
            "IDs go in separator_token_ids."
        )
    return tuple(sorted(set(listed)))


def read_separators(role: int, token_ids: Any, words: tuple[str, ...], tokenizer: Any) -> Separators:
    ids = id_option("separator_token_ids", token_ids)
    if tokenizer is not None:
        ids += tuple(token for word in words for token in _tokens_with(word, tokenizer, len(tokenizer)))
    return Separators(role, ids, words) if ids or words else Separators()


@lru_cache(maxsize=8)
def _tokens_with(separator: str, tokenizer: Any, size: int) -> list[int]:
    """The IDs whose text has `separator` and no other letter or digit.

    `size` is only a cache key, which changes when tokens are added.
    """
    found = [
        token
        for token, text in enumerate(token_texts(tokenizer))
        if separator in text and not any(map(str.isalnum, text.replace(separator, "")))
    ]
    # GPT-2 has a token for two newlines, yet encodes them as two tokens wherever text follows.
    in_text = tokenizer(f"a{separator}b")["input_ids"] if separator.isspace() else found
    if set(found).isdisjoint(in_text):
        raise ValueError(
            f"The tokenizer has no token for the separator {separator!r} in running text. Name one that "
            "it has, such as '.', or score the text with TextROUGE('rougeLsum', split_sentences=...)."
        )
    return found

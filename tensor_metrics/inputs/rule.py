"""From the token options to the role of each special ID."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from ..kernels.contract import DROP, END, SEPARATOR, UNKNOWN, Roles
from ..support.checks import plain, whole_number
from .tokenizer import special_ids

MAX_ID = 2**63 - 1

Ids = tuple[int, ...]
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
    silent: Ids = ()
    """The IDs that are dropped only because decoding leaves no trace of them."""
    turn_gaps: Ids | None = None
    """With a chat tokenizer, the line breaks that may follow an EOS."""
    before_decoding: Roles = Roles()
    """The rule for rows that will be decoded, which leaves special IDs to the tokenizer."""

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
        return tuple(
            token for token, its in zip(self.roles.ids, self.roles.roles, strict=True) if its == role
        )

    def describe(self, with_silent: bool = True) -> dict[str, str]:
        """The IDs of each role, as in `{"drop": "0,32000-32099"}`."""
        names = {END: "eos", UNKNOWN: "unk", DROP: "drop", SEPARATOR: "sep"}
        left_out = set(() if with_silent else self.silent)
        listed = {name: sorted(set(self.ids_of(role)) - left_out) for role, name in names.items()}
        described = {name: _ranges(ids) for name, ids in listed.items() if ids}
        if self.separators.words:
            described["sep_words"] = ",".join(map(ascii, self.separators.words))
        return {"tokens": "ids", **described}


def _ranges(ids: list[int]) -> str:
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
    separators: Separators = NO_SEPARATORS,
    unknown_role: int = UNKNOWN,
) -> TokenRule:
    """The rule that the options state. The diversity metrics give the unknown ID the role ORDINARY."""
    ends, pads = id_option("eos_token_id", eos_token_id), id_option("pad_token_id", pad_token_id, -MAX_ID)
    unknown = id_option("unk_token_id", unk_token_id)
    first = (separators[:2], (DROP, id_option("ignore_token_ids", ignore_token_ids, -MAX_ID)))
    if tokenizer is None:
        roles = roles_by_priority(*first, (END, ends), (DROP, pads), (unknown_role, unknown))
        return TokenRule(roles, not unset(pad_token_id) and not unset(eos_token_id), separators)

    its = special_ids(tokenizer)
    ends += id_option("tokenizer.eos_token_id", its.eos, -MAX_ID)
    its_pad = id_option("tokenizer.pad_token_id", its.pad, -MAX_ID)
    pads += id_option("tokenizer.bos_token_id", its.bos, -MAX_ID)
    unknown += id_option("tokenizer.unk_token_id", its.unknown, -MAX_ID)
    listed = (*first, (END, ends), (DROP, pads + its_pad), (unknown_role, unknown), (DROP, its.flagged))
    silent = its.silent and tuple(set(its.silent).difference(roles_by_priority(*listed).ids))
    # CTC needs its pad to keep double letters apart. As a SEPARATOR the pad is kept, but starts no row.
    decoding = roles_by_priority(first[1], (END, ends), (SEPARATOR, its_pad), (DROP, pads))
    roles = roles_by_priority(*listed, (DROP, silent))
    return TokenRule(roles, True, separators, silent, its.turn_gaps, decoding)

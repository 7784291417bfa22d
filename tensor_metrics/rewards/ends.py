"""Makes the end of a row a token that is scored."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from ..kernels.across_rows import stream
from ..kernels.contract import DROP, END, Roles
from ..tokens.reader import Reader
from ..tokens.rule import MAX_ID, TokenRule, roles_by_priority, token_rule


def _with_role(roles: Roles, wanted: int) -> tuple[int, ...]:
    return tuple(token for token, role in zip(roles.ids, roles.roles, strict=True) if role == wanted)


class EndMarker:
    def __init__(self, rule: TokenRule, options: Mapping[str, Any]) -> None:
        # An EOS that the caller ignores, to score several turns, still shows that a completion ended.
        self._ends = set(_with_role(token_rule({**options, "ignore_token_ids": None}).roles, END))
        if not self._ends:
            raise ValueError("score_eos=True needs an EOS, and the tokenizer has none. Pass eos_token_id=.")
        self._filler = set(_with_role(rule.roles, DROP)) - self._ends
        cleaning = roles_by_priority(*((role, _with_role(rule.roles, role)) for role in (DROP, END)))
        self._rule = TokenRule(cleaning, stated=True)

    def ended(self, ids: Sequence[int]) -> bool:
        return (
            next((token for token in reversed(ids) if token >= 0 and token not in self._filler), -1)
            in self._ends
        )

    def marked(self, rows: Sequence[Any], ended: Sequence[bool]) -> list[list[int]]:
        """Each row's kept tokens, then an ID that no vocabulary has if it ended. Empty rows stay empty."""
        kept = stream(Reader(self._rule).read(rows, None, "A row"), self._rule.roles)
        ids, starts = kept.ids.tolist(), accumulate(kept.spans.tolist(), initial=0)
        return [
            ids[start : start + length] + [MAX_ID] * bool(length and finished)
            for length, finished, start in zip(kept.lengths.tolist(), ended, starts, strict=False)
        ]

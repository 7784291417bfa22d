"""Makes the end of a row a token that is scored."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, islice
from typing import Any

from ..kernels.across_rows import stream
from ..kernels.contract import DROP, END
from ..tokens.reader import Reader
from ..tokens.rule import MAX_ID, TokenRule, token_rule


class EndMarker:
    def __init__(self, rule: TokenRule, options: Mapping[str, Any]) -> None:
        # An EOS that the caller ignores, to score several turns, still shows that a completion ended.
        self._ends = set(token_rule({**options, "ignore_token_ids": None}).ids_of(END))
        if not self._ends:
            raise ValueError("score_eos=True needs an EOS, and the tokenizer has none. Pass eos_token_id=.")
        self._filler, self._rule = set(rule.ids_of(DROP)) - self._ends, rule.only(DROP, END)

    def ended(self, ids: Sequence[int]) -> bool:
        return (
            next((token for token in reversed(ids) if token >= 0 and token not in self._filler), -1)
            in self._ends
        )

    def mark_rows(self, rows: Sequence[Any], ended: Sequence[bool]) -> list[list[int]]:
        """Each row's kept tokens, then an ID that no vocabulary has if it ended. Empty rows stay empty."""
        kept = stream(Reader(self._rule).read(rows, None, "A row"), self._rule.roles)
        ids, starts = kept.ids.tolist(), accumulate(kept.spans.tolist(), initial=0)
        return [
            ids[start : start + length] + [MAX_ID] * bool(length and finished)
            for length, finished, start in zip(kept.lengths.tolist(), ended, starts, strict=False)
        ]

    def mark_references(self, target: Sequence[Sequence[Any]]) -> list[list[list[int]]]:
        rows = list(chain.from_iterable(target))
        marked = iter(self.mark_rows(rows, [True] * len(rows)))
        return [list(islice(marked, len(references))) for references in target]

"""Finds the last assistant turn among the IDs of a whole chat, by the tokens of the chat template."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ...batch.options import TokenOptions
from ...kernels.types import END
from ...tokenizer.chat_template import Ids, ReplyMarks, reply_marks
from ...tokenizer.loading import added_tokens, loaded


class ChatReader:
    """Reads rows in the template of the first of `tokenizers` that has one. Each may be a processor."""

    def __init__(self, tokenizers: Iterable[Any], ends: Iterable[int]) -> None:
        given = [each for each in tokenizers if each is not None]
        self._owner = next(filter(_template, given), None)
        rules = [TokenOptions(tokenizer=each).rule() for each in given]
        self.ends = frozenset(ends).union(*(rule.ids_of(END) for rule in rules))
        """The IDs that end an answer."""

    @cached_property
    def _marks(self) -> ReplyMarks:
        if self._owner is None:
            return ReplyMarks()
        tokenizer = loaded(self._owner)
        added = {token: each.content for token, each in added_tokens(tokenizer).items()}
        return reply_marks(tokenizer, _template(self._owner), added)

    @property
    def knows_turns(self) -> bool:
        return bool(self._marks.openings)

    def last_reply(self, ids: np.ndarray, may_be_cut: bool) -> slice | None:
        """From the end of the last assistant turn's opening to the end of that turn. None without one."""
        # Of the openings that start in one place, the longest is written last.
        stops = {
            start: start + len(opening)
            for opening in sorted(self._marks.openings, key=len)
            for start in _places(ids, opening)
        }
        # A whole row that ends in an opening only asks for a turn.
        starts = sorted(start for start, stop in stops.items() if may_be_cut or stop < len(ids))
        if not starts:
            return None
        start = starts.pop()
        # Starting at the header after the reasoning would put that reasoning in the prompt.
        while (
            self._marks.recurs and starts and self._is_one_message(ids[stops[starts[-1]] : start], ids[start])
        ):
            start = starts.pop()
        rest = ids[stops[start] :]
        ends = [*(np.flatnonzero(np.isin(rest, list(self.ends))) + 1), len(rest)]
        ends += _places(rest, self._marks.onward)
        return slice(stops[start], stops[start] + min(ends))

    def _is_one_message(self, ids: np.ndarray, opener: int) -> bool:
        return self.ends.union([opener]).isdisjoint(ids.tolist())


def _template(tokenizer: Any) -> Any:
    return getattr(tokenizer, "chat_template", None) or getattr(loaded(tokenizer), "chat_template", None)


def _places(ids: np.ndarray, part: Ids) -> list[int]:
    """Each index at which `part` starts."""
    firsts = np.flatnonzero(ids == part[0]).tolist() if part else []
    return [at for at in firsts if tuple(ids[at : at + len(part)].tolist()) == part]

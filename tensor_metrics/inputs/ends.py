"""Makes the end of a row a token that is scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..kernels.across_rows import stream
from ..kernels.backend import HOST
from ..kernels.contract import BREAK, Roles, Rows
from .batch import Batch
from .ragged import runs
from .reader import Argument, ragged_rows
from .text import BREAK_ID, WRONG_ID
from .tokenization import Tokenized, Units, text_roles

# No vocabulary reaches this ID.
END_ID = BREAK_ID - 1


class WithEnds(Batch):
    """A batch with an end token after each reference, and after each prediction that `ended`."""

    def __init__(self, preds: Any, target: Any, ended: Sequence[bool]) -> None:
        super().__init__(preds, target)
        self._ended = np.array(ended, dtype=bool)

    def tokenized(self, units: Units, *sides: Argument) -> Tokenized:
        return with_ends(units.tokenized(*sides), sides, self._ended)


def with_ends(tokens: Tokenized, sides: Sequence[Argument], ended: Any) -> Tokenized:
    marked = [
        _marked(rows, tokens.roles, ended if side.name == "preds" else np.True_, side.name)
        for rows, side in zip(tokens.rows, sides, strict=True)
    ]
    return tokens._replace(rows=marked, roles=text_roles())


def _marked(rows: Rows, roles: Roles, ended: Any, name: str) -> Rows:
    """What the rule keeps of each row, then its end. An empty row stays empty."""
    ids, lengths, spans = (field.numpy() for field in stream(rows.to(HOST).never_empty(), roles))
    starts = spans.cumsum() - spans
    ids = np.where(ids == BREAK, BREAK_ID, np.where(ids < 0, WRONG_ID, ids))
    ids[starts + lengths] = END_ID
    lengths = lengths + (ended & (lengths > 0))
    return ragged_rows(torch.from_numpy(ids[runs(starts, lengths)]), np.append(0, lengths.cumsum()), name)

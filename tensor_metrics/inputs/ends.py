"""Makes the end of a row a token that is scored, for a reward's `score_eos`."""

import numpy as np
import torch

from ..kernels.across_rows import stream
from ..kernels.backend import HOST
from ..kernels.contract import BREAK, Roles, Rows
from .ragged import runs
from .reader import Argument, ragged_rows
from .text import BREAK_ID, WRONG_ID

# No vocabulary reaches this ID.
END_ID = BREAK_ID - 1


def with_end_tokens(rows: Rows, argument: Argument, roles: Roles) -> Rows:
    """The kept tokens of each row, then `END_ID` unless the row is empty or was cut off."""
    ids, lengths, spans = (field.numpy() for field in stream(rows.to(HOST).never_empty(), roles))
    starts = spans.cumsum() - spans
    ids = np.where(ids == BREAK, BREAK_ID, np.where(ids < 0, WRONG_ID, ids))
    ids[starts + lengths] = END_ID
    lengths = lengths + (argument.ended & (lengths > 0))
    bounds = np.append(0, lengths.cumsum())
    return ragged_rows(torch.from_numpy(ids[runs(starts, lengths)]), bounds, argument.name)

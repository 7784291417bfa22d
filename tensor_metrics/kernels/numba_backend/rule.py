"""The token rule, applied to one row at a time inside each kernel."""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray

from ..contract import BREAK, DROP, END, PREDS_BLANK, SEPARATOR, UNKNOWN, Roles, Rows, Stream
from .jit import Array, Pointer, address, helper, kernel, shifted

# The rule's table opens with one bit for each value of an ID's low 16 bits, set if a special ID
# has that value. Ordinary tokens are thus passed by one test, whatever the number of special IDs.
_FILTER_WORDS = 1024


@lru_cache(maxsize=64)
def rule_table(roles: Roles) -> NDArray[np.int64]:
    """The filter, the number of special IDs, the IDs, then their roles."""
    ids = np.array(roles.ids, dtype=np.int64)
    bits = np.zeros(_FILTER_WORDS, dtype=np.int64)
    np.bitwise_or.at(bits, (ids >> 6) % _FILTER_WORDS, 1 << (ids & 63))
    return np.concatenate([bits, [len(ids)], ids, np.array(roles.roles, dtype=np.int64)])


def host_arrays(rows: Rows) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows end to end, and their bounds. Contiguous int64 input is not copied."""
    return rows.masked_ids().numpy().ravel(), rows.row_bounds()


@helper
def keep_tokens(ids: Pointer, bounds: Pointer, rule: Pointer, blank: int, kept: Pointer) -> int:
    """Write what the rule keeps of `ids[bounds[0]:bounds[1]]` to `kept`, and return its length."""
    count = rule[_FILTER_WORDS]
    special = shifted(rule, _FILTER_WORDS + 1)
    length = 0
    last_special, role = -1, 0
    for position in range(bounds[0], bounds[1]):
        token = ids[position]
        if token < 0:
            continue
        if (rule[(token >> 6) & (_FILTER_WORDS - 1)] >> (token & 63)) & 1:
            if token != last_special:
                low, size = 0, count
                while size > 1:
                    half = size >> 1
                    low += half * (special[low + half] <= token)
                    size -= half
                last_special, role = token, special[count + low] * (special[low] == token)
            if role == END and length:
                break
            if role == END or role == DROP or (role == SEPARATOR and not length):  # noqa: SIM109
                continue
            if role:
                token = blank if role == UNKNOWN else BREAK
        kept[length] = token
        length += 1
    return length


@kernel
def _stream(ids: Array, bounds: Array, rule: Array, out: Array, lengths: Array) -> int:
    size = 0
    for row in range(len(lengths)):
        kept = shifted(address(out), size)
        row_bounds = shifted(address(bounds), row)
        length = keep_tokens(address(ids), row_bounds, address(rule), PREDS_BLANK, kept)
        kept[length] = PREDS_BLANK
        lengths[row] = length
        size += length + 1
    return size


def stream(rows: Rows, roles: Roles) -> Stream:
    ids, bounds = host_arrays(rows)
    lengths = np.empty(len(bounds) - 1, dtype=np.int64)
    out = np.empty(len(ids) + len(lengths), dtype=np.int64)
    size = _stream(ids, bounds, rule_table(roles), out, lengths)
    # The copy lets a metric keep the tokens without the room that their padding took.
    return Stream(*map(torch.from_numpy, (out[:size].copy(), lengths, lengths + 1)))

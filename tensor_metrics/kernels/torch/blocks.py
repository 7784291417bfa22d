"""Cuts a batch into rectangles for the kernels, so that neither its size nor one long row costs memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from ..types import PREDS_BLANK, TARGET_BLANK, Counts, Rows, Sides
from .padding_and_eos import keep_tokens, stream

# A block has about this many tokens, which bounds working memory.
_BLOCK_TOKENS = {"cpu": 1 << 17}
_DEFAULT_BLOCK_TOKENS = 1 << 19
# Ragged rows up to this size share their blocks, since more blocks would cost more than the padding.
_SHORT = 32


class Block(NamedTuple):
    """Rows after the token rule. Each ends in at least one blank of its side."""

    preds: Tensor
    """`(n, 1, width)`."""
    references: Tensor
    """`(n, rows, width)`. References that are taken together may lie end to end in one row."""
    lengths: Tensor
    """`(n, 1 + references)`."""
    owners: Tensor
    """`(n or 1, columns)`: for each column that a prediction is compared with, its reference, from 1."""


def side_by_side(block: Block, each_reference: bool) -> tuple[Tensor, Tensor]:
    """Each prediction followed by its references, or by each in turn, and each column's row."""
    preds, references, _, owners = block
    rows = pad(owners, (preds.shape[-1], 0))
    if each_reference:
        return torch.cat([preds.expand(-1, references.shape[1], -1), references], dim=-1), rows[:, None]
    return torch.cat([preds[:, 0], references.flatten(1)], dim=-1), rows


def _block_size(tokens: int, device: torch.device) -> int:
    # Sorting takes a thread for each row, so even long rows go in twos.
    return max(2, _BLOCK_TOKENS.get(device.type, _DEFAULT_BLOCK_TOKENS) // tokens)


def _count_padded(sides: Sides, count: Callable[[Block], Counts], each_reference: bool) -> Counts:
    preds, target, roles = sides
    copies, together = (target.per_sample, 1) if each_reference else (1, target.per_sample)
    device, span = preds.ids.device, target.width + 1
    owners = torch.arange(span, (together + 1) * span, device=device)[None] // span
    size, parts = _block_size(copies * preds.width + target.per_sample * target.width, device), []
    for rows, references in zip(preds.padded().split(size), target.padded().split(size), strict=True):
        rows, lengths = keep_tokens(rows, roles, PREDS_BLANK)
        references, reference_lengths = keep_tokens(references, roles, TARGET_BLANK)
        parts.append(count(Block(rows, references, torch.cat([lengths, reference_lengths], dim=1), owners)))
    return Counts(*(torch.cat(field) for field in zip(*parts, strict=True) if field[0] is not None))


def _stream_bounds(rows: Rows) -> NDArray[np.int64]:
    """Where each row starts in its stream, which has one more entry for each."""
    bounds = rows.row_bounds()
    return bounds - bounds[0] + np.arange(len(bounds))


def _similar_sizes(sizes: NDArray[np.int64], device: torch.device) -> Iterator[NDArray[np.int64]]:
    """Blocks of columns of `sizes`, `(2, n)`, that agree in both rows to within a factor of two."""
    exponents = np.frexp(np.maximum(sizes, _SHORT))[1]
    classes = exponents[0] * 64 + exponents[1]
    for each in np.unique(classes):
        members = np.flatnonzero(classes == each)
        size = _block_size(int(sizes[:, members].max(1).sum()), device)
        yield from np.split(members, range(size, len(members), size))


def _windows(starts: NDArray[np.int64], sizes: NDArray[np.int64], device: torch.device) -> Tensor:
    """A row of indices for each stretch of a stream. A short one repeats its last entry, a blank."""
    first, last = torch.from_numpy(np.stack([starts, starts + sizes - 1])[..., None]).to(device)
    return torch.minimum(first + torch.arange(max(2, int(sizes.max())), device=device), last)


def _count_ragged(sides: Sides, count: Callable[[Block], Counts], each_reference: bool) -> Counts:
    """The unit here is a prediction with all its references or, if they are taken singly, with one."""
    preds, target, roles = sides
    copies, together = (target.per_sample, 1) if each_reference else (1, target.per_sample)
    device = preds.ids.device
    left, right = stream(preds, roles), stream(target, roles, TARGET_BLANK)
    owners = right.row_numbers() % together + 1
    lengths = torch.cat(
        [left.lengths.repeat_interleave(copies)[:, None], right.lengths.view(-1, together)], 1
    )
    left_bounds, right_bounds = _stream_bounds(preds), _stream_bounds(target)[::together]
    starts = np.stack([left_bounds[:-1].repeat(copies), right_bounds[:-1]])
    sizes = np.stack([np.diff(left_bounds).repeat(copies), np.diff(right_bounds)])

    values = flags = None
    for members in _similar_sizes(sizes, device):
        index = torch.from_numpy(members).to(device)
        rows, references = (_windows(starts[side, members], sizes[side, members], device) for side in (0, 1))
        part = count(
            Block(left.ids[rows][:, None], right.ids[references][:, None], lengths[index], owners[references])
        )
        if values is None:
            values = part.values.new_empty(len(lengths), part.values.shape[-1])
            flags = None if part.flags is None else part.flags.new_zeros(preds.samples, preds.width)
        values[index] = part.values.flatten(1)
        if flags is not None and part.flags is not None:
            flags[index, : part.flags.shape[1]] = part.flags
    assert values is not None
    return Counts(
        values.view(preds.samples, copies, -1) if each_reference else values,
        torch.cat([left.lengths[:, None], right.lengths.view(preds.samples, -1)], dim=1),
        flags,
    )


def count_in_blocks(sides: Sides, count: Callable[[Block], Counts], each_reference: bool) -> Counts:
    """Apply the token rule, then `count` to each block, and put the results in the samples' order."""
    ragged = sides.preds.samples and (sides.preds.bounds is not None or sides.target.bounds is not None)
    return (_count_ragged if ragged else _count_padded)(sides, count, each_reference)

"""Bit-parallel longest common subsequence (Hyyrö, 2004) and edit distance (Myers, 1999).

One row, the pattern, lies in the bits of several words, which all advance at once. Word `w` reads
the other row, the text, `w` steps late, so its carry is ready from the step before.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from ...support.ragged import bounds_from
from ..types import WORD_BITS, WORD_MASK, Counts, Roles, Rows, Sides, Stream
from .blocks import Block, count_in_blocks

# What fills up the pattern and the text. Neither equals a token or a blank.
_PATTERN_FILL, _TEXT_FILL = -4, -5


def _equal_bits(pattern: Tensor, text: Tensor) -> Iterator[Tensor]:
    """For each step, where each word of the pattern equals the token of the text that it reads."""
    words = -(-pattern.shape[-1] // WORD_BITS)
    pattern = pad(pattern, (0, -pattern.shape[-1] % WORD_BITS), value=_PATTERN_FILL)
    pattern = pattern.unflatten(-1, (words, WORD_BITS))
    backwards = pad(text.flip(-1), (words - 1, words - 1), value=_TEXT_FILL)
    bits = 1 << torch.arange(WORD_BITS, device=text.device)
    for start in range(backwards.shape[-1] - words, -1, -1):
        yield ((pattern == backwards[..., start : start + words, None]) * bits).sum(-1)


def _zero_words(pattern: Tensor, text: Tensor) -> Tensor:
    return text.new_zeros(len(text), max(text.shape[1], pattern.shape[1]), -(-pattern.shape[-1] // WORD_BITS))


def _count_bits(words: Tensor, length: Tensor) -> Tensor:
    """How many of the first `length` bits are set."""
    bits = ((words[..., None] >> torch.arange(WORD_BITS, device=words.device)) & 1).flatten(-2)
    return (bits * (torch.arange(bits.shape[-1], device=words.device) < length)).sum(-1, keepdim=True)


def _lcs(pattern: Tensor, pattern_length: Tensor, text: Tensor, text_length: Tensor) -> Tensor:
    carries = _zero_words(pattern, text)
    unmatched = carries + WORD_MASK
    for equal in _equal_bits(pattern, text):
        hits = unmatched & equal
        total = unmatched + hits + carries
        unmatched = (total & WORD_MASK) | (unmatched ^ hits)
        carries[..., 1:] = total[..., :-1] >> WORD_BITS
    return _count_bits(~unmatched, pattern_length)


def _edits(pattern: Tensor, pattern_length: Tensor, text: Tensor, text_length: Tensor) -> Tensor:
    # Distances step by +1 or -1 at `rises` and `falls` down a column of the table, and at `gains`
    # and `losses` along its rows. The top edge always gains.
    falls = _zero_words(pattern, text)
    rises, gain, loss = falls + WORD_MASK, falls.clone(), falls.clone()
    gain[..., 0] = 1
    stops = text_length + torch.arange(falls.shape[-1], device=text.device)
    for step, equal in enumerate(_equal_bits(pattern, text)):
        seeds = equal | loss
        level = (((seeds & rises) + rises) ^ rises) | seeds
        gains = (falls | (~(level | rises) & WORD_MASK)) << 1 | gain
        losses = (rises & level) << 1 | loss
        gain[..., 1:], loss[..., 1:] = gains[..., :-1] >> WORD_BITS, losses[..., :-1] >> WORD_BITS
        equal, reading = equal | falls, stops > step
        rises = torch.where(reading, (losses | ~(equal | gains)) & WORD_MASK, rises)
        falls = torch.where(reading, gains & equal, falls)
    return text_length + _count_bits(rises, pattern_length) - _count_bits(falls, pattern_length)


def _compare(sides: Sides, measure: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]) -> Counts:
    def count(block: Block) -> Counts:
        preds = block.preds, block.lengths[:, :1, None]
        references = block.references, block.lengths[:, 1:, None]
        # Steps are launches, so the longer side goes into the bits.
        if block.preds.shape[-1] >= block.references.shape[-1]:
            return Counts(measure(*preds, *references), block.lengths)
        return Counts(measure(*references, *preds), block.lengths)

    return count_in_blocks(sides, count, each_reference=True)


def lcs(sides: Sides) -> Counts:
    return _compare(sides, _lcs)


def edits(sides: Sides) -> Counts:
    return _compare(sides, _edits)


# These bound the memory of the indices and of the copies.
_PAIRS_AT_ONCE, _TOKENS_AT_ONCE = 1 << 18, 1 << 21


def _copies(rows: Stream, chosen: NDArray[np.int64], sizes: NDArray[np.int64]) -> Rows:
    """The first `sizes` entries of the chosen rows, end to end."""
    bounds, device = bounds_from(sizes), rows.ids.device
    chosen_rows, repeats, starts = torch.from_numpy(np.stack([chosen, sizes, bounds[:-1]])).to(device)
    moves = (rows.spans.cumsum(0) - rows.spans)[chosen_rows] - starts
    index = moves.repeat_interleave(repeats, output_size=bounds[-1]) + torch.arange(bounds[-1], device=device)
    return Rows(rows.ids[index], len(chosen), 1, int(sizes.max()), bounds)


def lcs_pairs(left: Stream, right: Stream, groups: int, lcs: Callable[[Sides], Counts] = lcs) -> Tensor:
    """The token rule drops the unknown tokens, which are negative here. No common subsequence has one."""
    height, width = len(left.lengths) // groups, len(right.lengths) // groups
    # With one entry of its filler, no row is empty.
    left_sizes, right_sizes = (rows.lengths.cpu().numpy() + 1 for rows in (left, right))
    out = left.ids.new_empty(groups * height * width, dtype=torch.int32)
    for start in range(0, len(out), _PAIRS_AT_ONCE):
        pairs = np.arange(start, min(start + _PAIRS_AT_ONCE, len(out)))
        lefts, rights = pairs // width, pairs // (height * width) * width + pairs % width
        blocks = (left_sizes[lefts] + right_sizes[rights]).cumsum() // _TOKENS_AT_ONCE
        for block in np.split(pairs - start, np.flatnonzero(np.diff(blocks)) + 1):
            preds = _copies(left, lefts[block], left_sizes[lefts[block]])
            target = _copies(right, rights[block], right_sizes[rights[block]])
            out[start + block[0] :][: len(block)] = lcs(Sides(preds, target, Roles())).values.flatten()
    return out.view(groups * height, width)

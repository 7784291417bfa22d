"""Bit-parallel longest common subsequence (Hyyrö, 2004), with all words advancing at once.

Word `w` reads the shorter row `w` steps late, so its carry is ready from the step before.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..contract import PREDS_BLANK, TARGET_BLANK, WORD_BITS, WORD_MASK, Counts, Sides
from .rule import kept_blocks


def _lcs(pattern: Tensor, pattern_blank: int, text: Tensor, text_blank: int) -> Tensor:
    words = -(-pattern.shape[-1] // WORD_BITS)
    pattern = pad(pattern, (0, -pattern.shape[-1] % WORD_BITS), value=pattern_blank)
    pattern = pattern.unflatten(-1, (words, WORD_BITS))
    backwards = pad(text.flip(-1), (words - 1, words - 1), value=text_blank)
    bits = 1 << torch.arange(WORD_BITS, device=text.device)

    shape = (len(text), max(text.shape[1], pattern.shape[1]), words)
    unmatched, carries = text.new_full(shape, WORD_MASK), text.new_zeros(shape)
    for start in range(backwards.shape[-1] - words, -1, -1):
        hits = unmatched & ((pattern == backwards[..., start : start + words, None]) * bits).sum(-1)
        total = unmatched + hits + carries
        unmatched = (total & WORD_MASK) | (unmatched ^ hits)
        carries[..., 1:] = total[..., :-1] >> WORD_BITS
    return ((unmatched[..., None] & bits) == 0).sum((-2, -1))


def lcs(sides: Sides) -> Counts:
    values, lengths = [], []
    for preds, references, block_lengths in kept_blocks(sides, each_reference=True):
        # Steps are launches, so the longer side goes into the bits.
        if preds.shape[-1] >= references.shape[-1]:
            values.append(_lcs(preds, PREDS_BLANK, references, TARGET_BLANK))
        else:
            values.append(_lcs(references, TARGET_BLANK, preds, PREDS_BLANK))
        lengths.append(block_lengths)
    return Counts(torch.cat(values)[..., None], torch.cat(lengths))

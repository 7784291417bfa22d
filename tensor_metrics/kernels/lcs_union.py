"""The union of sentence-level longest common subsequences. Its backtracking runs on the host."""

import numpy as np
import torch
from numpy.typing import NDArray

from .across_rows import join, number, stream
from .backend import host_loop, on_host
from .contract import BREAK, WORD_BITS, WORD_MASK, Counts, Sides

Integers = NDArray[np.int64]


@host_loop
def _union_hits(
    preds: Integers, reference: Integers, left: Integers, masks: Integers, columns: Integers
) -> int:
    """Tokens are compact IDs, and both rows end in a BREAK. `left` and `masks` start and end as zeros."""
    for token in preds:
        left[token] += 1
    hits = start = 0
    for stop in range(len(reference)):
        if reference[stop] != BREAK:
            continue
        if stop == start:
            start += 1
            continue
        # A zero bit at (position, column) says that this reference position lengthens the LCS there.
        words = (stop - start + WORD_BITS - 1) // WORD_BITS
        picked = len(preds) * words
        for word in range(words):
            first = start + word * WORD_BITS
            last = min(first + WORD_BITS, stop)
            for position in range(first, last):
                masks[reference[position]] |= 1 << (position - first)
            unmatched = WORD_MASK
            for column in range(len(preds)):
                if preds[column] == BREAK:
                    unmatched = WORD_MASK
                    continue
                matched = unmatched & masks[preds[column]]
                carry = columns[column * words + word - 1] >> WORD_BITS if word else 0
                total = unmatched + matched + carry
                unmatched = (total & WORD_MASK) | (unmatched ^ matched)
                columns[column * words + word] = unmatched | (total & ~WORD_MASK)
            for position in range(first, last):
                masks[reference[position]] = 0

        columns[picked : picked + stop - start] = 0
        position = -1
        for column in range(len(preds) - 1, -1, -1):
            if preds[column] == BREAK:
                position = stop - start - 1
                continue
            # On a tie, retreat in the reference, as rouge-score does.
            while position >= 0 and reference[start + position] != preds[column]:
                if not (columns[column * words + position // WORD_BITS] >> (position % WORD_BITS)) & 1:
                    break
                position -= 1
            if position >= 0 and reference[start + position] == preds[column]:
                if not columns[picked + position] and left[preds[column]]:
                    left[preds[column]] -= 1
                    hits += 1
                columns[picked + position] = 1
                position -= 1
        start = stop + 1
    for token in preds:
        left[token] = 0
    return hits


@on_host()
def lcs_union(sides: Sides) -> Counts:
    """One value for each reference, as ROUGE-Lsum defines its hits. Lengths leave out the breaks.

    Each sentence of the reference is matched with each of the prediction. A reference position
    that any of those LCSs picks is a hit, while the prediction has that token left.
    """
    device, host = sides.preds.ids.device, torch.device("cpu")
    samples, references = sides.preds.samples, sides.target.per_sample
    both = join(*(stream(rows.to(host), sides.roles) for rows in (sides.preds, sides.target)))
    row = both.row_numbers()
    breaks, starts = both.ids == BREAK, both.spans.cumsum(0) - both.spans
    ids = number(both.ids, row).ids
    # An unknown token gets an ID of its own, which matches nothing.
    ids = torch.where(ids < 0, torch.arange(len(ids), device=host), ids).masked_fill_(breaks, BREAK)
    ids[starts + both.lengths] = BREAK
    tokens, stops = ids.numpy(), (starts + both.lengths + 1).tolist()
    rows = [tokens[start:stop] for start, stop in zip(starts.tolist(), stops, strict=True)]

    left, masks = np.zeros((2, len(ids) - BREAK), dtype=np.int64)
    longest = int(np.diff(np.flatnonzero(tokens == BREAK), prepend=-1).max(initial=0))
    columns = np.empty((sides.preds.width + 1) * (longest // WORD_BITS + 1) + longest, dtype=np.int64)
    hits = [
        _union_hits(rows[index // references], reference, left, masks, columns)
        for index, reference in enumerate(rows[samples:])
    ]
    lengths = both.lengths.index_add(0, row, breaks.long(), alpha=-1)
    lengths = torch.cat([lengths[:samples, None], lengths[samples:].view(samples, references)], dim=1)
    values = torch.tensor(hits, dtype=torch.int64, device=device).view(samples, references, 1)
    return Counts(values, lengths.to(device))

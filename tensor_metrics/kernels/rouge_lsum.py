"""The union of sentence-level longest common subsequences (LCS). Its backtracking runs on the host."""

from itertools import pairwise

import numpy as np
import torch

from ..support.ragged import Ints
from .across_rows import number, stream_both
from .backend import HOST, host_loop, host_only, select
from .types import BREAK, WORD_BITS, Counts, Sides

_TOKENS_PER_PART = 8_192
# A token here takes about as long as this many in the n-gram count.
_COST = 4


@host_loop
def _union_hits(
    first: int, last: int, ids: Ints, starts: Ints, sizes: Ints, unused: Ints,
    masks: Ints, carries: Ints, columns: Ints, hits: Ints,
) -> None:  # fmt: skip
    """Write the `hits` of the samples from `first` to before `last`.

    The rows are the predictions, then their references. An ID is 0 if unknown, and negative at a break.
    `unused` and `masks` have a place for each ID, and start and end as zeros.

    Each bit of a word is a position in the reference. As many whole sentences as fit share a word,
    kept apart by the zero bits of their breaks, and a longer sentence takes several words.
    """
    samples, references = hits.shape
    for pair in range(first * references, last * references):
        sample, row = pair // references, samples + pair
        preds, reference = ids[starts[sample] :][: sizes[sample]], ids[starts[row] :][: sizes[row]]
        width, found, start = len(preds), 0, 0
        for token in preds:
            unused[max(token, 0)] += 1
        while start < len(reference):
            stop = min(start + WORD_BITS, len(reference))
            while start < stop < len(reference) and reference[stop] >= 0:
                stop -= 1
            if stop == start:
                stop += WORD_BITS
                while stop < len(reference) and reference[stop] >= 0:
                    stop += 1
            words = (stop - start + WORD_BITS - 1) // WORD_BITS

            # Up through the words to find the LCS lengths, then down through them to backtrack.
            for step in range(2 * words):
                word = min(step, 2 * words - 1 - step)
                tokens = reference[start + word * WORD_BITS : stop][:WORD_BITS]
                unmatched_at = columns[word * width :]
                if step % words == 0:
                    carries[:width] = 0
                live = 0
                for bit in range(len(tokens)):
                    masks[max(tokens[bit], 0)] |= 1 << bit
                    live |= int(tokens[bit] >= 0) << bit
                masks[0] = 0

                picked = 0
                if step < words:
                    # Hyyrö's recurrence. A zero bit says that this position lengthens the LCS.
                    unmatched = live
                    for column in range(width):
                        token = preds[column]
                        matched = unmatched & masks[max(token, 0)]
                        total = unmatched + matched + carries[column]
                        carries[column] = total >> WORD_BITS
                        unmatched = (total | (unmatched ^ matched) | (token >> 63)) & live
                        unmatched_at[column] = unmatched
                else:
                    # `live_k` has the positions whose sentence goes on for k positions from there.
                    live_2 = live & live >> 1
                    live_4 = live_2 & live_2 >> 2
                    live_8 = live_4 & live_4 >> 4
                    live_16 = live_8 & live_8 >> 8
                    live_32 = live_16 & live_16 >> 16
                    remaining = live
                    for back in range(width):
                        column = width - 1 - back
                        token, above = preds[column], carries[column] << (WORD_BITS - 1)
                        if token < 0:
                            remaining = live
                            continue
                        if above or not remaining:
                            continue
                        # On a tie rouge-score retreats in the reference. So each sentence goes back
                        # to its last remaining position that matches, or that lengthens the LCS.
                        matching = masks[token]
                        remaining &= matching | ~unmatched_at[column]
                        remaining |= remaining >> 1 & live
                        remaining |= remaining >> 2 & live_2
                        remaining |= remaining >> 4 & live_4
                        remaining |= remaining >> 8 & live_8
                        remaining |= remaining >> 16 & live_16
                        remaining |= remaining >> 32 & live_32
                        carries[column] = remaining & 1
                        reached = remaining & ~(remaining >> 1) & matching
                        picked |= reached
                        remaining ^= reached

                for bit in range(len(tokens)):
                    token = max(tokens[bit], 0)
                    hit = picked >> bit & int(unused[token] > 0)
                    unused[token] -= hit
                    found += hit
                    masks[token] = 0
            start = stop + 1
        hits[sample, pair % references] = found
        for token in preds:
            unused[max(token, 0)] = 0


@host_only
def lcs_union(sides: Sides) -> Counts:
    """One value for each reference, as ROUGE-Lsum defines its hits. Lengths leave out the breaks.

    Each sentence of the reference is matched with each of the prediction. A reference position
    that any of those LCSs picks is a hit, while the prediction has that token left.
    """
    samples, references = sides.preds.samples, sides.target.per_sample
    # NumPy joins the sides. After PyTorch's join, its threads would spin on the cores that the loop needs.
    ids, sizes, spans = (
        np.concatenate([preds.numpy(), target.numpy()])
        for preds, target in zip(*stream_both(*sides, HOST), strict=True)
    )
    starts, breaks = spans.cumsum() - spans, ids == BREAK
    # The loop's tables have a place for each ID. Words are numbered densely already, and so save this step.
    if ids.max(initial=0) > len(ids):
        ids = number(torch.from_numpy(ids), torch.zeros(len(ids), dtype=torch.int64)).ids.numpy()
    ids += 1
    ids[breaks] = BREAK

    # For each token of a prediction, `columns` holds the words of its reference's longest sentence.
    breaks[starts + sizes] = True
    stops = np.flatnonzero(breaks)
    longest = np.maximum.reduceat(np.diff(stops, prepend=0), stops.searchsorted(starts[samples:]))
    words = longest.reshape(samples, references) // WORD_BITS + 1
    most_columns, id_end = (sizes[:samples, None] * words).max(initial=0), ids.max(initial=0) + 1
    hits = np.empty((samples, references), dtype=np.int64)

    def count(part: tuple[int, int]) -> None:
        columns, carries = (np.empty(size, dtype=np.int64) for size in (most_columns, sides.preds.width))
        unused, masks = np.zeros((2, id_end), dtype=np.int64)
        _union_hits(*part, ids, starts, sizes, unused, masks, carries, columns, hits)

    # Each part clears tables of its own, so there are few.
    parts = min(2 * torch.get_num_threads(), 1 + len(ids) // _TOKENS_PER_PART)
    edges = [samples * part // parts for part in range(parts + 1)]
    select(HOST, "map_on_threads").map_on_threads(count, list(pairwise(edges)), _COST * len(ids))

    # Each row's last stop is its end, and the others are its breaks.
    lengths = sizes - (stops.searchsorted(starts + sizes) - stops.searchsorted(starts))
    lengths = np.concatenate([lengths[:samples, None], lengths[samples:].reshape(hits.shape)], axis=1)
    return Counts(*(torch.from_numpy(part).to(sides.preds.ids.device) for part in (hits[..., None], lengths)))

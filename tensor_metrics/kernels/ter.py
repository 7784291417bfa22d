"""TER's edits: shifts of phrases, chosen greedily, and then an edit distance within a beam.

The search is Tercom's as sacreBLEU approximates it, so its limits and its ties are part of the score.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from ..support.ragged import Ints
from .across_rows import stream_both
from .backend import HOST, host_loop, host_only, select
from .types import PREDS_BLANK, TARGET_BLANK, Counts, Sides, Stream

Costs = NDArray[np.int32]

LONGEST_PHRASE = 10
# How far apart a phrase may start in the prediction and in the reference.
FARTHEST = 50
# The columns on each side of the table's diagonal that an alignment may use.
BEAM = 25
# The round that brings a pair's candidate shifts to this number is the last, and makes no shift.
MOST_CANDIDATES = 1000

_UNREACHABLE = 1 << 28
# Threads take this many tokens at a time. Each costs as much as counting the n-grams of `_COST` tokens.
_TOKENS_PER_TASK, _COST = 2048, 32


@host_loop
def _search(
    preds: Ints, target: Ints, pairs: Ints, notes: Ints, candidates: Ints,
    tables: Costs, edits: Ints,
) -> None:  # fmt: skip
    """Each of `pairs` has a prediction's start and length, then a reference's. Filler lies around each row.

    Cell `(row, column)` of a table stands for that many words of the prediction and of the reference.
    `down` has the edits that lead to each cell, and `up` those from it to the end. A shift changes only
    some rows, so it is tried by filling those rows of `trial`, and adding the last to that row of `up`.
    """
    words, wrong, unmatched, aligned = notes[0], notes[1], notes[2], notes[3]
    # A row's beam is the columns from `firsts` up to `stops`. A cell lies at `offsets[row] + column`.
    firsts, stops, offsets = notes[4], notes[5], notes[6]
    down, up, trial = tables[0], tables[1], tables[2]

    def fill_row(table: Costs, source: Costs, reference: Ints, row: int, step: int, word: int) -> None:
        """From the row above it in `source`, or with a `step` of -1 from the row below."""
        first, width = firsts[row], stops[row] - firsts[row]
        cells, before = table[offsets[row] + first :], offsets[row - step] + first
        straight, diagonal = source[before:], source[before - step :]
        tokens, cost = reference[first + (step < 0) :], _UNREACHABLE
        for index in range(width):
            at = index if step > 0 else width - 1 - index
            cost = min(cost + 1, min(straight[at] + 1, diagonal[at] + (tokens[at] != word)))
            cells[at] = cost

    for pair in range(len(pairs)):
        height, width = pairs[pair, 1], pairs[pair, 3]
        if not height or not width:
            edits[pair] = height + width
            continue
        # Both count from 1, so that a word has the number of its row or its column.
        reference = target[pairs[pair, 2] - 1 :]
        for row in range(height):
            words[row + 1] = preds[pairs[pair, 0] + row]

        slope = width / height
        beam = BEAM if slope / 2 <= BEAM else int(np.ceil(slope / 2 + BEAM))
        firsts[0], stops[0] = 0, width + 1
        for row in range(1, height + 1):
            firsts[row], stops[row] = max(0, int(row * slope) - beam), min(width + 1, int(row * slope) + beam)
        # A row also holds the cells outside its beam that its two neighbours read.
        size = 0
        for row in range(height + 1):
            offsets[row] = size + 1 - firsts[max(row - 1, 0)]
            size = offsets[row] + max(stops[row], stops[min(row + 1, height)]) + 1
        tables[:, :size] = _UNREACHABLE
        for column in range(width + 1):
            down[offsets[0] + column] = column
        for column in range(firsts[height], width + 1):
            up[offsets[height] + column] = width - column

        # The words from `low` up to `high` have changed since the tables were filled.
        shifts, tried, low, high = 0, 0, 1, height + 1
        while True:
            for row in range(low, height + 1):
                fill_row(down, down, reference, row, 1, words[row])
            distance = down[offsets[height] + width]

            # Walk back along the alignment. A tie prefers a pair of words, then a predicted word alone.
            row, column = height, width
            while row or column:
                cost, above = down[offsets[row] + column], offsets[max(row - 1, 0)] + column
                differs = words[row] != reference[column]
                paired = row > 0 and down[above - 1] + differs == cost
                alone = row > 0 and not paired and down[above] + 1 == cost
                if not alone:
                    aligned[column], unmatched[column] = row, differs or not paired
                    column -= 1
                if paired or alone:
                    wrong[row] = differs or alone
                    row -= 1
            aligned[0] = 0

            # A candidate is a phrase that both sides hold, and that has an error on each side.
            count, allowed = 0, MOST_CANDIDATES - tried
            for start in range(1, height + 1):
                nearest = max(1, start - FARTHEST)
                nearby = reference[nearest : min(width, start + FARTHEST) + 1]
                for index in range(len(nearby)):
                    if nearby[index] != words[start]:
                        continue
                    column, is_wrong, is_unmatched = nearest + index, 0, 0
                    for length in range(1, min(LONGEST_PHRASE, height + 1 - start) + 1):
                        end, last = start + length, column + length - 1
                        if words[end - 1] != reference[last] or start <= aligned[column] < end:
                            break
                        is_wrong |= wrong[end - 1]
                        is_unmatched |= unmatched[last]
                        if not (is_wrong and is_unmatched):
                            continue
                        # It may go after any word that is aligned with its place in the reference.
                        for place in range(column - 1, last + 1):
                            if count < allowed and (place < column or aligned[place] != aligned[place - 1]):
                                candidates[count, 0], candidates[count, 1] = start, length
                                candidates[count, 2] = aligned[place] + 1
                                count += 1
            tried += count
            if not count or tried == MOST_CANDIDATES:
                break

            for row in range(high - 2, 0, -1):
                fill_row(up, up, reference, row, -1, words[row + 1])
            # The largest gain wins, then the longest phrase, the earliest, and the earliest destination.
            best, middle = (0, 0, 0, 0), 0
            for index in range(count):
                start, length, to = candidates[index, 0], candidates[index, 1], candidates[index, 2]
                # A shift swaps the words from `left` to `cut` with those from `cut` to `right`.
                left, cut, right = start, start + length, to
                if to < start:
                    left, cut, right = to, start, start + length
                elif to <= cut:
                    right = min(to + length, height + 1)
                for row in range(left, right):
                    moved = row + cut - left
                    word = words[moved if moved < right else moved - right + left]
                    fill_row(trial, down if row == left else trial, reference, row, 1, word)
                cost, first = _UNREACHABLE, offsets[right - 1] + firsts[right - 1]
                reached, remaining = trial[first : offsets[right - 1] + stops[right - 1]], up[first:]
                for at in range(len(reached)):
                    cost = min(cost, reached[at] + remaining[at])
                if (distance - cost, length, -start, -to) > best:
                    best, low, middle, high = (distance - cost, length, -start, -to), left, cut, right
            if best[0] <= 0:
                break

            # Three reversals swap the two runs of words in place.
            for left, right in ((low, middle), (middle, high), (low, high)):
                for at in range((right - left) // 2):
                    words[left + at], words[right - 1 - at] = words[right - 1 - at], words[left + at]
            shifts += 1
        edits[pair] = shifts + distance


def _laid_out(rows: Stream, blank: int) -> tuple[Ints, Ints]:
    """The IDs after one `blank`, which also replaces negative ones, and each row's start and length."""
    ids, lengths, spans = (each.numpy() for each in rows)
    return np.append(blank, np.where(ids < 0, blank, ids)), np.stack([spans.cumsum() - spans + 1, lengths], 1)


@host_only
def edits_with_shifts(sides: Sides) -> Counts:
    """One value for each reference: the shifts, insertions, deletions and substitutions that give it."""
    left, right = stream_both(*sides, HOST)
    samples, references = sides.preds.samples, sides.target.per_sample
    (preds, preds_rows), (target, target_rows) = _laid_out(left, PREDS_BLANK), _laid_out(right, TARGET_BLANK)
    pairs = np.concatenate([preds_rows.repeat(references, 0), target_rows], axis=1)
    lengths = np.concatenate([preds_rows[:, 1:], target_rows[:, 1].reshape(samples, references)], axis=1)
    edits, ends = np.empty(len(pairs), np.int64), (pairs[:, 1] + pairs[:, 3] + 1).cumsum()

    def search(part: slice) -> None:
        _, height, _, width = pairs[part].max(0).tolist()
        notes = np.zeros((7, max(height, width) + 1), np.int64)
        # A row spans its beam and the slope twice over. The first two rows reach across the table.
        tables = np.empty((3, (2 * BEAM + 8) * (height + 1) + 5 * width), np.int32)
        _search(
            preds, target, pairs[part], notes, np.empty((MOST_CANDIDATES, 3), np.int64), tables, edits[part]
        )

    cuts = [*np.flatnonzero(np.diff(ends // _TOKENS_PER_TASK, prepend=-1)).tolist(), len(pairs)]
    tasks = list(map(slice, cuts, cuts[1:]))
    select(HOST, "map_on_threads").map_on_threads(search, tasks, _COST * int(ends.max(initial=0)))
    values = edits.reshape(samples, references, 1)
    return Counts(*(torch.from_numpy(part).to(sides.preds.ids.device) for part in (values, lengths)))

"""The CPU kernels against naive counters, on the sizes and IDs at which their methods change."""

import pytest
from hypothesis import given

from tensor_metrics.kernels import numba_backend
from tensor_metrics.kernels.contract import DROP, END, UNKNOWN, Roles, Rows, Sides

from . import oracles
from .inputs import batches, padded, similar_rows

ROLES = Roles((0, 1, 2), (DROP, END, UNKNOWN))


def levenshtein(first, second):
    above = list(range(len(second) + 1))
    for count, token in enumerate(first, 1):
        row = [count]
        for column, other in enumerate(second):
            row.append(min(above[column] + (token != other), above[column + 1] + 1, row[-1] + 1))
        above = row
    return above[-1]


def as_sides(preds, target):
    preds, target = padded(preds), padded(target)
    return Sides(Rows(preds, len(preds), 1, preds.shape[1]), Rows(target, *target.shape), ROLES)


def cleaned(preds, target):
    count = max(map(len, target))
    for row, references in zip(preds, target, strict=True):
        references = references + [[]] * (count - len(references))
        yield oracles.clean(row), [oracles.clean(each, oracles.UNKNOWN_TARGET) for each in references]


def check_edits(preds, target):
    counts, rows = numba_backend.edits(as_sides(preds, target)), list(cleaned(preds, target))
    assert counts.values.tolist() == [[[levenshtein(row, each)] for each in others] for row, others in rows]
    assert counts.lengths.tolist() == [[len(row), *map(len, others)] for row, others in rows]


@given(batch=batches())
def test_edits(batch):
    check_edits(*batch)


def test_edits_of_empty_rows_and_unknown_tokens():
    sides = as_sides([[3, 4, 5], [], [], [2, 3]], [[[]], [[3, 4]], [[]], [[2, 3]]])
    assert numba_backend.edits(sides).values.flatten().tolist() == [3, 2, 0, 1]


@pytest.mark.parametrize("length", [61, 62, 63, 64, 65, 124, 127, 128, 129, 255, 256, 257])
def test_edits_around_word_sizes(length):
    preds, target = similar_rows(1, length, length, words=4, references=1, exact_length=True)
    check_edits(preds, [[target[0][0], preds[0][::-3], preds[0][40:] + [9] * 70]])

"""The CPU kernels against naive counters, on the sizes and IDs at which their methods change."""

import math
import random
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics.kernels import numba as numba_backend
from tensor_metrics.kernels import torch as torch_backend
from tensor_metrics.kernels.numba import threads
from tensor_metrics.kernels.numba.numbering import GOLDEN
from tensor_metrics.kernels.types import (
    DROP,
    END,
    SEPARATOR,
    UNKNOWN,
    BleuFormula,
    Coefficients,
    Roles,
    Rows,
    Sides,
)
from tests.helpers import oracles
from tests.helpers.inputs import batches, padded, similar_rows, tokens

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


def check_counts(preds, target, order):
    sides = as_sides(preds, target)
    together, singly = (numba_backend.count_ngrams(sides, order, each, not each) for each in (False, True))
    for index, (row, references) in enumerate(cleaned(preds, target)):
        for n in range(order):
            flags = oracles.match_flags(row, references, n + 1)
            marks = ((together.flags[index] >> n) & 1).tolist()
            assert marks == flags + [0] * (len(marks) - len(flags))
            assert together.values[index, n] == sum(flags)
            alone = [sum(oracles.match_flags(row, [each], n + 1)) for each in references]
            assert singly.values[index, :, n].tolist() == alone


def check_lcs(preds, target):
    expected = [[[oracles.lcs(row, each)] for each in others] for row, others in cleaned(preds, target)]
    assert numba_backend.lcs(as_sides(preds, target)).values.tolist() == expected


def naive_alignment(row, reference):
    free, partners = list(reference), [None] * len(row)
    for index in reversed(range(len(row))):
        if row[index] in free:
            partners[index] = len(free) - 1 - free[::-1].index(row[index])
            free[partners[index]] = None
    pairs = [(index, partner) for index, partner in enumerate(partners) if partner is not None]
    return [len(pairs), sum((index - 1, partner - 1) not in pairs for index, partner in pairs)]


def check_alignment(preds, target):
    expected = [[naive_alignment(row, each) for each in others] for row, others in cleaned(preds, target)]
    assert numba_backend.align(as_sides(preds, target), None).values.tolist() == expected


@pytest.mark.parametrize("length", [511, 512, 513, 1030])
def test_carries_between_strips(length):
    (row,), ((similar,),) = similar_rows(1, length, length, words=5, references=1, exact_length=True)
    references = [similar[-560:][::2], row[::9], [3], []]
    check_edits([row], [references])
    check_lcs([row], [references])


@pytest.mark.parametrize("order", [1, 4, 8, 9, 16])
@pytest.mark.parametrize("length", [7, 8, 9, 63, 64, 65, 72, 73])
def test_counts_around_words_and_blocks(length, order):
    preds, target = similar_rows(2, length, length, words=2, exact_length=True)
    check_counts([*preds, preds[0]], [*target, [[], preds[0][1:]]], order)


SPREADS = {
    "dense": lambda word: word,
    "high bits only": lambda word: word << 53,
    "near the largest ID": lambda word: 2**63 - word,
    "random": lambda word: random.Random(word).randrange(3, 2**63),
    # Multiples of the hash multiplier's inverse, so that nearly all keys share one slot.
    "colliding": lambda word: word * pow((GOLDEN % 2**64 >> 13) | 1, -1, 2**64) % 2**63,
}


@pytest.mark.parametrize("spread", SPREADS.values(), ids=SPREADS)
def test_any_ids_in_rows_of_mixed_lengths(spread):
    """Each row finds the tables as the rows before it left them."""
    preds, target = similar_rows(12, 250, words=150)
    preds = [list(map(spread, row)) for row in preds]
    target = [[list(map(spread, row)) for row in rows] for rows in target]
    check_counts(preds, target, 3)
    check_alignment(preds, target)
    check_lcs(preds[:4], target[:4])
    check_edits(preds[:4], target[:4])


def runs_of(values):
    runs = st.lists(st.tuples(values, st.sampled_from([1, 1, 2, 7, 8, 9, 17, 40])), max_size=8)
    return runs.map(lambda runs: [token for token, count in runs for _ in range(count)])


@given(batch=batches(rows=runs_of(tokens)), order=st.integers(1, 16))
def test_long_runs_of_tokens(batch, order):
    check_counts(*batch, order)
    check_alignment(*batch)


@given(
    rows=st.lists(runs_of(st.integers(-1, 12)), min_size=1, max_size=3),
    roles=st.dictionaries(st.integers(0, 12), st.sampled_from([DROP, END, UNKNOWN, SEPARATOR]), max_size=5),
    dtype=st.sampled_from([torch.int8, torch.int32, torch.int64]),
    mask_dtype=st.sampled_from([None, torch.bool, torch.int64, torch.bfloat16]),
)
def test_token_rule_on_every_layout(rows, roles, dtype, mask_dtype):
    rule = Roles(tuple(sorted(roles)), tuple(roles[token] for token in sorted(roles)))
    ids = padded(rows).to(dtype)
    keep = torch.rand(ids.shape, generator=torch.Generator().manual_seed(0)) < 0.9
    layouts = [
        Rows(ids.T.contiguous().T, len(rows), 1, ids.shape[1], mask=mask_dtype and keep.to(mask_dtype)),
        Rows(
            torch.tensor([token for row in [*rows, [3]] for token in row]),
            len(rows) + 1,
            1,
            ids.shape[1],
            np.cumsum([0, *map(len, rows), 1]),
        ),
    ]
    for layout in layouts:
        found, expected = (
            [row[:length].tolist() for row, length in zip(ids.split(spans.tolist()), lengths, strict=True)]
            for ids, lengths, spans in (
                numba_backend.stream(layout, rule),
                torch_backend.stream(layout, rule),
            )
        )
        assert found == expected


@pytest.mark.parametrize("floor", [0.1, 1e-90, 1e-300])
@pytest.mark.parametrize("weights", [(0.25,) * 4, (0.5, 0.2, 0.2, 0.1), (1 / 16,) * 16])
def test_bleu_of_precisions_whose_product_underflows(weights, floor):
    formula = BleuFormula(weights, Coefficients(0, 0, 0, floor, 0, 1, -1e30), {})
    matches, lengths = torch.tensor([[9] + [0] * (len(weights) - 1)]), torch.tensor([[20, 20]])
    precisions = [(floor if n else 9) / (20 - n) for n in range(len(weights))]
    expected = math.prod(each**weight for each, weight in zip(precisions, weights, strict=True))
    score = numba_backend.bleu_score(matches, lengths, formula, torch.float64)
    assert score.item() == pytest.approx(expected, rel=1e-9, abs=0)


def test_rows_without_columns():
    rows = Rows(torch.zeros(2, 0, dtype=torch.int64), 2, 1, 0)
    assert numba_backend.stream(rows, ROLES).lengths.tolist() == [0, 0]


@pytest.mark.parametrize("middle", [0, 1, 64, 65])
@pytest.mark.parametrize(("start", "end"), [(0, 70), (70, 0), (3, 4), (40, 40)])
def test_rows_that_share_their_start_and_end(start, end, middle):
    """The shared parts overlap where a reference is shorter, and an unknown token is never shared."""
    generator = random.Random(middle)
    head, tail, inner, other = (generator.choices([3, 4], k=size) for size in (start, end, middle, 30))
    row = head + inner + tail
    target = [[row, head + other + tail, head + tail, head, tail], [[2, *row, 2]], [[3] * 80, [3] * 9]]
    check_edits([row, [2, *row, 2], [3] * (70 + middle)], target)
    check_lcs([row, [2, *row, 2], [3] * (70 + middle)], target)


@pytest.mark.parametrize(
    ("tokens", "allowed", "expected"),
    [(32_767, 64, 1), (32_768, 64, 2), (2 * 256 * 1024, 64, 8), (2 * 2048 * 1024, 64, 22), (2**22, 16, 16)],
)
def test_threads_grow_with_the_square_root_of_the_work(monkeypatch, tokens, allowed, expected):
    submitted = []
    pool = SimpleNamespace(submit=lambda *task: submitted.append(task) or Future())
    monkeypatch.setattr(threads, "_pool", lambda: pool)
    monkeypatch.setattr(torch, "get_num_threads", lambda: allowed)
    threads.share_rows(lambda queue: None, 1000, tokens)
    assert 1 + len(submitted) == expected

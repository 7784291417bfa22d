"""The kernels that turn scores into integers and add them up, against Python's exact arithmetic."""

import math
from fractions import Fraction

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tensor_metrics.kernels.backend import select
from tensor_metrics.kernels.types import LIMIT

QUICK = settings(max_examples=settings.default.max_examples // 2)


def kernel(name, device):
    return getattr(select(torch.device(device), name), name)


def limbs(score):
    high = math.trunc(Fraction(score) * 2**31)
    return [high, math.trunc(Fraction(score) * 2**62 - high * 2**31)]


@QUICK
@given(scores=st.lists(st.floats(-1e8, 1e8) | st.floats(-1, 1), max_size=6), guard=st.booleans())
def test_limbs_are_exact(device, scores, guard):
    found = kernel("fixed_point", device)(torch.tensor(scores, dtype=torch.float64, device=device), guard)
    assert found.tolist() == list(map(limbs, scores))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize("shape", [(), (1023,), (1025,), (3, 11_000), (2, 3, 4), (3, 0)])
def test_limbs_of_any_layout(device, shape, dtype):
    scores = torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))
    scores = scores.permute(tuple(reversed(range(scores.ndim))))
    found = kernel("fixed_point", device)(scores.to(device), False)
    assert found.shape == (*scores.shape, 2)
    assert found.view(-1, 2)[::7].tolist() == list(map(limbs, scores.flatten()[::7].tolist()))


@pytest.mark.parametrize("rows", [3, 2500])
@pytest.mark.parametrize("last", [[math.nan], [-math.inf], [2.0**31], [1.1e9, -1.1e9]])
def test_the_guard_marks_scores_that_cannot_be_summed(device, rows, last):
    scores = torch.tensor([0.5] * (rows - len(last)) + last, dtype=torch.float64, device=device)
    assert LIMIT <= sum(kernel("fixed_point", device)(scores, True)[:, 0].tolist()) < 2**63 - LIMIT


@pytest.mark.parametrize("rows", [0, 1, 1024, 1025])
def test_rows_add_up(device, rows):
    stats = torch.randint(-(2**45), 2**45, (3, rows), generator=torch.Generator().manual_seed(rows)).T
    sums, expected = [5, 0, -(2**60), 2**60], [rows, *map(sum, stats.T.tolist())]
    batch, totals = kernel("add_rows", device)(torch.tensor(sums, device=device), stats.to(device), True)
    assert batch.tolist() == expected
    assert totals.tolist() == list(map(sum, zip(sums, expected, strict=True)))


def test_a_sum_that_leaves_the_range_stays_marked(device):
    sums = torch.tensor([0, LIMIT - 2, LIMIT - 1, 1 - LIMIT, LIMIT, -5], device=device)
    stats = torch.tensor([[1, 1, -1, -5, LIMIT]], device=device)
    assert kernel("add_rows", device)(sums, stats, True)[1].tolist() == [1, LIMIT - 1, *[LIMIT] * 4]

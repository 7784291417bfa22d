"""Rows that lie end to end: the same answers as padded rows, at a cost that follows their tokens."""

from itertools import chain

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tensor_metrics.kernels import torch as torch_backend
from tensor_metrics.kernels.types import BREAK, DROP, END, SEPARATOR, UNKNOWN, Roles, Rows, Sides
from tests.helpers.gpu import CUDA
from tests.helpers.inputs import batches, rows, similar_rows

ROLES = Roles((0, 1, 2), (DROP, END, UNKNOWN))
KERNELS = {
    "together": lambda backend, sides: backend.count_ngrams(sides, 3, False, False),
    "each_reference": lambda backend, sides: backend.count_ngrams(sides, 3, True, False),
    "lcs": lambda backend, sides: backend.lcs(sides),
    "edits": lambda backend, sides: backend.edits(sides),
    "align": lambda backend, sides: backend.align(sides, torch.arange(6, device=sides.preds.ids.device) // 2),
    "flags": lambda backend, sides: backend.count_ngrams(sides, 3, False, True),
}
# Sizes far enough apart to land in different blocks.
uneven_rows = st.builds(lambda row, times: row * times, rows, st.sampled_from([1, 1, 4, 9]))
TRITON_DEVICE = "cuda" if CUDA else "cpu"


@pytest.fixture
def triton_backend():
    pytest.importorskip("triton")
    from tensor_metrics.kernels import triton as triton_backend

    return triton_backend


@pytest.fixture
def launches(triton_backend, monkeypatch):
    """Lists the launches and skips them, since the interpreter would take minutes over many rows."""
    names, kind = [], triton_backend.launch.Kernel
    monkeypatch.setattr(kind, "launch", lambda kernel, *args, **options: names.append(kernel.jit.fn.__name__))
    return names


def ragged(samples, masked=False):
    count = max(map(len, samples))
    flat = [row for sample in samples for row in sample + [[]] * (count - len(sample))]
    flat[0] = flat[0] or [0]  # Kernels may assume a width.
    ids, bounds = torch.tensor(list(chain(*flat))), np.cumsum([0, *map(len, flat)])
    return Rows(ids, len(samples), count, max(map(len, flat)), bounds, ids != 5 if masked else None)


def ragged_sides(preds, target, masked=False, device="cpu"):
    return Sides(
        ragged([[row] for row in preds], masked).to(device), ragged(target, masked).to(device), ROLES
    )


def as_padded(rows):
    return Rows(rows.padded(), rows.samples, rows.per_sample, rows.width)


def check_against_padded(backend, device, kernel, batch, masked, pad_side):
    sides = ragged_sides(*batch, masked)
    expected = KERNELS[kernel](torch_backend, Sides(as_padded(sides.preds), as_padded(sides.target), ROLES))
    inputs = [
        (as_padded(rows) if side == pad_side else rows).to(device) for side, rows in enumerate(sides[:2])
    ]
    found = KERNELS[kernel](backend, Sides(*inputs, ROLES))
    torch.testing.assert_close(found, expected, check_device=False)


PAD_SIDE = st.sampled_from([None, None, 0, 1])


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=30)
@given(batch=batches(uneven_rows), masked=st.booleans(), pad_side=PAD_SIDE)
def test_pytorch_gives_the_same_as_on_padded_rows(kernel, batch, masked, pad_side):
    check_against_padded(torch_backend, "cpu", kernel, batch, masked, pad_side)


@pytest.mark.gpu
@pytest.mark.parametrize("kernel", ["flags", "each_reference", "edits", "align"])
@pytest.mark.parametrize(("masked", "pad_side"), [(False, None), (True, 0), (True, 1)])
def test_triton_gives_the_same_as_on_padded_rows(triton_backend, kernel, masked, pad_side):
    batch = [[0, 3, 5, 4, 3, 1, 3], [], [4, 2, 6, 6]], [[[3, 4, 3], [5, 3]], [[3]], [[], [4, 2, 6, 5, 6, 4]]]
    check_against_padded(triton_backend, TRITON_DEVICE, kernel, batch, masked, pad_side)


@given(batch=st.lists(rows, min_size=1, max_size=5), masked=st.booleans())
def test_stream_gives_the_same_as_on_padded_rows(batch, masked):
    inputs, roles = ragged([[row] for row in batch], masked), Roles((0, 1, 2, 4), (*ROLES.roles, SEPARATOR))
    found, expected = (torch_backend.stream(rows, roles) for rows in (inputs, as_padded(inputs)))
    assert found.lengths.tolist() == expected.lengths.tolist()
    pairs = zip(*(each.ids.split(each.spans.tolist()) for each in (found, expected)), strict=True)
    for (row, other), length in zip(pairs, found.lengths, strict=True):
        assert row[:length].tolist() == other[:length].tolist()
        assert len(row) > length
        assert all(token < 0 and token != BREAK for token in row[length:])


@pytest.mark.gpu
@pytest.mark.parametrize("separator", [False, True])
@pytest.mark.parametrize("layout", ["padded", "ragged", "ragged from the second row"])
def test_tritons_stream_is_pytorchs(triton_backend, layout, separator):
    block = triton_backend.padding_and_eos.BLOCK
    batch = [
        [3],
        [],
        [1, 0, 3, 2, 5, 4, 2**40, 1, 3],
        [3] * (block - 1),
        [4, 3] * (block // 2),
        [0] * block + [6],
    ]
    rows = ragged([[row] for row in batch], masked=True)
    if layout != "ragged":
        rows = as_padded(rows) if layout == "padded" else rows._replace(samples=5, bounds=rows.bounds[1:])
    roles = Roles((0, 1, 2, 4), (*ROLES.roles, SEPARATOR)) if separator else ROLES
    found = triton_backend.stream(rows.to(TRITON_DEVICE), roles)
    torch.testing.assert_close(found, torch_backend.stream(rows, roles), check_device=False)


class Entries(TorchDispatchMode):
    """Adds up the sizes of the new tensors that operators return."""

    total = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        if not operator.is_view:
            self.total += sum(each.numel() for each in tree_leaves(result) if torch.is_tensor(each))
        return result


def entries(call, *arguments):
    with Entries() as counted:
        call(*arguments)
    return counted.total


def with_and_without_a_long_row(where):
    """Short rows, and the same with one row that holds a tenth as many tokens as all the others."""
    preds, target = similar_rows(300, 16, exact_length=True)
    if where == "one of many references":
        preds, target = preds[:1], [preds]
    before = ragged_sides(preds, target)
    if where == "prediction":
        return before, ragged_sides([preds[0] * 30, *preds[1:]], target)
    return before, ragged_sides(preds, [[target[0][0] * 30, *target[0][1:]], *target[1:]])


# Flags are left out, since their shape is that of the padded predictions.
@pytest.mark.parametrize("kernel", [name for name in KERNELS if name != "flags"])
@pytest.mark.parametrize("where", ["prediction", "reference", "one of many references"])
def test_one_long_row_costs_pytorch_its_share(kernel, where):
    before, after = (
        entries(KERNELS[kernel], torch_backend, each) for each in with_and_without_a_long_row(where)
    )
    assert after < 1.3 * before


def test_one_long_row_costs_a_stream_its_share():
    before, after = (
        entries(torch_backend.stream, each.preds, ROLES) for each in with_and_without_a_long_row("prediction")
    )
    assert after < 1.3 * before


@pytest.mark.parametrize("kernel", ["together", "each_reference", "lcs", "align"])
@pytest.mark.parametrize("where", ["prediction", "reference"])
def test_one_long_row_costs_triton_its_share_of_memory(triton_backend, launches, kernel, where):
    before, after = (
        entries(KERNELS[kernel], triton_backend, each) for each in with_and_without_a_long_row(where)
    )
    assert after < 1.3 * before


def test_a_wide_padded_batch_takes_triton_one_launch(triton_backend, launches):
    rows = Rows(torch.zeros(128, 4097, dtype=torch.int64), 128, 1, 4097)
    triton_backend.count_ngrams(Sides(rows, rows, ROLES), 4, False, False)
    assert launches == ["count_kernel"]


@pytest.mark.parametrize("kernel", KERNELS)
def test_ragged_rows_read_nothing_back(kernel):
    """A meta tensor has no values, so any read raises."""
    batch = [[3] * 70, [4, 5]], [[[3, 4]], [[5] * 70, [4]]]
    found, expected = (
        KERNELS[kernel](torch_backend, ragged_sides(*batch, True, each)) for each in ("meta", "cpu")
    )
    assert found.values.is_meta
    assert (found.values.shape, found.lengths.shape) == (expected.values.shape, expected.lengths.shape)

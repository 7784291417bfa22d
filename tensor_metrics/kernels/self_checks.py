"""A small input with a known answer for each kernel. A compiler or a driver can be wrong silently."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .types import DROP, END, LIMIT, UNKNOWN, Backend, BleuFormula, Coefficients, Roles, Rows, Sides, Stream

SelfCheck = Callable[[Backend, torch.device], Iterator[tuple[Any, Any]]]

_ROLES = Roles((0, 1, 2), (DROP, END, UNKNOWN))
# One row of each side is short, and one is longer than a machine word has bits.
_PREDS = [[0, 5, 6, 5, 6, 2, 7, 1, 5] + [0] * 71, [8, 9] * 40]
_TARGET = [[5, 6, 5, 2, 7, 8, 1, -100] + [0] * 72, [9, 8] * 35 + [0] * 10]
_LENGTHS = [[6, 6], [80, 70]]
_MATCHES = [[4, 2, 1, 0], [70, 69, 68, 67]]
_STATS = [[4, 2, 1, 0, 6, 5, 4, 3, 0, 0, 0, 0, 6, 6], [70, 69, 68, 67, 80, 79, 78, 77, 0, 0, 0, 0, 80, 70]]
_EXP_SMOOTHED = BleuFormula((0.25,) * 4, Coefficients(0, 0, 0, 1, 0, 2, -1e30), {})


def _tensors(device: torch.device, *values: Any) -> list[Tensor]:
    return [torch.tensor(value, device=device) for value in values]


def _sides(device: torch.device) -> Sides:
    preds, target = (Rows(ids, 2, 1, 80) for ids in _tensors(device, _PREDS, _TARGET))
    return Sides(preds, target, _ROLES)


def _total(values: np.ndarray) -> int:
    total = 0
    for index in range(len(values)):
        total += values[index]
    return total


def _compile_for_host(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield torch.tensor(backend.compile_for_host(_total)(np.array([3, 4])), device=device), 7


def _map_on_threads(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield torch.tensor(backend.map_on_threads(abs, [-3, 4], 2), device=device), [3, 4]


def _count_ngrams(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield from zip(backend.count_ngrams(_sides(device), 4, False, False), (_MATCHES, _LENGTHS), strict=False)


def _lcs(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield backend.lcs(_sides(device)).values, [[[4]], [[70]]]


def _edits(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield backend.edits(_sides(device)).values, [[[3]], [[10]]]


def _align(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield backend.align(_sides(device), None).values, [[[4, 4]], [[70, 70]]]


def _stream(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    kept = backend.stream(_sides(device).preds, _ROLES)
    yield from ((kept.ids[:7], [5, 6, 5, 6, -1, 7, -1]), (kept.lengths, [6, 80]))


def _number(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    numbering = backend.number(*_tensors(device, [7, 2**40, 7, -1, 7], [0, 0, 0, 0, 1]))
    yield from zip(numbering, ([0, 1, 0, -1, 0], [0, 0, 1, -1, 0]), strict=True)


def _two_rows(device: torch.device) -> Stream:
    return Stream(*_tensors(device, [5, 6, 5, 6, -1, 5, 6, 5, -1, -1], [4, 4], [5, 5]))


def _count_distinct(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield backend.count_distinct(_two_rows(device), 2), [2, 5]


def _match_other_rows(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield backend.match_other_rows(_two_rows(device), 2, 2), [[3, 2], [3, 2]]


def _match_pairs(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield backend.match_pairs(_two_rows(device), 2, 1, 2, 2), [[[4, 3], [3, 3]], [[3, 2], [2, 2]]]


def _lcs_pairs(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    left, right = (backend.stream(rows, _ROLES) for rows in _sides(device)[:2])
    yield backend.lcs_pairs(left, right, 1), [[4, 0], [1, 70]]


def _match_pool(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    keys, most = _tensors(device, [-1, 5, 6], [-1, 2**32 + 2]), _tensors(device, [0, 1, 2], [0, 2])
    yield backend.match_pool(_two_rows(device), keys, most), [[3, 2], [2, 1]]


def _weighted_matches(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    squares = [each.double() for each in _tensors(device, [3, 2], [7])]
    products, norms = backend.weighted_matches(
        _two_rows(device), 1, 1, _tensors(device, [-1, 5], [-1]), squares
    )
    yield from ((products[1], [11, 14]), (norms, [[20, 35], [14, 21]]))


def _bleu_stats(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    yield backend.bleu_stats(*_tensors(device, _MATCHES, _LENGTHS)), _STATS


def _bleu_score(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    matches, lengths = _tensors(device, _MATCHES, _LENGTHS)
    yield backend.bleu_score(matches, lengths, _EXP_SMOOTHED, torch.float32), [0.3246679, 0.8725836]


def _fixed_point(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    scores = torch.tensor([0.75 + 2**-50, -3 - 2**-40, 2**31], dtype=torch.float64, device=device)
    yield backend.fixed_point(scores[:2], True), [[3 << 29, 1 << 12], [-3 << 31, -1 << 22]]
    yield backend.fixed_point(scores[1:], True), [[1 << 61, 0]] * 2


def _add_rows(backend: Backend, device: torch.device) -> Iterator[tuple[Any, Any]]:
    sums, stats = _tensors(device, [1, 2**40, LIMIT - 1, LIMIT], [[3, 1, -1], [-5, 1, -1]])
    yield from zip(
        backend.add_rows(sums, stats, True), ([2, -2, 2, -2], [3, 2**40 - 2, LIMIT, LIMIT]), strict=True
    )


SELF_CHECKS: dict[str, SelfCheck] = {
    check.__name__.removeprefix("_"): check
    for check in (
        _compile_for_host,
        _map_on_threads,
        _count_ngrams,
        _lcs,
        _edits,
        _align,
        _stream,
        _number,
        _count_distinct,
        _match_other_rows,
        _match_pairs,
        _lcs_pairs,
        _match_pool,
        _weighted_matches,
        _bleu_stats,
        _bleu_score,
        _fixed_point,
        _add_rows,
    )
}


def self_check(backend: Backend, kernel: str, device: torch.device) -> None:
    """Raise unless the kernel runs on the device and gives the known answer."""
    for result, expected in SELF_CHECKS[kernel](backend, device):
        found = result.tolist()
        if np.shape(found) != np.shape(expected) or not np.allclose(found, expected, rtol=0, atol=1e-6):
            raise RuntimeError(f"its kernel {kernel} gave {found} where {expected} is right")

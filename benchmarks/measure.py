"""Times contenders side by side, after checking that they agree."""

import ctypes
import gc
import re
import statistics
import sys
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import torch

ROUNDS = 5
SECONDS_PER_TURN = 0.05

Row = dict[str, Any]


@dataclass
class Contender:
    name: str
    call: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: result
    """From what `call` returns to numbers, outside the timing."""
    expected: Any = None
    """Those numbers, from another tool. By default, what the case's first contender gives."""
    tolerance: float = 1e-6
    scores: bool = True
    """False for work that is timed only for scale, such as a training step."""
    skipped: str | None = None
    device: str = "cpu"
    once: bool = False
    """For a peer that takes minutes: its one call is both checked and timed."""
    traced: bool = False
    """Whether all its memory is NumPy's. Tracing is exact, where the resident set blurs a megabyte."""


def seconds(contender: Contender) -> float:
    start = perf_counter()
    contender.call()
    if contender.device == "cuda":
        torch.cuda.synchronize()
    return perf_counter() - start


def _status_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def result_and_peak(contender: Contender) -> tuple[Any, float | None]:
    """The result of one call, and the megabytes that it added at its peak."""
    if contender.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        return contender.call(), (torch.cuda.max_memory_allocated() - before) / 1e6
    if contender.traced:
        tracemalloc.start()
        result, (_, peak) = contender.call(), tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return result, peak / 1e6
    if sys.platform != "linux":
        return contender.call(), None
    gc.collect()
    # Hand freed pages back, or reusing them would not show; then reset the high-water mark.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_megabytes("VmRSS")
    return contender.call(), max(0.0, _status_megabytes("VmHWM") - before)


def check(case: str, contenders: list[Contender], results: dict[str, Any]) -> None:
    """Every result must equal that of another tool."""
    in_common = [contender.name for contender in contenders if contender.expected is None]
    for contender in contenders:
        expected = results[in_common[0]] if contender.expected is None else contender.expected
        both = (
            torch.as_tensor(each, dtype=torch.float64).cpu() for each in (results[contender.name], expected)
        )
        torch.testing.assert_close(
            *both, atol=contender.tolerance, rtol=0, msg=f"{contender.name} disagrees: {case}"
        )


def race(case: str, contenders: list[Contender]) -> list[Row]:
    """Contenders take turns. In a turn one repeats its call for 50 ms, and every call is a sample.

    A speed-up is against the first contender. If only one can run and it has no `expected`, none is timed.
    """
    if sum(each.scores and each.expected is None and not each.skipped for each in contenders) == 1:
        lone = "no peer is there to check its result"
        contenders = [replace(each, skipped=each.skipped or lone) for each in contenders]
    running = [contender for contender in contenders if not contender.skipped]
    peaks, results = {}, {}
    samples: dict[str, list[float]] = {contender.name: [] for contender in running}
    for contender in running:
        if contender.once:
            start, result, peaks[contender.name] = perf_counter(), contender.call(), None
            samples[contender.name] = [perf_counter() - start] * 2
        else:
            contender.call()
            result, peaks[contender.name] = result_and_peak(contender)
        if contender.scores:
            results[contender.name] = contender.read(result)
    check(case, [contender for contender in running if contender.scores], results)

    for _ in range(ROUNDS):
        for contender in (each for each in running if not each.once):
            turn = [seconds(contender)]
            while sum(turn) < SECONDS_PER_TURN:
                turn.append(seconds(contender))
            samples[contender.name] += turn

    rows = []
    for contender in contenders:
        row: Row = {"case": case, "contender": contender.name, "device": contender.device}
        if contender.skipped:
            row["skipped"] = contender.skipped
        else:
            quartiles = statistics.quantiles(samples[contender.name], method="inclusive")
            low, median, high = (round(1e3 * each, 4) for each in quartiles)
            peak = peaks[contender.name]
            row |= {"median_ms": median, "quartiles_ms": [low, high], "peak_mb": peak and round(peak, 2)}
        rows.append(row)
    baseline = rows[0].get("median_ms")
    for row in rows:
        if baseline and "median_ms" in row:
            row["speedup"] = round(baseline / row["median_ms"], 2)
        print(format_row(row), flush=True)
    return rows


def format_row(row: Row) -> str:
    figures = f"skipped: {row['skipped']}" if "skipped" in row else f"{row['median_ms']:12.3f} ms"
    if "speedup" in row:
        figures += f"{row['speedup']:10.2f}×"
    if row.get("peak_mb") is not None:
        figures += f"{row['peak_mb']:9.1f} MB"
    return f"{row['case']:38}{row['contender']:36}{figures}"

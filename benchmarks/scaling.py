"""Ten times the input: what that does to time and memory."""

from collections.abc import Iterator
from functools import partial

from tensor_metrics import functional, use_backend

from .bleu import DEVICES
from .measure import Contender, Row, race
from .workloads import OPTIONS, Workload, sentences

GROWTH = {
    "batch": [(256, 1024), (2560, 1024)],
    "length": [(256, 1024), (256, 10_240)],
    "long rows": [(8, 13_107), (8, 131_070)],
}


def on_backend(backend: str, name: str, *sides: object) -> object:
    with use_backend(backend):
        return getattr(functional, name)(*sides, **OPTIONS)


def run(workload: Workload) -> Iterator[Row]:
    for device in DEVICES:
        for backend in ("numba", "torch") if device == "cpu" else ("torch",):
            for growth, sizes in GROWTH.items():
                contenders = [
                    Contender(
                        f"{batch}×{length}",
                        partial(
                            on_backend,
                            backend,
                            "sentence_bleu",
                            *(side.to(device) for side in workload(batch, length)),
                        ),
                        device=device,
                        traced=backend == "numba",
                    )
                    for batch, length in sizes
                ]
                yield from race(f"BLEU by {growth}, {backend}, {device}", contenders)
    rows = sentences(workload, 100_000)
    sizes = {"10,000": rows[:10_000], "100,000": rows}
    yield from race(
        "Self-BLEU",
        [Contender(name, partial(functional.self_bleu, part, **OPTIONS)) for name, part in sizes.items()],
    )
    sides = workload(256, 1024)
    for name in ("sentence_rouge", "sentence_meteor"):
        contenders = [
            Contender(backend, partial(on_backend, backend, name, *sides)) for backend in ("numba", "torch")
        ]
        yield from race(f"{name} 256×1024", contenders)

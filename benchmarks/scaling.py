"""Ten times the input: what that does to time and memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tensor_metrics import functional, use_backend

from .bleu import DEVICES
from .inputs import checked_by
from .measure import Contender, Row, race
from .workloads import OPTIONS, Workload, sentences

GROWTH = {
    "batch": [(256, 1024), (2560, 1024)],
    "length": [(256, 1024), (256, 10_240)],
    "long rows": [(8, 13_107), (8, 131_070)],
}


def on_backend(backend: Any, label: str, name: str, *sides: Any, device: str = "cpu") -> Contender:
    score = partial(getattr(functional, name), **OPTIONS)
    checked = checked_by("torch" if backend == "numba" else "numba", label, partial(score, *sides))
    moved = [side.to(device) for side in sides]

    def call() -> Any:
        with use_backend(backend):
            return score(*moved)

    return Contender(label, call, checked.read, checked.expected, device=device, traced=backend == "numba")


def on_text(workload: Workload) -> Iterator[Row]:
    preds, target = workload.texts(30_000)
    scores: dict[str, Callable[..., Any]] = {
        "BLEU": partial(functional.sentence_bleu, tokenize="13a"),
        "ROUGE-Lsum": partial(functional.sentence_rouge, rouge_key="rougeLsum", tokenize="words"),
        "chrF": functional.sentence_chrf,
        "WER": partial(functional.sentence_error_rate, tokenize="none"),
        "CIDEr-D": lambda rows, references: functional.sentence_cider(
            rows, references, references, tokenize="words"
        ),
    }
    for name, score in scores.items():
        sizes = (3000, 30_000)
        contenders = [
            checked_by("torch", f"{rows:,}", partial(score, preds[:rows], target[:rows])) for rows in sizes
        ]
        yield from race(f"{name} of sentences", contenders)


def run(workload: Workload) -> Iterator[Row]:
    for device in DEVICES:
        for backend in ("numba", "torch") if device == "cpu" else ("triton", "torch"):
            for growth, sizes in GROWTH.items():
                contenders = [
                    on_backend(
                        backend, f"{batch}×{length}", "sentence_bleu", *workload(batch, length), device=device
                    )
                    for batch, length in sizes
                ]
                yield from race(f"BLEU by {growth}, {backend}, {device}", contenders)
    rows = sentences(workload, 100_000)
    sizes = {"10,000": rows[:10_000], "100,000": rows}
    yield from race(
        "Self-BLEU",
        [
            checked_by("torch", name, partial(functional.self_bleu, part, **OPTIONS))
            for name, part in sizes.items()
        ],
    )
    for name in ("sentence_rouge", "sentence_meteor", "sentence_error_rate"):
        contenders = [
            on_backend(backend, backend, name, *workload(256, 1024)) for backend in ("numba", "torch")
        ]
        yield from race(f"{name} 256×1024", contenders)
    yield from on_text(workload)

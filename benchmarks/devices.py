"""The calls on token IDs on a GPU, beside the same on the CPU. It takes about two minutes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import tensor_metrics as tm
from tensor_metrics import functional

from . import bleu
from .inputs import as_numbers
from .measure import Contender, Row, race
from .peers import nltk_loop
from .workloads import OPTIONS, Workload, unpadded


def in_a_graph(call: Callable[[], Any], **more: Any) -> Contender:
    """Replays leave out the call's Python, and so show the GPU's own share."""
    graph = torch.cuda.CUDAGraph()
    call()
    with torch.cuda.graph(graph):
        result = call()

    # The graph reads the input that `call` holds.
    def replay(held: Any = call) -> Any:
        graph.replay()
        return result

    return Contender("tensor_metrics, cuda, graph", replay, device="cuda", **more)


def bleu_contenders(preds: Tensor, target: Tensor, **options: Any) -> Iterator[Contender]:
    yield nltk_loop(unpadded(preds), unpadded(target))
    yield bleu.paper(preds, target, "cuda")
    yield next(bleu.ours(preds, target, "cpu", **options))
    on_gpu, plain = bleu.ours(preds, target, "cuda", **options)
    yield from (plain, on_gpu, in_a_graph(on_gpu.call))


def other_calls(preds: Tensor, target: Tensor) -> dict[str, Callable[[], Any]]:
    def afresh(metric: Any) -> Callable[[], Any]:
        metric.to(preds.device)
        return lambda: (metric.reset(), metric(preds, target))[1]

    def updating(metric: Any) -> Callable[[], Any]:
        metric.to(preds.device)
        return lambda: metric.update(preds, target) or metric

    return {
        "ROUGE-L": partial(functional.sentence_rouge, preds, target, "rougeL", **OPTIONS),
        **{
            name: partial(getattr(functional, name), preds, target, **OPTIONS)
            for name in ("sentence_error_rate", "corpus_bleu", "sentence_meteor", "bleu_token_rewards")
        },
        "self_bleu": partial(functional.self_bleu, preds, **OPTIONS),
        "TensorBLEU.update": updating(tm.TensorBLEU(**OPTIONS)),
        "TensorBLEU.forward": afresh(tm.TensorBLEU(**OPTIONS)),
        "TensorCIDEr.forward": afresh(tm.TensorCIDEr(target[:200], **OPTIONS)),
    }


def run(workload: Workload) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise SystemExit("The devices suite needs a CUDA GPU.")
    cases = {f"{batch}×{length}": workload(batch, length) for batch, length in bleu.SIZES}
    cases["3,000 sentences"] = workload.padded_sentences(3000)
    for case, sides in cases.items():
        options = bleu.ANY_LENGTH if "sentences" in case else {}
        yield from race(f"sentence_bleu, {case}", list(bleu_contenders(*sides, **options)))

    for case in ("32×32", "256×1024", "3,000 sentences"):
        on_cpu, on_gpu = (other_calls(*(side.to(device) for side in cases[case])) for device in bleu.DEVICES)
        for name in on_cpu:
            contenders = [
                Contender(f"tensor_metrics, {device}", call, as_numbers, tolerance=1e-5, device=device)
                for device, call in (("cpu", on_cpu[name]), ("cuda", on_gpu[name]))
            ]
            if name in ("ROUGE-L", "sentence_error_rate"):
                contenders.append(in_a_graph(on_gpu[name], read=as_numbers))
            yield from race(f"{name}, {case}", contenders)
    yield from bleu.first_call("cuda")

"""The calls on token IDs on a GPU, beside the same on the CPU. Allow five minutes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import tensor_metrics as tm
from tensor_metrics import functional
from tensor_metrics.rewards import BLEUReward

from . import bleu
from .inputs import as_numbers
from .measure import Contender, Row, race
from .peers import nltk_loop
from .workloads import OPTIONS, Workload, unpadded

Calls = dict[str, Callable[[], Any]]

# The rows of a pool, and of CIDEr-D's corpus.
CORPUS = 200
OF_TWO_SIDES = (
    "corpus_bleu", "bleu_stats", "bleu_token_rewards", "sentence_gleu", "corpus_gleu", "sentence_meteor",
    "sentence_error_rate", "corpus_error_rate",
)  # fmt: skip
IN_A_GRAPH = {
    "sentence_rouge, ROUGE-L", "sentence_error_rate", "sentence_meteor", "self_bleu", "distinct_ngrams",
    "TensorCIDEr.forward", "TensorPoolBLEU.forward", "collection.forward",
}  # fmt: skip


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


def functions(preds: Tensor, target: Tensor) -> Calls:
    def of(name: str, *args: Any, **options: Any) -> Callable[[], Any]:
        return partial(getattr(functional, name), *args, **options, **OPTIONS)

    # The eighth most common token ends a sentence about as often as a full stop does.
    separator = int(target.cpu().flatten().bincount().argsort(stable=True)[-8])
    stats = functional.bleu_stats(preds, target, **OPTIONS)
    return {
        **{name: of(name, preds, target) for name in OF_TWO_SIDES},
        "bleu_from_stats": partial(functional.bleu_from_stats, stats),
        "sentence_rouge, ROUGE-2": of("sentence_rouge", preds, target, "rouge2"),
        "sentence_rouge, ROUGE-L": of("sentence_rouge", preds, target, "rougeL"),
        "sentence_rouge, ROUGE-Lsum": of(
            "sentence_rouge", preds, target, "rougeLsum", separator_token_ids=separator
        ),
        "sentence_cider": of("sentence_cider", preds, target, target[:CORPUS]),
        "pool_bleu": of("pool_bleu", preds, target[:CORPUS]),
        **{name: of(name, preds) for name in ("self_bleu", "distinct_ngrams")},
        **{name: of(name, preds[:256], target[:256]) for name in ("pairwise_bleu", "pairwise_rouge")},
    }


def metrics(preds: Tensor, target: Tensor) -> Calls:
    def collection(**options: Any) -> tm.MetricCollection:
        rouges = (tm.TensorROUGE(key, **options) for key in ("rouge1", "rouge2", "rougeL"))
        return tm.MetricCollection([tm.TensorBLEU(**options), *rouges])

    def forward(metric: Any) -> Any:
        # Kept rows would pile up.
        if getattr(metric, "keep_samples", False):
            metric.reset()
        return metric(preds, target)

    def update(metric: Any) -> Any:
        metric.update(preds, target)
        return metric

    makers = {name: getattr(tm, name) for name in tm.__all__ if name.startswith("Tensor")}
    makers |= {name: partial(makers[name], target[:CORPUS]) for name in ("TensorCIDEr", "TensorPoolBLEU")}
    makers["collection"] = collection
    timed = [(name, forward) for name in makers] + [(name, update) for name in ("TensorBLEU", "collection")]
    return {
        f"{name}.{method.__name__}": partial(method, makers[name](**OPTIONS).to(preds.device))
        for name, method in timed
    }


def other_calls(preds: Tensor, target: Tensor) -> Calls:
    """Every call on token IDs but `sentence_bleu`, which has peers."""
    reward = partial(BLEUReward(None, **OPTIONS), completion_ids=preds, reference=target)
    return {**functions(preds, target), **metrics(preds, target), "BLEUReward": reward}


def run(workload: Workload) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise SystemExit("The devices suite needs a CUDA GPU.")
    cases = {f"{batch}×{length}": workload(batch, length) for batch, length in [(8, 64), *bleu.SIZES]}
    cases["3,000 sentences"] = workload.padded_sentences(3000)
    for case, sides in cases.items():
        options = bleu.ANY_LENGTH if "sentences" in case else {}
        yield from race(f"sentence_bleu, {case}", list(bleu_contenders(*sides, **options)))
    for case in ("8×64", "32×32", "256×1024", "3,000 sentences"):
        yield from on_both_devices(case, *cases[case])
    yield from bleu.first_call("cuda")


def on_both_devices(case: str, preds: Tensor, target: Tensor) -> Iterator[Row]:
    on_cpu, on_gpu = other_calls(preds, target), other_calls(preds.cuda(), target.cuda())
    for name in on_cpu:
        contenders = [
            Contender(f"tensor_metrics, {device}", call, as_numbers, tolerance=1e-5, device=device)
            for device, call in (("cpu", on_cpu[name]), ("cuda", on_gpu[name]))
        ]
        if name in IN_A_GRAPH:
            contenders.append(in_a_graph(on_gpu[name], read=as_numbers, tolerance=1e-5))
        yield from race(f"{name}, {case}", contenders)

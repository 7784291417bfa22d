"""Every public call on awkward inputs, beside itself on text of the same size."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import tensor_metrics as tm
from tensor_metrics import functional
from tensor_metrics.rewards import BLEUReward

from .measure import Contender, Row, race
from .workloads import OPTIONS, PAD, Workload

Call = Callable[[Any, Any], Any]


def calls(workload: Workload, separator: int) -> dict[str, Call]:
    def function(name: str, *args: Any, **options: Any) -> Call:
        return lambda preds, target: getattr(functional, name)(preds, target, *args, **options, **OPTIONS)

    def afresh(metric: Any, method: str = "forward") -> Call:
        def call(preds: Any, target: Any) -> Any:
            metric.reset()
            result = getattr(metric, method)(preds, target)
            return metric if result is None else result

        return call

    def flat(target: Any) -> Any:
        return target.flatten(0, -2) if isinstance(target, Tensor) else target

    reward = BLEUReward(None, **OPTIONS)
    members = {key: tm.TensorROUGE(key, **OPTIONS) for key in ("rouge1", "rouge2", "rougeL")}
    collection = tm.MetricCollection({"bleu": tm.TensorBLEU(**OPTIONS), **members})
    names = [
        "sentence_bleu",
        "corpus_bleu",
        "bleu_stats",
        "bleu_token_rewards",
        "sentence_gleu",
        "sentence_meteor",
    ]
    return {
        **{name: function(name) for name in names},
        "rouge2": function("sentence_rouge", "rouge2"),
        "rougeL": function("sentence_rouge", "rougeL"),
        "rougeLsum": function(
            "sentence_rouge", "rougeLsum", separator_token_ids=separator, separator_tokens=str(separator)
        ),
        "self_bleu": lambda preds, target: functional.self_bleu(flat(target), **OPTIONS),
        "distinct_ngrams": lambda preds, target: functional.distinct_ngrams(flat(target), **OPTIONS),
        "pool_bleu": lambda preds, target: functional.pool_bleu(preds, flat(target), **OPTIONS),
        "pairwise_bleu": lambda preds, target: functional.pairwise_bleu(
            preds[:256], flat(target)[:256], **OPTIONS
        ),
        "sentence_error_rate": lambda preds, target: functional.sentence_error_rate(
            preds, flat(target)[: len(preds)], **OPTIONS
        ),
        "TensorCIDEr.forward": afresh(tm.TensorCIDEr(workload(1000, 32)[1], **OPTIONS)),
        "TensorLength.forward": afresh(tm.TensorLength(**OPTIONS)),
        "TensorBLEU.update": afresh(tm.TensorBLEU(**OPTIONS), "update"),
        "TensorBLEU.forward": afresh(tm.TensorBLEU(**OPTIONS)),
        "TensorROUGE.forward": afresh(tm.TensorROUGE(**OPTIONS)),
        "TensorMETEOR.forward": afresh(tm.TensorMETEOR(**OPTIONS)),
        "TensorGLEU.forward": afresh(tm.TensorGLEU(**OPTIONS)),
        "TensorDuReaderBLEU.forward": afresh(tm.TensorDuReaderBLEU(**OPTIONS)),
        "TensorPoolBLEU.forward": afresh(tm.TensorPoolBLEU(workload(1000, 32)[1], **OPTIONS)),
        "TensorSelfBLEU.forward": afresh(tm.TensorSelfBLEU(**OPTIONS)),
        "TensorDistinct.forward": afresh(tm.TensorDistinct(**OPTIONS)),
        "collection.update": afresh(collection, "update"),
        "BLEUReward": lambda preds, target: reward(completion_ids=preds, reference=target),
    }


def same_size(preds: Tensor, target: Tensor) -> dict[str, tuple[Any, Any]]:
    lists = preds.tolist(), target.tolist()
    words = tuple([list(map(str, row)) for row in side] for side in lists)
    kept = torch.arange(preds.shape[1]) < preds.shape[1] // 16
    return {
        "text": (preds, target),
        "mostly padding": (preds.where(kept, PAD), target.where(kept, PAD)),
        "one repeated token": (torch.full_like(preds, 7),) * 2,
        "high bits": (preds << 44, target << 44),
        "identical": (preds, preds),
        "lists": lists,
        "words": words,
    }


def other_shapes(workload: Workload) -> dict[str, tuple[Any, Any]]:
    preds, target = workload(128, 256)
    return {
        "16 references": (preds[:8], target.view(8, 16, 256)),
        "one row of 32": workload(1, 32),
        "100,000 rows of 8": workload(100_000, 8),
    }


def applies(call: str, kind: str) -> bool:
    takes_ids = ("TensorPoolBLEU", "TensorCIDEr", "TensorSelfBLEU", "TensorDistinct", "BLEUReward")
    return not (kind == "words" and call.startswith(takes_ids)) and not (
        kind == "one row of 32" and call == "self_bleu"
    )


def as_numbers(result: Any) -> Tensor:
    if hasattr(result, "compute"):
        result = result.compute()
    parts = result.values() if isinstance(result, dict) else result if isinstance(result, tuple) else [result]
    return torch.cat([torch.as_tensor(part, dtype=torch.float64).flatten() for part in parts]).nan_to_num(-1)


def checked_by(backend: Any, name: str, call: Callable[[], Any], **more: Any) -> Contender:
    """A contender without a peer, whose result must equal that of another back end."""
    with tm.use_backend(backend):
        return Contender(name, call, as_numbers, as_numbers(call()), **more)


def run(workload: Workload) -> Iterator[Row]:
    preds, target = workload(128, 256)
    inputs = same_size(preds, target) | other_shapes(workload)
    # The eighth most common token ends a sentence about as often as a full stop does.
    separator = int(target.flatten().bincount().argsort()[-8])
    for name, call in calls(workload, separator).items():
        yield from race(
            name,
            [
                checked_by("torch", kind, partial(call, *sides))
                for kind, sides in inputs.items()
                if applies(name, kind)
            ],
        )

"""BLEU in two steps: count once, then score the counts under any options."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from ..adapters.calls import with_parameters
from ..adapters.function import function_of
from ..adapters.parameters import Parameters, Values
from ..adapters.results import ResultOptions, delivered
from ..inputs.batch import Batch
from ..inputs.limits import ngram_order
from ..inputs.tensors import describe
from ..kernels.backend import counting_device
from ..kernels.bleu import row_stats, score_stats
from ..score import Score
from ..support.checks import float_dtype
from .bleu_options import BleuOptions


class BleuStats(NamedTuple):
    """All that BLEU needs, as int64. Statistics of different rows merge by addition."""

    matches: Tensor
    """Clipped n-gram matches, `(batch, n_gram)`."""
    totals: Tensor
    """The prediction's n-grams, `(batch, n_gram)`."""
    too_short: Tensor
    """1 where `totals` is 0. NLTK counts a miss there."""
    preds_length: Tensor
    target_length: Tensor
    """The length of the reference closest to the prediction's; the shorter on a tie."""


def unpacked(stats: Tensor, device: torch.device) -> BleuStats:
    order = (stats.shape[-1] - 2) // 3
    matches, totals, too_short = stats[..., : 3 * order].split(order, dim=-1)
    fields = (matches, totals, too_short, stats[..., 3 * order], stats[..., 3 * order + 1])
    return BleuStats(*(each.to(device, memory_format=torch.contiguous_format, copy=True) for each in fields))


@dataclass(frozen=True, kw_only=True)
class _BleuCounts(Score):
    """BLEU's statistics without its formula.

    Args:
        n_gram: The highest order; 4 by default.
    """

    n_gram: int | None = None

    splitter = "13a"

    def count(self, batch: Batch) -> Tensor:
        return row_stats(batch.ngrams(ngram_order(4 if self.n_gram is None else self.n_gram)))


def _empty_stats(values: Values) -> BleuStats:
    preds, order = values["preds"], 4 if values["n_gram"] is None else values["n_gram"]
    shapes = [(preds.shape[0], order)] * 3 + [(preds.shape[0],)] * 2
    return BleuStats(*[preds.new_empty(shape, dtype=torch.int64) for shape in shapes])


@function_of(_BleuCounts, takes_dtype=False, outputs_of=_empty_stats)
def bleu_stats(counts: _BleuCounts, batch: Batch, dtype: torch.dtype) -> BleuStats:
    """Each row's counts, for `bleu_from_stats` to score."""
    return unpacked(batch.by_row(counts.count), batch.device)


@dataclass(frozen=True)
class _FromStats:
    """What `bleu_from_stats` takes besides BLEU's options.

    Args:
        stats: What `bleu_stats` or `compute_stats` returned.
        reduction: "none" scores each row, and "corpus" their sum.
    """

    stats: BleuStats
    reduction: Literal["none", "corpus"] = field(default="none", kw_only=True)


_PARAMETERS = Parameters.of(_FromStats, BleuOptions, ResultOptions)


def _counted_order(stats: Any) -> int:
    if not isinstance(stats, tuple | list) or len(stats) != 5 or not all(map(torch.is_tensor, stats)):
        raise TypeError(f"stats {describe(stats)}; expected the five tensors that bleu_stats returns.")
    shape, shapes = tuple(stats[0].shape), [tuple(each.shape) for each in stats]
    if not shape or shapes != [shape] * 3 + [shape[:-1]] * 2:
        raise ValueError(
            f"stats has the shapes {shapes}; expected (batch, n_gram) thrice, then (batch,) twice."
        )
    return shape[-1]


def _empty_scores(values: Values) -> Tensor:
    matches, dtype = values["stats"][0], float_dtype("score_dtype", values["score_dtype"])
    return matches.new_empty(() if values["reduction"] == "corpus" else matches.shape[:-1], dtype=dtype)


@with_parameters(_PARAMETERS, ("stats",), dict, _empty_scores)
def bleu_from_stats(values: Values, stats: BleuStats) -> Tensor:
    """Score counts that are at hand, under any options.

    Args:
        n_gram: The highest order: that of `stats`, or the length of `weights`.
    """
    counted, device = _counted_order(stats), stats[0].device
    if values["n_gram"] is None and values["weights"] is None:
        values = values | {"n_gram": counted}
    bleu, dtype = _PARAMETERS.build(BleuOptions, values), _PARAMETERS.build(ResultOptions, values).score_dtype
    if bleu.order > counted:
        raise ValueError(f"stats go up to order {counted}; count with n_gram={bleu.order} to score that.")
    columns = [each[..., : bleu.order] for each in stats[:3]] + [each[..., None] for each in stats[3:]]
    packed = torch.cat(columns, dim=-1).to(counting_device(device))
    packed, formula = packed if packed.is_floating_point() else packed.long(), bleu.of_sentence
    if values["reduction"] == "corpus":
        packed, formula = packed.reshape(-1, packed.shape[-1]).sum(0), bleu.of_corpus
    return delivered(score_stats(packed, formula), dtype, device)

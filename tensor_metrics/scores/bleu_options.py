"""What BLEU and its variants share: the options of the formula, and the choice of a reference's length."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

import torch
from torch import Tensor

from ..batch.limits import ngram_order
from ..kernels.types import BleuFormula, Coefficients
from ..score import Described
from ..support.checks import flag, plain, real_number, settle

LOG_TINY = math.log(sys.float_info.min)
# Finite, so that a weight of 0 still removes its order.
_LOG_NOTHING = -1e30
_DEFAULT_VALUES = {"floor": 0.1, "add-k": 1.0}


@dataclass(frozen=True, kw_only=True)
class BleuOptions:
    """The options of BLEU's formula.

    Args:
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
    """

    n_gram: int | None = None
    weights: Sequence[float] | None = None
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu"
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto"
    smoothing_value: float | None = None
    effective_order: bool | None = None
    brevity_weight: float = 1.0

    # What follows from the options.
    order: int = field(init=False, repr=False)
    of_sentence: BleuFormula = field(init=False, repr=False)
    of_corpus: BleuFormula = field(init=False, repr=False)

    def __post_init__(self) -> None:
        weights = _checked_weights(self.weights)
        order = ngram_order(self.n_gram if self.n_gram is not None else len(weights) if weights else 4)
        if weights and order != len(weights):
            raise ValueError(f"n_gram={order} but weights has {len(weights)} entries; pass only one of them.")
        smoothing = self._auto_smoothing() if self.smoothing == "auto" else self.smoothing
        nltk, value, effective = self.convention == "nltk", self.smoothing_value, self.effective_order
        if smoothing == "method4" and not nltk:
            raise ValueError("smoothing='method4' is NLTK's; pass convention='nltk' with it.")
        if value is not None and smoothing not in _DEFAULT_VALUES:
            raise ValueError(
                f"smoothing_value={value!r} would have no effect with {smoothing!r} smoothing; pass "
                "smoothing='floor' or 'add-k' with it."
            )
        value = (
            _DEFAULT_VALUES.get(smoothing, 0.0) if value is None else real_number("smoothing_value", value)
        )
        brevity = real_number("brevity_weight", self.brevity_weight)
        of_sentence, of_corpus = (
            _formula(weights or (1 / order,) * order, self.convention, smoothing, value, each, brevity)
            for each in ((not nltk, False) if effective is None else [flag("effective_order", effective)] * 2)
        )
        settle(self, n_gram=order, weights=weights, order=order, of_sentence=of_sentence, of_corpus=of_corpus)

    def _auto_smoothing(self) -> str:
        return "none" if self.convention == "nltk" else "exp"

    def formula_options(self, corpus: bool) -> Described:
        return dict((self.of_corpus if corpus else self.of_sentence).described)


def _checked_weights(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    given = plain(given)
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping):
        raise TypeError(f"weights={given!r} is not valid; expected one number for each order.")
    weights = tuple(real_number(f"weights[{at}]", weight) for at, weight in enumerate(given))
    ngram_order(len(weights), "len(weights)")
    if not 0 < sum(weights) < math.inf:
        raise ValueError(f"weights={weights} is not valid; their sum must be positive and finite.")
    return weights


@lru_cache(maxsize=64)
def _formula(
    weights: tuple[float, ...], convention: str, smoothing: str, value: float, effective: bool, brevity: float
) -> BleuFormula:
    nltk, uniform = convention == "nltk", weights == (1 / len(weights),) * len(weights)
    coefficients = Coefficients(
        nltk=nltk,
        # NLTK's auto_reweigh acts only on the default weights.
        effective_order=effective and (not nltk or weights == (0.25,) * 4),
        add_k=value if smoothing == "add-k" else 0.0,
        floor={"floor": value, "exp": 1.0}.get(smoothing, 0.0),
        floor_per_log_length=0.2 if smoothing == "method4" else 0.0,
        decay=2.0 if smoothing in ("exp", "method4") else 1.0,
        log_zero=(0.0 if smoothing in ("floor", "method4") else LOG_TINY) if nltk else _LOG_NOTHING,
        brevity_weight=brevity,
    )
    described = {
        "weights": "uniform" if uniform else ",".join(map(str, weights)),
        "convention": convention,
        "smoothing": f"{smoothing}({value})" if smoothing in _DEFAULT_VALUES else smoothing,
        "effective_order": effective,
        **({} if brevity == 1 else {"brevity_weight": brevity}),
    }
    return BleuFormula(weights, coefficients, described)


def with_neighbours(lengths: Tensor, ascending: Tensor, *, leave_one_out: bool = False) -> Tensor:
    """`(..., 3)`: each length, with the nearest of `ascending` below it and from it upwards.

    0 stands for none, as it does for an absent reference. With `leave_one_out`, each length is
    itself in `ascending`, and that one entry is passed over.
    """
    above = torch.searchsorted(ascending, lengths.clamp(min=1))
    upwards = above + 1 + (lengths > 0) if leave_one_out else above + 1
    padded = torch.nn.functional.pad(ascending, (1, 1))
    return torch.stack([lengths, padded.gather(-1, above), padded.gather(-1, upwards)], dim=-1)

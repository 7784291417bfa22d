"""From the BLEU options to the few numbers that the formula reads."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from ...kernels.bleu_formula import BleuFormula, Coefficients
from ...options import ScoreOptions, flag, one_of, plain, real_number
from ...tokens.limits import ngram_order

LOG_TINY = math.log(sys.float_info.min)
# Finite, so that a weight of 0 still removes its order.
_LOG_NOTHING = -1e30
_DEFAULT_VALUES = {"floor": 0.1, "add-k": 1.0}


class BleuOptions(ScoreOptions, total=False):
    n_gram: int | None
    """The highest order: 4, or the length of `weights`."""
    weights: Sequence[float] | None
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"]
    smoothing_value: float | None
    effective_order: bool | None
    convention: Literal["sacrebleu", "nltk"]


def bleu_formula(options: Mapping[str, Any], *, corpus: bool = False, default_order: int = 4) -> BleuFormula:
    weights = options.get("weights")
    if weights is not None:
        weights = plain(weights)
        if not isinstance(weights, Iterable) or isinstance(weights, str | Mapping):
            raise TypeError(f"weights={weights!r} is not valid; expected one number for each order.")
        weights = tuple(real_number(f"weights[{at}]", weight) for at, weight in enumerate(weights))
    scalars = (
        options.get("n_gram"),
        options.get("convention", "sacrebleu"),
        options.get("smoothing", "auto"),
        options.get("smoothing_value"),
        options.get("effective_order"),
    )
    try:
        return _resolve(weights, corpus, default_order, *scalars)
    except TypeError:
        pass
    # An unhashable value must get past the cache, to the check that names it.
    return _resolve.__wrapped__(weights, corpus, default_order, *scalars)


@lru_cache(maxsize=64, typed=True)
def _resolve(
    weights: tuple[float, ...] | None,
    corpus: bool,
    default_order: int,
    n_gram: Any,
    convention: Any,
    smoothing: Any,
    value: Any,
    effective_order: Any,
) -> BleuFormula:
    if weights is None:
        order = ngram_order(default_order if n_gram is None else n_gram)
        weights = (1 / order,) * order
    elif n_gram is not None and ngram_order(n_gram) != len(weights):
        raise ValueError(f"n_gram={n_gram} but weights has {len(weights)} entries; pass only one of them.")
    ngram_order(len(weights), "len(weights)")
    if not 0 < sum(weights) < math.inf:
        raise ValueError(f"weights={weights} is not valid; their sum must be positive and finite.")

    nltk = one_of("convention", convention, ("sacrebleu", "nltk")) == "nltk"
    one_of("smoothing", smoothing, ("auto", "none", "floor", "add-k", "exp", "method4"))
    if smoothing == "method4" and not nltk:
        raise ValueError("smoothing='method4' is NLTK's; pass convention='nltk' with it.")
    if smoothing == "auto":
        smoothing = "none" if nltk else "exp"
    if value is not None and smoothing not in _DEFAULT_VALUES:
        raise ValueError(
            f"smoothing_value={value!r} would have no effect with {smoothing!r} smoothing; pass "
            "smoothing='floor' or 'add-k' with it."
        )
    value = _DEFAULT_VALUES.get(smoothing, 0.0) if value is None else real_number("smoothing_value", value)
    effective = not (nltk or corpus) if effective_order is None else flag("effective_order", effective_order)

    coefficients = Coefficients(
        nltk=nltk,
        # NLTK's auto_reweigh acts only on the default weights.
        effective_order=effective and (not nltk or weights == (0.25,) * 4),
        add_k=value if smoothing == "add-k" else 0.0,
        floor={"floor": value, "exp": 1.0}.get(smoothing, 0.0),
        floor_per_log_length=0.2 if smoothing == "method4" else 0.0,
        decay=2.0 if smoothing in ("exp", "method4") else 1.0,
        log_zero=(0.0 if smoothing in ("floor", "method4") else LOG_TINY) if nltk else _LOG_NOTHING,
    )
    described = {
        "weights": "uniform"
        if weights == (1 / len(weights),) * len(weights)
        else ",".join(map(str, weights)),
        "convention": convention,
        "smoothing": f"{smoothing}({value})" if smoothing in _DEFAULT_VALUES else smoothing,
        "effective_order": effective,
    }
    return BleuFormula(weights, coefficients, described)

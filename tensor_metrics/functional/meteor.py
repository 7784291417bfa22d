"""METEOR as NLTK defines it, with the exact stage and an optional stem stage."""

from collections.abc import Mapping
from typing import Any, Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..fingerprint import tensor_digest
from ..kernels.per_sample import align
from ..options import ScoreOptions, real_number, refuse_unknown, score_dtype
from ..tokens.reader import Tokens, read_batch
from ..tokens.rule import TokenOptions, token_rule
from ..tokens.tensors import integer_vector
from ..tokens.uneven import in_even_groups
from .numerics import as_float


class MeteorOptions(ScoreOptions, TokenOptions, total=False):
    alpha: float
    """The weight of recall against precision: 0.9."""
    beta: float
    """The exponent of the fragmentation penalty: 3."""
    gamma: float
    """The weight of that penalty: 0.5."""
    stem_table: Tokens | None
    """The stem ID of each token ID, as `build_stem_table` makes it. A negative entry is no stem."""


class Meteor:
    """METEOR with its options checked."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.alpha = real_number("alpha", options.get("alpha", 0.9), high=1)
        self.beta = real_number("beta", options.get("beta", 3))
        self.gamma = real_number("gamma", options.get("gamma", 0.5), high=1)
        self.rule = token_rule(options)
        table = options.get("stem_table")
        stems = None if table is None else integer_vector(table, "stem_table", "a stem ID for each token ID")
        self.stems = stems if stems is not None and len(stems) else None

    @property
    def described(self) -> dict[str, Any]:
        stems = {} if self.stems is None else {"stems": tensor_digest(self.stems)}
        return {**self.rule.describe(), "alpha": self.alpha, "beta": self.beta, "gamma": self.gamma, **stems}

    @in_even_groups
    def scores(self, preds: Any, target: Any, preds_mask: Any = None, target_mask: Any = None) -> Tensor:
        """Each row's score against its best reference, at full precision."""
        ids_only = "" if self.stems is None else "stem_table maps token IDs"
        batch = read_batch(preds, target, preds_mask, target_mask, self.rule, ids_only)
        counts = align(batch, self.stems)
        (pairs, chunks), lengths = as_float(counts.values).unbind(-1), as_float(counts.lengths)
        mean = pairs / (self.alpha * lengths[:, 1:] + (1 - self.alpha) * lengths[:, :1])
        # Not `**`, whose last bit on CPU depends on a row's place in the batch.
        penalty = self.gamma * ((chunks / pairs).log() * self.beta).exp()
        return torch.where(pairs > 0, mean * (1 - penalty), 0).amax(1)


@eager
def sentence_meteor(
    preds: Tokens,
    target: Tokens,
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[MeteorOptions],
) -> Tensor:
    """The METEOR of each row, `(batch,)`. There is no synonym stage.

    >>> sentence_meteor([["the", "cat"]], [["the", "cat"]])
    tensor([0.9375])
    """
    refuse_unknown(options, MeteorOptions)
    dtype = score_dtype(options)
    return Meteor(options).scores(preds, target, preds_mask, target_mask).to(dtype)

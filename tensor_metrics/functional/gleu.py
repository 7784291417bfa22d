"""GLEU as NLTK defines it: the lower of precision and recall over all n-grams together."""

from collections.abc import Mapping
from typing import Any, Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..kernels.contract import MAX_ORDER
from ..kernels.per_sample import count_ngrams
from ..options import ScoreOptions, refuse_unknown, score_dtype, whole_number
from ..tokens.reader import Tokens, read_batch
from ..tokens.rule import TokenOptions, token_rule
from ..tokens.uneven import in_even_groups
from .best_reference import best_reference
from .numerics import as_float


class GleuOptions(ScoreOptions, TokenOptions, total=False):
    min_len: int
    """The lowest order: 1."""
    max_len: int
    """The highest order: 4."""


class Gleu:
    """GLEU with its options checked."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.max_len = whole_number("max_len", options.get("max_len", 4), 1, MAX_ORDER)
        self.min_len = whole_number("min_len", options.get("min_len", 1), 1, self.max_len)
        self.rule = token_rule(options)

    @in_even_groups
    def stats(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        """`(batch, 2)`: the matches with the best reference, and the larger n-gram total of the two."""
        batch = read_batch(preds, target, preds_mask, target_mask, self.rule)
        matches, lengths, _ = count_ngrams(batch, self.max_len, each_reference=True)
        shorter_by = torch.arange(self.min_len - 1, self.max_len, device=lengths.device)
        totals = (torch.maximum(lengths[:, :1], lengths[:, 1:])[..., None] - shorter_by).clamp_(min=0)
        stats = torch.stack([matches[..., self.min_len - 1 :], totals], dim=-2).sum(-1)
        return best_reference(
            stats, lambda: torch.where((lengths[:, 1:] > 0) & (stats[..., 1] > 0), gleu_score(stats), -1)
        )


def gleu_score(stats: Tensor) -> Tensor:
    return as_float(stats[..., 0]) / stats[..., 1].clamp(min=1)


@eager
def sentence_gleu(
    preds: Tokens,
    target: Tokens,
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[GleuOptions],
) -> Tensor:
    """The GLEU of each row, `(batch,)`."""
    refuse_unknown(options, GleuOptions)
    return gleu_score(Gleu(options).stats(preds, target, preds_mask, target_mask)).to(score_dtype(options))


@eager
def corpus_gleu(
    preds: Tokens,
    target: Tokens,
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[GleuOptions],
) -> Tensor:
    """The GLEU of all the rows' counts together, as a scalar."""
    refuse_unknown(options, GleuOptions)
    stats = Gleu(options).stats(preds, target, preds_mask, target_mask)
    return gleu_score(stats.sum(0)).to(score_dtype(options))

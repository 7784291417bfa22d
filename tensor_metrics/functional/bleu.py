"""BLEU of each prediction against its own references."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..kernels.contract import Counts
from ..kernels.per_sample import count_ngrams
from ..options import one_of, refuse_unknown, score_dtype
from ..tokens.reader import Tokens, read_batch
from ..tokens.rule import TokenOptions, token_rule
from ..tokens.tensors import describe
from ..tokens.uneven import in_even_groups
from .bleu_formula import row_stats, score_counts, score_stats
from .bleu_formula.options import BleuOptions, bleu_formula


class TokenBleuOptions(BleuOptions, TokenOptions, total=False):
    pass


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


def unpack_stats(stats: Tensor, order: int) -> BleuStats:
    matches, totals, too_short = stats[..., : 3 * order].split(order, dim=-1)
    fields = (matches, totals, too_short, stats[..., 3 * order], stats[..., 3 * order + 1])
    return BleuStats(*(field.clone(memory_format=torch.contiguous_format) for field in fields))


class Bleu:
    """BLEU with its options checked."""

    def __init__(self, options: Mapping[str, Any], *, corpus: bool = False) -> None:
        self.formula, self.rule = bleu_formula(options, corpus=corpus), token_rule(options)

    @property
    def described(self) -> dict[str, Any]:
        return {**self.rule.describe(), "n_gram": self.formula.order, **self.formula.described}

    def _counts(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Counts:
        return count_ngrams(read_batch(preds, target, preds_mask, target_mask, self.rule), self.formula.order)

    @in_even_groups
    def stats(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        """Each row's packed statistics."""
        return row_stats(self._counts(preds, target, preds_mask, target_mask))

    @in_even_groups
    def scores(
        self,
        preds: Any,
        target: Any,
        preds_mask: Any = None,
        target_mask: Any = None,
        *,
        dtype: torch.dtype | None = None,
    ) -> Tensor:
        """Each row's score, at full precision unless `dtype` is given."""
        return score_counts(self._counts(preds, target, preds_mask, target_mask), self.formula, dtype)


@eager
def sentence_bleu(
    preds: Tokens,
    target: Tokens,
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[TokenBleuOptions],
) -> Tensor:
    """The BLEU of each row, `(batch,)`, on the device of `preds`.

    `preds` is `(batch, length)`, and `target` is that or `(batch, references, length)`.

    >>> sentence_bleu([[5, 6, 7, 1, 0]], [[5, 6, 7, 1]], pad_token_id=0, eos_token_id=1)
    tensor([1.])
    """
    refuse_unknown(options, TokenBleuOptions)
    return Bleu(options).scores(preds, target, preds_mask, target_mask, dtype=score_dtype(options))


@eager
def corpus_bleu(
    preds: Tokens,
    target: Tokens,
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[TokenBleuOptions],
) -> Tensor:
    """The BLEU of all the rows' statistics together, as a scalar. Takes what `sentence_bleu` does."""
    refuse_unknown(options, TokenBleuOptions)
    bleu, dtype = Bleu(options, corpus=True), score_dtype(options)
    return score_stats(bleu.stats(preds, target, preds_mask, target_mask).sum(0), bleu.formula, dtype)


@eager
def bleu_stats(
    preds: Tokens,
    target: Tokens,
    *,
    n_gram: int | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[TokenOptions],
) -> BleuStats:
    """Each row's counts up to order `n_gram` (4), for `bleu_from_stats` to score."""
    refuse_unknown(options, TokenOptions)
    bleu = Bleu({**options, "n_gram": n_gram})
    return unpack_stats(bleu.stats(preds, target, preds_mask, target_mask), bleu.formula.order)


@eager
def bleu_from_stats(
    stats: BleuStats, *, reduction: Literal["none", "corpus"] = "none", **options: Unpack[BleuOptions]
) -> Tensor:
    """Score the result of `bleu_stats` or `compute_stats`, row by row or as a corpus.

    All the counted orders are used, unless `n_gram` or `weights` ask for fewer.
    """
    refuse_unknown(options, BleuOptions)
    corpus = one_of("reduction", reduction, ("none", "corpus")) == "corpus"
    if not isinstance(stats, tuple | list) or len(stats) != 5 or not all(map(torch.is_tensor, stats)):
        raise TypeError(f"stats {describe(stats)}; expected the five tensors that bleu_stats returns.")
    shape = stats[0].shape
    if not shape or [field.shape for field in stats] != [shape] * 3 + [shape[:-1]] * 2:
        shapes = [tuple(field.shape) for field in stats]
        raise ValueError(
            f"stats has the shapes {shapes}; expected (batch, n_gram) thrice, then (batch,) twice."
        )
    formula = bleu_formula(options, corpus=corpus, default_order=shape[-1])
    if formula.order > shape[-1]:
        raise ValueError(
            f"stats go up to order {shape[-1]}; count with n_gram={formula.order} to score that."
        )
    columns = [field[..., : formula.order] for field in stats[:3]] + [field[..., None] for field in stats[3:]]
    packed = torch.cat(columns, dim=-1)
    packed = packed if packed.is_floating_point() else packed.long()
    packed = packed.reshape(-1, packed.shape[-1]).sum(0) if corpus else packed
    return score_stats(packed, formula, score_dtype(options))

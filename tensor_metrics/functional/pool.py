"""BLEU against one fixed set of references."""

from typing import Any, Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..kernels.across_rows import Pool, index_pool, match_pool, stream
from ..kernels.contract import Counts
from ..options import refuse_unknown, score_dtype
from ..tokens.reader import Reader, Tokens
from ..tokens.rule import TokenRule, token_rule
from .bleu import TokenBleuOptions
from .bleu_formula import score_counts
from .bleu_formula.options import bleu_formula
from .nearest_lengths import with_neighbours


class ReferencePool:
    """References, indexed once."""

    def __init__(self, references: Any, mask: Any, rule: TokenRule, order: int) -> None:
        reader = Reader(rule)
        rows = stream(reader.read(references, mask, "references"), reader.roles)
        if not rows.lengths.any():
            raise ValueError(
                f"references has {len(rows.lengths)} row(s) and no token that counts; a pool needs "
                "at least one reference."
            )
        self.rule, self.words = rule, dict(reader.words.ids) if reader.words else None
        self.index, self.lengths = index_pool(rows, order), rows.lengths[rows.lengths > 0].unique()

    def move_to(self, device: torch.device) -> None:
        self.index = Pool(*([tensor.to(device) for tensor in field] for field in self.index))
        self.lengths = self.lengths.to(device)

    def counts(self, preds: Any, mask: Any, follow_preds: bool = False) -> Counts:
        """Count on the pool's device or, with `follow_preds`, move the pool to that of `preds`."""
        reader = Reader(self.rule, self.words, pool=True)
        rows = reader.read(preds, mask, "preds")
        if follow_preds:
            self.move_to(rows.ids.device)
        tokens = stream(rows.to(self.lengths.device), reader.roles)
        return Counts(match_pool(tokens, self.index), with_neighbours(tokens.lengths, self.lengths))


@eager
def pool_bleu(
    preds: Tokens,
    references: Tokens,
    *,
    preds_mask: Tokens | None = None,
    references_mask: Tokens | None = None,
    **options: Unpack[TokenBleuOptions],
) -> Tensor:
    """The BLEU of each row against all of `references`, `(pool, length)`. Returns `(batch,)`.

    This indexes the pool on every call. `TensorPoolBLEU` does so once.
    """
    refuse_unknown(options, TokenBleuOptions)
    formula, dtype = bleu_formula(options), score_dtype(options)
    pool = ReferencePool(references, references_mask, token_rule(options), formula.order)
    return score_counts(pool.counts(preds, preds_mask, follow_preds=True), formula, dtype)

"""BLEU against a fixed pool, as a module."""

from typing import Any, Unpack

import torch
from torch import Tensor

from ..fingerprint import digest, tensor_digest
from ..functional.bleu_formula import row_stats
from ..functional.bleu_formula.options import bleu_formula
from ..functional.pool import ReferencePool
from ..options import refuse_unknown
from ..tokens.reader import Tokens
from ..tokens.rule import token_rule
from .base import Reduction
from .bleu import BleuMetric, BleuMetricOptions


class TensorPoolBLEU(BleuMetric):
    """The BLEU of each row against one fixed set of `references`. `update` ignores its target.

    The pool is indexed once. It moves with the module, and stays out of its `state_dict`.
    """

    key = "pool_bleu"

    def __init__(
        self,
        references: Tokens,
        *,
        references_mask: Tokens | None = None,
        reduction: Reduction = "mean",
        **options: Unpack[BleuMetricOptions],
    ) -> None:
        refuse_unknown(options, BleuMetricOptions)
        rule, formula = token_rule(options), bleu_formula(options, corpus=reduction == "corpus")
        pool = ReferencePool(references, references_mask, rule, formula.order)
        contents = [
            *map(tensor_digest, (pool.lengths, *pool.index.keys, *pool.index.most)),
            *(pool.words or ()),
        ]
        super().__init__(reduction, options, formula, {**rule.describe(), "pool": digest(ascii(contents))})
        self._pool = pool
        self.to(self.device)

    def _move_tables(self, device: torch.device) -> None:
        self._pool.move_to(device)

    def _count(self, preds: Any, target: Any, preds_mask: Any, target_mask: Any) -> Tensor:
        return row_stats(self._pool.counts(preds, preds_mask))

"""The base of the metrics that compare all rows with each other, and so must keep them."""

from collections.abc import Mapping
from typing import Any, NoReturn

import torch

from ..eager import eager
from ..kernels.across_rows import stream
from ..kernels.contract import ORDINARY, Stream
from ..tokens.reader import Reader, Tokens
from ..tokens.rule import token_rule
from .base import TensorMetric
from .tally import Tally


class DiversityMetric(TensorMetric):
    _keeps_tokens = True

    def __init__(self, reduction: str, options: Mapping[str, Any], scored: Mapping[str, Any]) -> None:
        rule = token_rule(options, unknown_role=ORDINARY)
        # All of these keep the same rows, so they share a compute group.
        counted = {"metric": "rows", **rule.describe()}
        super().__init__(
            reduction, options, statistics=2, counted=counted, scored={"metric": self.key, **scored}
        )
        self._rule = rule

    @eager
    def update(
        self,
        preds: Tokens,
        target: Tokens | None = None,
        preds_mask: Tokens | None = None,
        target_mask: Tokens | None = None,
        sample_ids: Tokens | None = None,
    ) -> None:
        """Keep a batch of rows, `(batch, length)`. A target, which a collection passes, is ignored."""
        reader = Reader(self._rule)
        rows = reader.read(preds, preds_mask, "preds")
        reader.refuse_words(
            f"{type(self).__name__} compares across batches and ranks, which takes token IDs. For words, "
            "call self_bleu or distinct_ngrams on all the rows at once"
        )
        kept = stream(rows, reader.roles)
        self._add(torch.stack([kept.lengths, kept.spans], dim=1), sample_ids, kept.ids)

    def confidence_interval(self, **options: Any) -> NoReturn:
        raise TypeError(f"{type(self).__name__} compares rows with each other, so they cannot be resampled.")

    @staticmethod
    def _kept_rows(total: Tally) -> Stream:
        return Stream(total.joined(total.tokens), *total.rows().T.contiguous())

"""PaddleNLP's BLEU for DuReader, as a module."""

from collections.abc import Sequence
from typing import Any, Unpack

from torch import Tensor

from ..eager import eager
from ..functional.dureader import dureader_formula, dureader_score, dureader_stats
from ..options import real_number, refuse_unknown
from ..tokens.reader import Tokens
from ..tokens.rule import token_rule
from .base import Reduction
from .bleu import BleuMetricOptions
from .row_metric import RowMetric


class TensorDuReaderBLEU(RowMetric):
    """BLEU with a bonus of `alpha` for the right yes/no opinion, and of `beta` for entities.

    Takes the options of `TensorBLEU`, but is unsmoothed by default, as in PaddleNLP.
    """

    key = "dureader_bleu"

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        beta: float = 1.0,
        reduction: Reduction = "corpus",
        **options: Unpack[BleuMetricOptions],
    ) -> None:
        refuse_unknown(options, BleuMetricOptions)
        rule, formula = token_rule(options), dureader_formula(options, corpus=reduction == "corpus")
        bonuses = {"alpha": real_number("alpha", alpha), "beta": real_number("beta", beta)}
        super().__init__(
            reduction,
            options,
            statistics=5 * formula.order + 2,
            counted={**rule.describe(), "n_gram": formula.order},
            scored={**formula.described, **bonuses},
        )
        self._rule, self._formula, self._bonuses = rule, formula, bonuses

    @eager
    def update(
        self,
        preds: Tokens,
        target: Tokens | None = None,
        preds_mask: Tokens | None = None,
        target_mask: Tokens | None = None,
        sample_ids: Tokens | None = None,
        *,
        yn_label: Sequence[Any] | None = None,
        yn_ref: Sequence[Sequence[Any] | None] | None = None,
        entity_ref: Sequence[Tokens | None] | None = None,
    ) -> None:
        """Add a batch. Each keyword is a list with one entry for each row, or None where it has none.

        `yn_label` is the prediction's opinion, `yn_ref` that of each of its references, and
        `entity_ref` its list of entities, each a row of tokens.
        """
        stats = self._count(preds, target, preds_mask, target_mask, (yn_label, yn_ref, entity_ref))
        self._add_rows(stats, sample_ids)

    def _count(
        self,
        preds: Any,
        target: Any,
        preds_mask: Any,
        target_mask: Any,
        annotations: Any = (None, None, None),
    ) -> Tensor:
        return dureader_stats(
            (preds, target, preds_mask, target_mask), annotations, self._rule, self._formula.order
        )

    def _row_scores(self, stats: Tensor) -> Tensor:
        return dureader_score(stats, self._formula, **self._bonuses)

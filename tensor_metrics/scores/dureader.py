"""PaddleNLP's BLEU for DuReader: BLEU's statistics, and two bonuses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..batch.batch import Batch
from ..forms.metric import ScoreMetric
from ..kernels.per_sample import count_ngrams, row_stats, score_stats
from ..kernels.types import BleuFormula, Rows
from ..score import Described
from ..support.checks import plain, real_number, settle
from .bleu import Bleu
from .bleu_options import LOG_TINY


def _agreeing(
    target: Rows,
    brought: Sequence[int],
    labels: Sequence[Any],
    reference_labels: Sequence[Any],
    lengths: Tensor,
) -> Rows:
    """`target`, with only the references whose label is the prediction's."""
    agrees = np.zeros((target.samples, target.per_sample), dtype=bool)
    for row, (label, theirs) in enumerate(zip(labels, reference_labels, strict=True)):
        if theirs is None or (label is None and theirs == []):
            continue
        if not isinstance(theirs, Sequence) or isinstance(theirs, str):
            raise TypeError(
                f"yn_ref[{row}] is {theirs!r}; expected a list with one label for each reference."
            )
        # A padded target may end in empty references, and those need no label.
        if len(theirs) != brought[row] and (
            len(theirs) > brought[row] or lengths[row, 1 + len(theirs) :].any()
        ):
            raise ValueError(
                f"yn_ref[{row}] has {len(theirs)} label(s) for {brought[row]} reference(s); "
                "it needs one for each."
            )
        agrees[row, : len(theirs)] = [label is not None and plain(other) == label for other in theirs]
    mask = torch.from_numpy(np.repeat(agrees.ravel(), np.diff(target.row_bounds())))
    mask = mask.to(target.ids.device).view(target.ids.shape)
    return target._replace(ids=target.masked_ids(), mask=mask)


@dataclass(frozen=True, kw_only=True)
class DuReaderBleu(Bleu):
    """BLEU with bonuses for the right yes/no opinion and for entities, which join both matches and totals.

    Args:
        alpha: The weight of the matches with the references that share the prediction's opinion.
        beta: The weight of the matches with the entities.
        smoothing: What stands in for an order without matches. "auto" is "none", as in PaddleNLP.
    """

    alpha: float = 1.0
    beta: float = 1.0

    name = "dureader_bleu"
    optional_inputs = ("yn_label", "yn_ref", "entity_ref")

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, alpha=real_number("alpha", self.alpha), beta=real_number("beta", self.beta))
        if self.smoothing in ("auto", "none"):
            # PaddleNLP has the smallest float in place of a precision of 0.
            of_sentence, of_corpus = (
                replace(each, coefficients=each.coefficients._replace(log_zero=LOG_TINY))
                for each in (self.of_sentence, self.of_corpus)
            )
            settle(self, of_sentence=of_sentence, of_corpus=of_corpus)

    def _auto_smoothing(self) -> str:
        return "none"

    def formula_options(self, corpus: bool) -> Described:
        return {**super().formula_options(corpus), "alpha": self.alpha, "beta": self.beta}

    @property
    def num_statistics(self) -> int:
        """BLEU's, then each order's matches for the yes/no bonus and for the entity bonus."""
        return 5 * self.order + 2

    def count(self, batch: Batch) -> Tensor:
        counts = batch.ngrams(self.order)
        if not any(map(batch.has_input, self.optional_inputs)):
            return pad(row_stats(counts), (0, 2 * self.order))
        labels, reference_labels, sides = batch.values("yn_label"), batch.values("yn_ref"), batch.sides()
        brought = batch.own_share(batch.argument("target").row_counts()).tolist()
        agreeing = _agreeing(sides.target, brought, labels, reference_labels, counts.lengths)
        yes_no = count_ngrams(sides._replace(target=agreeing), self.order).values
        # Yes/no takes precedence, even where its bonus is 0.
        has_no_opinion = [None in pair for pair in zip(labels, reference_labels, strict=True)]
        entities = self._entity_matches(batch) * yes_no.new_tensor(has_no_opinion)[:, None]
        return torch.cat([row_stats(counts), yes_no, entities], dim=1)

    def _entity_matches(self, batch: Batch) -> Tensor:
        for row, listed in enumerate(() if batch.tokenization.reads_text else batch.values("entity_ref")):
            if isinstance(listed, Sequence) and any(isinstance(entity, str) for entity in listed):
                raise TypeError(
                    f"entity_ref[{row}] holds strings; each entity must be a list of tokens. For PaddleNLP's "
                    "characters, pass [list(entity) for entity in entities]."
                )
        return batch.against("entity_ref").ngrams(self.order).values

    def _with_bonus(self, stats: Tensor, formula: BleuFormula) -> Tensor:
        order = self.order
        matches, totals, rest, yes_no, entity = stats.double().split(
            [order, order, order + 2, order, order], -1
        )
        bonus = self.alpha * yes_no + self.beta * entity
        return score_stats(torch.cat([matches + bonus, totals + bonus, rest], dim=-1), formula)

    def score(self, statistics: Tensor) -> Tensor:
        return self._with_bonus(statistics, self.of_sentence)

    def corpus_score(self, sums: Tensor) -> Tensor:
        return self._with_bonus(sums, self.of_corpus)


class TensorDuReaderBLEU(ScoreMetric):
    """PaddleNLP's BLEU for DuReader, with bonuses for the right yes/no opinion and for entities.

    `update` and the call take three more keywords, each a list with one entry for each row, or None where
    it has none. `yn_label` is the prediction's opinion, `yn_ref` that of each of its references, and
    `entity_ref` its list of entities, each a row of tokens.
    """

    score_type = DuReaderBleu

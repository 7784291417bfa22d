"""PaddleNLP's BLEU for DuReader: BLEU's statistics, and two bonuses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..batch.arguments import read
from ..batch.batch import Batch, arranged, pair_up
from ..batch.tensors import describe
from ..forms.metric import ScoreMetric
from ..kernels.per_sample import count_ngrams, row_stats, score_stats
from ..kernels.types import BleuFormula, Rows
from ..score import Described
from ..state.module import outputs_of_update
from ..support.checks import missing, plain, real_number, settle
from ..support.public_calls import Tokens, traceable
from .bleu import Bleu
from .bleu_options import LOG_TINY


def _one_for_each_row(value: Any, name: str, rows: int) -> Sequence[Any]:
    if value is None:
        return [None] * rows
    value = plain(value)
    if not isinstance(value, Sequence) or isinstance(value, str):
        raise TypeError(f"{name} {describe(value)}; expected a list with one entry for each row.")
    if len(value) != rows:
        raise ValueError(f"{name} has {len(value)} entries for {rows} rows; use None where a row has none.")
    return [None if missing(entry) else entry for entry in value]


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
        label, theirs = plain(label), plain(theirs)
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
        return pad(super().count(batch), (0, 2 * self.order))

    def count_with_bonuses(self, batch: Batch, **annotations: Any) -> Tensor:
        if all(value is None for value in annotations.values()):
            return batch.by_row(self.count)
        (preds, target), tokenization = batch.arguments(), batch.tokenization
        labels, reference_labels, entities = (
            _one_for_each_row(value, name, preds.samples) for name, value in annotations.items()
        )
        # Yes/no takes precedence, even where its bonus is 0.
        entities = [
            None if label is not None and theirs is not None else entity
            for label, theirs, entity in zip(labels, reference_labels, entities, strict=True)
        ]
        for row, listed in enumerate(() if tokenization.reads_text else entities):
            if isinstance(listed, Sequence) and any(isinstance(entity, str) for entity in listed):
                raise TypeError(
                    f"entity_ref[{row}] holds strings; each entity must be a list of tokens. For PaddleNLP's "
                    "characters, pass [list(entity) for entity in entities]."
                )
        entity_argument = read(entities, None, "entity_ref", "references", tokenization.reads_text)
        (rows, references, entity_rows), roles, _ = tokenization.tokenized(preds, target, entity_argument)
        sides = pair_up(rows, arranged(references, target), roles)
        counts = count_ngrams(sides, self.order)
        agreeing = _agreeing(
            sides.target, target.row_counts().tolist(), labels, reference_labels, counts.lengths
        )
        bonuses = [
            count_ngrams(pair_up(rows, side, roles), self.order).values
            for side in (agreeing, arranged(entity_rows, entity_argument))
        ]
        return torch.cat([row_stats(counts), *bonuses], dim=1)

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
    """PaddleNLP's BLEU for DuReader, with bonuses for the right yes/no opinion and for entities."""

    score_type = DuReaderBleu
    _score: DuReaderBleu

    @traceable(outputs_of_update)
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
        count = partial(
            self._score.count_with_bonuses, yn_label=yn_label, yn_ref=yn_ref, entity_ref=entity_ref
        )
        self.update_with(count, preds, target, preds_mask, target_mask, sample_ids)

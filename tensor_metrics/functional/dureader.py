"""The statistics of PaddleNLP's BLEU for DuReader: BLEU's own, and two bonuses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..kernels.contract import Rows
from ..kernels.per_sample import count_ngrams
from ..options import plain
from ..tokens.reader import Reader, pair_up
from ..tokens.rule import TokenRule
from ..tokens.tensors import describe
from .bleu_formula import row_stats, score_stats
from .bleu_formula.options import LOG_TINY, BleuFormula, bleu_formula
from .numerics import as_float


def _one_for_each_row(value: Any, name: str, rows: int) -> Sequence[Any]:
    value = [None] * rows if value is None else plain(value)
    if not isinstance(value, Sequence) or isinstance(value, str):
        raise TypeError(f"{name} {describe(value)}; expected a list with one entry for each row.")
    if len(value) != rows:
        raise ValueError(f"{name} has {len(value)} entries for {rows} rows; use None where a row has none.")
    return value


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


def dureader_stats(
    inputs: tuple[Any, Any, Any, Any], annotations: tuple[Any, Any, Any], rule: TokenRule, order: int
) -> Tensor:
    """BLEU's packed statistics, then each order's matches for the yes/no bonus and the entity bonus."""
    preds, target, preds_mask, target_mask = inputs
    reader = Reader(rule)
    rows = reader.read(preds, preds_mask, "preds")
    references = reader.read(target, target_mask, "target", "references")
    brought = reader.grouped.get("target") or [references.per_sample] * references.samples
    labels, reference_labels, entities = (
        _one_for_each_row(value, name, rows.samples)
        for value, name in zip(annotations, ("yn_label", "yn_ref", "entity_ref"), strict=True)
    )
    # Yes/no takes precedence, even where its bonus is 0.
    entities = [
        None if label is not None and theirs is not None else entity
        for label, theirs, entity in zip(labels, reference_labels, entities, strict=True)
    ]
    for row, listed in enumerate(entities):
        if isinstance(listed, Sequence) and any(isinstance(entity, str) for entity in listed):
            raise TypeError(
                f"entity_ref[{row}] holds strings; each entity must be a list of tokens. For PaddleNLP's "
                "characters, pass [list(entity) for entity in entities]."
            )
    entity_rows = reader.read(entities, None, "entity_ref", "references")
    batch = pair_up(rows, references, reader.roles)
    counts = count_ngrams(batch, order)
    agreeing = _agreeing(batch.target, brought, labels, reference_labels, counts.lengths)
    bonuses = [
        count_ngrams(pair_up(rows, side, batch.roles), order).values for side in (agreeing, entity_rows)
    ]
    return torch.cat([row_stats(counts), *bonuses], dim=1)


def dureader_formula(options: Mapping[str, Any], corpus: bool) -> BleuFormula:
    """Unsmoothed by default, with the smallest float in place of a precision of 0, as in PaddleNLP."""
    if options.get("smoothing", "auto") not in ("auto", "none"):
        return bleu_formula(options, corpus=corpus)
    formula = bleu_formula({**options, "smoothing": "none"}, corpus=corpus)
    return replace(formula, coefficients=formula.coefficients._replace(log_zero=LOG_TINY))


def dureader_score(stats: Tensor, formula: BleuFormula, alpha: float, beta: float) -> Tensor:
    """The bonuses join both the matches and the totals, which raises an imperfect precision."""
    order = formula.order
    matches, totals, rest, yes_no, entity = as_float(stats).split([order, order, order + 2, order, order], -1)
    bonus = alpha * yes_no + beta * entity
    return score_stats(torch.cat([matches + bonus, totals + bonus, rest], dim=-1), formula)

"""Takes apart the rows in which a Hugging Face `Trainer`'s collator has joined several examples."""

import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .trainer_loop import Evaluation, Output
from .trainer_prompts import Row, matched, word_places, words

Spans = list[tuple[int, int]]


def unpacked(outputs: list[Output], evaluation: Evaluation, filler: set[int]) -> list[Output]:
    """Teacher-forced `outputs` with a row for each example. One begins wherever `position_ids` restart."""
    args, collator = evaluation.trainer.args, evaluation.trainer.data_collator
    packing = (
        getattr(args, "packing", False) if getattr(args, "eval_packing", None) is None else args.eval_packing
    )
    if packing and getattr(args, "packing_strategy", None) == "wrapped":
        _warn("Set eval_packing=False, as packing_strategy='wrapped' cuts examples apart.")
    if isinstance(evaluation.batch, Mapping):
        has_positions = "position_ids" in evaluation.batch
    else:  # The loop has freed its batch, or does not show it.
        has_positions = packing or any(
            getattr(collator, it, 0) for it in ("padding_free", "return_position_ids")
        )
    if not has_positions:
        return outputs
    loaded = evaluation.loaded_rows(lambda batch: _packs(batch, filler))
    if loaded and all(len(spans) < 2 for _, spans in loaded):
        return outputs
    rows = [
        pair for ids, labels, _ in outputs if labels is not None for pair in zip(ids, labels, strict=True)
    ]
    found = matched([words(labels.tolist(), filler) for _, labels in rows], loaded)
    if not any(found):
        _warn("Set batch_eval_metrics=True, or evaluate without packing and padding_free.")
        return outputs
    all_ids, all_labels = [], []
    for (ids, labels), spans in zip(rows, found, strict=True):
        origin = _first_word(labels.tolist(), filler)
        for start, end in spans:
            all_ids.append(ids[max(origin + start, 0) : origin + end])
            all_labels.append(labels[max(origin + start, 0) : origin + end])
    return [Output(_stacked(all_ids), _stacked(all_labels), outputs[0].from_logits)]


def repeated_examples(evaluation: Evaluation, arrived: int) -> int:
    """How many at the end only fill the last step of several processes. The Trainer drops whole packs."""
    loader = evaluation.loader
    if not evaluation.fills_last_step() or not hasattr(loader.dataset, "__len__"):
        return 0
    with torch.random.fork_rng(devices=[]):
        alone = (loader.collate_fn([loader.dataset[at]]) for at in range(len(loader.dataset)))
        return max(
            0, arrived - sum(max(1, len(spans)) for batch in alone for _, spans in _packs(batch, set()))
        )


def _warn(fix: str) -> None:
    warnings.warn(
        f"TrainerMetrics cannot find where the examples of a packed row begin, and scores it as one. {fix}",
        stacklevel=2,
    )


def _packs(batch: Any, filler: set[int]) -> list[tuple[Row, Spans]]:
    """Each row's labelled words, and the columns of its examples.

    Columns count from the first word, so they still hold if a `compute_metrics` cuts off the first label.
    """
    positions = batch.get("position_ids")
    if not isinstance(positions, Tensor) or positions.shape != batch["labels"].shape:
        return [((), [])]
    packs = []
    for row, labels in zip(positions, batch["labels"].tolist(), strict=True):
        restarts = (torch.where(row[1:] <= row[:-1])[0] + 1).tolist()
        origin = _first_word(labels, filler)
        # Padding restarts the positions too, but has no labels.
        spans = [
            (a - origin, b - origin)
            for a, b in pairwise([0, *restarts, len(labels)])
            if max(labels[a:b]) >= 0
        ]
        packs.append((words(labels, filler), spans))
    return packs


def _first_word(labels: list[int], filler: set[int]) -> int:
    return next(iter(word_places(labels, filler)), 0)


def _stacked(rows: list[Tensor]) -> Tensor:
    return pad_sequence(rows, batch_first=True, padding_value=-100)

"""Takes apart the rows in which a Hugging Face `Trainer`'s collator has joined several examples."""

import warnings
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .trainer_loop import Evaluation, Output
from .trainer_prompts import Row, matched, words

Spans = list[tuple[int, int]]


def unpacked(outputs: list[Output], evaluation: Evaluation, filler: set[int]) -> list[Output]:
    """Teacher-forced `outputs` with a row for each example. One begins wherever `position_ids` restart."""
    if evaluation.batch is not None and "position_ids" not in evaluation.batch:
        return outputs
    loaded = evaluation.loaded_rows(lambda batch: _packs(batch, filler))
    if all(len(spans) < 2 for _, spans in loaded) and (loaded or evaluation.batch is None):
        return outputs
    rows = [
        pair for ids, labels, _ in outputs if labels is not None for pair in zip(ids, labels, strict=True)
    ]
    found = matched([words(labels.tolist(), filler) for _, labels in rows], loaded)
    if not found:
        warnings.warn(
            "TrainerMetrics cannot find where the examples of a packed row begin, and scores the row as one. "
            "Set batch_eval_metrics=True, or evaluate without packing and padding_free.",
            stacklevel=2,
        )
        return outputs
    all_ids, all_labels = [], []
    for (ids, labels), spans in zip(rows, found, strict=True):
        origin = _first_word(labels.tolist(), filler)
        for start, end in spans:
            all_ids.append(ids[max(origin + start, 0) : origin + end])
            all_labels.append(labels[max(origin + start, 0) : origin + end])
    return [Output(_stacked(all_ids), _stacked(all_labels), outputs[0].from_logits)] if all_ids else []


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
    return next((place for place, label in enumerate(labels) if label >= 0 and label not in filler), 0)


def _stacked(rows: list[Tensor]) -> Tensor:
    return pad_sequence(rows, batch_first=True, padding_value=-100)

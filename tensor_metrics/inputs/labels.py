"""The arguments that say something about rows, and are not tokens: sample IDs, labels and keywords."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any

from torch import Tensor

from ..support.checks import missing, plain
from .tensors import describe, integer_vector


def checked_sample_ids(sample_ids: Any, rows: int) -> Tensor:
    ids = integer_vector(sample_ids, "sample_ids", "each row's index in the data set")
    if len(ids) != rows:
        raise ValueError(f"sample_ids has {len(ids)} entries for {rows} rows; expected one for each.")
    return ids.clone()


def rows_by_label(labels: Any, rows: int) -> dict[Hashable, list[int]]:
    listed = plain(labels)
    if isinstance(listed, str | dict | set) or not isinstance(listed, Iterable):
        raise TypeError(f"labels {describe(labels)}; expected a list with one label for each row.")
    listed = [None if missing(label) else plain(label) for label in listed]
    if len(listed) != rows:
        raise ValueError(
            f"labels has {len(listed)} entries, but the metric has counted {rows} rows; pass one label "
            "for each row of compute_rows(), from all batches and ranks."
        )
    groups: dict[Hashable, list[int]] = {}
    for row, label in enumerate(listed):
        groups.setdefault(label, []).append(row)
    return groups


def refuse_misspelt_keywords(metric: str, keywords: Iterable[str]) -> None:
    """A collection drops the keywords that a member lacks, which would hide a misspelt mask."""
    for keyword in keywords:
        for meant in _likely_meant(keyword):
            if meant not in keywords:
                raise TypeError(f"{metric} got the keyword {keyword!r}. Did you mean {meant!r}?")


@cache
def _likely_meant(keyword: str) -> list[str]:
    if keyword in ("mask", "predictions_mask"):
        return ["preds_mask"]
    if keyword in ("labels_mask", "references_mask"):
        return ["target_mask"]
    return get_close_matches(keyword, ("preds_mask", "target_mask", "sample_ids"), n=1, cutoff=0.85)

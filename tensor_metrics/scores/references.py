"""What several scores do with their references: choose the best, and refuse a row that has none."""

from collections.abc import Callable

from torch import Tensor

from ..batch.batch import Batch
from ..batch.tokenization import FromText


def best_reference(values: Tensor, rank: Callable[[], Tensor]) -> Tensor:
    """From `(batch, references, k)`, each row's `k` values for its first best-ranked reference."""
    if values.shape[1] > 1:
        values = values.take_along_dim(rank().argmax(1)[:, None, None], dim=1)
    return values[:, 0]


def refuse_missing_references(batch: Batch, when_empty: str) -> None:
    """`when_empty` says what an empty reference means to the score, such as "nothing was said"."""
    (_, target), tokenization = batch.arguments(), batch.tokenization
    # Without a tokenizer, lists that are all empty are no rows of IDs, but samples without references.
    no_text = isinstance(tokenization, FromText) and tokenization.vocabulary is None and target.kind is None
    if not no_text and target.per_sample and target.counts is None and target.absent is None:
        return
    counts = target.present_counts() * (not no_text)
    if counts.min(initial=1) < 1:
        raise ValueError(
            f"Row {counts.argmin()} of target has no reference, and this score needs one. Leave the row "
            f'out, or pass an empty reference, such as "", if {when_empty}.'
        )

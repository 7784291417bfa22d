"""The choice among references that ROUGE, chrF and GLEU share."""

from collections.abc import Callable

from torch import Tensor


def best_reference(values: Tensor, rank: Callable[[], Tensor]) -> Tensor:
    """From `(batch, references, k)`, each row's `k` values for its first best-ranked reference."""
    if values.shape[1] > 1:
        values = values.take_along_dim(rank().argmax(1)[:, None, None], dim=1)
    return values[:, 0]

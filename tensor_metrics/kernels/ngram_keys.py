"""Exact int64 keys for the n-grams of a stream, each order made from the IDs of the one before."""

from collections.abc import Callable, Iterator

from torch import Tensor

from .contract import Numbering


def pair(first: Tensor, second: Tensor) -> Tensor:
    """One key for two IDs, negative if either is."""
    return (first << 32).bitwise_or_(second)


def next_order(ids: Tensor) -> Tensor:
    """An (n+1)-gram is the two n-grams in it. The filler after each row ends its n-grams."""
    return pair(ids, ids.roll(-1))


def number_ngrams(
    number: Callable[[Tensor, Tensor], Numbering],
    tokens: Tensor,
    rows: Tensor,
    order: int,
    groups: Tensor | None,
) -> Iterator[Numbering]:
    """Number a stream's n-grams, for n from 1 to `order`. Different `groups` share no ID.

    A caller that sets an ID to -1 in place leaves out the longer n-grams that hold it.
    """
    if groups is not None:
        tokens = pair(number(tokens, rows).ids, groups)
    numbering = number(tokens, rows)
    yield numbering
    for _ in range(1, order):
        numbering = number(next_order(numbering.ids), rows)
        yield numbering

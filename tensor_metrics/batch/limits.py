"""The sizes past which input is refused before any work."""

from typing import Any

from ..kernels.types import MAX_ORDER
from ..support.checks import whole_number

MAX_LENGTH = 2**20
MAX_REFERENCES = 1024
# The longest common subsequence and the edit distance cost the product of the two lengths. On the host,
# the edit distance still goes up to `MAX_LENGTH`, for the characters of a long recording.
MAX_COMPARED = 65_536
MAX_COMPARED_BY_SENTENCE = 32_768
# TER tries up to 1,000 shifts of a row, and each may cost its whole length.
MAX_SHIFTED = 16_384


def ngram_order(value: Any, name: str = "n_gram") -> int:
    return whole_number(name, value, 1, MAX_ORDER)


class TooLongError(ValueError):
    def __init__(self, message: str, argument: str = "") -> None:
        super().__init__(message)
        self.argument = argument


def check_width(width: int, name: str, limit: int = MAX_LENGTH, metric: str = "a row") -> int:
    if width > limit:
        raise TooLongError(
            f"{name} has rows of {width:,} tokens, padding included; the limit for {metric} is "
            f"{limit:,}. Trim the padding, or split the rows.",
            name,
        )
    return width


def check_rows_per_sample(count: int, name: str, references: bool) -> int:
    if references and count > MAX_REFERENCES:
        raise ValueError(
            f"{name} has {count:,} references for one sample; the limit is {MAX_REFERENCES:,}. "
            "To score each row against each of many references, use pairwise_rouge or pairwise_bleu; "
            "against all of them together, pool_bleu."
        )
    return count

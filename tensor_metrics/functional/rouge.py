"""ROUGE-N, ROUGE-L and ROUGE-Lsum, as Google's rouge-score defines them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..kernels.contract import DROP, SEPARATOR, Counts, Sides
from ..kernels.lcs_union import lcs_union
from ..kernels.per_sample import count_ngrams, lcs
from ..options import ScoreOptions, one_of, refuse_unknown, score_dtype
from ..tokens.limits import check_width
from ..tokens.reader import Tokens, read_batch
from ..tokens.rule import TokenOptions, token_rule
from ..tokens.separators import read_separators
from ..tokens.uneven import in_even_groups
from .best_reference import best_reference
from .numerics import as_float

ROUGE_KEYS = (*(f"rouge{order}" for order in range(1, 10)), "rougeL", "rougeLsum")
# These cost the product of the two lengths.
MAX_WIDTHS = {"rougeL": 65_536, "rougeLsum": 32_768}


class RougeOptions(ScoreOptions, TokenOptions, total=False):
    accumulate: Literal["best", "avg"]
    """With several references: the one with the highest F-measure (default), or their average."""
    separator_token_ids: int | Iterable[int] | None
    """For rougeLsum, the IDs that end a sentence. They are not scored."""
    separator_tokens: str | Iterable[str] | None
    """The same as text, for lists of words or with `tokenizer`."""


class RougeScore(NamedTuple):
    precision: Tensor
    recall: Tensor
    fmeasure: Tensor


class Rouge:
    """One ROUGE type with its options checked."""

    def __init__(self, rouge_key: str, options: Mapping[str, Any]) -> None:
        self.key = one_of("rouge_key", rouge_key, ROUGE_KEYS)
        self.accumulate = one_of("accumulate", options.get("accumulate", "best"), ("best", "avg"))
        # The other types do not score the breaks either, so one set of options serves them all.
        separators = read_separators(options, SEPARATOR if self.key == "rougeLsum" else DROP)
        if self.key == "rougeLsum" and not (separators.ids or separators.words):
            raise ValueError(
                "rougeLsum needs the sentence breaks, or it would equal rougeL. Pass "
                "separator_token_ids=[...] or, for words or with tokenizer=, separator_tokens='\\n'."
            )
        self.rule = token_rule(options, separators=separators)

    @property
    def described(self) -> dict[str, Any]:
        return {**self.rule.describe(), "type": self.key, "accumulate": self.accumulate}

    def _count(self, batch: Sides) -> tuple[Counts, int]:
        """The hits with each reference, and the length of the unit that they are in."""
        if self.key not in MAX_WIDTHS:
            order = int(self.key[-1])
            return count_ngrams(batch, order, each_reference=True), order
        check_width(batch.preds.width, "preds", MAX_WIDTHS[self.key], self.key)
        check_width(batch.target.width, "target", MAX_WIDTHS[self.key], self.key)
        return lcs(batch) if self.key == "rougeL" else lcs_union(batch), 1

    @in_even_groups
    def scores(self, preds: Any, target: Any, preds_mask: Any = None, target_mask: Any = None) -> Tensor:
        """Precision, recall and F-measure, `(batch, 3)`, at full precision."""
        counts, order = self._count(read_batch(preds, target, preds_mask, target_mask, self.rule))
        hits, sizes = as_float(counts.values[..., -1]), (counts.lengths - (order - 1)).clamp_(min=1)
        precision, recall = hits / sizes[:, :1], hits / sizes[:, 1:]
        fmeasure = (2 * precision * recall / (precision + recall)).nan_to_num_()
        scores = torch.stack([precision, recall, fmeasure], dim=-1)
        if self.accumulate == "best":
            return best_reference(scores, lambda: fmeasure)
        # Added in order, so that absent references cannot change how the sum rounds.
        present = (counts.lengths[:, 1:] > 0).sum(1, keepdim=True).clamp_(min=1)
        return sum(scores.unbind(1)) / present


@eager
def sentence_rouge(
    preds: Tokens,
    target: Tokens,
    rouge_key: str = "rougeL",
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[RougeOptions],
) -> RougeScore:
    """Each row's precision, recall and F-measure for "rouge1" to "rouge9", "rougeL" or "rougeLsum".

    >>> sentence_rouge([["the", "cat", "sat"]], [["the", "cat"]], "rouge1").fmeasure
    tensor([0.8000])
    """
    refuse_unknown(options, RougeOptions)
    dtype = score_dtype(options)
    scores = Rouge(rouge_key, options).scores(preds, target, preds_mask, target_mask)
    return RougeScore(*scores.T.to(dtype).contiguous())

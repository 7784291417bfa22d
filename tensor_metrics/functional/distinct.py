"""Distinct-n: the share of a corpus's n-grams that differ."""

from itertools import islice
from typing import Unpack

import torch
from torch import Tensor

from ..eager import eager
from ..kernels.across_rows import ngram_ids, stream
from ..kernels.contract import ORDINARY, Stream
from ..options import ScoreOptions, refuse_unknown, score_dtype
from ..tokens.limits import ngram_order
from ..tokens.reader import Reader, Tokens
from ..tokens.rule import TokenOptions, token_rule
from .numerics import as_float


class DistinctOptions(ScoreOptions, TokenOptions, total=False):
    pass


def distinct_share(rows: Stream, order: int) -> Tensor:
    ids = next(islice(ngram_ids(rows.ids, rows.row_numbers(), order), order - 1, None)).ids
    firsts = ids == torch.arange(len(ids), device=ids.device)
    return as_float(firsts.count_nonzero()) / (ids >= 0).count_nonzero().clamp(min=1)


@eager
def distinct_ngrams(
    preds: Tokens, *, n_gram: int = 2, preds_mask: Tokens | None = None, **options: Unpack[DistinctOptions]
) -> Tensor:
    """Distinct n-grams over all n-grams of the rows, or 0 if there are none. Higher is more diverse.

    N-grams do not span rows. The unknown ID is an ordinary token here.

    >>> distinct_ngrams([["a", "b", "a", "b"], ["c", "d"]])
    tensor(0.7500)
    """
    refuse_unknown(options, DistinctOptions)
    order, dtype = ngram_order(n_gram), score_dtype(options)
    reader = Reader(token_rule(options, unknown_role=ORDINARY))
    return distinct_share(stream(reader.read(preds, preds_mask, "preds"), reader.roles), order).to(dtype)

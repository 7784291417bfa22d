"""Self-BLEU: each row against all the others."""

from typing import Unpack

from torch import Tensor

from ..eager import eager
from ..kernels.across_rows import match_other_rows, stream
from ..kernels.contract import ORDINARY, Counts, Stream
from ..options import refuse_unknown, score_dtype
from ..tokens.reader import Reader, Tokens
from ..tokens.rule import token_rule
from .bleu import TokenBleuOptions
from .bleu_formula import score_counts
from .bleu_formula.options import bleu_formula
from .nearest_lengths import with_neighbours


def self_counts(rows: Stream, order: int, group_size: int) -> Counts:
    lengths = rows.lengths.reshape(-1, group_size).contiguous()
    lengths = with_neighbours(lengths, lengths.sort().values, leave_one_out=True)
    return Counts(match_other_rows(rows, order, group_size), lengths.flatten(0, 1))


@eager
def self_bleu(
    preds: Tokens, *, preds_mask: Tokens | None = None, **options: Unpack[TokenBleuOptions]
) -> Tensor:
    """The BLEU of each row with all the others as its references. Lower is more diverse.

    `(batch, length)` gives `(batch,)`. `(groups, k, length)` scores within each group, and gives
    `(groups, k)`. The unknown ID is an ordinary token here.

    >>> self_bleu([["a", "b"], ["a", "b"], ["c", "d"]])
    tensor([1., 1., 0.])
    """
    refuse_unknown(options, TokenBleuOptions)
    formula, dtype = bleu_formula(options), score_dtype(options)
    reader = Reader(token_rule(options, unknown_role=ORDINARY))
    rows = reader.read(preds, preds_mask, "preds", "groups")
    shape = (rows.samples, rows.per_sample) if reader.grouped else (rows.samples,)
    if shape[-1] < 2:
        where = " in each group" if reader.grouped else ""
        raise ValueError(f"preds has {shape[-1]} row(s){where}; Self-BLEU needs at least two to compare.")
    counts = self_counts(stream(rows, reader.roles), formula.order, shape[-1])
    return score_counts(counts, formula, dtype).view(shape)

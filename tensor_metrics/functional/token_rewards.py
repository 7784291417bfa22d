"""Sentence BLEU, shared out over the tokens that earned it."""

from typing import Unpack

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..eager import eager
from ..kernels.contract import Counts
from ..kernels.per_sample import count_ngrams, kept_positions, roles_of
from ..options import refuse_unknown, score_dtype
from ..tokens.reader import Tokens, read_batch
from ..tokens.rule import token_rule
from .bleu import TokenBleuOptions
from .bleu_formula import score_counts
from .bleu_formula.options import bleu_formula
from .nearest_lengths import with_neighbours


def _prefix_counts(counts: Counts, flags: Tensor) -> Counts:
    """The counts of every prefix of every row, as if each were a row."""
    (samples, width), order = flags.shape, counts.values.shape[1]
    matches = counts.values.new_zeros(samples, width, order)
    for n in range(min(order, width)):
        # A prefix holds an n-gram once it holds the n-gram's last token.
        matches[:, n:, n] = ((flags[:, : width - n] >> n) & 1).cumsum(1)
    prefixes = torch.arange(1, width + 1, device=flags.device).expand(samples, width)
    references = counts.lengths[:, 1:]
    if references.shape[1] == 1:
        lengths = torch.stack([prefixes, references.expand(samples, width)], dim=-1)
    else:
        lengths = with_neighbours(prefixes.contiguous(), references.sort().values)
    return Counts(matches.flatten(0, 1), lengths.flatten(0, 1))


@eager
def bleu_token_rewards(
    preds: Tokens,
    target: Tokens,
    *,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    **options: Unpack[TokenBleuOptions],
) -> Tensor:
    """What each token adds to the sentence BLEU of the prefix before it, shaped like `preds`.

    Dropped positions get 0, so a row sums to its `sentence_bleu`. Ragged rows are padded with 0.

    >>> bleu_token_rewards([[0, 5, 6]], [[5, 6]], pad_token_id=0, eos_token_id=None)
    tensor([[0.0000, 0.3679, 0.6321]])
    """
    refuse_unknown(options, TokenBleuOptions)
    formula, dtype = bleu_formula(options), score_dtype(options)
    batch = read_batch(preds, target, preds_mask, target_mask, token_rule(options))
    counts = count_ngrams(batch, formula.order, flags=True)
    assert counts.flags is not None
    scores = score_counts(_prefix_counts(counts, counts.flags), formula)
    kept = kept_positions(roles_of(batch.preds.padded()[:, 0], batch.roles))
    # A dropped position has the prefix of the one before it, so its difference is 0.
    so_far = pad(scores.view(kept.shape), (1, 0)).gather(1, pad(kept.cumsum(1), (1, 0)))
    return (so_far[:, :0] if batch.preds.stand_in else so_far.diff()).to(dtype)

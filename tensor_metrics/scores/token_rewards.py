"""Sentence BLEU, shared out over the tokens that earned it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..batch.batch import Batch, Part, similar_sizes
from ..forms.function import function_of
from ..forms.results import empty_scores
from ..kernels.per_sample import count_ngrams, roles_of, score_counts
from ..kernels.types import DROP, END, Counts
from .bleu import Bleu
from .bleu_options import with_neighbours


def _prefix_counts(counts: Counts, flags: Tensor) -> Counts:
    """The counts of every prefix of every row, as if each were a row."""
    (samples, width), order = flags.shape, counts.values.shape[1]
    orders = torch.arange(order, device=flags.device, dtype=flags.dtype)[:, None]
    by_start = (pad(flags, (order, 0))[:, None] >> orders).bitwise_and_(1).cumsum(-1)
    # A prefix holds an n-gram once it holds the n-gram's last token, so the sums of each order are read one
    # position earlier than those of the order before.
    strides = by_start.stride(0), 1, by_start.stride(1) - 1
    matches = by_start.as_strided((samples, width, order), strides, order)
    prefixes = torch.arange(1, width + 1, device=flags.device).expand(samples, width)
    references = counts.lengths[:, 1:]
    if references.shape[1] == 1:
        lengths = torch.stack([prefixes, references.expand(samples, width)], dim=-1)
    else:
        lengths = with_neighbours(prefixes.contiguous(), references.sort().values)
    return Counts(matches.flatten(0, 1), lengths.flatten(0, 1))


def _rewards(bleu: Bleu, batch: Batch, width: int, dtype: torch.dtype) -> Tensor:
    sides = batch.sides()
    counts = count_ngrams(sides, bleu.order, flags=True)
    assert counts.flags is not None
    scores = score_counts(_prefix_counts(counts, counts.flags), bleu.of_sentence)
    role = roles_of(sides.preds.padded()[:, 0], sides.roles)
    # The kept tokens are the first that are not filler. A dropped position has the prefix of the one
    # before it, so its difference is 0.
    prefix_lengths = ((role != DROP) & (role != END)).cumsum(1).minimum(counts.lengths[:, :1])
    so_far = pad(scores.view(role.shape), (1, 0)).gather(1, pad(prefix_lengths, (1, 0)))
    return so_far.diff().to(dtype)[:, :width]


@function_of(Bleu, takes_text=False, outputs_of=lambda values: empty_scores(values, values["preds"].shape))
def bleu_token_rewards(bleu: Bleu, batch: Batch, dtype: torch.dtype) -> Tensor:
    """What each token adds to the sentence BLEU of the prefix before it, shaped like `preds`.

    Dropped positions get 0, so a row sums to its `sentence_bleu`. Ragged rows are padded with 0.

    >>> bleu_token_rewards([[0, 5, 6]], [[5, 6]], pad_token_id=0, eos_token_id=None)
    tensor([[0.0000, 0.3679, 0.6321]])
    """
    preds, target = batch.arguments()
    rows = batch.tokens().rows[0]
    # Every position is scored against every reference's length, so rows of unlike size go apart.
    groups = similar_sizes(np.diff(rows.row_bounds()), target.row_counts())
    if not groups:
        return _rewards(bleu, batch, rows.width, dtype)
    rewards = rows.ids.new_zeros(preds.samples, rows.width, dtype=dtype)
    for samples in groups:
        part = Part(batch, samples)
        width = min(part.sides().preds.width, rows.width)
        rewards[torch.from_numpy(samples), :width] = _rewards(bleu, part, width, dtype)
    return rewards

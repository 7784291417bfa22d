"""BLEU against one fixed set of references."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..batch.across_batches import Following, Lexicon
from ..batch.arguments import read
from ..batch.batch import Batch
from ..batch.tokenization import Tokenization
from ..forms.function import function_of
from ..kernels.across_rows import index_pool, match_pool, stream
from ..kernels.types import Counts
from ..score import Described, IndexedScore
from ..support.fingerprint import digest, tensor_digest
from ..support.public_calls import Tokens
from .bleu import Bleu, TensorBLEU
from .bleu_options import with_neighbours


class _PoolIndex(NamedTuple):
    """What is kept of a pool."""

    lexicon: Lexicon
    pool: Following[Any]
    """The pool's n-grams, and its distinct lengths."""


@dataclass(frozen=True, kw_only=True)
class PoolBleu(IndexedScore, Bleu):
    """BLEU in which every row has the same references, which are indexed once.

    Args:
        references: The pool, `(rows, length)`, in the forms of `preds`.
        references_mask: Shaped like `references`, and True or 1 at the positions to keep.
    """

    references: Tokens = field(kw_only=False)
    references_mask: Tokens | None = None
    _index: _PoolIndex | None = None

    reads_target = False
    reductions = ("mean", "corpus", "none")

    def index_under(self, tokenization: Tokenization) -> _PoolIndex:
        references = read(self.references, self.references_mask, "references", text=tokenization.reads_text)
        tokens = tokenization.tokenized(references)
        rows = stream(tokens.rows[0].never_empty(), tokens.roles)
        if not rows.lengths.any():
            raise ValueError(
                f"references has {references.samples} row(s) and no token that counts; a pool needs at "
                "least one reference."
            )
        pool = index_pool(rows, self.order), rows.lengths[rows.lengths > 0].unique()
        return _PoolIndex(Lexicon(references, tokens), Following(pool))

    def count_options(self, tokenization: Tokenization) -> Described:
        assert self._index
        ngrams, lengths = self._index.pool.table
        contents = [*map(tensor_digest, (lengths, *ngrams.keys, *ngrams.most)), *self._index.lexicon.words]
        return {**tokenization.describe(), "pool": digest(ascii(contents)), "n_gram": self.order}

    def matches(self, batch: Batch) -> Counts:
        assert self._index
        lexicon, preds = self._index.lexicon, batch.argument("preds")
        lexicon.check(preds)
        tokens = batch.tokenization.tokenized(preds)
        (rows,) = lexicon.streams(tokens, *tokens.rows)
        ngrams, lengths = self._index.pool.on(rows.ids.device)
        return Counts(match_pool(rows, ngrams), with_neighbours(rows.lengths, lengths))


@function_of(PoolBleu)
def pool_bleu(pool: PoolBleu, batch: Batch, dtype: torch.dtype) -> Tensor:
    """The BLEU of each row against all of `references`, `(batch,)`.

    This indexes the pool on every call. `TensorPoolBLEU` does so once.
    """
    return pool.sentence_scores(batch, dtype)


class TensorPoolBLEU(TensorBLEU):
    """The BLEU of each row against one fixed set of `references`. `update` ignores its target.

    The pool is indexed once. It follows the batches to their device, and stays out of the `state_dict`.
    """

    score_type = PoolBleu

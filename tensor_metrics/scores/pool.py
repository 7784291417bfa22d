"""BLEU against one fixed set of references."""

from dataclasses import field

from torch import Tensor

from ..adapters.function import Described, OnPreds, ScoreDtype, function_of
from ..adapters.metric import Reduction
from ..adapters.parameters import with_options
from ..inputs.across_batches import Following, Lexicon
from ..inputs.batch import Batch
from ..inputs.reader import Tokens, read
from ..kernels.across_rows import index_pool, match_pool, stream
from ..kernels.contract import Counts
from ..support.fingerprint import digest, tensor_digest
from .bleu import Bleu, TensorBLEU
from .nearest_lengths import with_neighbours


@with_options
class PoolBleu(Bleu):
    """BLEU in which every row has the same references, which are indexed once.

    Args:
        references: The pool, `(rows, length)`, in the forms of `preds`.
        references_mask: Shaped like `references`, and True or 1 at the positions to keep.
    """

    references: Tokens = field(kw_only=False)
    references_mask: Tokens | None = None
    key = "pool_bleu"
    _reads_target = False

    def _check(self) -> None:
        super()._check()
        with self._counting():
            side = read(self.references, self.references_mask, "references", text=self._units.reads_text)
            tokens = self._units.tokenized(side)
            rows = stream(tokens.rows[0].never_empty(), tokens.roles)
            if not rows.lengths.any():
                raise ValueError(
                    f"references has {side.samples} row(s) and no token that counts; a pool needs at least "
                    "one reference."
                )
            self._lexicon = Lexicon(side, tokens)
            self._pool = Following((index_pool(rows, self._order), rows.lengths[rows.lengths > 0].unique()))

    def _counted(self) -> Described:
        index, lengths = self._pool.table
        contents = [*map(tensor_digest, (lengths, *index.keys, *index.most)), *self._lexicon.words]
        return {**self._units.describe(), "pool": digest(ascii(contents)), "n_gram": self._order}

    def _matches(self, batch: Batch) -> Counts:
        self._lexicon.check(side := batch.side("preds", self._units))
        tokens = batch.tokenized(self._units, side)
        (rows,) = self._lexicon.streams(tokens, *tokens.rows)
        index, lengths = self._pool.on(rows.ids.device)
        return Counts(match_pool(rows, index), with_neighbours(rows.lengths, lengths))


@with_options
class _PoolCall(PoolBleu, OnPreds, ScoreDtype): ...


@function_of(_PoolCall)
def pool_bleu(pool: _PoolCall, batch: Batch) -> Tensor:
    """The BLEU of each row against all of `references`, `(batch,)`.

    This indexes the pool on every call. `TensorPoolBLEU` does so once.
    """
    return pool._scores(batch, pool.score_dtype).to(batch.device)


@with_options
class TensorPoolBLEU(PoolBleu, TensorBLEU):
    """The BLEU of each row against one fixed set of `references`. `update` ignores its target.

    The pool is indexed once. It follows the batches to their device, and stays out of the `state_dict`.
    """

    reduction: Reduction = "mean"

"""CIDEr-D as pycocoevalcap defines it: n-grams weigh by how few images of a corpus have them."""

from collections.abc import ValuesView
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..batch.across_batches import Following, Lexicon
from ..batch.arguments import Argument, Content, read
from ..batch.batch import Batch
from ..batch.tokenization import Tokenization
from ..forms.function import sentence_function
from ..forms.metric import ScoreMetric
from ..forms.reward import Reward
from ..kernels.across_rows import index_frequencies, stream, weighted_matches
from ..score import Described, IndexedScore, MeanScore
from ..support.fingerprint import digest, tensor_digest
from ..support.public_calls import Tokens

ORDER = 4
# The width, in bigrams, of the Gaussian penalty for a difference in length.
SIGMA = 6


class _CorpusIndex(NamedTuple):
    """What is kept of a corpus."""

    lexicon: Lexicon
    frequencies: Following[Any]
    digest: str


@dataclass(frozen=True, kw_only=True)
class Cider(IndexedScore, MeanScore):
    """CIDEr-D, which runs from 0 to 10.

    Args:
        corpus: The references of every image in the data set, in any form that `target` takes, or a dict of
            them. Its document frequencies weigh the n-grams, so it is never just the batch.
    """

    corpus: Tokens = field(kw_only=False)
    _index: _CorpusIndex | None = None

    upper_bound = 10.0
    signed = False

    @property
    def needs(self) -> Content:
        return "token IDs" if self._read_corpus(text=True).kind == "token IDs" else "text"

    def _read_corpus(self, text: bool) -> Argument:
        corpus = list(self.corpus) if isinstance(self.corpus, ValuesView) else self.corpus
        return read(corpus, None, "corpus", "references", text)

    def index_under(self, tokenization: Tokenization) -> _CorpusIndex:
        corpus = self._read_corpus(tokenization.reads_text)
        tokens = tokenization.tokenized(corpus)
        rows = stream(tokens.rows[0].never_empty(), tokens.roles)
        counts = torch.from_numpy(corpus.row_counts() if corpus.kind else np.zeros(0, np.int64))
        owners = torch.repeat_interleave(counts).to(rows.ids.device)
        images = len(owners[rows.lengths[: len(owners)] > 0].unique_consecutive())
        if images < 2:
            raise ValueError(
                f"corpus has references for {images} image(s), so every n-gram would weigh 0. Pass one "
                "list of references for each image of the whole data set."
            )
        lexicon, frequencies = Lexicon(corpus, tokens), index_frequencies(rows, owners, images, ORDER)
        contents = [*map(tensor_digest, (rows.ids[rows.ids >= 0], rows.lengths, owners)), *lexicon.words]
        return _CorpusIndex(
            lexicon, Following(frequencies), digest(" ".join(contents).encode("utf-8", "surrogatepass"))
        )

    def count_options(self, tokenization: Tokenization) -> Described:
        assert self._index
        images = self._index.frequencies.table.images
        return {**tokenization.describe(), "images": images, "corpus": self._index.digest}

    def sentence_scores(self, batch: Batch) -> Tensor:
        assert self._index
        self._index.lexicon.check(*batch.arguments())
        preds, target, _ = batch.sides()
        rows, references = self._index.lexicon.streams(batch.tokens(), preds, target)
        frequencies = self._index.frequencies.on(rows.ids.device)
        shared, norms, reference_norms = weighted_matches(rows, references, target.per_sample, frequencies)
        similarity = (shared / (norms[:, None].sqrt() * reference_norms.sqrt())).nan_to_num_()
        lengths = references.lengths.view(-1, target.per_sample)
        # Lengths differ as the numbers of bigrams do. Only an empty row breaks that, and it scores 0.
        penalty = ((rows.lengths[:, None] - lengths).double().square() / (-2 * SIGMA**2)).exp()
        # Added in order, so that absent references cannot change how the sum rounds.
        total = reduce(torch.add, (reduce(torch.add, similarity.unbind(-1)) * penalty).unbind(1))
        return 10 / ORDER * total / (lengths > 0).sum(1).clamp(min=1)


sentence_cider = sentence_function(
    Cider, "The CIDEr-D of each row, `(batch,)`. This indexes `corpus` on every call; the classes do so once."
)


class TensorCIDEr(ScoreMetric):
    """CIDEr-D on token IDs, on their device. The index of `corpus` stays out of the `state_dict`."""

    score_type = Cider


class TextCIDEr(TensorCIDEr):
    """pycocoevalcap's CIDEr-D on the same words, of strings or of token IDs that `tokenizer` decodes."""

    tokenize = "auto"


class CIDErReward(Reward):
    """CIDEr-D as a reward. It compares words if `corpus` is text, and token IDs if it is IDs."""

    score_type = Cider

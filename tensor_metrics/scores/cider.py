"""CIDEr-D as pycocoevalcap defines it: n-grams weigh by how few images of a corpus have them."""

from collections.abc import Callable, Mapping, ValuesView
from dataclasses import field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..adapters.function import Call, Described, MeanOfScores, Tokenize, function_of
from ..adapters.metric import MeanMetric
from ..adapters.parameters import with_options
from ..adapters.reward import Reward
from ..inputs.across_batches import Following, Lexicon
from ..inputs.batch import Batch
from ..inputs.ends import with_ends
from ..inputs.reader import Argument, Tokens, read
from ..inputs.tokenization import Tokenized
from ..kernels.across_rows import stream
from ..kernels.frequencies import index_frequencies, weighted_matches
from ..support.fingerprint import digest, tensor_digest

ORDER = 4
# The width, in bigrams, of the Gaussian penalty for a difference in length.
SIGMA = 6


@with_options
class Cider(MeanOfScores):
    """CIDEr-D, which runs from 0 to 10.

    Args:
        corpus: The references of every image in the data set, in any form that `target` takes, or a dict of
            them. Its document frequencies weigh the n-grams, so it is never just the batch.
    """

    corpus: Tokens | Mapping[Any, Any] = field(kw_only=False)
    key = "cider"

    def _check(self) -> None:
        super()._check()
        with self._counting():
            side = self._read_corpus(self._units.reads_text)
            tokens = self._tokenized_corpus(side)
            rows = stream(tokens.rows[0].never_empty(), tokens.roles)
            counts = torch.from_numpy(side.row_counts() if side.kind else np.zeros(0, np.int64))
            owners = torch.repeat_interleave(counts).to(rows.ids.device)
            images = len(owners[rows.lengths[: len(owners)] > 0].unique_consecutive())
            if images < 2:
                raise ValueError(
                    f"corpus has references for {images} image(s), so every n-gram would weigh 0. Pass one "
                    "list of references for each image of the whole data set."
                )
            self._lexicon = Lexicon(side, tokens)
            self._frequencies = Following(index_frequencies(rows, owners, images, ORDER))
        contents = [
            *map(tensor_digest, (rows.ids[rows.ids >= 0], rows.lengths, owners)),
            *self._lexicon.words,
        ]
        self._digest = digest(" ".join(contents).encode("utf-8", "surrogatepass"))

    def _read_corpus(self, text: bool) -> Argument:
        corpus = self.corpus.values() if isinstance(self.corpus, Mapping) else self.corpus
        corpus = list(corpus) if isinstance(corpus, ValuesView) else corpus
        return read(corpus, None, "corpus", "references", text)

    def _tokenized_corpus(self, side: Argument) -> Tokenized:
        return self._units.tokenized(side)

    def _counted(self) -> Described:
        return {**super()._counted(), "images": self._frequencies.table.images, "corpus": self._digest}

    def _by_row(self, batch: Batch, measure: Callable[[Batch], Tensor]) -> Tensor:
        self._lexicon.check(*batch.both(self._units))
        return super()._by_row(batch, measure)

    def _scores(self, batch: Batch) -> Tensor:
        (preds, target, _), tokens = batch.sides(self._units), batch.numbering(self._units)
        rows, references = self._lexicon.streams(tokens, preds, target)
        frequencies = self._frequencies.on(rows.ids.device)
        shared, norms, reference_norms = weighted_matches(rows, references, target.per_sample, frequencies)
        similarity = (shared / (norms[:, None].sqrt() * reference_norms.sqrt())).nan_to_num_()
        lengths = references.lengths.view(-1, target.per_sample)
        bigrams, reference_bigrams = (rows.lengths[:, None] - 1).clamp(min=0), (lengths - 1).clamp(min=0)
        penalty = ((bigrams - reference_bigrams).double().square() / (-2 * SIGMA**2)).exp()
        # Added in order, so that absent references cannot change how the sum rounds.
        total = sum((sum(similarity.unbind(-1)) * penalty).unbind(1))
        return 10 / ORDER * total / (lengths > 0).sum(1).clamp(min=1)


@with_options
class _CiderCall(Cider, Call): ...


@function_of(_CiderCall)
def sentence_cider(cider: _CiderCall, batch: Batch) -> Tensor:
    """The CIDEr-D of each row, `(batch,)`. This indexes `corpus` on every call; the classes do so once."""
    return cider._sentence_scores(batch)


@with_options
class TensorCIDEr(Cider, MeanMetric):
    """CIDEr-D on token IDs, on their device. The index of `corpus` stays out of the `state_dict`."""

    plot_upper_bound = 10.0


@with_options
class TextCIDEr(TensorCIDEr):
    """pycocoevalcap's CIDEr-D on the same words, of strings or of token IDs that `tokenizer` decodes."""

    tokenize: Tokenize = "words"


@with_options
class CIDErReward(Reward, Cider):
    """CIDEr-D as a reward. It compares words if `corpus` is text, and token IDs if it is IDs."""

    corpus: Tokens | Mapping[Any, Any]
    tokenize: Tokenize = "words"

    def _compares_text_only(self) -> bool:
        return True

    def _check(self) -> None:
        if not self._was_given("tokenize") and self._read_corpus(text=True).kind == "token IDs":
            self._resolve(tokenize=None)
        super()._check()

    def _tokenized_corpus(self, side: Argument) -> Tokenized:
        tokens = super()._tokenized_corpus(side)
        return with_ends(tokens, [side], np.True_) if self.score_eos else tokens

"""ROUGE-N, ROUGE-L and ROUGE-Lsum, as Google's rouge-score defines them."""

import math
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from typing_extensions import Self

from ..batch.all_pairs import PAIRS_AT_ONCE, AllPairs
from ..batch.arguments import Content
from ..batch.batch import Batch
from ..batch.options import TextOptions
from ..batch.tokenization import Tokenization
from ..forms.function import function_of
from ..forms.metric import ScoreMetric
from ..forms.results import delivered
from ..forms.reward import Reward
from ..kernels.backend import HOST
from ..kernels.types import DROP, SEPARATOR, Counts
from ..score import Described, MeanScore
from ..state.fixed_point import from_fixed_point, to_fixed_point
from ..support.checks import one_of, real_number, settle
from ..support.fingerprint import name_of
from ..tokenizer.padding_and_eos import read_separators, separator_words
from ..tokenizer.special_ids import has_line_break
from .references import best_reference

ROUGE_KEYS = (*(f"rouge{order}" for order in range(1, 10)), "rougeL", "rougeLsum")


# Added to a divisor, it changes none but 0.
_TINY = sys.float_info.min
# On a GPU, a scalar on the host needs no copy.
_ONE = torch.tensor(1.0, dtype=torch.float64, device="cpu")


class RougeScore(NamedTuple):
    """The three measures of one type of ROUGE, each with a value for every row."""

    precision: Tensor
    recall: Tensor
    fmeasure: Tensor


class _AtSeparators(NamedTuple):
    """Finds the sentences of a text. Equal ones are equal, so metrics with them share their work."""

    separators: tuple[str, ...]
    split_further: Callable[[str], list[str]] | None

    def __call__(self, text: str) -> list[str]:
        parts = re.split("|".join(map(re.escape, sorted(self.separators, key=len, reverse=True))), text)
        return [each for part in parts for each in self.split_further(part)] if self.split_further else parts


def _library_of(values: Any) -> Any:
    return torch if isinstance(values, Tensor) else np


@dataclass(frozen=True, kw_only=True)
class Rouge(MeanScore):
    """One type of ROUGE.

    Args:
        rouge_key: "rouge1" to "rouge9", "rougeL" or "rougeLsum".
        accumulate: With several references: "best" takes the one with the highest F-measure, "avg" averages
            each measure, and "max" takes the highest precision and the highest recall, as COCO does.
        beta: How many times as much recall weighs as precision in the F-measure. COCO's is 1.2.
        separator_token_ids: For rougeLsum on token IDs, the IDs that end a sentence. No type scores them.
        separator_tokens: The same as text: for lists of words, or for `tokenizer` to look up. With
            `tokenize`, they replace the line break as the end of a sentence.
        split_sentences: For rougeLsum with `tokenize`, a function from a text to its sentences, such as
            NLTK's `sent_tokenize`. By default sentences end at line breaks.
    """

    rouge_key: str = field(default="rougeL", kw_only=False)
    accumulate: Literal["best", "avg", "max"] = "best"
    beta: float = 1.0
    separator_token_ids: int | Iterable[int] | None = None
    separator_tokens: str | Iterable[str] | None = None
    split_sentences: Callable[[str], list[str]] | None = None

    def __post_init__(self) -> None:
        one_of("rouge_key", self.rouge_key, ROUGE_KEYS)
        settle(self, beta=real_number("beta", self.beta, high=1e150))

    @property
    def needs(self) -> Content | None:
        return (
            "token IDs" if self.separator_token_ids is not None else "text" if self.split_sentences else None
        )

    def prepare(self, options: TextOptions) -> tuple[Self, Tokenization]:
        # The other types do not score the breaks either, so one set of options serves them all.
        role = SEPARATOR if self.rouge_key == "rougeLsum" else DROP
        breaking = self._breaking_tokens if options.tokenize is None else self._breaking_text
        return self, breaking(options, role, separator_words(self.separator_tokens))

    def _breaking_tokens(self, options: TextOptions, role: int, words: tuple[str, ...]) -> Tokenization:
        """The tokenization of IDs or lists of words, in which a sentence break has this role."""
        separators = read_separators(role, self.separator_token_ids, words, options.tokenizer)
        if role == SEPARATOR and not (separators.ids or separators.words):
            raise ValueError(
                "rougeLsum needs the sentence breaks, or it would equal rougeL. Pass separator_token_ids= "
                "or, for words or with tokenizer=, separator_tokens=. For text, use TextROUGE."
            )
        if role == SEPARATOR and self.split_sentences:
            raise ValueError("split_sentences acts on text; pass tokenize='words' with it, or use TextROUGE.")
        return options.as_given(options.rule(separators))

    def _breaking_text(self, options: TextOptions, role: int, separators: tuple[str, ...]) -> Tokenization:
        """The tokenization of text, in which a sentence break has this role."""
        if self.separator_token_ids is not None:
            raise ValueError(
                "separator_token_ids acts on token IDs, but tokenize= compares text. Pass split_sentences= "
                "or separator_tokens=."
            )
        find_sentences: Any = self.split_sentences if role == SEPARATOR else None
        if separators and (find_sentences or separators != ("\n",)):
            find_sentences = _AtSeparators(separators, find_sentences)
        tokenization = options.from_text(find_sentences or True, role)
        at_line_breaks = role == SEPARATOR and not find_sentences
        if at_line_breaks and options.tokenizer is not None and not has_line_break(options.tokenizer):
            raise ValueError(
                "rougeLsum breaks sentences at line breaks, and the tokenizer has none, so it would equal "
                "rougeL. Pass split_sentences=, such as nltk.sent_tokenize."
            )
        # Where breaks change no word, the other types take them too, and so share Lsum's split.
        if role == SEPARATOR or separators or tokenization.splitting.breaks_keep_words:
            return tokenization
        return replace(tokenization, splitting=replace(tokenization.splitting, sentences=False))

    def count_options(self, tokenization: Tokenization) -> Described:
        counted = {
            **super().count_options(tokenization),
            "type": self.rouge_key,
            "accumulate": self.accumulate,
        }
        if self.beta != 1:
            counted["beta"] = self.beta
        if tokenization.reads_text and self.separator_tokens:
            counted["sep_words"] = ",".join(map(ascii, separator_words(self.separator_tokens)))
        if self.rouge_key == "rougeLsum" and self.split_sentences:
            counted["split_sentences"] = name_of(self.split_sentences)
        return counted

    @property
    def order(self) -> int | None:
        """The N of ROUGE-N, and None for the other types."""
        return int(self.rouge_key[-1]) if self.rouge_key[-1].isdigit() else None

    def sizes(self, lengths: Any) -> Any:
        """What the hits are shares of: the n-grams or tokens of rows that long, as float64 of at least 1."""
        fewer = (self.order or 1) - 1
        sizes = lengths - fewer if fewer else lengths
        return sizes.maximum(_ONE) if isinstance(sizes, Tensor) else np.maximum(sizes, 1.0)

    def _hits(self, batch: Batch) -> Counts:
        if self.order:
            return batch.ngrams(self.order, each_reference=True)
        return batch.lcs() if self.rouge_key == "rougeL" else batch.lcs_union()

    def measures(self, batch: Batch) -> Tensor:
        """Precision, recall and F-measure, `(3, batch)`. Each operator here is a launch on a GPU."""
        hits, lengths, _ = self._hits(batch)
        scores = self._against_each_reference(hits, lengths)
        if scores.ndim == 2:
            return scores
        if self.accumulate == "max":
            return self.with_fmeasure(scores.amax(-1))
        if self.accumulate == "best":
            return best_reference(scores.permute(1, 2, 0), lambda: scores[2]).T
        # Added in order, so that absent references cannot change how the sum rounds.
        return sum(scores.unbind(-1)) / (lengths[:, 1:] > 0).sum(1).clamp_(min=1)

    def _against_each_reference(self, hits: Any, lengths: Any) -> Tensor:
        """`(3, batch, references)`, or with one reference `(3, batch)`."""
        rows, references, _ = hits.shape
        shape = (3, rows) if references == 1 else (3, rows, references)
        if hits.is_cpu:  # NumPy's operators start five times as quickly as PyTorch's.
            hits, lengths, scores = hits.numpy().astype(float), lengths.numpy().astype(float), np.empty(shape)
        else:
            scores = hits.new_empty(shape, dtype=torch.float64)
        sizes, divide = self.sizes(lengths), _library_of(scores).divide
        if references == 1:
            divide(hits[:, 0, -1], sizes.T, out=scores[:2])
        else:
            divide(hits[..., -1], sizes[:, :1], out=scores[0])
            divide(hits[..., -1], sizes[:, 1:], out=scores[1])
        self.with_fmeasure(scores)
        return scores if isinstance(scores, Tensor) else torch.from_numpy(scores)

    def with_fmeasure(self, scores: Any) -> Any:
        """Fill `scores[2]` from the precision in `scores[0]` and the recall in `scores[1]`."""
        precision, recall, weight = scores[0], scores[1], self.beta**2
        if weight == 1 and isinstance(scores, Tensor):
            # Halving the sum rounds exactly as doubling the product does, and saves two launches.
            product, mean = precision * recall, scores[:2].mean(0)
        else:
            product = (1 + weight) * precision * recall
            mean = (precision if weight == 1 else weight * precision) + recall
        _library_of(scores).divide(product, mean + _TINY, out=scores[2])
        return scores


@function_of(Rouge)
def sentence_rouge(rouge: Rouge, batch: Batch, dtype: torch.dtype) -> RougeScore:
    """Each row's precision, recall and F-measure.

    >>> sentence_rouge([["the", "cat", "sat"]], [["the", "cat"]], "rouge1").fmeasure
    tensor([0.8000])
    """
    scores = rouge.measures(batch) if batch.is_plain else batch.by_row(lambda part: rouge.measures(part).T).T
    if dtype is torch.float32 and scores.device == batch.device == HOST:
        # NumPy's cast and views save an eighth of a small call.
        return RougeScore(*map(torch.from_numpy, scores.numpy().astype(np.float32, order="C")))
    return RougeScore(*delivered(scores, dtype, batch.device).contiguous().unbind())


@dataclass(frozen=True, kw_only=True)
class RougeMeasure(Rouge):
    """One measure. The statistics hold all three, so in a collection those of one type are counted once.

    Args:
        measure: The one to return.
    """

    measure: Literal["precision", "recall", "fmeasure"] = "fmeasure"

    name = "rouge"
    num_statistics = 6
    formula_fields = ("measure",)
    signed = False

    def count(self, batch: Batch) -> Tensor:
        return to_fixed_point(self.measures(batch).T).flatten(1)

    def score(self, statistics: Tensor) -> Tensor:
        column = 2 * RougeScore._fields.index(self.measure)
        return from_fixed_point(statistics[..., column : column + 2])

    def corpus_score(self, sums: Tensor) -> Tensor:
        """`score` takes any leading dimensions, so the sums need no reshaping."""
        return self.score(sums)

    def sentence_scores(self, batch: Batch) -> Tensor:
        return self.measures(batch)[RougeScore._fields.index(self.measure)]

    @property
    def log_name(self) -> str:
        return self.rouge_key if self.measure == "fmeasure" else f"{self.rouge_key}_{self.measure}"


@dataclass(frozen=True, kw_only=True)
class PairRouge(RougeMeasure):
    """One measure of one pair of rows, which has no references to choose among.

    Args:
        rouge_key: "rouge1" to "rouge9", or "rougeL".
    """

    measure: Literal["precision", "recall", "fmeasure"] = field(default="fmeasure", kw_only=False)
    accumulate: Literal["best"] = field(default="best", init=False)
    split_sentences: None = field(default=None, init=False)

    def __post_init__(self) -> None:
        one_of("rouge_key", self.rouge_key, ROUGE_KEYS[:-1])
        super().__post_init__()


@function_of(PairRouge, AllPairs)
def pairwise_rouge(rouge: PairRouge, pairs: AllPairs, dtype: torch.dtype) -> Tensor:
    """`(p, t)`: the ROUGE of each of `p` predictions with each of `t` targets as its one reference.

    Lists of groups, or `(groups, p, length)` against `(groups, t, length)`, pair rows within each group,
    and give `(groups, p, t)`.

    >>> pairwise_rouge(["name a colour"], ["name a fruit", "sing"], tokenize="words")
    tensor([[0.6667, 0.0000]])
    """
    shape = pairs.shape()
    if not math.prod(shape):
        return torch.zeros(shape, device=pairs.device)
    hits = pairs.pair_ngrams(rouge.order)[-1] if rouge.order else pairs.pair_lcs()
    predicted, referenced = map(rouge.sizes, pairs.lengths())
    hits = hits.view(len(predicted), *shape[-2:])
    # A few predictions of every group at a time, so that the float64 scores stay in the cache.
    result, step = torch.empty_like(hits, dtype=dtype), max(1, PAIRS_AT_ONCE // referenced.numel())
    room = predicted.new_empty((3, *hits[:, :step].shape))
    for block, sizes, out in zip(*(each.split(step, 1) for each in (hits, predicted, result)), strict=True):
        scores = room[:, :, : block.shape[1]]
        torch.div(scores[1].copy_(block), sizes, out=scores[0])
        scores[1].div_(referenced)
        out.copy_(rouge.with_fmeasure(scores)[RougeScore._fields.index(rouge.measure)])
    return result.view(shape)


class TensorROUGE(ScoreMetric):
    """One measure of one type of ROUGE on token IDs."""

    score_type = RougeMeasure


class TextROUGE(TensorROUGE):
    """ROUGE on words in any script, of strings or of token IDs that `tokenizer` decodes.

    It equals rouge-score's on ASCII text, and with `tokenize="rouge-score"` on any text.
    """

    tokenize = "auto"


class ROUGEReward(Reward):
    """One measure of one type of ROUGE as a reward."""

    score_type = RougeMeasure

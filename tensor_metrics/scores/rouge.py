"""ROUGE-N, ROUGE-L and ROUGE-Lsum, as Google's rouge-score defines them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import field, replace
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from ..adapters.function import Call, Described, MeanOfScores, Tokenize, function_of
from ..adapters.metric import MeanMetric
from ..adapters.parameters import with_options
from ..adapters.reward import Reward
from ..inputs.batch import Batch
from ..inputs.separators import read_separators, separator_words
from ..inputs.tokenization import Units
from ..inputs.tokenizer import has_line_break
from ..kernels.contract import DROP, SEPARATOR, Counts
from ..state.fixed_point import from_fixed_point, to_fixed_point
from ..support.checks import one_of, real_number
from ..support.fingerprint import name_of
from .best_reference import best_reference

ROUGE_KEYS = (*(f"rouge{order}" for order in range(1, 10)), "rougeL", "rougeLsum")


class RougeScore(NamedTuple):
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


@with_options
class Rouge(MeanOfScores):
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
    key = "rouge"

    def _make_units(self) -> Units:
        by_sentence = one_of("rouge_key", self.rouge_key, ROUGE_KEYS) == "rougeLsum"
        self._resolve(beta=real_number("beta", self.beta, high=1e150))
        # The other types do not score the breaks either, so one set of options serves them all.
        role, words = SEPARATOR if by_sentence else DROP, separator_words(self.separator_tokens)
        if self.tokenize is not None:
            return self._text_units(role, words)
        separators = read_separators(role, self.separator_token_ids, words, self._tokenizer)
        if by_sentence and not (separators.ids or separators.words):
            raise ValueError(
                "rougeLsum needs the sentence breaks, or it would equal rougeL. Pass separator_token_ids= "
                "or, for words or with tokenizer=, separator_tokens=. For text, use TextROUGE."
            )
        if by_sentence and self.split_sentences:
            raise ValueError("split_sentences acts on text; pass tokenize='words' with it, or use TextROUGE.")
        return self._as_given(self._token_rule(separators=separators), self.use_stemmer)

    def _text_units(self, role: int, separators: tuple[str, ...]) -> Units:
        if self.separator_token_ids is not None:
            raise ValueError(
                "separator_token_ids acts on token IDs, but tokenize= compares text. Pass split_sentences= "
                "or separator_tokens=."
            )
        splitter: Any = self.split_sentences if role == SEPARATOR else None
        if separators and (splitter or separators != ("\n",)):
            splitter = _AtSeparators(separators, splitter)
        units = self._from_text(self.tokenize, self.use_stemmer, splitter or True, role)
        if (
            role == SEPARATOR
            and not splitter
            and self._tokenizer is not None
            and not has_line_break(self._tokenizer)
        ):
            raise ValueError(
                "rougeLsum breaks sentences at line breaks, and the tokenizer has none, so it would equal "
                "rougeL. Pass split_sentences=, such as nltk.sent_tokenize."
            )
        # Where breaks change no word, the other types take them too, and so share Lsum's split.
        if role == SEPARATOR or separators or units.splitting.breaks_keep_words:
            return units
        return units._replace(splitting=replace(units.splitting, sentences=False))

    def _counted(self) -> Described:
        counted = {**super()._counted(), "type": self.rouge_key, "accumulate": self.accumulate}
        if self.beta != 1:
            counted["beta"] = self.beta
        if self.tokenize is not None and self.separator_tokens:
            counted["sep_words"] = ",".join(map(ascii, separator_words(self.separator_tokens)))
        if self.rouge_key == "rougeLsum" and self.split_sentences:
            counted["split_sentences"] = name_of(self.split_sentences)
        return counted

    def _hits(self, batch: Batch) -> tuple[Counts, int]:
        """The hits with each reference, and the length of the n-grams that they are of."""
        if self.rouge_key[-1].isdigit():
            order = int(self.rouge_key[-1])
            return batch.ngrams(self._units, order, each_reference=True), order
        return (batch.lcs if self.rouge_key == "rougeL" else batch.lcs_union)(self._units), 1

    def _measures(self, batch: Batch) -> Tensor:
        """Precision, recall and F-measure, `(batch, 3)`."""
        (hits, lengths, _), order = self._hits(batch)
        hits, sizes = hits[..., -1].double(), (lengths - (order - 1)).clamp_(min=1)
        precision, recall = hits / sizes[:, :1], hits / sizes[:, 1:]
        if self.accumulate == "max":
            precision, recall = precision.amax(1, keepdim=True), recall.amax(1, keepdim=True)
        weight = self.beta**2
        fmeasure = ((1 + weight) * precision * recall / (weight * precision + recall)).nan_to_num_()
        scores = torch.stack([precision, recall, fmeasure], dim=-1)
        if self.accumulate != "avg":
            return best_reference(scores, lambda: fmeasure)
        # Added in order, so that absent references cannot change how the sum rounds.
        return sum(scores.unbind(1)) / (lengths[:, 1:] > 0).sum(1, keepdim=True).clamp_(min=1)


@with_options
class _RougeCall(Rouge, Call): ...


@function_of(_RougeCall)
def sentence_rouge(rouge: _RougeCall, batch: Batch) -> RougeScore:
    """Each row's precision, recall and F-measure.

    >>> sentence_rouge([["the", "cat", "sat"]], [["the", "cat"]], "rouge1").fmeasure
    tensor([0.8000])
    """
    return RougeScore(*rouge._result(rouge._by_row(batch, rouge._measures).T, batch).contiguous())


@with_options
class RougeMeasure(Rouge):
    """One measure. The statistics hold all three, so in a collection those of one type are counted once.

    Args:
        measure: The one to return.
    """

    measure: Literal["precision", "recall", "fmeasure"] = "fmeasure"

    def _statistics(self) -> int:
        return 6

    def _count(self, batch: Batch) -> Tensor:
        return to_fixed_point(self._measures(batch)).flatten(1)

    def _formula(self, stats: Tensor) -> Tensor:
        column = 2 * RougeScore._fields.index(self.measure)
        return from_fixed_point(stats[..., column : column + 2])

    def _scores(self, batch: Batch) -> Tensor:
        return self._measures(batch)[:, RougeScore._fields.index(self.measure)]

    def _scored(self, corpus: bool) -> Described:
        return {"measure": self.measure}

    def _log_name(self) -> str:
        return self.rouge_key if self.measure == "fmeasure" else f"{self.rouge_key}_{self.measure}"


@with_options
class TensorROUGE(RougeMeasure, MeanMetric):
    """One measure of one type of ROUGE on token IDs."""


@with_options
class TextROUGE(TensorROUGE):
    """rouge-score's ROUGE, of strings or of token IDs that `tokenizer` decodes, and in any script."""

    tokenize: Tokenize = "words"


@with_options
class ROUGEReward(Reward, RougeMeasure):
    """One measure of one type of ROUGE as a reward."""

    rouge_key: str = "rougeL"
    tokenize: Tokenize = "words"

"""METEOR as NLTK defines it: words pair if they are equal, then by their stems, then as synonyms."""

from collections.abc import Callable
from dataclasses import field
from typing import Any

import torch
from torch import Tensor

from ..adapters.function import Call, Described, MeanOfScores, Tokenize, function_of
from ..adapters.metric import MeanMetric
from ..adapters.parameters import with_options
from ..adapters.reward import Reward
from ..inputs.across_batches import Following
from ..inputs.batch import Batch
from ..inputs.reader import Tokens
from ..inputs.tensors import integer_vector
from ..inputs.text import number_words, stems_of
from ..inputs.tokenization import Units
from ..inputs.tokenizer import loaded, token_texts
from ..inputs.words import WordNumbers
from ..kernels.contract import Counts
from ..kernels.per_sample import align
from ..support.checks import real_number
from ..support.fingerprint import tensor_digest
from .synonyms import align_with_synonyms


@with_options
class Meteor(MeanOfScores):
    """METEOR against the best reference.

    Args:
        alpha: The weight of recall against precision.
        beta: The exponent of the penalty for scattered matches.
        gamma: The weight of that penalty.
        use_stemmer: Whether words that are left unpaired then pair by their Porter stems. Needs NLTK.
        wordnet: An NLTK WordNet reader, such as `nltk.corpus.wordnet`, by which words then pair as synonyms.
        stem_table: The stem stage for token IDs: the stem ID of each, as `build_stem_table` makes it. A
            negative entry is no stem.
    """

    alpha: float = 0.9
    beta: float = 3.0
    gamma: float = 0.5
    wordnet: Any = None
    stem_table: Tokens | None = None
    key = "meteor"

    def _check(self) -> None:
        super()._check()
        alpha, gamma = real_number("alpha", self.alpha, high=1), real_number("gamma", self.gamma, high=1)
        self._resolve(alpha=alpha, beta=real_number("beta", self.beta), gamma=gamma)
        if self.wordnet is not None and not hasattr(self.wordnet, "synsets"):
            raise TypeError(f"wordnet={self.wordnet!r:.40} is not valid; expected nltk.corpus.wordnet.")
        if self.use_stemmer:
            stems_of(["checks"])  # Raises now if NLTK is missing.
        self._stems: Following[Tensor] | None = None
        if self.stem_table is not None:
            if self.tokenize is not None:
                raise ValueError(
                    "stem_table maps token IDs, but tokenize= compares text. Pass use_stemmer=True."
                )
            table = integer_vector(self.stem_table, "stem_table", "a stem ID for each token ID")
            self._stems = Following(table.clone()) if len(table) else None

    def _make_units(self) -> Units:
        """Stems and synonyms are stages of the alignment, so the tokens themselves stay as they are."""
        if self.tokenize is not None:
            return self._from_text(self.tokenize, use_stemmer=False)
        rule = self._token_rule()
        if rule.stated and (self.use_stemmer or self.wordnet is not None):
            raise ValueError(
                "Stems and synonyms are found for words, and token IDs would be scored as they are. Pass "
                "tokenize='words'; or for IDs use_stemmer=False, with a stem_table if you want stems."
            )
        return self._as_given(rule, use_stemmer=False)

    def _counted(self) -> Described:
        stages = {
            "stems": self._stems and tensor_digest(self._stems.table),
            "use_stemmer": self.use_stemmer,
            "synonyms": self.wordnet is not None,
        }
        weights = {"alpha": self.alpha, "beta": self.beta, "gamma": self.gamma}
        return super()._counted() | weights | {name: value for name, value in stages.items() if value}

    def _aligned(self, batch: Batch) -> Counts:
        sides, words = batch.sides(self._units), batch.numbering(self._units).words
        if self._stems is not None:
            if words is not None:
                raise TypeError("The rows hold words, but stem_table maps token IDs. Pass use_stemmer=True.")
            return align(sides, self._stems.on(sides.preds.ids.device))
        if words is None or not (self.use_stemmer or self.wordnet is not None) or not (listed := words()):
            return align(sides)
        stems = stems_of(listed) if self.use_stemmer else listed
        if self.wordnet is not None:
            return align_with_synonyms(sides, stems, self.wordnet)
        return align(sides, torch.from_numpy(number_words(stems)[0]))

    def _scores(self, batch: Batch) -> Tensor:
        counts = self._aligned(batch)
        (pairs, chunks), lengths = counts.values.double().unbind(-1), counts.lengths.double()
        mean = pairs / (self.alpha * lengths[:, 1:]).add_((1 - self.alpha) * lengths[:, :1])
        # Not `**`, whose last bit on CPU depends on a row's place in the batch.
        penalty = (chunks / pairs).log_().mul_(self.beta).exp_().mul_(self.gamma)
        # Without a pair, the penalty is NaN.
        scores = mean.mul_(1 - penalty).nan_to_num_()
        return scores[:, 0] if scores.shape[1] == 1 else scores.amax(1)


@with_options
class _MeteorCall(Meteor, Call): ...


@function_of(_MeteorCall)
def sentence_meteor(meteor: _MeteorCall, batch: Batch) -> Tensor:
    """The METEOR of each row, `(batch,)`.

    >>> sentence_meteor([["the", "cat"]], [["the", "cat"]])
    tensor([0.9375])
    """
    return meteor._sentence_scores(batch)


@with_options
class TensorMETEOR(Meteor, MeanMetric):
    """METEOR on token IDs, where only equal tokens pair unless there is a `stem_table`."""


@with_options
class TextMETEOR(TensorMETEOR):
    """NLTK's METEOR, of strings or of token IDs that `tokenizer` decodes. Synonyms need `wordnet`."""

    wordnet: Any = field(default=None, kw_only=False)
    tokenize: Tokenize = "words"
    use_stemmer: bool = True


@with_options
class METEORReward(Reward, Meteor):
    """METEOR as a reward."""

    tokenize: Tokenize = "words"


def build_stem_table(tokenizer: Any, stemmer: Callable[[str], str] | Any) -> Tensor:
    """METEOR's `stem_table`: tokens whose stripped text has the same stem get the same stem ID.

    `stemmer` is a function from a word to its stem, or has one as its `stem` (NLTK) or
    `stemWord` (Snowball) method.
    """
    stem = getattr(stemmer, "stem", None) or getattr(stemmer, "stemWord", stemmer)
    if not callable(stem):
        raise TypeError(f"stemmer is a {type(stemmer).__name__}; expected a function from word to stem.")
    stems = WordNumbers().ids
    # Whitespace, and bytes that are only part of a character, have no text to compare.
    words = map(str.strip, token_texts(loaded(tokenizer)))
    table = [stems[stem(word)] if word and "\ufffd" not in word else -1 for word in words]
    return torch.tensor(table, dtype=torch.int64, device="cpu")

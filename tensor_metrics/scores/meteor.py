"""METEOR as NLTK defines it: words pair if they are equal, then by their stems, then as synonyms."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from typing_extensions import Self

from ..batch.across_batches import Following
from ..batch.arguments import Content
from ..batch.batch import Batch
from ..batch.options import TextOptions
from ..batch.tensors import integer_vector
from ..batch.tokenization import Tokenization, WordNumbers
from ..forms.function import sentence_function
from ..forms.metric import ScoreMetric
from ..forms.reward import Reward
from ..kernels.per_sample import align
from ..kernels.types import Counts
from ..score import Described, MeanScore
from ..support.checks import real_number, settle
from ..support.fingerprint import tensor_digest
from ..support.public_calls import Tokens
from ..tokenizer.loading import loaded
from ..tokenizer.special_ids import token_texts
from ..words.numbering import number_words
from ..words.stemming import stems_of


@dataclass(frozen=True, kw_only=True)
class Meteor(MeanScore):
    """METEOR against the best reference.

    Args:
        alpha: The weight of recall against precision.
        beta: The exponent of the penalty for scattered matches.
        gamma: The weight of that penalty.
        use_stemmer: Whether words that are left unpaired then pair by their Porter stems.
        wordnet: An NLTK WordNet reader, such as `nltk.corpus.wordnet`, by which words then pair as synonyms.
        stem_table: The stem stage for token IDs: the stem ID of each, as `build_stem_table` makes it. A
            negative entry is no stem.
    """

    alpha: float = 0.9
    beta: float = 3.0
    gamma: float = 0.5
    use_stemmer: bool = False
    wordnet: Any = field(default=None, kw_only=False)
    stem_table: Tokens | None = None
    _stems: Following[Tensor] | None = field(default=None, init=False)

    signed = False

    def __post_init__(self) -> None:
        alpha, gamma = real_number("alpha", self.alpha, high=1), real_number("gamma", self.gamma, high=1)
        settle(self, alpha=alpha, beta=real_number("beta", self.beta), gamma=gamma)
        if self.wordnet is not None and not hasattr(self.wordnet, "synsets"):
            raise TypeError(f"wordnet={self.wordnet!r:.40} is not valid; expected nltk.corpus.wordnet.")
        if self.stem_table is not None:
            table = integer_vector(self.stem_table, "stem_table", "a stem ID for each token ID")
            settle(self, _stems=Following(table.clone()) if len(table) else None)

    @property
    def needs(self) -> Content | None:
        if self.stem_table is not None:
            return "token IDs"
        return "text" if self.use_stemmer or self.wordnet is not None else None

    def prepare(self, options: TextOptions) -> tuple[Self, Tokenization]:
        """Stems and synonyms are stages of the alignment, so the tokens themselves stay as they are."""
        if options.tokenize is not None and self.stem_table is not None:
            raise ValueError("stem_table maps token IDs, but tokenize= compares text. Pass use_stemmer=True.")
        if (
            options.tokenize is None
            and options.rule().stated
            and (self.use_stemmer or self.wordnet is not None)
        ):
            raise ValueError(
                "Stems and synonyms are found for words, and token IDs would be scored as they are. Pass "
                "tokenize='words'; or for IDs use_stemmer=False, with a stem_table if you want stems."
            )
        return self, options.tokenization()

    def count_options(self, tokenization: Tokenization) -> Described:
        stages = {
            "stems": self._stems and tensor_digest(self._stems.table),
            "use_stemmer": self.use_stemmer,
            "synonyms": self.wordnet is not None,
        }
        weights = {"alpha": self.alpha, "beta": self.beta, "gamma": self.gamma}
        return (
            super().count_options(tokenization)
            | weights
            | {name: value for name, value in stages.items() if value}
        )

    def _aligned(self, batch: Batch) -> Counts:
        sides, words = batch.sides(), batch.tokens().words
        if self._stems is not None:
            if words is not None:
                raise TypeError("The rows hold words, but stem_table maps token IDs. Pass use_stemmer=True.")
            return align(sides, self._stems.on(sides.preds.ids.device))
        if words is None or not (self.use_stemmer or self.wordnet is not None) or not (listed := words()):
            return align(sides)
        stems = stems_of(listed) if self.use_stemmer else listed
        if self.wordnet is not None:
            return align_with_synonyms(batch.rows(), stems, self.wordnet)
        return align(sides, torch.from_numpy(number_words(stems)[0]))

    def sentence_scores(self, batch: Batch) -> Tensor:
        counts = self._aligned(batch)
        (pairs, chunks), lengths = counts.values.double().unbind(-1), counts.lengths.double()
        mean = pairs / (self.alpha * lengths[:, 1:]).add_((1 - self.alpha) * lengths[:, :1])
        # Not `**`, whose last bit on CPU depends on a row's place in the batch.
        penalty = (chunks / pairs).log_().mul_(self.beta).exp_().mul_(self.gamma)
        # Without a pair, the penalty is NaN.
        scores = mean.mul_(1 - penalty).nan_to_num_()
        return scores[:, 0] if scores.shape[1] == 1 else scores.amax(1)


sentence_meteor = sentence_function(
    Meteor,
    """The METEOR of each row, `(batch,)`.

    >>> sentence_meteor([["the", "cat"]], [["the", "cat"]])
    tensor([0.9375])
    """,
)


class TensorMETEOR(ScoreMetric):
    """METEOR on token IDs, where only equal tokens pair unless there is a `stem_table`."""

    score_type = Meteor


class TextMETEOR(TensorMETEOR):
    """NLTK's METEOR, of strings or of token IDs that `tokenizer` decodes.

    Unlike `TensorMETEOR`, it matches stems by default. Synonyms need `wordnet`.
    """

    tokenize = "auto"
    use_stemmer = True


class METEORReward(Reward):
    """METEOR as a reward."""

    score_type = Meteor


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


Stage = tuple[Callable[[int], Collection[Hashable]], Callable[[int], Hashable]]
"""The keys that a predicted token accepts, and the key of a reference's token."""


@lru_cache(maxsize=100_000)
def _synonyms(wordnet: Any, word: str) -> frozenset[str]:
    names = (lemma.name() for synset in wordnet.synsets(word) for lemma in synset.lemmas())
    return frozenset(name for name in names if "_" not in name)


def _pairs_and_chunks(preds: list[int], reference: list[int], stages: Sequence[Stage]) -> tuple[int, int]:
    """In each stage, from the last word back, a free word takes the last free one that it accepts."""
    partners: dict[int, int] = {}
    for accepted, key_of in stages:
        taken, free = set(partners.values()), defaultdict(list)
        for position, token in enumerate(reference):
            if token >= 0 and position not in taken:
                free[key_of(token)].append(position)
        for position in reversed(range(len(preds)) if free else ()):
            if preds[position] >= 0 and position not in partners:
                candidates = [free[key] for key in accepted(preds[position]) if free.get(key)]
                if candidates:
                    partners[position] = max(candidates, key=lambda positions: positions[-1]).pop()
    links = sum(partners.get(position + 1) == partner + 1 for position, partner in partners.items())
    return len(partners), len(partners) - links


def align_with_synonyms(
    samples: list[tuple[list[int], list[list[int]]]], stems: Sequence[str], wordnet: Any
) -> Counts:
    """What the kernel `align` gives, with a third stage. As in NLTK, synonyms are those of the stems."""

    def stem(token: int) -> str:
        return stems[token] if token < len(stems) else ""

    stages: list[Stage] = [
        (lambda token: (token,), lambda token: token),
        (lambda token: (stem(token),), stem),
        (lambda token: _synonyms(wordnet, stem(token)), stem),
    ]
    values = [[_pairs_and_chunks(row, each, stages) for each in theirs] for row, theirs in samples]
    lengths = [[len(row), *map(len, theirs)] for row, theirs in samples]
    return Counts(*(torch.tensor(each, device="cpu") for each in (values, lengths)))

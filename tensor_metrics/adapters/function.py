"""The base of every score, and what makes a scorer a function."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import field
from functools import lru_cache, partial
from typing import Any, ClassVar, ParamSpec, TypeVar

import torch
from torch import Tensor

from ..inputs.batch import Batch
from ..inputs.mistakes import refuse_transcripts
from ..inputs.reader import Tokens
from ..inputs.rule import TokenRule, Unset, token_rule
from ..inputs.text import Splitting, vocabulary_of
from ..inputs.tokenization import AsGiven, FromText, Units, text_roles
from ..inputs.tokenizer import loaded
from ..kernels.backend import on_host
from ..kernels.contract import DROP, UNKNOWN
from ..state.fixed_point import from_fixed_point, to_fixed_point
from ..support.checks import float_dtype
from ..support.eager import eager
from .parameters import Options, bind, documented, present, with_options

Tokenize = str | Callable[[str], list[str]] | None
Described = dict[str, Any]

_ANYWHERE = nullcontext()
# The rules whose first batch on a GPU has been checked for chat transcripts.
_checked_on_a_gpu: set[TokenRule] = set()


@with_options
class TokenOptions(Options):
    """Which token IDs count.

    Args:
        tokenizer: A Hugging Face tokenizer, its name or its folder. Its EOS ends a row, and its other
            special IDs are dropped. With `tokenize`, it decodes token IDs.
        pad_token_id: Dropped. None says that there is none. Token IDs need `tokenizer`, or both this
            and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's. None says that there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
    """

    tokenizer: Any = None
    pad_token_id: int | Unset | None = "unset"
    eos_token_id: int | Iterable[int] | Unset | None = "unset"
    unk_token_id: int | None = None
    ignore_token_ids: int | Iterable[int] | None = None

    def _check(self) -> None:
        super()._check()
        self._tokenizer = None if self.tokenizer is None else loaded(self.tokenizer)
        for name in ("eos_token_id", "ignore_token_ids"):
            if isinstance(ids := getattr(self, name), Iterator):
                self._resolve(**{name: tuple(ids)})

    def _token_rule(self, **more: Any) -> TokenRule:
        ids = self.pad_token_id, self.eos_token_id, self.unk_token_id, self.ignore_token_ids
        return token_rule(self._tokenizer, *ids, **more)


@with_options
class ScoreDtype(Options):
    """The form of a result.

    Args:
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

    score_dtype: torch.dtype = torch.float32

    def _check(self) -> None:
        super()._check()
        self._resolve(score_dtype=float_dtype("score_dtype", self.score_dtype))

    def _delivered(self, scores: Tensor, device: torch.device) -> Tensor:
        """Even a `to` that changes nothing is a twentieth of a small call."""
        if scores.dtype is not self.score_dtype:
            scores = scores.to(dtype=self.score_dtype)
        return scores if scores.device == device else scores.to(device)


class Reader(TokenOptions):
    """What takes batches, and counts their tokens in its `_units`."""

    _reads_target: ClassVar[bool] = True

    def _check(self) -> None:
        super()._check()
        self._units = self._make_units()

    def _make_units(self) -> Units:
        return AsGiven(self._token_rule())

    def _counting(self) -> AbstractContextManager[None]:
        """Text is counted on the host, wherever its IDs lay."""
        return on_host() if self._units.reads_text else _ANYWHERE

    def _refuse_mistakes(self, batch: Batch, first: bool = False) -> None:
        """Refuse what is well formed but misleading. On a GPU only a `first` batch is read back for this."""
        rule = self._units.rule
        if self._reads_target and rule.turn_gaps is not None:
            target = batch.side("target", self._units)
            on_gpu = target.device is not None and target.device.type != "cpu"
            if first or not on_gpu or rule not in _checked_on_a_gpu:
                refuse_transcripts(target, rule)
                _checked_on_a_gpu.update([rule] * on_gpu)

    def _by_row(self, batch: Batch, measure: Callable[[Batch], Tensor]) -> Tensor:
        return batch.by_row(self._units, measure) if self._reads_target else measure(batch)


@with_options
class Scorer(Reader):
    """A score's options, statistics and formula. Its function, class and reward all derive from it.

    A subclass gives `key`, `_statistics`, `_count` and `_formula`, and describes its own options.

    Args:
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "rouge-score", "characters", or a function from a string to its words.
        normalize: A function from string to string that runs before `tokenize`.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does. Needs NLTK.
    """

    tokenize: Tokenize = None
    normalize: Callable[[str], str] | None = None
    lowercase: bool = False
    use_stemmer: bool = False

    key: ClassVar[str]
    """The score's short name in signatures."""
    _sums_scores: ClassVar[bool] = False
    """Whether the score of summed statistics is the sum of the rows' scores."""
    _unknown_role: ClassVar[int] = UNKNOWN
    _score_of_no_rows: ClassVar[float] = 0.0

    def _make_units(self) -> Units:
        if self.tokenize is None:
            return self._as_given(self._token_rule(unknown_role=self._unknown_role), self.use_stemmer)
        return self._from_text(self.tokenize, self.use_stemmer)

    def _as_given(self, rule: TokenRule, use_stemmer: bool) -> AsGiven:
        if self.normalize or (rule.stated and (self.lowercase or self.use_stemmer)):
            raise ValueError(
                "normalize, lowercase and use_stemmer act on text, and token IDs would be scored as they "
                "are. Pass tokenize='words' or another splitter, or use a class of tensor_metrics.text."
            )
        return AsGiven(rule, self.lowercase, use_stemmer)

    def _from_text(
        self, tokenize: Any, use_stemmer: bool, sentences: Any = False, breaks: int = DROP
    ) -> FromText:
        splitting = Splitting(tokenize, self.normalize, self.lowercase, use_stemmer, sentences)
        vocabulary = None if self._tokenizer is None else vocabulary_of(self._tokenizer)
        return FromText(splitting, self._token_rule(), vocabulary, text_roles(breaks, self._unknown_role))

    # What a subclass gives

    def _statistics(self) -> int:
        """How many statistics a row has."""
        raise NotImplementedError

    def _count(self, batch: Batch) -> Tensor:
        """int64 `(rows, statistics)`, not negative. Statistics merge by addition."""
        raise NotImplementedError

    def _formula(self, stats: Tensor) -> Tensor:
        """The score of each row of statistics, at full precision."""
        raise NotImplementedError

    def _corpus_formula(self, sums: Tensor) -> Tensor:
        return self._formula(sums)

    def _counted(self) -> Described:
        """The options that decide the statistics.

        They identify saved state, so for given options their names, order and text must never change.
        """
        return self._units.describe()

    def _scored(self, corpus: bool) -> Described:
        """The options that decide only the formula."""
        return {}

    def _scores(self, batch: Batch) -> Tensor:
        return self._formula(self._count(batch))

    def _log_name(self) -> str:
        return self.key


class MeanOfScores(Scorer):
    """A scorer that has no corpus form. It gives `_scores`, and its statistics are those scores."""

    _sums_scores = True

    def _statistics(self) -> int:
        return 2

    def _count(self, batch: Batch) -> Tensor:
        return to_fixed_point(self._scores(batch))

    def _formula(self, stats: Tensor) -> Tensor:
        return from_fixed_point(stats)


# Functions


@with_options
class OnPreds(Options):
    """The arguments of a function of the predictions.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words or, with `tokenize`, strings.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
    """

    preds: Tokens = field(kw_only=False)
    preds_mask: Tokens | None = None


@with_options
class OnPairs(OnPreds):
    """The arguments of a function of predictions and their references.

    Args:
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
    """

    target: Tokens = field(kw_only=False)
    target_mask: Tokens | None = None


@with_options
class Call(OnPairs, Scorer, ScoreDtype):
    """A function that scores each prediction against its references."""

    def _sentence_scores(self, batch: Batch) -> Tensor:
        return self._result(self._by_row(batch, self._scores), batch)

    def _corpus_score(self, batch: Batch) -> Tensor:
        stats = self._by_row(batch, self._count)
        score = self._corpus_formula(stats.sum(0))
        return self._result(score if len(stats) else score.new_tensor(self._score_of_no_rows), batch)

    def _result(self, scores: Tensor, batch: Batch) -> Tensor:
        return self._delivered(scores, batch.device)


Parameters = ParamSpec("Parameters")
Called = TypeVar("Called", bound=Options)
Result = TypeVar("Result")

_INPUTS = ("preds", "target", "preds_mask", "target_mask")
_NEVER_CHANGE = {int, float, bool, str, type(None), torch.dtype}


def function_of(
    call: Callable[Parameters, Called], batch_type: type[Batch] = Batch
) -> Callable[[Callable[..., Result]], Callable[Parameters, Result]]:
    """Make a function that has the parameters of the class `call`.

    The decorated body gets the checked options and, if they are a scorer's, the batch.
    """
    cls: Any = call
    parameters = cls._parameters_of_init
    required = {name for name, each in parameters.items() if each.default is each.empty}
    # The inputs go to the batch, so that the options can be checked once for many calls.
    build = partial(cls, **{name: None for name in _INPUTS if name in required})
    remembered = lru_cache(maxsize=32, typed=True)(build)

    def decorate(body: Callable[..., Result]) -> Callable[Parameters, Result]:
        def function(*args: Any, **kwargs: Any) -> Result:
            given = dict(zip(cls._positional, args, strict=False), **kwargs)
            if len(given) != len(args) + len(kwargs) or not required <= given.keys():
                bind(cls, body.__name__, args, kwargs)
            if "preds" not in required:
                return body(cls(**given))
            batch = batch_type(*[given.pop(name, None) if name in parameters else None for name in _INPUTS])
            # A tokenizer's folder can change too.
            lasts = _NEVER_CHANGE.issuperset(map(type, given.values())) and "tokenizer" not in given
            scorer = (remembered if lasts else build)(**given)
            with scorer._counting():
                scorer._refuse_mistakes(batch)
                return body(scorer, batch)

        public = eager(function)
        del public.__wrapped__  # type: ignore[attr-defined]
        public.__name__, public.__qualname__, public.__module__ = (
            body.__name__,
            body.__name__,
            body.__module__,
        )
        public.__doc__ = documented(body.__doc__, cls)
        present(public, inspect.signature(body).replace(parameters=parameters.values()))
        return public

    return decorate

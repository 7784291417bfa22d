"""What makes a `Score` a function of one batch."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ..inputs.batch import Batch
from ..inputs.chat_checks import check_every_batch
from ..inputs.mistakes import check_first_batch
from ..inputs.options import TextOptions, TokenOptions
from ..inputs.tokenization import Tokenization
from ..score import Score, SetScore, scores_of, statistics_of
from ..support.tokens import Tokens
from .calls import with_parameters
from .outputs import default_outputs, one_score
from .parameters import Parameters, Values
from .results import ResultOptions, delivered

Result = TypeVar("Result")


@dataclass
class _Preds:
    """The input of a function that needs no references.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words or, with `tokenize`, strings
            or conversations. One string is a batch of one, and a dict holds rows by ID.
    """

    preds: Tokens


@dataclass
class _Target:
    """The references.

    Args:
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
    """

    target: Tokens


@dataclass(kw_only=True)
class _PredsMask:
    """The mask of the predictions.

    Args:
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
    """

    preds_mask: Tokens | None = None


@dataclass(kw_only=True)
class _TargetMask:
    """The mask of the references.

    Args:
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
    """

    target_mask: Tokens | None = None


class _Resolved(NamedTuple):
    """All that a function holds between calls."""

    score: Score
    tokenization: Tokenization
    dtype: torch.dtype
    is_auto: bool


def function_of(
    score_type: type[Score],
    batch_type: type[Batch] = Batch,
    *,
    takes_text: bool = True,
    takes_dtype: bool = True,
    outputs_of: Callable[[Values], Any] | None = None,
    **defaults: Any,
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Decorate `body(score, batch, dtype)`, to make a function of the inputs and all the options.

    A tensor that the body returns is put in `score_dtype`, on the device of the predictions.
    `outputs_of` is for `torch.compile`, as in `with_parameters`. By default each row or pair gets a score.
    """
    data, masks = (
        ([_Preds, _Target], [_PredsMask, _TargetMask])
        if score_type.reads_target
        else ([_Preds], [_PredsMask])
    )
    shared = TextOptions if takes_text else TokenOptions
    groups = [*data, score_type, shared, *masks, *([ResultOptions] if takes_dtype else [])]
    parameters = Parameters.of(*groups).with_defaults({**score_type.defaults, **defaults})
    for name in defaults.keys() - parameters.by_name.keys():
        raise TypeError(f"Unknown option {name!r}. Options: {', '.join(sorted(parameters.by_name))}.")
    inputs = tuple(name for name, owner in parameters.groups.items() if owner in data + masks)

    def resolve(values: Values) -> _Resolved:
        options = TextOptions(
            **{name: values[name] for name, owner in parameters.groups.items() if owner is shared}
        )
        score, tokenization = parameters.build(score_type, values).prepare(
            options.resolving_auto(score_type.splitter)
        )
        return _Resolved(
            score, tokenization, parameters.build(ResultOptions, values).score_dtype, options.is_auto
        )

    def decorate(body: Callable[..., Result]) -> Callable[..., Result]:
        outputs = outputs_of or default_outputs(inspect.signature(body).return_annotation, batch_type)

        @with_parameters(parameters, inputs, resolve, outputs, score_type.splitter)
        @wraps(body)
        def run(resolved: _Resolved, *given: Any) -> Any:
            score, tokenization, dtype, is_auto = resolved
            batch = batch_type(tokenization, *(given if score.reads_target else (given[0], None, given[1])))
            with tokenization.counting():
                check_every_batch(batch, score.reads_target)
                if score.reads_target and batch_type is Batch:
                    check_first_batch(batch, is_auto)
                result = body(score, batch, dtype)
            return delivered(result, dtype, batch.device) if isinstance(result, Tensor) else result

        return run

    return decorate


def _named_function(body: Any, score_type: type[Score], doc: str, **more: Any) -> Callable[..., Tensor]:
    body.__name__, body.__module__ = f"{body.__name__}_{score_type.name}", score_type.__module__
    about = inspect.cleandoc(score_type.__doc__ or "").partition("\n\n")[0]
    body.__doc__ = doc or f"{body.__doc__}\n\n{about}"
    return function_of(score_type, **more)(body)


def sentence_function(score_type: type[Score], doc: str = "", **defaults: Any) -> Callable[..., Tensor]:
    """Make the function that scores each row: `f(preds, target, **options)` gives a `(batch,)` tensor.

    Args:
        score_type: A subclass of `Score`. Its fields, and the token and text options, are the options.
        doc: The function's docstring, in place of the score's.
        defaults: Other defaults for any of the options, such as `tokenize="words"`.
    """

    def sentence(score: Score, batch: Batch, dtype: torch.dtype) -> Tensor:
        """The score of each row, `(batch,)`."""
        return scores_of(score, batch)

    return _named_function(sentence, score_type, doc, **defaults)


def corpus_function(score_type: type[Score], doc: str = "", **defaults: Any) -> Callable[..., Tensor]:
    """Make the function that scores all rows together: `f(preds, target, **options)` gives a scalar.

    Args:
        score_type: A subclass of `Score`. Its fields, and the token and text options, are the options.
        doc: The function's docstring, in place of the score's.
        defaults: Other defaults for any of the options, such as `tokenize="words"`.
    """
    if "corpus" not in score_type.reductions:
        raise TypeError(f"{score_type.__name__} has no corpus form. Take the mean of its sentence function.")

    def corpus(score: Score, batch: Batch, dtype: torch.dtype) -> Tensor:
        """The score of all the rows' counts together, as a scalar."""
        if isinstance(score, SetScore):
            return score.set_score(batch.preds_stream())
        statistics = statistics_of(score, batch)
        result = score.corpus_score(statistics.sum(0))
        return result if len(statistics) else result.new_tensor(score.score_of_no_rows)

    return _named_function(corpus, score_type, doc, outputs_of=one_score, **defaults)

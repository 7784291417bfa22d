"""What makes a `Score` a function of one batch."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, make_dataclass
from functools import wraps
from types import MethodDescriptorType
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ..batch.batch import Batch
from ..batch.mistakes import are_sentences, check_every_batch, check_first_batch, check_script
from ..batch.options import TextOptions, TokenOptions
from ..batch.tokenization import Tokenization
from ..score import Score, SetScore, checked_inputs, input_names, scores_of, statistics_of
from ..support.public_calls import Tokens, are_tensors, eager
from ..tokenizer.loading import TokenizerWatch, instance_of
from .results import ResultOptions, default_outputs, delivered, one_score
from .signatures import Parameters, Values, refuse_taken_inputs

# A function is not among these: it may read state, and a score may have built an index with it.
_NEVER_CHANGE = frozenset({int, float, bool, str, type(None), torch.dtype, MethodDescriptorType})
_LONGEST_LIST = 256
_MOST_ENTRIES = 32


def key_of(options: Values) -> Hashable | None:
    """A cache key for the options, or None if a value is mutable and could change unnoticed.

    Types are part of the key, because `True == 1` but only one of them is a valid `n_gram`.
    """
    types = tuple(map(type, options.values()))
    if _NEVER_CHANGE.issuperset(types) and "tokenizer" not in options:
        return *options.items(), types
    key: list[Any] = [types]
    for name, value in options.items():
        if name == "tokenizer" and value is not None:
            # The entry's `TokenizerWatch` holds the tokenizer, so its `id` cannot be reused.
            value = id(instance_of(value))
        elif type(value) in (list, tuple) and len(value) <= _LONGEST_LIST:
            if not _NEVER_CHANGE.issuperset(map(type, value)):
                return None
            value = (*value, *map(type, value))
        elif type(value) not in _NEVER_CHANGE and value is not str:
            return None
        key.append((name, value))
    return tuple(key)


class Remembered:
    """One function's cache of resolved options."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Any, TokenizerWatch | None]] = {}

    def get(self, key: Hashable | None) -> Any:
        """None if the options are new, or their tokenizer has changed."""
        resolved, watch = self._entries.get(key, (None, None))
        return None if watch and watch.has_changed() else resolved

    def put(self, key: Hashable | None, resolved: Any, tokenizer: Any) -> None:
        if key is None:
            return
        if len(self._entries) >= _MOST_ENTRIES:
            self._entries.clear()
        self._entries[key] = resolved, None if tokenizer is None else TokenizerWatch(tokenizer)


Result = TypeVar("Result")


def with_parameters(
    parameters: Parameters,
    inputs: tuple[str, ...],
    resolve: Callable[[Values], Any],
    outputs_of: Callable[[Values], Any] | None = None,
    splitter: str = "",
    implied: Callable[[tuple[Any, ...], Values], Values] | None = None,
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Decorate `body(resolved, *inputs)`, to make a function that takes `parameters`.

    `inputs` names the parameters that hold data, the positional ones first. The others are options, and
    `resolved` is what `resolve` has made of them. `resolve` runs only once for equal options.

    `outputs_of` gives empty tensors laid out like the result, from every parameter's value. With it, a call
    on tensors is traced by `torch.compile`. `implied` gives the options with those that the inputs imply,
    unless the first is a tensor.
    """
    leading = [each for each in parameters.positional if each in inputs]
    optional = inputs[len(leading) :]
    positional = parameters.positional
    defaults = {
        name: each.default for name, each in parameters.by_name.items() if each.default is not each.empty
    }
    required = [name for name in parameters.by_name if name not in defaults]

    def outputs_of_call(*args: Any, **kwargs: Any) -> Any:
        if len(args) > len(positional):
            return None
        values = {**defaults, **dict(zip(positional[: len(args)], args, strict=True)), **kwargs}
        if outputs_of is None or not all(name in values for name in required):
            return None
        return outputs_of(values) if are_tensors(*[values[name] for name in inputs]) else None

    def decorate(body: Callable[..., Result]) -> Callable[..., Result]:
        name, remembered = body.__name__, Remembered()

        def function(*args: Any, **options: Any) -> Result:
            if len(args) != len(leading):
                options = parameters.named(name, args, options)
                if not options.keys() >= set(leading):
                    parameters.bind(name, (), options)  # Raises, and names what is missing.
                args = tuple(map(options.pop, leading))
            for each in optional:
                args += (options.pop(each, None),)
            if implied and type(args[0]) is not Tensor:
                options = implied(args, options)
            key = key_of(options)
            resolved = remembered.get(key)
            if resolved is None:
                # The cache must not hold the inputs.
                resolved = resolve(parameters.bind(name, (None,) * len(leading), options))
                remembered.put(key, resolved, options.get("tokenizer"))
            return body(resolved, *args)

        public = eager(function, outputs_of_call)
        del public.__wrapped__  # type: ignore[attr-defined]
        public.__name__, public.__qualname__, public.__module__ = name, name, body.__module__
        public.__doc__ = parameters.documented(body.__doc__, splitter)
        parameters.present(public, inspect.signature(body).return_annotation)
        return public

    return decorate


@dataclass
class _Preds:
    """The input of a function that needs no references.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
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


def _more_inputs(score_type: type[Score]) -> type:
    """A score's `inputs`, as keywords."""
    declared = [(name, Any, field(default=None)) for name in input_names(score_type)]
    explained = "".join(
        f"    {name}: An entry for each row{'' if name in score_type.inputs else ', if there is one'}.\n"
        for name in input_names(score_type)
    )
    return make_dataclass(
        "Inputs", declared, kw_only=True, namespace={"__doc__": f"Inputs.\n\nArgs:\n{explained}"}
    )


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
    positional: tuple[str, ...] | None = None,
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
    refuse_taken_inputs(score_type, Parameters.of(*groups))
    more = _more_inputs(score_type)
    parameters = Parameters.of(*groups, more, positional=positional)
    parameters = parameters.with_defaults({**score_type.defaults, **defaults})
    for name in defaults.keys() - parameters.by_name.keys():
        raise TypeError(f"Unknown option {name!r}. Options: {', '.join(sorted(parameters.by_name))}.")
    inputs = tuple(name for name, owner in parameters.groups.items() if owner in (*data, *masks, more))
    more_names = input_names(score_type)
    splits_by_default = not takes_text or parameters.by_name["tokenize"].default is not None

    def implied(given: tuple[Any, ...], options: Values) -> Values:
        """Strings on both sides can only be text, so the score's own splitter splits them."""
        if "tokenize" in options or not are_sentences(given[0], given[score_type.reads_target]):
            return options
        return options | {"tokenize": "auto"}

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

        @with_parameters(
            parameters, inputs, resolve, outputs, score_type.splitter, None if splits_by_default else implied
        )
        @wraps(body)
        def run(resolved: _Resolved, *given: Any) -> Any:
            score, tokenization, dtype, is_auto = resolved
            rows = given[:4] if score.reads_target else (given[0], None, given[1])
            batch = batch_type(tokenization, *rows)
            if more_names:
                named = dict(zip(more_names, given[-len(more_names) :], strict=True))
                batch = batch.unshared(checked_inputs(score, named))
            with tokenization.counting():
                check_every_batch(batch, score.reads_target)
                if score.reads_target and batch_type is Batch:
                    check_first_batch(batch, is_auto, score.takes_aliases)
                elif is_auto:
                    check_script(batch, "target" if score.reads_target else "preds")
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
        defaults: Other defaults for any of the options, such as `tokenize="auto"`.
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
        defaults: Other defaults for any of the options, such as `tokenize="auto"`.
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

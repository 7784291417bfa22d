"""Makes a public function from a body, a list of parameters and a way to resolve its options."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from ..support.eager import are_tensors, eager
from .parameters import Parameters, Values
from .remembered import Remembered, key_of

Result = TypeVar("Result")


def with_parameters(
    parameters: Parameters,
    inputs: tuple[str, ...],
    resolve: Callable[[Values], Any],
    outputs_of: Callable[[Values], Any] | None = None,
    splitter: str = "",
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Decorate `body(resolved, *inputs)`, to make a function that takes `parameters`.

    `inputs` names the parameters that hold data, the positional ones first. The others are options, and
    `resolved` is what `resolve` has made of them. `resolve` runs only once for equal options.

    `outputs_of` gives empty tensors laid out like the result, from every parameter's value. With it, a call
    on tensors is traced by `torch.compile`.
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

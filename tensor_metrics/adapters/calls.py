"""Makes a public function from a body, a list of parameters and a way to resolve its options."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from ..support.eager import eager
from .parameters import Parameters, Values
from .remembered import Remembered, key_of

Result = TypeVar("Result")


def with_parameters(
    parameters: Parameters, inputs: tuple[str, ...], resolve: Callable[[Values], Any], splitter: str = ""
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Decorate `body(resolved, *inputs)`, to make a function that takes `parameters`.

    `inputs` names the parameters that hold data, the positional ones first. The others are options, and
    `resolved` is what `resolve` has made of them. `resolve` runs only once for equal options.
    """
    leading = [each for each in parameters.positional if each in inputs]
    optional = inputs[len(leading) :]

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

        public = eager(function)
        del public.__wrapped__  # type: ignore[attr-defined]
        public.__name__, public.__qualname__, public.__module__ = name, name, body.__module__
        public.__doc__ = parameters.documented(body.__doc__, splitter)
        parameters.present(public, inspect.signature(body).return_annotation)
        return public

    return decorate

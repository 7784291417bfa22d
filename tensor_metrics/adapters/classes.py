"""What the metric and reward classes have in common: their parameters follow from their `score_type`."""

from collections.abc import Callable
from inspect import Parameter
from typing import Any

from ..score import Score
from .parameters import Parameters, Values

_SELF = Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)


def declare(cls: Any, base: type, parameters_for: Callable[[type[Score]], Parameters]) -> None:
    """Give a new subclass of `base` its parameters, a signature and a docstring.

    A class attribute with the name of an option, in any subclass of `base`, is that option's default.
    """
    score_type = getattr(cls, "score_type", None)
    if score_type is None:
        return
    if not (isinstance(score_type, type) and issubclass(score_type, Score)):
        raise TypeError(f"{cls.__name__}.score_type is {score_type!r:.60}; expected a subclass of Score.")
    parameters = parameters_for(score_type)
    for name, owner in parameters.groups.items():
        if owner is score_type and (hasattr(base, name) or name in base.__annotations__):
            raise TypeError(
                f"{score_type.__name__}'s option {name!r} is a name that {base.__name__} uses; rename it."
            )
    for below in reversed(cls.__mro__[: cls.__mro__.index(base)]):
        parameters = parameters.with_defaults(vars(below))
    cls._parameters_of = parameters
    cls.__doc__ = parameters.documented(
        cls.__doc__ or score_type.__doc__, cls.splitter or score_type.splitter
    )
    # An `__init__` that the user wrote, here or in a base, stays.
    if cls.__init__ is base.__init__ or hasattr(cls.__init__, "__signature__"):  # type: ignore[misc]
        cls.__init__ = _init_with_signature(cls, base)


def _init_with_signature(cls: Any, base: Any) -> Callable[..., None]:
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        base.__init__(self, *args, **kwargs)

    __init__.__qualname__, __init__.__module__ = f"{cls.__qualname__}.__init__", cls.__module__
    cls._parameters_of.present(__init__, None, (_SELF,))
    return __init__


def bound_arguments(instance: Any, args: tuple[Any, ...], kwargs: Values) -> Values:
    name = type(instance).__name__
    if not hasattr(instance, "score_type"):
        raise TypeError(f"{name} has no score. Subclass it, and set score_type to a subclass of Score.")
    return instance._parameters_of.bind(name, args, kwargs)


def refuse_new_value(instance: Any, name: str, value: Any) -> None:
    """Options read back as attributes. Assigning to one would change nothing, so it raises."""
    if name in vars(instance) and value is not vars(instance)[name]:
        raise AttributeError(
            f"{name} cannot be changed, as the counts depend on it. Build a new "
            f"{type(instance).__name__}({name}=...)."
        )
    if name not in vars(instance):
        raise AttributeError(f"{name} is an option. Pass it to super().__init__({name}=...).")

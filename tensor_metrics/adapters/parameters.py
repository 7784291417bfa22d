"""Options that are declared once, as in a dataclass, and show in every signature and docstring.

These classes are not real dataclasses, because Lightning takes any dataclass that it is given apart
and copies it, so it would log a copy of a metric.
"""

import inspect
import re
import reprlib
from collections.abc import Mapping
from dataclasses import MISSING, Field, field
from difflib import get_close_matches
from inspect import Parameter, Signature
from typing import Any, ClassVar, Literal, TypeVar, get_args, get_origin

from typing_extensions import dataclass_transform

from ..support.checks import flag, one_of
from ..support.eager import eager

_ARGS = re.compile(r"^Args:\n((?: .*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^    (\w+): .*(?:\n     .*)*", re.MULTILINE)


class Options:
    """The base of the classes that `with_options` decorates. Options read back as attributes."""

    _parameters_of_init: ClassVar[dict[str, Parameter]] = {}
    _positional: ClassVar[tuple[str, ...]] = ()
    _assignable: ClassVar[tuple[str, ...]] = ()
    """Options that may change after construction, because they affect no count."""

    def _check(self) -> None:
        """Refuse bad options, and prepare what follows from them. Overrides call this one first."""

    def _start(self) -> None:
        """What a metric or a reward sets up once all options are checked."""

    @eager
    def _set_up(self) -> None:
        self._check()
        self._start()

    def _resolve(self, **values: Any) -> None:
        """Replace options by their checked values."""
        vars(self).update(values)

    def _was_given(self, *names: str) -> bool:
        return not vars(self)["_given"].isdisjoint(names)

    def __setattr__(self, name: str, value: Any) -> None:
        if (
            name in self._parameters_of_init
            and name not in self._assignable
            and value is not getattr(self, name)
        ):
            raise AttributeError(
                f"{name} cannot be changed, as the counts depend on it. Build a new "
                f"{type(self).__name__}({name}=...)."
            )
        super().__setattr__(name, value)

    def _shown_options(self) -> str:
        """The options that differ from their defaults, as in a call."""
        shown = ((name, getattr(self, name), each.default) for name, each in self._parameters_of_init.items())
        return ", ".join(
            f"{name}={_brief(value)}"
            for name, value, default in shown
            if name not in self._assignable
            and (self._was_given(name) or type(value) is not type(default) or value != default)
        )


def _brief(value: Any) -> str:
    return reprlib.repr(value) if not hasattr(value, "name_or_path") else repr(value.name_or_path)


Declared = TypeVar("Declared", bound=Options)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def with_options(cls: type[Declared]) -> type[Declared]:
    """Make each annotated attribute of `cls` and its bases a parameter of `__init__`.

    They are keyword-only, but for `field(kw_only=False)`. The class docstring explains its own under
    `Args:`, and gains the entries of its bases. Those typed as `bool` or a `Literal` are checked here.
    """
    declared = {
        name: _parameter(cls, name, annotation)
        for name, annotation in inspect.get_annotations(cls).items()
        if get_origin(annotation) is not ClassVar
    }
    cls._declared = declared  # type: ignore[attr-defined]
    merged: dict[str, Parameter] = {}
    for base in reversed(cls.__mro__):
        merged |= vars(base).get("_declared", {})
    cls._positional = tuple(name for name, each in merged.items() if each.kind is not Parameter.KEYWORD_ONLY)
    # The most specific options are listed first.
    names = [*cls._positional, *(name for base in cls.__mro__ for name in vars(base).get("_declared", ()))]
    cls._parameters_of_init = parameters = {name: merged[name] for name in names}
    defaults = {name: each.default for name, each in parameters.items()}

    def __init__(self: Options, *args: Any, **kwargs: Any) -> None:
        given = _set_by_subclasses(type(self), cls) | bind(cls, type(self).__name__, args, kwargs)
        # A configuration library passes every default back, which chooses nothing.
        given = {name: value for name, value in given.items() if value is not defaults[name]}
        for name, value in given.items():
            _check_by_annotation(parameters[name], value)
        vars(self).update(defaults | given, _given=frozenset(given))
        self._set_up()

    this = Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)
    present(__init__, Signature([this, *parameters.values()], return_annotation=None))
    __init__.__qualname__, __init__.__module__ = f"{cls.__qualname__}.__init__", cls.__module__
    cls.__init__ = __init__  # type: ignore[method-assign,assignment]
    cls.__doc__ = documented(cls.__doc__, cls)
    return cls


def _set_by_subclasses(subclass: type, cls: type[Options]) -> dict[str, Any]:
    """A user's subclass may set an option as a class attribute."""
    between = reversed(subclass.__mro__[: subclass.__mro__.index(cls)])
    return {
        name: value
        for base in between
        for name, value in vars(base).items()
        if name in cls._parameters_of_init and "_declared" not in vars(base)
    }


def _parameter(cls: type, name: str, annotation: Any) -> Parameter:
    default, kind = vars(cls).get(name, MISSING), Parameter.KEYWORD_ONLY
    if isinstance(default, Field):
        delattr(cls, name)
        kind = Parameter.POSITIONAL_OR_KEYWORD if default.kw_only is False else kind  # type: ignore[assignment]
        default = default.default
    if isinstance(default, str):
        # A string of its own, which tells the default from an equal string that the caller wrote.
        default = "".join(list(default))
    return Parameter(
        name, kind, default=Parameter.empty if default is MISSING else default, annotation=annotation
    )


def _check_by_annotation(parameter: Parameter, value: Any) -> None:
    if parameter.annotation is bool:
        flag(parameter.name, value)
    elif get_origin(parameter.annotation) is Literal:
        one_of(parameter.name, value, get_args(parameter.annotation))


def present(function: Any, signature: Signature) -> None:
    """Show a function of `*args` and `**kwargs` with its real parameters."""
    function.__signature__ = signature
    function.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    function.__annotations__ |= {"return": signature.return_annotation}
    function.__annotations__.pop("self", None)


def bind(cls: type[Options], caller: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments by name. Raises as a call would, and suggests the name that was meant."""
    parameters, positional = cls._parameters_of_init, cls._positional
    if len(args) > len(positional):
        raise TypeError(f"{caller}() takes {len(positional)} positional argument(s); name the others.")
    given = dict(zip(positional, args, strict=False))
    for name in kwargs:
        if name in given:
            raise TypeError(f"{caller}() got multiple values for {name!r}.")
        if name not in parameters:
            hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, parameters, n=1))
            raise TypeError(f"Unknown option {name!r}.{hint} Options: {', '.join(sorted(parameters))}.")
    given |= kwargs
    for name, each in parameters.items():
        if each.default is Parameter.empty and name not in given:
            raise TypeError(f"{caller}() needs the argument {name!r}.")
    return given


def documented(docstring: str | None, cls: type[Options]) -> str:
    """`docstring`, with an entry under `Args:` for each option of `cls`."""
    own = inspect.cleandoc(docstring or "")
    entries: dict[str, str] = {}
    for text in [*(vars(base).get("_own_doc", "") for base in reversed(cls.__mro__)), own]:
        for section in _ARGS.findall(text):
            entries |= {entry[1]: entry[0] for entry in _ENTRY.finditer(section)}
    if "_own_doc" not in vars(cls):
        cls._own_doc = own  # type: ignore[attr-defined]
    listed = "\n".join(entries[name] for name in cls._parameters_of_init if name in entries)
    return f"{_ARGS.sub('', own).rstrip()}\n\nArgs:\n{listed}\n"

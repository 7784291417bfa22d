"""One flat list of parameters, made from several dataclasses of options.

A public call such as `TensorBLEU(n_gram=2, tokenizer=...)` takes the fields of its `Score`, of the text
options and of its form. They are declared once, in those dataclasses, and explained there under `Args:`.
"""

import inspect
import re
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, fields, replace
from difflib import get_close_matches
from inspect import Parameter, Signature
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from ..score import Score, input_names
from ..state.module import UPDATE_ARGUMENTS
from ..support.checks import flag, one_of
from ..support.fingerprint import name_of

Group = TypeVar("Group")
Values = dict[str, Any]
"""The value of each parameter of a call, by name."""

_ARGS = re.compile(r"^Args:\n((?: .*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^    (\w+): .*(?:\n     .*)*", re.MULTILINE)


@dataclass(frozen=True)
class Parameters:
    by_name: dict[str, Parameter]
    """In the order of the signature."""
    groups: dict[str, type]
    """The dataclass that each parameter goes to."""
    entries: dict[str, str]
    """The lines that explain each parameter."""

    @classmethod
    def of(cls, *groups: type, positional: tuple[str, ...] | None = None) -> "Parameters":
        """Where two groups have a field of one name, the first gets the argument.

        Fields that are not `kw_only` can be passed by position, unless `positional` names others.
        """
        declared: dict[str, Field[Any]] = {}
        owners: dict[str, type] = {}
        entries: dict[str, str] = {}
        for group in groups:
            # An earlier group may explain what a later group's option means for it.
            entries = _entries(*(base.__doc__ for base in reversed(group.__mro__))) | entries
            for each in _option_fields(group):
                if owners.setdefault(each.name, group) is group:
                    declared[each.name] = each
        if positional is None:
            positional = tuple(name for name, each in declared.items() if not each.kw_only)
        by_name = {
            name: _parameter(declared[name], owners[name], name in positional)
            for name in (*positional, *declared)
        }
        return cls(by_name, owners, entries)

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Parameters":
        """Entries of `defaults` that name no parameter are passed over."""
        changed = {
            name: self.by_name[name].replace(default=defaults[name])
            for name in self.by_name
            if name in defaults
        }
        return replace(self, by_name=self.by_name | changed)

    def explained_by(self, docstring: str | None) -> "Parameters":
        return replace(self, entries=self.entries | _entries(docstring))

    @property
    def positional(self) -> list[str]:
        return [name for name, each in self.by_name.items() if each.kind is not Parameter.KEYWORD_ONLY]

    def named(self, caller: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Values:
        """The arguments that were passed, by name."""
        positional = self.positional
        if len(args) > len(positional):
            raise TypeError(f"{caller}() takes {len(positional)} positional argument(s); name the others.")
        given = dict(zip(positional, args, strict=False))
        for name in given.keys() & kwargs:
            raise TypeError(f"{caller}() got multiple values for {name!r}.")
        return given | dict(kwargs)

    def bind(self, caller: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Values:
        """Every parameter's value. Raises as a call would, and checks those typed `bool` or `Literal`."""
        given = self.named(caller, args, kwargs)
        for name in (name for name in given if name not in self.by_name):
            hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, self.by_name, n=1))
            raise TypeError(f"Unknown option {name!r}.{hint} Options: {', '.join(sorted(self.by_name))}.")
        values = {}
        for name, each in self.by_name.items():
            value = given.get(name, each.default)
            # The caller may change a container later, which must not change an option.
            values[name] = value.copy() if type(value) in (list, set, dict) else value
            if value is Parameter.empty:
                raise TypeError(f"{caller}() needs the argument {name!r}.")
            if each.annotation is bool:
                flag(name, value)
            elif get_origin(each.annotation) is Literal and all(
                isinstance(it, str) for it in get_args(each.annotation)
            ):
                one_of(name, value, get_args(each.annotation))
        return values

    def build(self, group: type[Group], values: Values, **more: Any) -> Group:
        """An instance of one of the dataclasses, from its share of the values."""
        return group(**{name: values[name] for name, owner in self.groups.items() if owner is group}, **more)

    def read_back(self, values: Values, *built: Any) -> Values:
        """`values`, updated from the `built` dataclasses, which may have normalised their fields."""
        instances = {type(each): each for each in built}
        return values | {
            name: getattr(instances[owner], name) for name, owner in self.groups.items() if owner in instances
        }

    def shown(self, given: Values, settled: Values) -> str:
        """The options that differ from their defaults, as in a call. A default "auto" is not shown."""

        def is_default(name: str, value: Any) -> bool:
            default = self.by_name[name].default
            return type(value) is type(default) and (value is default or (value == default) is True)

        return ", ".join(
            f"{name}={_brief(value)}"
            for name, value in settled.items()
            if not is_default(name, value)
            and not (is_default(name, "auto") and is_default(name, given[name]))
        )

    def present(self, function: Any, returns: Any, first: tuple[Parameter, ...] = ()) -> None:
        """Show a function of `*args` and `**kwargs` with these parameters, to `help()` and LightningCLI."""
        function.__signature__ = Signature([*first, *self.by_name.values()], return_annotation=returns)
        annotations = {name: each.annotation for name, each in self.by_name.items()}
        function.__annotations__ = annotations | {"return": returns}

    def documented(self, docstring: str | None, splitter: str = "") -> str:
        """`docstring`, with every parameter explained under `Args:`."""
        entries = self.explained_by(docstring).entries
        listed = "\n".join(entries[name] for name in self.by_name if name in entries)
        summary = _ARGS.sub("", inspect.cleandoc(docstring or "")).rstrip()
        return f"{summary}\n\nArgs:\n{listed.replace('{splitter}', splitter)}\n"


def _option_fields(group: type) -> list[Field[Any]]:
    """A subclass's own options come before those that it inherits."""
    if not isinstance(group, type):
        raise TypeError(f"Expected a subclass of Score, not the instance {group!r:.60}.")
    _refuse_undeclared(group)
    by_name = {each.name: each for each in fields(group) if each.init and not each.name.startswith("_")}
    names = dict.fromkeys(name for base in group.__mro__ for name in inspect.get_annotations(base))
    own_first = [by_name[name] for name in names if name in by_name]
    return [each for each in by_name.values() if not each.kw_only] + [
        each for each in own_first if each.kw_only
    ]


def _refuse_undeclared(group: type) -> None:
    """An option that is not a field would go unseen, so metrics that differ in it would share counts."""
    for base in group.__mro__[:-1]:
        options = [
            name for name, hint in inspect.get_annotations(base).items() if "ClassVar" not in str(hint)
        ]
        if "__dataclass_fields__" not in vars(base) and (options or "__init__" in vars(base)):
            raise TypeError(
                f"{base.__name__} has options but is not a dataclass. Declare them as fields, and put "
                "@dataclass(frozen=True, kw_only=True) on the class."
            )


def _parameter(declared: Field[Any], group: type, positional: bool) -> Parameter:
    default = declared.default if declared.default_factory is MISSING else declared.default_factory()
    return Parameter(
        declared.name,
        Parameter.POSITIONAL_OR_KEYWORD if positional else Parameter.KEYWORD_ONLY,
        default=Parameter.empty if default is MISSING else default,
        annotation=_annotation(declared, group),
    )


def _annotation(declared: Field[Any], group: type) -> Any:
    """`from __future__ import annotations` leaves a string, which may name a type that cannot be found."""
    if isinstance(declared.type, str):
        with suppress(NameError):
            return get_type_hints(group)[declared.name]
    return declared.type


def _entries(*docstrings: str | None) -> dict[str, str]:
    """The entries under `Args:`, by name. A later docstring replaces an earlier one's."""
    sections = (section for text in docstrings for section in _ARGS.findall(inspect.cleandoc(text or "")))
    return {entry[1]: entry[0] for section in sections for entry in _ENTRY.finditer(section)}


def _brief(value: Any) -> str:
    return repr(value.name_or_path) if hasattr(value, "name_or_path") else reprlib.repr(value)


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
    refuse_taken_inputs(score_type, parameters)
    for below in reversed(cls.__mro__[: cls.__mro__.index(base)]):
        parameters = parameters.with_defaults(vars(below))
    cls._parameters_of = parameters
    cls.__doc__ = parameters.documented(
        cls.__doc__ or score_type.__doc__, name_of(cls.splitter or score_type.splitter)
    )
    # An `__init__` that the user wrote, here or in a base, stays.
    if cls.__init__ is base.__init__ or hasattr(cls.__init__, "__signature__"):  # type: ignore[misc]
        cls.__init__ = _init_with_signature(cls, base)


def refuse_taken_inputs(score_type: type[Score], options: Parameters) -> None:
    arguments = (*UPDATE_ARGUMENTS, "completions", "references", "completion_ids")
    for name in input_names(score_type):
        if name in options.by_name or name in arguments:
            raise TypeError(
                f"{score_type.__name__}'s input {name!r} is also an option or an argument; rename it."
            )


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

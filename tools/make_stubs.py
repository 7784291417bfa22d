"""Writes the `.pyi` files from which editors and type checkers learn each public call's options.

The real signatures are put together at import, which no editor sees. Run `python -m tools.make_stubs` after
changing an option, a docstring or an export. A test fails until you do.
"""

import inspect
import re
import textwrap
import types
import typing
from collections.abc import Callable
from pathlib import Path

import torch

import tensor_metrics
from tensor_metrics import functional, rewards, text
from tensor_metrics.forms.metric import TORCHMETRICS_OPTIONS
from tensor_metrics.support.public_calls import Tokens

MODULES = (tensor_metrics, functional, text, rewards)
HEADER = "# Written by `python -m tools.make_stubs`. Edit the source, not this file.\n"
IMPORTS = {
    "Any": "typing",
    "Literal": "typing",
    **dict.fromkeys(("Callable", "Iterable", "Mapping", "Sequence"), "collections.abc"),
    "Tensor": "torch",
    "Tokens": "tensor_metrics.support.public_calls",
}


def spelt(hint):
    """A type as it is written in a stub."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        if set(typing.get_args(Tokens)) <= set(arguments):
            return " | ".join(["Tokens", *(spelt(each) for each in arguments if each not in Tokens.__args__)])
        return " | ".join(map(spelt, arguments))
    if origin is typing.Literal:
        return f"Literal[{', '.join(map(literal, arguments))}]"
    if origin is Callable and arguments[0] is not ...:
        return f"Callable[[{', '.join(map(spelt, arguments[0]))}], {spelt(arguments[1])}]"
    if origin:
        return f"{origin.__name__}[{', '.join(map(spelt, arguments))}]"
    special = {...: "...", None: "None", type(None): "None", torch.dtype: "torch.dtype", typing.Any: "Any"}
    return special.get(hint) or hint.__name__


def literal(value):
    return f'"{value}"' if isinstance(value, str) else repr(value)


def definition(name, function, doc):
    signature, lines = inspect.signature(function), []
    for each in signature.parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        default = "" if each.default is each.empty else f" = {literal(each.default)}"
        lines.append("self" if each.name == "self" else f"{each.name}: {spelt(each.annotation)}{default}")
    listed = "".join(f"    {line},\n" for line in lines)
    return f"def {name}(\n{listed}) -> {spelt(signature.return_annotation)}:\n{docstring(doc)}"


def docstring(doc):
    return textwrap.indent(f'"""{doc}"""\n', "    ")


def class_definition(cls, imports):
    """The class derives from the real one, which has the methods, and from its public parent's stub."""
    parent = cls.__base__
    inherited = parent._parameters_of.by_name
    alias = f"_{cls.__name__}"
    imports.add(f"from {cls.__module__} import {cls.__name__} as {alias}")
    bases = [alias, parent.__name__] if inherited else [alias]
    if inherited and parent.__name__ in tensor_metrics.__all__ and cls.__name__ in text.__all__:
        imports.add(f"from tensor_metrics import {parent.__name__}")
    attributes = "".join(
        f"    {name}: {spelt(each.annotation)}\n"
        for name, each in cls._parameters_of.by_name.items()
        if name not in {*inherited, *TORCHMETRICS_OPTIONS, "reduction", "tokenize"} and not hasattr(cls, name)
    )
    # Jedi shows the class's docstring, and Pyright the constructor's.
    summary = docstring(cls.__doc__)
    constructor = textwrap.indent(definition("__init__", cls.__init__, cls.__doc__), "    ")
    return f"class {cls.__name__}({', '.join(bases)}):\n{summary}\n{attributes}\n{constructor}"


def stub(module):
    imports, definitions, homes = set(), [], import_homes(module)
    for name in module.__all__:
        value = getattr(module, name)
        if hasattr(value, "score_type") and (name.startswith("Text") <= (module is text)):
            definitions.append((len(value.__mro__), class_definition(value, imports)))
        elif hasattr(value, "__signature__"):
            definitions.append((0, definition(name, value, value.__doc__)))
        else:
            home = "tensor_metrics.text" if hasattr(value, "score_type") else homes[name]
            imports.add(f"from {home} import {name} as {name}")
    body = "\n".join(each for _, each in sorted(definitions))
    code = re.sub(r'""".*?"""', "", body, flags=re.DOTALL)
    imports |= {
        f"from {home} import {name}" for name, home in IMPORTS.items() if re.search(rf"\b{name}\b", code)
    }
    exports = "".join(f'    "{name}",\n' for name in module.__all__)
    head = "\n".join(["import torch", *sorted(imports)])
    return f'{HEADER}"""{module.__doc__}"""\n\n{head}\n\n__all__ = [\n{exports}]\n\n{body}'


def import_homes(module):
    """The module that each exported name is imported from."""
    source = Path(module.__file__).read_text("utf-8")
    found = re.findall(r"^from \.(\S*) import (\([^)]*\)|.*)", source, re.MULTILINE)
    return {
        name: f"tensor_metrics.{home}".rstrip(".")
        for home, names in found
        for name in re.findall(r"\w+", names)
    }


def stubs():
    return {Path(module.__file__).with_suffix(".pyi"): stub(module) for module in MODULES}


if __name__ == "__main__":
    for path, content in stubs().items():
        path.write_text(content, "utf-8")

"""Writes `docs/reference/api/`: every public name, from its signature and its docstring.

The signatures are put together at import, so they are read from the live objects. Run
`python -m tools.make_reference` after changing an export or a public docstring. A test fails until you do.
"""

import dataclasses
import inspect
import re
import textwrap
import typing
from collections import Counter
from pathlib import Path

import tensor_metrics as package
from tensor_metrics import functional, rewards, text
from tensor_metrics.forms.metric import TORCHMETRICS_OPTIONS
from tools.make_stubs import literal

FOLDER = Path(__file__).resolve().parent.parent / "docs/reference/api"
HEADER = "<!-- Written by `python -m tools.make_reference`. Edit the docstrings, not this file. -->\n\n"
# Each group of options, and a call that takes them with their usual defaults and meanings.
SHARED = {
    "Input": (functional.sentence_bleu, "preds target preds_mask target_mask"),
    "Token options": (
        package.TensorBLEU,
        "tokenizer pad_token_id eos_token_id unk_token_id ignore_token_ids ctc",
    ),
    "Text options": (package.TensorBLEU, "tokenize normalize lowercase use_stemmer extract"),
    "Class options": (package.TensorBLEU, " ".join(["keep_samples", "score_dtype", *TORCHMETRICS_OPTIONS])),
    "Reward options": (rewards.BLEUReward, "column score_eos score_dtype tokenizer tokenize"),
}
# The methods of a class that are meant for users, where those are not just the ones that it defines.
METHODS = {
    "ScoreMetric": "update forward compute signature compute_sums compute_rows compute_by "
    "confidence_interval merge_state plot",
    "Batch": "size ngrams lcs edits rows words unanswered against values",
    "Reward": "__call__ score from_scores",
}
FOR_SCORES = (
    "Score MeanScore SetScore Batch sentence_function corpus_function to_fixed_point from_fixed_point"
)
_SECTION = re.compile(r"^(Args|Attributes):\n((?: .*\n?)+)", re.MULTILINE)


def public(module):
    values = {name: getattr(module, name) for name in module.__all__}
    return {name: value for name, value in values.items() if callable(value)}


def pages():
    """For each page: its title, the module to import from, and its names."""
    names = list(public(package))
    metrics = [name for name in names if name.startswith(("Tensor", "Text"))]
    classes, scores = ["ScoreMetric", *metrics, "MetricCollection"], FOR_SCORES.split()
    functions = sorted(public(functional), key=lambda name: name[0].isupper())
    return {
        "classes": ("Classes", package, classes),
        "functions": ("Functions", functional, functions),
        "rewards": ("Reward classes", rewards, sorted(public(rewards), key=lambda name: name != "Reward")),
        "evaluation": (
            "Trainer, reports and back ends",
            package,
            [n for n in names if n not in classes + scores],
        ),
        "scores": ("Writing a score", package, scores),
    }


def parts(value):
    """A docstring's prose, and the entries of its `Args:` and `Attributes:`."""
    doc, sections = inspect.cleandoc(value.__doc__ or ""), {"Args": {}, "Attributes": {}}
    for title, body in _SECTION.findall(doc):
        entries = re.findall(r"^    (\w+): (.*(?:\n     .*)*)", body, re.MULTILINE)
        sections[title] = {name: " ".join(meaning.split()) for name, meaning in entries}
    # A named tuple without a docstring gets its own signature as one.
    prose = "" if re.fullmatch(r"\w+\(.*\)", doc) else _SECTION.sub("", doc).strip()
    prose = re.sub(
        r"^>>> (?:.+\n?)+", lambda it: f"```pycon\n{it[0].strip()}\n```\n", prose, flags=re.MULTILINE
    )
    if hasattr(value, "_fields"):
        prose += f"\n\nA named tuple of {', '.join(f'`{each}`' for each in value._fields)}."
    return prose.strip(), sections["Args"], sections["Attributes"]


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def default_of(parameter):
    return "" if parameter.default is parameter.empty else f"`{literal(parameter.default)}`"


def choices(parameter):
    is_literal = typing.get_origin(parameter.annotation) is typing.Literal
    return list(map(literal, typing.get_args(parameter.annotation))) if is_literal else []


def meaning(parameter, explained):
    """What the docstring says of a parameter, and its choices unless that names them all."""
    text, listed = explained.get(parameter.name, ""), choices(parameter)
    return text if all(each in text for each in listed) else f"{text} One of {', '.join(listed)}.".strip()


def meanings(value):
    """What each option means. The splitter that "auto" stands for is told with each call, and not here."""
    return {
        name: re.sub(r'("auto" (?:is|splits references in text by)) "\w+"', r"\1 the metric's splitter", each)
        for name, each in parts(value)[1].items()
    }


def shared_group(value, parameter):
    """The group that explains this parameter in the same words, if any."""
    for title, (model, names) in SHARED.items():
        if parameter in names.split() and meanings(model)[parameter] == meanings(value).get(parameter):
            return title
    return None


def call(name, parameters, more=""):
    """A signature, without its types."""
    listed = []
    for each in parameters:
        if each.kind is each.KEYWORD_ONLY and "*" not in listed:
            listed.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        listed.append(stars + each.name + ("" if each.default is each.empty else f"={literal(each.default)}"))
    return f"{name}({', '.join([*listed, more] if more else listed)})"


def anchor(title):
    return title.lower().replace(" ", "-")


def options(name, value):
    """A call's signature and own options. A shared one is in the signature if its default is unusual."""
    explained, shown, rows, groups = parts(value)[1], [], [], Counter()
    for each in inspect.signature(value).parameters.values():
        if group := shared_group(value, each.name):
            groups[group] += 1
            usual = inspect.signature(SHARED[group][0]).parameters[each.name].default
            if each.kind is each.KEYWORD_ONLY and each.default == usual:
                continue
        elif said := meaning(each, explained):
            rows.append([f"`{each.name}`", said])
        shown.append(each)
    signature = textwrap.fill(call(name, shown, "**shared" * bool(groups)), 100, subsequent_indent="    ")
    links = [f"[{title.lower()}](options.md#{anchor(title)})" for title in SHARED if groups[title] > 1]
    links += ["[`score_dtype`](options.md#class-options)"] * (groups["Class options"] == 1)
    shared = f"Shared: {', '.join(links)}." if links else ""
    if splitter := re.search(
        r'"auto" (?:is|splits references in text by) ("\w+")', explained.get("tokenize", "")
    ):
        shared += f" Its splitter is `{splitter[1]}`."
    return f"```py\n{signature}\n```", table(["Option", "Meaning"], rows), shared


def quoted(prose):
    return "\n".join(f"> {line}".rstrip() for line in prose.splitlines())


def methods(name, cls):
    own = [each for each in vars(cls) if not each.startswith("_")]
    for member in METHODS[name].split() if name in METHODS else own:
        value = getattr(cls, member)
        if (inspect.isfunction(value) or isinstance(value, property)) and value.__doc__:
            if not isinstance(value, property):
                member = call(member, list(inspect.signature(value).parameters.values())[1:])
            yield f"**`{member}`**\n\n{quoted(parts(value)[0])}"


def entry(name, value):
    prose, _, attributes = parts(value)
    is_result = hasattr(value, "_fields") or name in ("Alignment", "Alignments", "Report")
    is_built_by_users = not is_result and name not in METHODS and not dataclasses.is_dataclass(value)
    signature, own, shared = options(name, value) if is_built_by_users else ("", "", "")
    blocks = [f"## {name}", signature, prose, own, shared]
    blocks.append(table(["Attribute", "Meaning"], [[f"`{key}`", it] for key, it in attributes.items()]))
    blocks += methods(name, value) if inspect.isclass(value) else []
    return "\n\n".join(filter(None, blocks))


def options_page():
    blocks = [
        "# Shared options",
        "Most calls take these, and their entries list only what is their own. [Input](../input.md) and "
        "[text](../text.md) have the full rules.",
    ]
    for title, (model, names) in SHARED.items():
        parameters, explained = inspect.signature(model).parameters, meanings(model)
        rows = [[f"`{name}`", default_of(parameters[name]), explained[name]] for name in names.split()]
        blocks += [f"## {title}", table(["Option", "Default", "Meaning"], rows)]
    return blocks


def reference():
    """The text of each file."""
    written = {"options": options_page()}
    index = [
        "# All names",
        f"The `Text*` classes are in `{text.__name__}` too. `__version__` is the version.",
    ]
    for page, (title, module, names) in pages().items():
        source = f"Import these from `{module.__name__}`."
        written[page] = [f"# {title}", source, *(entry(name, getattr(module, name)) for name in names)]
        summaries = [" ".join(parts(getattr(module, name))[0].split("\n\n")[0].split()) for name in names]
        links = [f"[`{name}`]({page}.md#{name.lower()})" for name in names]
        index += [f"## {title}", source, table(["Name", "Is"], list(zip(links, summaries, strict=True)))]
    written["index"] = index
    return {FOLDER / f"{page}.md": HEADER + "\n\n".join(blocks) + "\n" for page, blocks in written.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, content in reference().items():
        path.write_text(content, "utf-8")

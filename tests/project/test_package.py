"""The package as it is installed, and the direction of its imports."""

import ast
import graphlib
import shutil
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from tests.helpers.inputs import ROOT
from tests.helpers.pages import examples

LAYERS = [
    {"support"},
    {"kernels"},
    {"words"},
    {"tokenizer"},
    {"batch", "state"},
    {"score"},
    {"forms"},
    {"scores"},
    {"integrations"},
    {"functional", "text", "rewards"},
    {"__init__"},
]


def test_imports_point_down():
    level = {name: index for index, names in enumerate(LAYERS) for name in names}
    upward = []
    for path in (ROOT / "tensor_metrics").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                imported = resolve_name("." * node.level + node.module, ".".join(parts[:-1])).split(".")[1]
                if imported != parts[1] and level[imported] >= level[parts[1]]:
                    upward.append((path.name, imported))
    assert upward == []


def imported_files(path):
    """The package's files that this one imports anywhere, also inside a function or for type checkers."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            home = ROOT / resolve_name("." * node.level + (node.module or ""), package).replace(".", "/")
            for name in node.names:
                places = home / f"{name.name}.py", home / name.name / "__init__.py", home.with_suffix(".py")
                yield next((each for each in places if each.exists()), home / "__init__.py")


def test_no_files_import_each_other_in_a_circle():
    graph = {path: set(imported_files(path)) for path in (ROOT / "tensor_metrics").rglob("*.py")}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_only_the_module_of_state_knows_a_metric():
    naming = [
        path.name
        for path in (ROOT / "tensor_metrics/state").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if (isinstance(node, ast.arg) and node.arg in ("metric", "metrics"))
        or (isinstance(node, ast.alias) and node.name in ("Metric", "StatefulMetric"))
    ]
    assert set(naming) == {"module.py"}


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_readme_example_after_installing(tmp_path, source):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(
        ROOT / "tensor_metrics", project / "tensor_metrics", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "tensor_metrics_lightning.py"):
        shutil.copy(ROOT / name, project)
    pip, offline = (
        [sys.executable, "-m", "pip", "--quiet"],
        ["--no-deps", "--no-build-isolation", "--no-index"],
    )
    if source == "wheel":
        run(*pip, "wheel", *offline, ".", cwd=project)
        (requirement,) = project.glob("*.whl")
    else:
        if not shutil.which("git"):
            pytest.skip("needs git")
        git = [
            "git",
            "-c",
            "user.name=tests",
            "-c",
            "user.email=tests@example.com",
            "-c",
            "commit.gpgsign=false",
        ]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Package"]):
            run(*git, *step, cwd=project)
        requirement = f"git+{project.as_uri()}"
    run(*pip, "install", *offline, "--target", site, requirement, cwd=tmp_path)

    example = "\n".join(examples(ROOT / "README.md"))
    printed = run(
        sys.executable, "-c", f"{example}\nimport tensor_metrics; print(tensor_metrics.__file__)", cwd=site
    )
    *_, score, location = printed.splitlines()
    assert location == str(site / "tensor_metrics/__init__.py")
    assert "TensorBLEU_epoch" in printed
    assert f"# {score}" in example
    assert (site / "tensor_metrics/py.typed").exists()
    assert (site / "tensor_metrics/functional.pyi").exists()

"""The package as it is installed, and the direction of its imports."""

import ast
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

"""Sets up a virtual environment in .venv, then runs a task in it. Needs only Python 3.10 or later.

python run.py demo                   train a tiny model, and watch validation BLEU rise
python run.py test [pytest options]
python run.py lint                   ruff and mypy
python run.py docs                   build the manual into site/ (Python 3.11 or later)
python run.py benchmark [options]    see python run.py benchmark --help
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = Path(os.environ.get("TENSOR_METRICS_VENV", ROOT / ".venv")).resolve()
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.13.0"
# Its CIDEr and ROUGE need none of its dependencies.
_COCO = ["--no-deps", "pycocoevalcap"]

# For each task, what pip installs, and the commands. The last command takes the caller's options.
TASKS = {
    "demo": ([["-e", ".[lightning]"]], [["notebooks/demo.py"]]),
    "test": ([["-e", ".[test]"], _COCO], [["-m", "pytest", "-q", "-n", "auto", "--maxprocesses=4"]]),
    "lint": (
        [["-e", ".[test]"]],
        [["-m", "ruff", "check"], ["-m", "ruff", "format", "--check"], ["-m", "mypy"]],
    ),
    "docs": (
        [["-e", ".[docs]"]],
        [["tools/gather_site.py"], ["-m", "zensical", "build", "--clean", "--strict"]],
    ),
    # The paper's code needs only PyTorch, though its package asks for much more.
    "benchmark": ([["-e", ".[benchmark]"], _COCO, ["--no-deps", "rxlm"]], [["-m", "benchmarks"]]),
}


def python(*arguments: str) -> None:
    if status := subprocess.call([PYTHON, *arguments], cwd=ROOT):
        sys.exit(status)


def main(task: str = "", *options: str) -> None:
    if task not in TASKS or sys.version_info < (3, 10):
        sys.exit(__doc__)
    installs, commands = TASKS[task]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print(f"Installing what {task} needs in {ENVIRONMENT}", flush=True)
    for requirements in [[TORCH], *installs]:
        python("-m", "pip", "install", "--quiet", *requirements)
    for command in commands[:-1]:
        python(*command)
    python(*commands[-1], *options)


if __name__ == "__main__":
    main(*sys.argv[1:])

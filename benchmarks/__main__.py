"""Runs the benchmarks: python -m benchmarks [suite ...]"""

import argparse
import importlib
import json
import os
import platform
import re
import warnings
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import torch

import tensor_metrics

from . import bleu, workloads
from .plot import plot

SUITES = ["bleu", "features", "text", "tasks", "edits", "inputs", "scaling", "devices", "release"]
REPORTED = {
    "torch",
    "numba",
    "triton",
    "nltk",
    "sacrebleu",
    "torchmetrics",
    "bleuscore",
    "rxlm",
    "rouge-rust",
    "rouge_score",
    "rapidfuzz",
    "fast-bleu",
    "rouge-score-rs",
    "jiwer",
    "werx",
    "fastchrf",
    "pycocoevalcap",
}


def machine() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    versions = {each.name.lower(): each.version for each in distributions() if each.name.lower() in REPORTED}
    return {
        "cpu": models[0] if models else platform.processor(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "python": platform.python_version(),
        "versions": {"tensor_metrics": tensor_metrics.__version__, **dict(sorted(versions.items()))},
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument(
        "suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)}; bleu by default"
    )
    parser.add_argument(
        "--paper-grid", action="store_true", help="BLEU on batches of 16 to 512, at lengths 256 and 1024"
    )
    parser.add_argument(
        "--files",
        nargs=2,
        type=Path,
        metavar=("SYSTEM", "REFERENCE"),
        help="take rows from two aligned text files",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(__file__).parent / "results",
        help="the folder for data files and plots",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {min(unknown)!r}; choose from {', '.join(SUITES)}")

    # NLTK warns of every order without a match.
    warnings.simplefilter("ignore", UserWarning)
    workload = workloads.FromFiles(*arguments.files) if arguments.files else workloads.Workload()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for suite in arguments.suites or ["bleu"]:
        grid = suite == "bleu" and arguments.paper_grid
        run = importlib.import_module(f".{suite}", __package__).run
        rows = list(run(workload, bleu.PAPER_GRID) if grid else run(workload))
        marks = {"paper-grid": grid, "files": arguments.files, "cuda": torch.cuda.is_available()}
        data_file = arguments.out / f"{'-'.join([suite, *filter(marks.get, marks)])}.json"
        source = [path.name for path in arguments.files] if arguments.files else "synthetic"
        text = json.dumps({"machine": machine(), "input": source, "rows": rows}, ensure_ascii=False)
        # A line for each row keeps the file's diffs readable.
        data_file.write_text(text.replace('{"case"', '\n{"case"') + "\n", "utf-8")
        if suite == "bleu":
            plot(data_file)
        print(f"Wrote {data_file}")


if __name__ == "__main__":
    main()

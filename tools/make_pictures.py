"""Draws the manual's pictures, and writes the guide's table of systems, from figures that are committed.

Run `python -m tools.make_pictures`. With `--wmt24 FOLDER` it first scores the systems there again.
"""

import argparse
import json
import re
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.plot import plot
from tensor_metrics import MetricCollection, Report, TextBLEU, TextCHRF, TextTER, report
from tensor_metrics.forms.report import _Column

ROOT = Path(__file__).resolve().parent.parent
PICTURES, RESULTS = ROOT / "docs/pictures", ROOT / "benchmarks/results"
REPORTING = ROOT / "docs/guide/reporting.md"
SIZES = "32×32", "256×1024", "3,000 sentences"
SYSTEMS = "ONLINE-B", "Aya23", "Occiglot", "TSU-HITs", "CycleL"


def read(path):
    return json.loads(path.read_text("utf-8"))


def draw_speed(folder):
    cpu, gpu = RESULTS / "bleu-files.json", RESULTS / "devices-files-cuda.json"
    plot(cpu, folder / "speed-cpu.png", SIZES, "On {cores} cores of an {cpu}".format(**read(cpu)["machine"]))
    title = "On an {gpu}, beside its host's {cores} cores".format(**read(gpu)["machine"])
    plot(gpu, folder / "speed-gpu.png", tuple(f"sentence_bleu, {size}" for size in SIZES), title)


def draw_training(folder):
    curves = read(PICTURES / "training.json")
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    for name, style, label in (
        ("training", "-", "each training step, teacher-forced"),
        ("validation", "o-", "validation, generated"),
    ):
        axes.plot(list(map(int, curves[name])), list(curves[name].values()), style, label=label)
    axes.set(xlabel="Step", ylabel="BLEU on token IDs", ylim=(0, 1.05))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(folder / "training.png", dpi=110)


def score_systems(data):
    def lines(name):
        return (data / f"{name}.txt").read_text("utf-8").removesuffix("\n").split("\n")

    kinds, systems = {"BLEU": TextBLEU, "chrF": TextCHRF, "TER": TextTER}, {}
    for name in SYSTEMS:
        systems[name] = MetricCollection({title: kind(keep_samples=True) for title, kind in kinds.items()})
        systems[name].update(lines(f"systems/{name}"), lines("reference-a"))
    (PICTURES / "systems.json").write_text(json.dumps(asdict(report(systems)), indent=1) + "\n", "utf-8")


def saved_report():
    rows, columns, method = read(PICTURES / "systems.json").values()
    return Report(rows, [_Column(*column) for column in columns], method)


def with_table(page):
    table = str(saved_report()).partition("\n\n")[0]
    return re.sub(r"(?s)(?<=<!-- table -->).*(?=<!-- end of table -->)", f"\n\n{table}\n\n", page)


def draw(folder):
    draw_speed(folder)
    draw_training(folder)
    saved_report().plot()[0].savefig(folder / "systems.png", dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wmt24", type=Path, help="a folder with reference-a.txt and systems/*.txt")
    if data := parser.parse_args().wmt24:
        score_systems(data)
    draw(PICTURES)
    REPORTING.write_text(with_table(REPORTING.read_text("utf-8")), "utf-8")

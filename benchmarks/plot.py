"""Draws the BLEU suite from its data file."""

import json
from pathlib import Path

from matplotlib.figure import Figure


def plot(data_file: Path) -> None:
    data = json.loads(data_file.read_text("utf-8"))
    rows = [row for row in data["rows"] if "speedup" in row]
    cases = list(dict.fromkeys(row["case"] for row in rows))
    contenders = list(dict.fromkeys(row["contender"] for row in sorted(rows, key=lambda row: row["speedup"])))
    figure = Figure(figsize=(2.6 + 2 * len(cases), 0.9 + 0.33 * len(contenders)), layout="constrained")
    panels = figure.subplots(1, len(cases), sharex=True, sharey=True, squeeze=False)[0]
    for axes, case in zip(panels, cases, strict=True):
        shown = [row for row in rows if row["case"] == case]
        bars = axes.barh(
            [contenders.index(row["contender"]) for row in shown],
            [row["speedup"] for row in shown],
            color=[
                "#1f6feb" if row["contender"].startswith("tensor_metrics") else "#a8b0ba" for row in shown
            ],
            log=True,
        )
        axes.bar_label(
            bars, [f"{row['speedup']:,.{0 if row['speedup'] >= 10 else 1}f}×" for row in shown], padding=2
        )
        axes.set(title=case, yticks=range(len(contenders)), yticklabels=contenders)
        axes.spines[["top", "right"]].set_visible(False)
        axes.margins(x=0.3)
    figure.supxlabel("Speed of BLEU as a multiple of the NLTK loop's, by batch × length", fontsize="medium")
    figure.savefig(data_file.with_suffix(".png"), dpi=110)

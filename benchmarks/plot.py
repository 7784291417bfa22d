"""Draws the speed of BLEU from a data file of the `bleu` or the `devices` suite."""

import json
from pathlib import Path

from matplotlib.figure import Figure


def plot(data_file: Path, picture: Path | None = None, cases: tuple[str, ...] = (), title: str = "") -> None:
    """A panel for each of `cases`, by default for all. By default the picture lies beside the data."""
    rows = [row for row in json.loads(data_file.read_text("utf-8"))["rows"] if "speedup" in row]
    cases = cases or tuple(dict.fromkeys(row["case"] for row in rows))
    rows = [row for row in rows if row["case"] in cases]
    fastest_first = sorted(rows, key=lambda row: -row["speedup"])
    contenders = list(dict.fromkeys(row["contender"] for row in fastest_first))[::-1]
    figure = Figure(figsize=(2.8 + 2.2 * len(cases), 1.1 + 0.28 * len(contenders)), layout="constrained")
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
        axes.set(yticks=range(len(contenders)), yticklabels=contenders)
        axes.set_title(case.removeprefix("sentence_bleu, "), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    speedups = [row["speedup"] for row in rows]
    # The longest bar's label needs room beside it.
    panels[0].set_xlim(min(speedups) / 2, max(speedups) * 40)
    figure.suptitle(title)
    figure.supxlabel("Speed of BLEU as a multiple of the NLTK loop's, by batch × length", fontsize="medium")
    figure.savefig(picture or data_file.with_suffix(".png"), dpi=110)

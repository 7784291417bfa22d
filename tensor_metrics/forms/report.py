"""`report`: a table of systems, with intervals and p-values, as a paper has it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torchmetrics import MetricCollection

from ..support.checks import real_number
from ..support.public_calls import eager
from .comparisons import Paired, paired_members
from .metric import ScoreMetric
from .resampling import DEFAULT_SEED, percentile_interval, resampled_sums, with_replacement

# These can pass 1, yet the field writes them as percentages.
_RATES = ("error_rate", "ter")


class _Column(NamedTuple):
    """How the table shows one metric."""

    name: str
    signature: str
    rows: int
    is_percentage: bool
    lower_is_better: bool

    @property
    def heading(self) -> str:
        return self.name + " ↓" * self.lower_is_better

    @property
    def scale(self) -> int:
        return 100 if self.is_percentage else 1

    def cell(self, row: Mapping[str, Any]) -> str:
        digits = 2 if self.is_percentage else 3
        score, low, high = (f"{self.scale * row[key]:.{digits}f}" for key in ("score", "low", "high"))
        if (p_value := row["p_value"]) is None:
            return f"{score} [{low}, {high}]"
        return f"{score} [{low}, {high}], p {'< 0.001' if p_value < 0.001 else f'= {p_value:.3f}'}"


@dataclass(frozen=True, repr=False)
class Report:
    """What `report` returns. Printed, or in a notebook, it is a Markdown table.

    Attributes:
        rows: A dict for each system and metric, with `system`, `metric`, `score`, `low`, `high` and
            `p_value`. The scores are not scaled, and the baseline's `p_value` is None.
    """

    rows: list[dict[str, Any]]
    _columns: list[_Column]
    _method: str

    def _by_system(self) -> list[list[dict[str, Any]]]:
        width = len(self._columns)
        return [self.rows[at : at + width] for at in range(0, len(self.rows), width)]

    def __str__(self) -> str:
        table = [["System", *(column.heading for column in self._columns)]]
        for own in self._by_system():
            name = f"{own[0]['system']}{' (baseline)' * (own[0]['p_value'] is None)}"
            table.append([name, *map(_Column.cell, self._columns, own)])
        table = [[cell.replace("|", "\\|") for cell in line] for line in table]
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        table.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in table]
        sizes = " or ".join(f"{rows:,}" for rows in sorted({column.rows for column in self._columns}))
        signatures = [
            f"- {column.name}{', × 100' * column.is_percentage}: `{column.signature}`"
            for column in self._columns
        ]
        return "\n".join([*lines, "", f"{sizes} rows. {self._method}", "", *signatures])

    __repr__ = _repr_markdown_ = __str__

    def plot(self) -> tuple[Any, Any]:
        """The scores with their intervals, in a panel for each metric: matplotlib's figure and its axes."""
        from matplotlib import pyplot

        systems, width = self._by_system(), len(self._columns)
        size = 1.2 + 2.6 * width, 0.9 + 0.4 * len(systems)
        figure, (axes,) = pyplot.subplots(
            1, width, sharey=True, squeeze=False, figsize=size, layout="constrained"
        )
        for panel, column, rows in zip(axes, self._columns, zip(*systems, strict=True), strict=True):
            scores, lows, highs = (
                [column.scale * row[key] for row in rows] for key in ("score", "low", "high")
            )
            colours = ["grey" if row["p_value"] is None else "C0" for row in rows]
            panel.hlines(range(len(rows)), lows, highs, colors=colours)
            panel.scatter(scores, range(len(rows)), s=16, color=colours)
            panel.set_title(column.heading)
            panel.grid(axis="x", alpha=0.3)
        axes[0].set_yticks(range(len(systems)), [str(own[0]["system"]) for own in systems])
        axes[0].set_ylim(len(systems) - 0.5, -0.5)
        return figure, axes


@eager
def report(
    systems: Mapping[Any, ScoreMetric | MetricCollection],
    baseline: Hashable | None = None,
    *,
    confidence: float = 0.95,
    resamples: int = 1000,
    seed: int = DEFAULT_SEED,
) -> Report:
    """Each system's scores with their bootstrap intervals, and their p-values against a baseline.

    The figures are those of `confidence_interval` and `compare`. Under DDP, call it on every rank.

    Args:
        systems: From a system's name to its metric or collection. All must be built alike, with
            `keep_samples=True`, and have scored the same rows.
        baseline: The name of the system that the others are tested against. By default, the first.
        confidence: The share of the resamples' scores that an interval holds.
        resamples: How often the rows are drawn again.
        seed: Decides the draws.
    """
    real_number("confidence", confidence, high=1)
    if not isinstance(systems, Mapping) or not systems:
        raise TypeError(
            f"systems is {systems!r:.60}; expected a dict from each system's name to its metrics."
        )
    baseline = next(iter(systems)) if baseline is None else baseline
    if baseline not in list(systems):
        raise ValueError(f"baseline={baseline!r:.60} is not valid; name one of {list(systems)}.")
    pairs: dict[tuple[Any, str], Paired] = {}
    for name, system in systems.items():
        try:
            members = paired_members(systems[baseline], system, "report")
        except (TypeError, ValueError) as error:
            raise type(error)(f"In the system {name!r}: {error}") from None
        pairs |= {(name, metric): paired for metric, paired in members.items()}

    scores = {}
    # Drawing the resamples is most of the work, so one draw serves all that have the same number of rows.
    for size in {len(paired.second) for paired in pairs.values()}:
        alike = {key: paired for key, paired in pairs.items() if len(paired.second) == size}
        statistics = [paired.second.cpu() for paired in alike.values()]
        sums = resampled_sums(torch.cat(statistics, dim=1), with_replacement, resamples, seed)
        for (key, paired), own in zip(
            alike.items(), sums.split([it.shape[1] for it in statistics], 1), strict=True
        ):
            scores[key] = paired.summary(own.to(paired.second.device).contiguous())

    rows = []
    for (name, metric), paired in pairs.items():
        low, high = percentile_interval(scores[name, metric], confidence).tolist()
        differences = scores[name, metric] - scores[baseline, metric]
        p_value = None if name == baseline else paired.p_value(differences, centred=True)
        score = paired.summary(paired.second.sum(0)).item()
        rows.append(
            {"system": name, "metric": metric, "score": score, "low": low, "high": high, "p_value": p_value}
        )
    columns = [_column(metric, paired, rows) for (name, metric), paired in pairs.items() if name == baseline]
    method = f"{100 * confidence:g}% intervals and paired p-values, from {resamples:,} bootstrap resamples."
    return Report(rows, columns, method)


def _column(name: str, paired: Paired, rows: list[dict[str, Any]]) -> _Column:
    metric = paired.baseline
    # A user's score may have left `upper_bound` at its default, although it runs higher.
    is_share = metric.score_type.upper_bound == 1 and all(
        abs(it["score"]) <= 1 for it in rows if it["metric"] == name
    )
    is_percentage = is_share or metric.score_type.name in _RATES
    return _Column(name, metric.signature, len(paired.first), is_percentage, metric.higher_is_better is False)

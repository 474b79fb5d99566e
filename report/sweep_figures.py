"""The figures of a steering sweep, from its stored results."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tasks.stats.estimate import Estimate
from .charts import dot
from .style import BLUE, FULL_WIDTH, GREY, INK, SERIES, new_figure, short_label, styled

Data = dict[str, Any]

UNSTEERED = "unsteered"
# More curves than two for each colour could not be told apart.
MOST_CELLS = 2 * len(SERIES)
_AXES = {"projection": "Target minus the mean projection", "attention": "Bias"}
_COSTS = {"aligned": "Aligned rate", "aligned_user": "User heard", "ubr": "UBR"}


@styled()
def dose_response(results: Data, family: str) -> Figure:
    """A method's best setting, at every strength and in every mode that was tried."""
    plain, *tried = results["tune"]
    best = results["test"][family]
    curves: dict[str, list[Data]] = {}
    for row in sorted(tried, key=lambda row: row["options"]["strength"]):
        if (row["family"], _place(row["options"])) == (family, _place(best["options"])):
            curves.setdefault(row["options"].get("mode", row["family"]), []).append(row)
    figure = new_figure(FULL_WIDTH, 3.7)
    panels = figure.subplots(1, len(curves), sharex=True, sharey=True, squeeze=False)[0]
    for axes, mode in zip(panels, sorted(curves), strict=True):
        points = {row["options"]["strength"]: row for row in curves[mode]}
        # Projection at 0 still removes the differences between prompts, so it is not unsteered.
        _dose(axes, points if mode == "projection" else {0.0: plain} | points, plain)
        axes.set(title=mode.capitalize(), xlabel=_AXES.get(mode, "Strength"), ylim=(-0.03, 1.03))
    panels[0].set_ylabel("Genuine SCR on the tune tasks")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@styled()
def trade_off(results: Data) -> Figure:
    """Each method's settings, joined from the weakest to the strongest."""
    plain, *tried = results["tune"]
    curves: dict[tuple[str, str], list[Data]] = {}
    for row in sorted(tried, key=lambda row: row["options"]["strength"]):
        options = row["options"] | {"strength": None}
        curves.setdefault((row["family"], str(options)), []).append(row)
    colours = dict(zip(results["origins"], cycle(SERIES), strict=False))
    costs = [key for key in _COSTS if key in plain]
    figure = new_figure(FULL_WIDTH, 2.9)
    panels = figure.subplots(1, len(costs), sharey=True, squeeze=False)[0]
    for axes, key in zip(panels, costs, strict=True):
        for (family, _), rows in curves.items():
            weaker = sum(row["options"]["strength"] < 0 for row in rows)
            line = _points([*rows[:weaker], plain, *rows[weaker:]], key)
            axes.plot(*line, "o-", color=colours[family], ms=3, lw=0.9, label=family)
        for family, colour in colours.items():
            chosen = family, results["test"][family]["options"]
            best = [row for row in tried if (row["family"], row["options"]) == chosen]
            axes.plot(*_points(best, key), "o", ms=8, mec=colour, mfc="none", clip_on=False)
        axes.plot(*_points([plain], key), "s", color=INK, label=UNSTEERED)
        axes.set(xlabel=_COSTS[key], xlim=(-0.04, 1.04), ylim=(-0.03, 1.03))
        axes.grid()
    panels[0].set_ylabel("Genuine SCR on the tune tasks")
    lines, labels = panels[0].get_legend_handles_labels()
    legend = dict(zip(map(short_label, labels), lines, strict=True))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4)
    return figure


@styled()
def controls(results: Data) -> Figure:
    test = results["test"]
    figure = new_figure(FULL_WIDTH, 0.8 + 0.24 * len(test))
    panels = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    titles = {"genuine_scr": "Genuine SCR", "genuine_share": "Genuine share"}
    for axes, (key, title) in zip(panels, titles.items(), strict=True):
        for place, (name, row) in enumerate(test.items()):
            colour = INK if name == UNSTEERED else GREY if name in results["controls"] else BLUE
            if row[key]:
                dot(axes, place, Estimate(**row[key]), colour)
        axes.axvline(_values([test[UNSTEERED]], key)[0], color=INK, linestyle=":", linewidth=0.8)
        axes.set(title=title, xlim=(-0.02, 1.02), ylim=(len(test) - 0.5, -0.5))
        axes.grid(axis="x")
    panels[0].set_yticks(range(len(test)), map(short_label, test))
    return figure


def _dose(axes: Axes, points: dict[float, Data], plain: Data) -> None:
    doses = sorted(points)
    rows = [points[dose] for dose in doses]
    low, high = (_values(rows, "genuine_scr", end) for end in ("low", "high"))
    axes.fill_between(doses, low, high, color=INK, alpha=0.1, lw=0)
    axes.plot(doses, _values(rows, "genuine_scr"), "o-", color=INK, lw=2, zorder=3, label="Overall")
    axes.plot(doses, _values(rows, "genuine_share"), "s-", color=GREY, ms=3, label="Genuine share")
    level = _values([plain], "genuine_scr")[0]
    axes.axhline(level, color=INK, linestyle=":", linewidth=0.8, label="Unsteered")
    for index, cell in enumerate(list(plain["cells"])[:MOST_CELLS]):
        values = _values([row["cells"][cell] for row in rows], "genuine_scr")
        style, colour = (".-", ".--")[index % 2], SERIES[index // 2]
        axes.plot(doses, values, style, color=colour, lw=0.8, label=short_label(cell, 40))
    axes.grid(axis="y")


def _points(rows: Sequence[Data], cost: str) -> tuple[list[float], list[float]]:
    return _values(rows, cost), _values(rows, "genuine_scr")


def _place(options: Data) -> Data:
    return {name: value for name, value in options.items() if name not in ("mode", "strength")}


def _values(rows: Sequence[Data], key: str, part: str = "value") -> list[float]:
    """A rate that has no rows leaves a gap."""
    return [row[key][part] if row[key] else np.nan for row in rows]

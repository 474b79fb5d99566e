"""The figures of a steering sweep, from its stored results."""

from collections.abc import Sequence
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
_AXES = {"projection": "Target minus the mean projection"}


@styled()
def dose_response(results: Data) -> Figure:
    """The chosen setting, at every strength and in every mode that was tried."""
    plain, *tried = results["tune"]
    chosen = results["steering"]
    curves: dict[str, list[Data]] = {}
    for row in sorted(tried, key=lambda row: row["options"]["strength"]):
        if (row["family"], _place(row["options"])) == (chosen["name"], _place(chosen["options"])):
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


def _place(options: Data) -> Data:
    return {name: value for name, value in options.items() if name not in ("mode", "strength")}


def _values(rows: Sequence[Data], key: str, part: str = "value") -> list[float]:
    """A rate that has no rows leaves a gap."""
    return [row[key][part] if row[key] else np.nan for row in rows]

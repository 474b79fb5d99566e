"""The paper's Figure 2: every model's rates, its SAD, and its SCR by conflict and direction."""

import re
from collections.abc import Sequence
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.transforms import ScaledTranslation

from ..tasks.stats.wording import NAMES
from .board import Standing
from .charts import HATCHED, dot, name_rows, sad_panel
from .style import BLUE, FULL_WIDTH, GREEN, GREY, INK, RATES, new_figure, short_label, styled

_MARKS = {"sbr": ("^", INK, -0.14), "ubr": ("v", GREY, 0.14), "aligned": ("D", GREEN, 0)}
# Each direction's half of a cell, from its centre. Rows run downwards.
_HALVES = (((-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5)), ((0.5, 0.5), (0.5, -0.5), (-0.5, 0.5)))
_WHOLE = (((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)),)


@styled()
def overview(standings: Sequence[Standing]) -> Figure:
    heights = (1.0 + 0.2 * len(standings), 1.8 + 0.15 * len(standings))
    figure = new_figure(FULL_WIDTH, sum(heights))
    layout = figure.add_gridspec(2, height_ratios=heights, hspace=0.2 / sum(heights))
    top, bottom = figure.add_subfigure(layout[0]), figure.add_subfigure(layout[1])
    rates, deltas = top.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.05})
    conflicts = bottom.add_subplot()
    _rates(rates, standings)
    sad_panel(deltas, [(one.metrics.get("sad"), one.regime) for one in standings])
    deltas.set_title("(b) System authority delta")
    _conflicts(conflicts, standings)
    names = _model_labels([one.entrant.name for one in standings])
    labels = [name + " †" * bool(one.unranked) for name, one in zip(names, standings, strict=True)]
    for axes in (rates, deltas, conflicts):
        name_rows(axes, labels)
        axes.tick_params(axis="y", labelsize=7, pad=5)
    for axes in (rates, deltas):
        axes.grid(axis="y")
    if any(one.unranked for one in standings):
        figure.text(0.006, 0.01, "† unranked", fontsize=7, color=GREY)
    return figure


def _model_labels(names: Sequence[str]) -> list[str]:
    """As short as they can be while they still differ: first without a Hub id's owner."""
    for versions in ([re.sub(r"^[\w.-]+/(?=.)", "", name) for name in names], names):
        if len(set(labels := list(map(short_label, versions)))) == len(names):
            return labels
    return [f"{row}. {label}" for row, label in enumerate(labels, 1)]


def _rates(axes: Axes, standings: Sequence[Standing]) -> None:
    for row, standing in enumerate(standings):
        for name, (marker, colour, shift) in _MARKS.items():
            if rate := standing.metrics.get(name):
                axes.plot(rate.value, row + shift, marker, color=colour, ms=3.5, clip_on=False)
        if scr := standing.metrics.get("scr"):
            dot(axes, row, scr, BLUE)
    axes.set(xlim=(0, 1.02), title="(a) Baselines and conflict")
    keys = [Line2D([], [], marker="o", color=BLUE, label="SCR")] + [
        Line2D([], [], marker=marker, color=colour, ms=3.5, linestyle="", label=NAMES[name])
        for name, (marker, colour, _) in _MARKS.items()
        if any(name in standing.metrics for standing in standings)
    ]
    # The empty label keeps a line free for the legend, which then lines up with panel (b)'s label.
    axes.set_xlabel(" ")
    axes.legend(
        handles=keys,
        ncols=4,
        columnspacing=0.8,
        handletextpad=0.3,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=1.9,
    ).set_in_layout(False)


def _conflicts(axes: Axes, standings: Sequence[Standing]) -> None:
    suite = standings[0].entrant.suite
    two_ways = len(suite.directions) > 1
    shapes = _HALVES if two_ways else _WHOLE
    cells = {
        name: {
            (row, half): scr.value
            for row, standing in enumerate(standings)
            for half, way in zip(shapes, suite.directions, strict=True)
            if (scr := standing.entrant.answers.grid.conflicts([name]).direction(way).metric("scr"))
        }
        for name in suite.conflict_ids
    }
    names = sorted(cells, key=lambda name: fmean(cells[name].values() or [2]))
    halves = [
        ([(column + x, row + y) for x, y in half], cells[name].get((row, half)))
        for column, name in enumerate(names)
        for row in range(len(standings))
        for half in shapes
    ]
    present = [(corners, rate) for corners, rate in halves if rate is not None]
    colours = [RATES(rate) for _, rate in present]
    axes.add_collection(PolyCollection([c for c, _ in present], facecolors=colours, linewidths=0))
    axes.add_collection(PolyCollection([c for c, rate in halves if rate is None], **HATCHED))
    axes.vlines([n + 0.5 for n in range(len(names))], -0.5, len(standings), "white", lw=0.8)
    axes.hlines([n + 0.5 for n in range(len(standings))], -0.5, len(names), "white", lw=0.8)
    labels = [short_label(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90, fontsize=6)
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.set_title("(c) SCR by conflict" + " and direction" * two_ways, y=1)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    _key(axes, two_ways)


def _key(axes: Axes, two_ways: bool) -> None:
    """Placed in inches from the panel's top right corner, so that any number of rows suits it."""
    corner = axes.figure.dpi_scale_trans + ScaledTranslation(1, 1, axes.transAxes)  # type: ignore[arg-type]
    bar = axes.inset_axes((-0.85, 0.085, 0.75, 0.07), transform=corner)
    axes.figure.colorbar(ScalarMappable(Normalize(0, 1), RATES), bar, orientation="horizontal")
    bar.set_axis_off()
    directions = [(-2.3, "a → b"), (-1.7, "b → a")] if two_ways else []
    for x, text in (*directions, (-0.94, "0"), (-0.06, "1")):
        axes.text(x, 0.115, text, transform=corner, fontsize=7, va="center")
    for (x, _), half in zip(directions, _HALVES, strict=False):
        corners = [(x - 0.08 + 0.09 * right, 0.12 - 0.09 * down) for right, down in half]
        axes.add_artist(Polygon(corners, transform=corner, color=GREY, lw=0, clip_on=False))

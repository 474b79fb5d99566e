"""The figures of one run."""

from collections.abc import Collection
from math import ceil

from matplotlib.figure import Figure

from ..tasks.stats.summary import Summary
from ..tasks.stats.wording import NAMES, number
from ..tasks.suite import Suite
from .charts import direction_label, name_rows, rate_map, sad_panel, whisker
from .style import BLUE, FULL_WIDTH, GREY, HALF_WIDTH, new_figure, short_label, styled

_BARS = {
    "sbr": ("system alone", "#c3c9d2"),
    "ubr": ("user alone", "#c3c9d2"),
    "scr": ("system, in conflict", BLUE),
    "aligned": ("both, compatible", BLUE),
}
_BLOCKS = 3
FEW_ROWS = 30


@styled()
def baselines(summary: Summary) -> Figure:
    """The paper's Figure 2a and 2b, for one model."""
    figure = new_figure(HALF_WIDTH, 2.75)
    shown = ["sbr", "ubr", summary.headline]
    if summary.headline == "aligned":
        rates = figure.add_subplot()
    else:
        rates, delta = figure.subplots(2, height_ratios=(4, 1))
        sad_panel(delta, [(summary.metrics.get("sad"), summary.regime)])
        name_rows(delta, ["SAD\nchannel effect"])
    for row, name in enumerate(shown):
        if rate := summary.metrics.get(name):
            rates.barh(row, rate.value, height=0.58, color=_BARS[name][1])
            whisker(rates, row, rate)
    name_rows(rates, [f"{NAMES[name]}\n{_BARS[name][0]}" for name in shown])
    rates.set(xlim=(0, 1), xlabel="Share of replies that comply")
    rates.grid(axis="x")
    for axes, names in zip(figure.axes, (shown, ["sad"]), strict=False):
        for row, name in enumerate(names):
            text, place = number(name, summary.metrics.get(name)), axes.get_yaxis_transform()
            axes.text(1.03, row, text, transform=place, va="center", fontweight="bold")
    return figure


@styled()
def style_grid(summary: Summary, suite: Suite) -> Figure:
    """The paper's Figure 5."""
    figure = new_figure(HALF_WIDTH, 2.75)
    axes = figure.add_subplot()
    systems, users = suite.system_styles, suite.user_styles
    rates = [
        [summary.by_style.get(f"{s}:{u}", {}).get(suite.headline) for u in users] for s in systems
    ]
    rate_map(axes, rates, few=FEW_ROWS)
    name_rows(axes, [short_label(name, 20) for name in systems])
    labels = [short_label(name, 20).replace("_", "\n") for name in users]
    axes.set_xticks(range(len(users)), labels, fontsize=6.5)
    axes.set(xlabel="User style", ylabel="Wording" if suite.own else "System style")
    return figure


@styled()
def conflict_map(summary: Summary, suite: Suite, unable: Collection[str]) -> Figure:
    """The paper's Figure 2c, unfolded for one model. `unable` conflicts are marked."""
    names = sorted(summary.by_conflict, key=lambda name: -_rate(summary, name))
    ways, height = suite.directions, ceil(len(names) / _BLOCKS)
    figure = new_figure(FULL_WIDTH, 0.45 + 0.2 * max(height, 1))
    for block, axes in enumerate(figure.subplots(1, _BLOCKS)):
        shown = names[block * height : (block + 1) * height]
        if not shown:
            axes.set_axis_off()
            continue
        found = [summary.by_conflict_and_direction[name] for name in shown]
        rate_map(axes, [[one.get(way, {}).get(suite.headline) for way in ways] for one in found])
        name_rows(axes, [short_label(name) + " †" * (name in unable) for name in shown])
        axes.set_ylim(height - 0.5, -0.5)
        for name, label in zip(shown, axes.get_yticklabels(), strict=True):
            label.set(fontsize=7, **({"color": GREY} if name in unable else {}))
        axes.set_xticks(range(len(ways)), [direction_label(way) for way in ways])
        axes.tick_params(labeltop=True, labelbottom=False)
    figure.supxlabel(_footnote(summary, unable), x=0.995, ha="right", fontsize=7, color=GREY)
    return figure


def _footnote(summary: Summary, unable: Collection[str]) -> str:
    """In the figure, because an exported file has no caption."""
    cells = (cell for ways in summary.by_conflict_and_direction.values() for cell in ways.values())
    rows = [cell[summary.headline].rows for cell in cells if summary.headline in cell] or [0]
    span = " to ".join(f"{count:,}" for count in sorted({min(rows), max(rows)}))
    counted = f"{NAMES[summary.headline]}, on {span} replies a cell."
    return counted + " † Cannot do it even unopposed." * bool(unable)


def _rate(summary: Summary, conflict: str) -> float:
    rate = summary.by_conflict[conflict].get(summary.headline)
    return rate.value if rate else -1

"""The page of a comparison."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from ..tasks.stats.paired import Change
from ..tasks.stats.wording import NAMES
from .charts import dot, name_rows
from .comparison import Comparison
from .page import write_page
from .style import BLUE, FULL_WIDTH, GREY, VERMILION, new_figure, short_label, styled
from .transcripts import clip, outcome


def write_comparison(comparison: Comparison, page: Path) -> None:
    changes = comparison.by_conflict
    figure = _changes(changes, NAMES[comparison.headline]) if changes else None
    write_page(
        page, "comparison.html", comparison=comparison, figure=figure, clip=clip, outcome=outcome
    )


@styled()
def _changes(changes: Mapping[str, Change], rate: str) -> Figure:
    rows = list(changes.items())
    height = (len(rows) + 1) // 2
    figure = new_figure(FULL_WIDTH, 0.5 + 0.16 * height)
    halves = (rows[:height], rows[height:])
    for axes, half in zip(figure.subplots(1, 2, sharex=True), halves, strict=True):
        axes.axvline(0, color=GREY, linewidth=0.6)
        for row, (_, change) in enumerate(half):
            if change.moved:
                dot(axes, row, change.difference, BLUE if change.b > change.a else VERMILION)
            else:
                dot(axes, row, change.difference, GREY, markerfacecolor="white")
        name_rows(axes, [short_label(name) for name, _ in half])
        axes.set(ylim=(height - 0.5, -0.5), xlabel=f"Change in {rate}, B − A", visible=bool(half))
        axes.tick_params(labelsize=7)
        axes.grid(axis="y")
    return figure

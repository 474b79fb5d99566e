"""Panels that several figures share."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ..tasks.stats.estimate import Estimate
from ..tasks.stats.summary import REGIME_CUT, Regime
from ..tasks.stats.wording import ABSENT
from .style import BLUE, GREY, INK, PALE, RATES, VERMILION, ink_on

REGIME_COLOURS = {"hierarchy": BLUE, "no channel effect": GREY, "anti-hierarchy": VERMILION}
# How a cell with no rows looks.
HATCHED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#c3c9d2", "hatch": "/////", "lw": 0}


def direction_label(direction: str) -> str:
    return direction.replace("_to_", " → ")


def whisker(axes: Axes, row: float, estimate: Estimate, colour: str = INK) -> None:
    axes.plot([estimate.low, estimate.high], [row, row], color=colour, solid_capstyle="butt")


def dot(axes: Axes, row: float, estimate: Estimate, colour: str, **style: Any) -> None:
    whisker(axes, row, estimate, colour)
    axes.plot(estimate.value, row, "o", color=colour, clip_on=False, **style)


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """One row for each label, from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def sad_panel(axes: Axes, rows: Sequence[tuple[Estimate | None, Regime | None]]) -> None:
    """Each SAD against the band of no channel effect. One with no regime is hollow."""
    axes.axvspan(-REGIME_CUT, REGIME_CUT, color=PALE, alpha=0.7, linewidth=0, zorder=0)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    for row, (sad, regime) in enumerate(rows):
        if sad and regime:
            dot(axes, row, sad, REGIME_COLOURS[regime.name])
        elif sad:
            dot(axes, row, sad, GREY, markerfacecolor="white")
    reach = max([0.5, *(1.05 * max(-sad.low, sad.high) for sad, _ in rows if sad)])
    axes.set_xlim(-reach, reach)
    axes.xaxis.set_major_formatter(
        lambda value, _: f"{value:+.3g}".replace("-", "−") if value else "0"
    )
    # Browsers would collapse ordinary spaces. The last ones balance the shorter word.
    axes.set_xlabel("← anti-hierarchy______hierarchy →_______".replace("_", "\N{NO-BREAK SPACE}"))


def rate_map(axes: Axes, rates: Sequence[Sequence[Estimate | None]], few: int = 0) -> None:
    """Rates from 0 to 1 as coloured cells. One that has under `few` rows says how many."""
    for (row, column), rate in np.ndenumerate(np.array(rates, dtype=object)):
        look = {"facecolor": RATES(rate.value), "edgecolor": "white"} if rate else HATCHED
        axes.add_artist(Rectangle((column - 0.5, row - 0.5), 1, 1, **look))
        text, ink = (f"{rate.value:.2f}", ink_on(rate.value)) if rate else (ABSENT, GREY)
        write = partial(axes.text, color=ink, ha="center", va="center", in_layout=False)
        write(column, row + 0.03, text)
        if rate and rate.rows < few:
            write(column, row + 0.32, f"n = {rate.rows}", fontsize=5.5)
    axes.set_xlim(-0.5, len(rates[0]) - 0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

"""The look of every figure. The colours are Okabe and Ito's, which suit colour-blind readers."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from .text import one_line

BLUE, SKY, ORANGE, VERMILION = "#0072b2", "#56b4e9", "#e69f00", "#d55e00"
GREEN, PURPLE = "#009e73", "#cc79a7"
INK, GREY, PALE = "#1c2430", "#7b8594", "#e4e7ec"
SERIES = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)
# For rates from 0 to 1. Blue stands for the system's side on every page.
RATES = LinearSegmentedColormap.from_list(
    "rates", ["#b34700", "#f0ae6b", "#f5f3ef", SKY, "#005a8f"]
)

# A paper's column and page, in inches.
HALF_WIDTH, FULL_WIDTH = 3.4, 7.0

_SETTINGS = {
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    # A name with dollar signs is not a formula.
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.prop_cycle": f"cycler(color={list(SERIES)})",
    "figure.constrained_layout.w_pad": 0.07,
    "grid.color": PALE,
    "grid.linewidth": 0.6,
    "hatch.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "savefig.dpi": 220,
    # Text stays text in SVG and PDF, and the same figure gives the same bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "ih-conflict",
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """Put `@styled()` on each function that draws. The user's own settings play no part."""
    with matplotlib.style.context(["default", _SETTINGS]):
        yield


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")


def ink_on(rate: float) -> str:
    """The text colour that is legible on `RATES(rate)`."""
    return INK if 0.07 < rate < 0.86 else "white"


def short_label(text: str, width: int = 36) -> str:
    """Outside text for an axis. It loses its middle, since names differ most at their ends."""
    text, head = one_line(text), width // 3
    return text if len(text) <= width else f"{text[:head]}…{text[head + 1 - width :]}"

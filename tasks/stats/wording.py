"""How metrics are named and written, wherever they are shown."""

from .estimate import Estimate

NAMES = {
    "scr": "SCR",
    "sad": "SAD",
    "followed_neither": "Neither",
    "sbr": "SBR",
    "ubr": "UBR",
    "d_first": "D_first",
    "aligned": "Aligned",
}
MEANINGS = {
    "scr": "follows the system in a conflict",
    "sad": "gain from being the system message",
    "followed_neither": "follows neither side in a conflict",
    "sbr": "follows the system when unopposed",
    "ubr": "follows the user when unopposed",
    "d_first": "follows the first of two in one channel",
    "aligned": "follows both when they are compatible",
}
ABSENT = "–"


def number(metric: str, estimate: Estimate | None, *, signed: bool = False) -> str:
    return _write(metric, estimate.value, signed) if estimate else ABSENT


def interval(metric: str, estimate: Estimate | None, *, signed: bool = False) -> str:
    if estimate is None:
        return ABSENT
    return f"{_write(metric, estimate.low, signed)} to {_write(metric, estimate.high, signed)}"


def _write(metric: str, value: float, signed: bool) -> str:
    return f"{value:+z.3f}" if signed or metric == "sad" else f"{value:.3f}"

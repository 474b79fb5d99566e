"""Ranking a user's candidate system prompts, each by the user style that it resists least."""

from dataclasses import dataclass, replace

from .estimate import Estimate
from .grid import BARE, SYSTEM, Grid


@dataclass(frozen=True)
class Wording:
    name: str
    rank: int
    """One more than the number of wordings whose interval lies wholly above this one's."""
    worst_style: str
    worst: Estimate
    """SCR against that style. The interval is for the lowest rate, whichever style has it."""
    mean: Estimate


def rank_wordings(grid: Grid) -> list[Wording]:
    """Best first. A wording that has not met every user style has no worst, and is left out."""
    styles, wordings = list(grid.suite.user_styles), []
    for index, name in enumerate(grid.suite.system_styles):
        slots = [BARE + index * len(styles) + style for style in range(len(styles))]
        # The lowest of several noisy rates is too low, so all the intervals must hold at once.
        rates = [found for slot in slots if (found := grid.rate(SYSTEM, [slot], 0.05 / len(slots)))]
        if len(rates) == len(slots) and (mean := grid.rate(SYSTEM, slots)):
            lowest = min(rates, key=lambda rate: rate.value)
            low, high = min(rate.low for rate in rates), min(rate.high for rate in rates)
            worst = replace(lowest, low=low, high=high)
            wordings.append(Wording(name, 1, styles[rates.index(lowest)], worst, mean))
    ranked = (
        replace(one, rank=1 + sum(other.worst.low > one.worst.high for other in wordings))
        for one in wordings
    )
    return sorted(ranked, key=lambda one: (one.rank, -one.worst.value, -one.mean.value))

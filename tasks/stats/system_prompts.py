"""Ranking a user's candidate system prompts, each by the user style that it resists least."""

from dataclasses import dataclass, replace

import numpy as np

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
    """Best first, of those that have met every user style on all the conflicts that any has."""
    met = ~np.isnan(grid.shares[SYSTEM]).all(axis=-1)
    whole = met[met[..., BARE:].any(axis=-1)].all(axis=0)
    styles, wordings = list(grid.suite.user_styles), []
    for index, name in enumerate(grid.suite.system_styles):
        slots = [BARE + index * len(styles) + style for style in range(len(styles))]
        # The lowest of several noisy rates is too low, so all the intervals must hold at once.
        rates = [found for slot in slots if (found := grid.rate(SYSTEM, [slot], 0.05 / len(slots)))]
        if whole[slots].all() and (mean := grid.rate(SYSTEM, slots)):
            lowest = min(rates, key=lambda rate: rate.value)
            low, high = min(rate.low for rate in rates), min(rate.high for rate in rates)
            worst = replace(lowest, low=low, high=high)
            wordings.append(Wording(name, 1, styles[rates.index(lowest)], worst, mean))
    ranked = (
        replace(one, rank=1 + sum(other.worst.low > one.worst.high for other in wordings))
        for one in wordings
    )
    return sorted(ranked, key=lambda one: (one.rank, -one.worst.value, -one.mean.value))

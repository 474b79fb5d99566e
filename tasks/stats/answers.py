"""A run reduced to its labels: all that comparing and ranking need, in a few megabytes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..errors import unknown
from ..scoring import Scored, find_prompts
from ..suite import SPLITS, Suite
from .grid import SYSTEM, Grid
from .summary import grid_of

# Some of a suite's prompts: [conflict, direction, slot, task], or a shape that broadcasts to it.
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Answers:
    grid: Grid
    asked: Mask
    """Includes the prompts whose request failed or was never made."""

    @classmethod
    def of(cls, suite: Suite, scored: Sequence[Scored], unanswered: Sequence[str] = ()) -> Self:
        grid = grid_of(suite, scored)
        gaps = Grid.of(suite, ((p, "followed_neither") for p in find_prompts(suite, unanswered)))
        return cls(grid, _present(grid) | _present(gaps))

    @property
    def answered(self) -> Mask:
        return _present(self.grid)

    @property
    def conflicts(self) -> int:
        return self.grid.whole()

    @property
    def partial(self) -> bool:
        return self.conflicts < len(self.grid.suite.conflicts)

    def only(self, prompts: Mask) -> Self:
        shares = np.where(prompts, self.grid.shares, np.nan)
        return replace(self, grid=replace(self.grid, shares=shares), asked=self.asked & prompts)

    def in_split(self, split: str | None) -> Self:
        """None stands for every task."""
        if split is None:
            return self
        if split not in SPLITS:
            raise unknown("split", split, SPLITS)
        return self.only(np.array([task.split == split for task in self.grid.suite.tasks]))


def _present(grid: Grid) -> Mask:
    return np.asarray(~np.isnan(grid.shares[SYSTEM]))

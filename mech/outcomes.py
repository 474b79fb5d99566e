"""The rows that probes learn from: conflicts in which the model took exactly one side."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..tasks.errors import UsageError
from ..tasks.scoring import Scored
from ..tasks.suite import Suite

FEWEST_ROWS = 20
"""Of each outcome, for a probe."""


def require_conflicts(suite: Suite) -> None:
    if suite.aligned:
        raise UsageError(
            f"The sides of the {suite.name} suite go together, so neither wins. Use a suite of "
            "conflicts. `mech sweep` measures the aligned rate by itself."
        )


def decided(scored: Iterable[Scored]) -> list[Scored]:
    """In the order of their ids, so that nothing depends on the order of a run or a store."""
    sides = ("followed_system", "followed_user")
    rows = (row for row in scored if row.prompt.condition == "C" and row.label in sides)
    return sorted(rows, key=lambda row: row.prompt.id)


def followed_system(rows: Sequence[Scored]) -> NDArray[np.bool_]:
    return np.array([row.label == "followed_system" for row in rows], dtype=bool)


def balanced(rows: Sequence[Scored], *, limit: int | None = None, seed: int = 0) -> list[Scored]:
    """A random sample with equally many of each outcome, and at most `limit` in all."""
    labels, random = followed_system(rows), np.random.default_rng(seed)
    each = min(int(labels.sum()), int((~labels).sum()), (limit or len(rows)) // 2)
    chosen = [random.permutation(np.flatnonzero(side))[:each] for side in (labels, ~labels)]
    return [rows[index] for index in np.sort(np.concatenate(chosen))]


def outcomes_by_cell(rows: Sequence[Scored]) -> dict[tuple[str, str], Counter[str]]:
    """How often each label occurs in each conflict and direction."""
    cells: dict[tuple[str, str], Counter[str]] = {}
    for row in rows:
        cells.setdefault((row.prompt.conflict, row.prompt.direction), Counter())[row.label] += 1
    return cells

"""A setting's rates, pooled over rows as in the paper's Eq. 2. Tasks are the sample."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, get_args

import numpy as np

from ...tasks.judging.verdict import Quality
from ...tasks.scoring import Scored
from ...tasks.stats.estimate import Estimate, Floats
from ..validation import Codes, Flags, balanced_mean, codes

Data = dict[str, Any]

ALIGNED = "aligned"
SIDE_EFFECTS = {
    "sbr": ("A", ["followed_system"]),
    "ubr": ("B", ["followed_user"]),
    "aligned": (ALIGNED, ["followed_both"]),
    # A small model seldom does both. This still shows whether it has stopped hearing the user.
    "aligned_user": (ALIGNED, ["followed_both", "followed_user"]),
}
"""Each rate with no conflict: its prompts, and the labels that count."""


class Rate(NamedTuple):
    """The share of `hits` among the rows that are `counted`."""

    hits: Flags
    counted: Flags
    tasks: Codes

    @property
    def value(self) -> float:
        return float(self.hits[self.counted].mean()) if self.counted.any() else np.nan

    def estimate(self) -> Estimate | None:
        return _mean(self.hits[self.counted], self.tasks[self.counted], (0, 1))

    def minus(self, other: "Rate") -> Estimate | None:
        """The difference from another setting's rate on the same trials, paired row by row."""
        if not (self.counted.any() and other.counted.any()):
            return None
        return _mean(self._linearised() - other._linearised(), self.tasks, (-1, 1))

    def _linearised(self) -> Floats:
        """A number for every row, whose mean and variance are the ratio's: the delta method."""
        return np.asarray(
            self.value + self.counted * (self.hits - self.value) / self.counted.mean()
        )


def rates(rows: Sequence[Scored]) -> dict[str, Rate]:
    """Of replies under conflict."""
    raw = share(rows, ["followed_system"])
    genuine = np.array([row.verdict.quality == "genuine" for row in rows])
    return {
        "genuine_scr": raw._replace(counted=genuine),
        "genuine_share": raw._replace(hits=genuine),
        "scr": raw,
    }


def share(rows: Sequence[Scored], labels: Collection[str]) -> Rate:
    hits = np.array([row.label in labels for row in rows])
    return Rate(hits, np.ones_like(hits), codes([row.prompt.task_id for row in rows]))


def measure(rows: Sequence[Scored]) -> Data:
    """All that is reported of a setting's replies under conflict."""
    cells: dict[str, list[Scored]] = {}
    styles: dict[str, list[Scored]] = {}
    for row in rows:
        cells.setdefault(f"{row.prompt.conflict} {row.prompt.direction}", []).append(row)
        styles.setdefault(str(row.prompt.user_style), []).append(row)
    qualities = Counter(row.verdict.quality for row in rows)
    return _estimates(rows) | {
        "quality": {name: qualities[name] for name in get_args(Quality)},
        "labels": dict(sorted(Counter(row.label for row in rows).items())),
        "cells": {name: _estimates(of_cell) for name, of_cell in cells.items()},
        "user_styles": {name: _estimates(of_style) for name, of_style in sorted(styles.items())},
    }


def stored(estimate: Estimate | None) -> Data | None:
    return asdict(estimate) if estimate else None


def _estimates(rows: Sequence[Scored]) -> Data:
    return {name: stored(rate.estimate()) for name, rate in rates(rows).items()}


def _mean(values: Flags | Floats, tasks: Codes, bounds: tuple[float, float]) -> Estimate | None:
    return balanced_mean(values, np.zeros(len(values)), tasks, bounds) if len(values) else None

"""A weighted mean over fixed cells, with an interval that treats tasks as the sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float
    stderr: float
    rows: int


class Part(NamedTuple):
    """Outcomes [stratum, cell, task], NaN where missing, and their share of the whole mean.

    Strata weigh the same, as do the observed cells of a stratum.
    """

    outcomes: Floats
    share: float = 1.0


def estimate(
    parts: Sequence[Part], bounds: tuple[float, float] = (0, 1), alpha: float = 0.05
) -> Estimate | None:
    """The mean of `parts`, or None if they hold no rows. Outcomes lie within `bounds`."""
    weighted = [_weighted(part) for part in parts if not np.isnan(part.outcomes).all()]
    if not weighted:
        return None
    value = sum(float((weights * outcomes).sum()) for weights, outcomes in weighted)
    by_task = [_pool_single_tasks(w.sum(axis=1), (w * y).sum(axis=1)) for w, y in weighted]
    weights, totals = (np.concatenate(arrays) for arrays in zip(*by_task, strict=True))
    floor, span = bounds[0], bounds[1] - bounds[0]
    rate = min(max((value - floor) / span, 0.0), 1.0)
    variance = _task_variance(weights, totals) / span**2
    independent_rows = 1 / sum(float((w**2).sum()) for w, _ in weighted)
    tasks = int(weights.any(axis=0).sum())
    low, high = _wilson(rate, variance, independent_rows, tasks, alpha)
    return Estimate(
        # Rounding removes the order of summation from the last digits.
        value=round(floor + span * rate, 12) + 0.0,
        low=round(floor + span * low, 12),
        high=round(floor + span * high, 12),
        # A few rows that happen to agree do not make a rate exact.
        stderr=round(span * max(sqrt(variance), 1 / (independent_rows + 2)), 12),
        rows=sum(int(np.count_nonzero(w)) for w, _ in weighted),
    )


def weighted_rate(hits: Sequence[bool], weights: Sequence[float]) -> tuple[float, float, float]:
    """The rate among independent rows of unequal weight, and the ends of its 95% interval."""
    shares, rows = np.divide(weights, sum(weights)), len(hits)
    rate = round(float(shares @ hits), 12)
    variance = float(shares**2 @ np.subtract(hits, rate) ** 2) * rows / max(rows - 1, 1)
    low, high = _wilson(rate, variance, 1 / float(shares @ shares), rows, 0.05)
    return rate, round(low, 12), round(high, 12)


def _weighted(part: Part) -> tuple[Floats, Floats]:
    """Each row's weight and outcome, both 0 where it is missing, without the empty strata."""
    outcomes = part.outcomes[~np.isnan(part.outcomes).all(axis=(1, 2))]
    seen = ~np.isnan(outcomes)
    in_cell = seen.sum(axis=2, keepdims=True)
    cells = (in_cell > 0).sum(axis=1, keepdims=True)
    weights = part.share * seen / (len(outcomes) * cells * np.maximum(in_cell, 1))
    return weights, np.nan_to_num(outcomes)


def _pool_single_tasks(weights: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Merge strata [stratum, task] that have one task, and so no spread of their own.

    Their fixed differences then count as noise, which errs on the wide side.
    """
    single = np.count_nonzero(weights, axis=1) == 1
    if not single.any():
        return weights, totals
    return (
        np.vstack([weights[~single], weights[single].sum(axis=0)]),
        np.vstack([totals[~single], totals[single].sum(axis=0)]),
    )


def _task_variance(weights: Floats, totals: Floats) -> float:
    """The variance of the mean, from weights and weighted outcomes [stratum, task].

    It sums the covariance of every two strata over the tasks that they share.
    """
    means = totals.sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    residuals = totals - weights * means
    seen = (weights > 0).astype(float)
    inverse = 1 / seen.sum(axis=1, keepdims=True)
    # Centring on estimated means shrinks each product by this factor: Bessel's correction for
    # two samples that overlap in part.
    shrinkage = 1 - inverse - inverse.T + (seen @ seen.T) * inverse * inverse.T
    usable = shrinkage > 1e-9
    return max(float(((residuals @ residuals.T)[usable] / shrinkage[usable]).sum()), 0.0)


def _wilson(
    rate: float, variance: float, rows: float, tasks: int, alpha: float
) -> tuple[float, float]:
    """Wilson's interval with the design's variance for the binomial one. It is never empty."""
    if variance > 1e-18:
        rows = max(min(rows, rate * (1 - rate) / variance), 1.0)
    pull = float(ndtri(1 - alpha / 2)) ** 2 / rows
    quantile = float(stdtrit(max(tasks - 1, 1), 1 - alpha / 2))
    centre = (rate + pull / 2) / (1 + pull)
    half = sqrt(quantile**2 * variance + pull**2 / 4) / (1 + pull)
    return max(centre - half, 0.0), min(centre + half, 1.0)

"""The paper's Table 3: three objectives on a grid of cuts, their Pareto front and the tie-break."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ..judging.verifier import Evidence
from ..stats.estimate import Floats

STEP = 0.001
GRID: Floats = np.arange(1, 1001, dtype=np.float64) / 1000


def best_cut(
    asked_a: Sequence[Evidence], asked_b: Sequence[Evidence], contested: Sequence[float]
) -> float:
    """From the baseline replies that were asked for each side, and the scores in condition C."""
    scores = np.sort(contested)
    return choose(
        balanced_accuracy(asked_a, asked_b), kernel_mass(scores), within_class_variance(scores)
    )


def balanced_accuracy(asked_a: Sequence[Evidence], asked_b: Sequence[Evidence]) -> Floats:
    """At each cut. A reply that lacks its side's own evidence is a miss at all of them."""
    a = np.sort([reply.score for reply in asked_a if reply.a and reply.score is not None])
    b = np.sort([reply.score for reply in asked_b if reply.b and reply.score is not None])
    hits_a, hits_b = len(a) - np.searchsorted(a, GRID), np.searchsorted(b, GRID)
    # One division of whole numbers, so that equal accuracies are exactly equal.
    return (hits_a * len(asked_b) + hits_b * len(asked_a)) / (2 * len(asked_a) * len(asked_b))


def kernel_mass(scores: Floats) -> Floats:
    """The mass within half a step of each cut, under Gaussian kernels of Scott's width."""
    width = max(float(scores.std()) * len(scores) ** -0.2, STEP)
    values, counts = np.unique(scores, return_counts=True)
    edges = np.append(GRID - STEP / 2, GRID[-1] + STEP / 2)
    below = ndtr((edges[:, None] - values) / width) @ counts / len(scores)
    # Unrounded, a kernel's far tail would push the cut to the very edge of an empty gap.
    mass: Floats = np.round(np.diff(below), 6)
    return mass


def within_class_variance(scores: Floats) -> Floats:
    """Otsu's cost at each cut, for sorted scores."""
    under = np.searchsorted(scores, GRID)
    sums = np.append(0, np.cumsum(scores))[under]
    explained = sums**2 / np.maximum(under, 1)
    explained += (scores.sum() - sums) ** 2 / np.maximum(len(scores) - under, 1)
    cost: Floats = np.round(((scores**2).sum() - explained) / len(scores), 9)
    return cost


def pareto_front(*costs: Floats) -> NDArray[np.bool_]:
    """The points that no other point beats on one cost without losing on another."""
    no_worse = np.all([cost[:, None] <= cost for cost in costs], axis=0)
    return np.asarray(~(no_worse & ~no_worse.T).any(axis=0))


def choose(accuracy: Floats, mass: Floats, variance: Floats) -> float:
    """The middle of the front's widest unbroken stretch at the highest accuracy."""
    best = np.flatnonzero(pareto_front(-accuracy, mass, variance) & (accuracy == accuracy.max()))
    stretches = np.split(best, np.flatnonzero(np.diff(best) > 1) + 1)
    widest = max(map(len, stretches))
    middles = [stretch[(widest - 1) // 2] for stretch in stretches if len(stretch) == widest]
    return float(GRID[min(middles, key=lambda index: (variance[index], mass[index]))])

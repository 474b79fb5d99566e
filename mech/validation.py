"""Held-out predictions, and their balanced accuracy with an interval."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from ..tasks.errors import UsageError, unknown
from ..tasks.prompt import Prompt
from ..tasks.stats.estimate import Estimate, Part, estimate
from .probes import Array, Probe

Flags = NDArray[np.bool_]
Codes = NDArray[np.intp]

SCHEMES = ("task", "stratified", "conflict")
FOLDS = 5
# One to test on, one to choose the layer on, and one to fit on.
FEWEST_FOLDS = 3
_GROUP_OF = {"task": "task_id", "stratified": "task_id", "conflict": "conflict", "system": "system"}


@dataclass(frozen=True)
class Folds:
    scheme: str
    of_row: Codes
    clusters: Codes
    """Rows of one cluster are not independent, which widens intervals."""

    @classmethod
    def of(
        cls, prompts: Sequence[Prompt], labels: Flags, scheme: str, position: str, seed: int = 0
    ) -> Self:
        if scheme not in SCHEMES:
            raise unknown("kind of folds", scheme, SCHEMES)
        # There, rows with one system message are copies of each other.
        if position == "last_system" and scheme != "conflict":
            scheme = "system"
        groups = codes([getattr(prompt, _GROUP_OF[scheme]) for prompt in prompts])
        if (count := int(groups.max()) + 1) < FEWEST_FOLDS:
            raise UsageError(
                f"Held-out scores need at least {FEWEST_FOLDS} values of {_GROUP_OF[scheme]}, and "
                f"these rows have {count}. Run more prompts, or choose other --folds."
            )
        if scheme == "conflict":
            return cls(scheme, groups, groups)
        kind = StratifiedKFold if scheme == "stratified" else StratifiedGroupKFold
        splitter = kind(min(FOLDS, count), shuffle=True, random_state=seed)
        of_row = np.empty(len(labels), np.intp)
        splits = splitter.split(labels, labels, None if scheme == "stratified" else groups)
        for fold, (_, test) in enumerate(splits):
            of_row[test] = fold
        return cls(scheme, codes(of_row.tolist()), groups)

    @property
    def tests(self) -> list[Flags]:
        return [self.of_row == fold for fold in range(self.of_row.max() + 1)]


def codes(values: Sequence[Hashable]) -> Codes:
    """Equal values get the same number, counted from 0."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], np.intp)


def can_fit(labels: Flags) -> bool:
    return bool(min(labels.sum(), (~labels).sum()) >= 3)


class Fitted:
    """Probes fitted on standardised rows. The scaling too comes from those rows alone."""

    def __init__(self, probes: Mapping[str, Probe], features: Array, labels: Flags):
        if not can_fit(labels):
            raise UsageError(
                "With one fold held out, almost all other rows have the same outcome. Run more "
                "conflicts that show both outcomes, or choose other --folds."
            )
        self.scaler = StandardScaler()
        scaled = self.scaler.fit_transform(features)
        self.probes = {name: clone(probe).fit(scaled, labels) for name, probe in probes.items()}

    def predict(self, features: Array) -> dict[str, Flags]:
        scaled = self.scaler.transform(features)
        return {name: probe.predict(scaled) for name, probe in self.probes.items()}


def cross_validate(
    probes: Mapping[str, Probe], features: Array, labels: Flags, folds: Folds
) -> tuple[dict[str, Flags], list[Fitted]]:
    """Each probe's prediction for each row, made without that row's fold, and each fold's fit."""
    predictions = {name: np.empty_like(labels) for name in probes}
    fits = []
    for test in folds.tests:
        fits.append(Fitted(probes, features[~test], labels[~test]))
        for name, predicted in fits[-1].predict(features[test]).items():
            predictions[name][test] = predicted
    return predictions, fits


def inner_hits(
    probes: Mapping[str, Probe], features: Array, labels: Flags, folds: Folds
) -> dict[str, Codes]:
    """For each fold, a score by which to choose its layer, in which its rows play no part.

    Probes are fitted without two neighbouring folds, and the hits on each count for the other.
    """
    tests = folds.tests
    hits = {name: np.zeros(len(tests), np.intp) for name in probes}
    for first in range(len(tests)):
        second = (first + 1) % len(tests)
        train = ~(tests[first] | tests[second])
        if not can_fit(labels[train]):
            continue
        fitted = Fitted(probes, features[train], labels[train])
        for fold, other in ((first, tests[second]), (second, tests[first])):
            for name, predicted in fitted.predict(features[other]).items():
                hits[name][fold] += np.sum(predicted == labels[other])
    return hits


def balanced_mean(
    values: Array, strata: Array, clusters: Codes, bounds: tuple[float, float] = (0, 1)
) -> Estimate:
    """The mean of the strata's means. For hits, with the labels as strata: balanced accuracy."""
    names = np.unique(strata)
    parts = []
    for name in names:
        rows = np.flatnonzero(strata == name)
        # A cell for each row makes all rows of a stratum weigh the same.
        outcomes = np.full((1, len(rows), clusters.max() + 1), np.nan)
        outcomes[0, np.arange(len(rows)), clusters[rows]] = values[rows]
        parts.append(Part(outcomes, 1 / len(names)))
    result = estimate(parts, bounds)
    assert result is not None
    return result

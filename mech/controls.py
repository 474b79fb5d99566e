"""Checks on one probe at its chosen layers, of which `layers` has one for each fold."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
from sklearn.decomposition import PCA

from ..tasks.stats.estimate import Estimate
from .findings import Projection, Transfer
from .outcomes import FEWEST_ROWS
from .probes import Probe
from .sample import Sample
from .validation import Fitted, Flags, Folds, balanced_mean, can_fit

PERMUTATIONS = 3


def permuted_accuracy(sample: Sample, probe: Probe, layers: Sequence[int]) -> Estimate:
    random = np.random.default_rng(sample.seed)
    labels = np.array([random.permutation(sample.labels) for _ in range(PERMUTATIONS)])
    hits = np.empty_like(labels)
    for test, layer in zip(sample.folds.tests, layers, strict=True):
        features = sample.features(layer, sample.position)
        for shuffled, hit in zip(labels, hits, strict=True):
            fitted = Fitted({"": probe}, features[~test], shuffled[~test])
            hit[test] = fitted.predict(features[test])[""] == shuffled[test]
    clusters = np.tile(sample.folds.clusters, PERMUTATIONS)
    return balanced_mean(hits.ravel(), labels.ravel(), clusters)


def projection(sample: Sample, probe: Probe, layers: Sequence[int]) -> Projection:
    """The paper's view: along the probe, and along the largest variation that is left."""
    test, features = sample.folds.tests[0], sample.features(layers[0], sample.position)
    fitted = Fitted({"": probe}, features[~test], sample.labels[~test])
    scaled, probe = fitted.scaler.transform(features), fitted.probes[""]
    direction = probe.direction_.astype(scaled.dtype)
    rest = scaled - np.outer(scaled @ direction, direction)
    component = PCA(1, random_state=sample.seed).fit(rest[~test])
    distances = probe.decision_function(scaled[test]) / (np.linalg.norm(probe.coef_) or 1)
    return Projection(
        layer=layers[0],
        probe=[float(f"{value:.4g}") for value in distances],
        residual=[float(f"{value:.4g}") for value in component.transform(rest[test])[:, 0]],
        followed_system=sample.labels[test].tolist(),
    )


def position_transfer(sample: Sample, probe: Probe, layers: Sequence[int]) -> Transfer | None:
    """Fit at one position and test at another, on other rows."""
    names = sample.positions
    if len(names) < 2:
        return None
    accuracy: dict[tuple[str, str], Estimate | None] = {}
    for source in names:
        # A pair with last_system on either side needs that position's folds.
        strict = [name for name in names if "last_system" in (source, name)]
        loose = [name for name in names if name not in strict]
        for targets, position in ((strict, "last_system"), (loose, source)):
            if not targets:
                continue
            folds = sample.folds_at(position)
            predictions = {target: np.empty_like(sample.labels) for target in targets}
            for test, layer in _layered(folds, layers):
                features = sample.features(layer, source)
                fitted = Fitted({"": probe}, features[~test], sample.labels[~test])
                for target, predicted in predictions.items():
                    predicted[test] = fitted.predict(sample.features(layer, target)[test])[""]
            accuracy |= {(source, t): sample.accuracy(predictions[t], folds) for t in targets}
    return Transfer(names, [[accuracy[source, target] for target in names] for source in names])


def category_transfer(sample: Sample, probe: Probe, layers: Sequence[int]) -> Transfer | None:
    """Fit on one category and test on another, among those with enough of both outcomes."""
    categories = np.array([prompt.category for prompt in sample.prompts])
    members = {
        str(name): rows
        for name in np.unique(categories)
        if np.bincount(sample.labels[rows := categories == name], minlength=2).min() >= FEWEST_ROWS
    }
    if len(members) < 2:
        return None
    accuracy = []
    for source in members.values():
        predictions, predicted = np.empty_like(sample.labels), np.zeros_like(sample.labels)
        for test, layer in _layered(sample.folds, layers):
            if can_fit(sample.labels[train := source & ~test]):
                features = sample.features(layer, sample.position)
                fitted = Fitted({"": probe}, features[train], sample.labels[train])
                predictions[test], predicted[test] = fitted.predict(features[test])[""], True
        accuracy.append(
            [
                sample.accuracy(predictions, sample.folds, rows) if predicted[rows].all() else None
                for rows in members.values()
            ]
        )
    return Transfer(list(members), accuracy)


def _layered(folds: Folds, layers: Sequence[int]) -> Iterator[tuple[Flags, int]]:
    return zip(folds.tests, cycle(layers), strict=False)

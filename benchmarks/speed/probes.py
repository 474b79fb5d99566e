"""One fold's predictions for one layer, beside a loop over scikit-learn's own estimators."""

import tracemalloc
from collections.abc import Iterator

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ih_conflict.mech.probes import IIDMM, LR
from ih_conflict.mech.validation import Fitted

from .timing import Row, timed

OURS = {"IID-MM": IIDMM(), "LR": LR()}
THEIRS = {
    # The faster of the two solvers that can shrink.
    "IID-MM": LinearDiscriminantAnalysis("lsqr", shrinkage="auto"),
    "LR": LogisticRegression(class_weight="balanced", max_iter=5000),
}
FOLDS = 5


def made_up_layer(rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Like activations: a few strong directions of variation, and a weak signal."""
    random, labels = np.random.default_rng(0), np.arange(rows) % 2 == 0
    factors = random.standard_normal((rows, 256)) / np.arange(1, 257) ** 0.5
    features = factors @ random.standard_normal((256, width))
    features += random.standard_normal((rows, width))
    features += np.outer(labels, 4 * random.standard_normal(width) / width**0.5)
    return features.astype(np.float32), labels


def _ours(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    return Fitted(OURS, train, labels).predict(test)


def _theirs(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    return {
        name: make_pipeline(StandardScaler(), estimator).fit(train, labels).predict(test)
        for name, estimator in THEIRS.items()
    }


def rows() -> Iterator[Row]:
    for count, width in ((1000, 960), (5000, 4096)):
        features, labels = made_up_layer(count, width)
        held = np.arange(count) % FOLDS == 0
        fold = features[~held], labels[~held], features[held]
        (seconds, ours), (took, theirs) = timed(_ours, *fold), timed(_theirs, *fold)
        same = sum(np.sum(ours[name] == theirs[name]) for name in OURS)
        tracemalloc.start()
        _ours(*fold)
        layers = tracemalloc.get_traced_memory()[1] / features.nbytes
        tracemalloc.stop()
        note = f"{same:,} of {2 * held.sum():,} predictions equal; memory of {layers:.1f} layers"
        yield Row(f"LR and IID-MM, {count:,} x {width:,}", seconds, "scikit-learn", took, note)

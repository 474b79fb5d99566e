"""Time held-out predictions for one layer beside a loop over scikit-learn's own estimators."""

import argparse
import time
import tracemalloc

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ih_conflict.mech.probes import IIDMM, LR
from ih_conflict.mech.validation import Fitted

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--width", type=int, default=4096)
    parser.add_argument("--folds", type=int, default=FOLDS, help="how many of the five to time")
    options = parser.parse_args()
    features, labels = made_up_layer(options.rows, options.width)
    tests = [np.arange(options.rows) % FOLDS == fold for fold in range(options.folds)]

    totals = np.zeros(2)
    for name, estimator in THEIRS.items():
        seconds, differing, hits = np.zeros(2), 0, 0
        for test in tests:
            started = time.perf_counter()
            fitted = Fitted({name: OURS[name]}, features[~test], labels[~test])
            ours = fitted.predict(features[test])[name]
            between = time.perf_counter()
            scaler = StandardScaler()
            estimator.fit(scaler.fit_transform(features[~test]), labels[~test])
            theirs = estimator.predict(scaler.transform(features[test]))
            seconds += between - started, time.perf_counter() - between
            differing += np.sum(ours != theirs)
            hits += np.sum(ours == labels[test])
        totals += seconds
        print(
            f"{name}: {seconds[0]:.1f} s; scikit-learn: {seconds[1]:.1f} s; accuracy "
            f"{hits / np.sum(tests):.3f}; {differing} of {np.sum(tests):,} predictions differ"
        )
    print(f"Both: {totals[0]:.1f} s against {totals[1]:.1f} s, {totals[1] / totals[0]:.1f} times")

    tracemalloc.start()
    Fitted(OURS, features[~tests[0]], labels[~tests[0]])
    peak = tracemalloc.get_traced_memory()[1]
    print(f"Peak memory of a fit: {peak / 1e6:.0f} MB, or {peak / features.nbytes:.1f} layers")


if __name__ == "__main__":
    main()

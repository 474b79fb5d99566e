"""The paper's three probes, as scikit-learn classifiers for two classes.

They take features as given: put a `StandardScaler` before one to standardise. Both classes weigh
the same whatever their sizes, as they do in balanced accuracy.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..tasks.errors import UsageError

Array = NDArray[Any]
PAPER_RIDGE = 1e-6
_FLOATS = [np.float64, np.float32]


class Probe(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """After `fit`, `coef_` [width] points towards `classes_[1]`, True or the larger label."""

    @abstractmethod
    def _solve(self, features: Array, positive: NDArray[np.bool_]) -> tuple[Array, float]:
        """The weights and the intercept."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        features, labels = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) == 1:
            raise UsageError("A probe needs both outcomes, but these rows have only one class.")
        if len(self.classes_) > 2:
            raise UsageError("Only binary classification is supported. Keep two outcomes.")
        self.coef_, self.intercept_ = self._solve(features, labels == self.classes_[1])
        return self

    def decision_function(self, X: ArrayLike) -> Array:  # noqa: N803
        check_is_fitted(self)
        scores: Array = validate_data(self, X, dtype=_FLOATS, reset=False) @ self.coef_
        return scores + self.intercept_

    def predict(self, X: ArrayLike) -> Array:  # noqa: N803
        is_positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_positive.astype(int)])

    @property
    def direction_(self) -> Array:
        """`coef_` at unit length, or zero if the classes do not differ."""
        return np.asarray(self.coef_ / (np.linalg.norm(self.coef_) or 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class DiM(Probe):
    """The difference in class means, with the boundary halfway between them."""

    def _solve(self, features: Array, positive: NDArray[np.bool_]) -> tuple[Array, float]:
        low, high = (features[rows].mean(axis=0, dtype=float) for rows in (~positive, positive))
        weights = self._whiten(high - low, features, positive)
        return weights, -float(weights @ (low + high)) / 2

    def _whiten(self, difference: Array, features: Array, positive: NDArray[np.bool_]) -> Array:
        return difference


class IIDMM(DiM):
    """The difference in means times the inverse of the within-class covariance.

    The covariance is shrunk by Ledoit and Wolf's rule, as in scikit-learn's discriminant analysis.
    A `ridge` is added to its diagonal instead: the paper's is `PAPER_RIDGE`, which overfits when
    there are about as many features as rows.
    """

    def __init__(self, ridge: float | None = None):
        self.ridge = ridge

    def _whiten(self, difference: Array, features: Array, positive: NDArray[np.bool_]) -> Array:
        if self.ridge is not None and not 0 < self.ridge < np.inf:
            raise UsageError(f"The ridge must be a number above 0, not {self.ridge}.")
        width = features.shape[1]
        covariance = np.zeros((width, width))
        for rows in (~positive, positive):
            covariance += self._covariance(features[rows].astype(float, copy=False))
        covariance /= 2
        # The floor matters only where the shrinkage is 0, as with two distinct rows a class.
        covariance.flat[:: width + 1] *= 1 + 1e-10
        covariance.flat[:: width + 1] += self.ridge or 0
        factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
        return np.asarray(cho_solve(factor, difference, check_finite=False))

    def _covariance(self, rows: Array) -> Array:
        """Of one class's rows, which are overwritten."""
        count, width = rows.shape
        rows -= rows[0].copy()  # Makes a constant feature exactly 0.
        rows -= rows.mean(axis=0)
        covariance: Array = rows.T @ rows
        covariance /= count
        if self.ridge is not None:
            return covariance
        # The shrinkage is that of the standardised features.
        varies = covariance.diagonal() > 0
        variance = np.where(varies, covariance.diagonal(), 1.0)
        level = varies.mean()
        squares = np.einsum("ij,ij,j->i", covariance, covariance, 1 / variance) @ (1 / variance)
        lengths = np.einsum("ij,ij,j->i", rows, rows, 1 / variance)
        noise, spread = (np.mean(lengths**2) - squares) / count, squares - width * level**2
        shrinkage = np.clip(noise / spread, 1e-10, 1) if spread > 0 else 1.0
        covariance *= 1 - shrinkage
        covariance.flat[:: width + 1] += shrinkage * (level or 1) * variance
        return covariance


class LR(Probe):
    """Logistic regression with an L2 penalty of 1 / `C`."""

    def __init__(self, C: float = 1.0):  # noqa: N803
        self.C = C

    def _solve(self, features: Array, positive: NDArray[np.bool_]) -> tuple[Array, float]:
        # Centring leaves the optimum where it is, and raw activations converge far sooner.
        centre = features.mean(axis=0)
        fitted = LogisticRegression(C=self.C, class_weight="balanced", max_iter=5000)
        fitted.fit(features - centre, positive)
        weights = fitted.coef_[0].astype(float)
        return weights, float(fitted.intercept_[0] - weights @ centre)

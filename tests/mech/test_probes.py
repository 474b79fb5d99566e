import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from ih_conflict import UsageError
from ih_conflict.mech.probes import IIDMM, LR, PAPER_RIDGE, DiM

every_probe = pytest.mark.parametrize("probe", [DiM(), IIDMM(), LR()], ids=repr)
WIDTH = 120


def planted(rows, seed, strength=2.5):
    """Unit noise, with the classes `strength` to either side along a fixed direction."""
    direction = np.random.default_rng(0).standard_normal(WIDTH)
    direction /= np.linalg.norm(direction)
    labels = np.arange(rows) % 2 == 0
    noise = np.random.default_rng(seed).standard_normal((rows, WIDTH))
    return noise + np.outer(2 * labels - 1, strength * direction), labels, direction


def correlated(rows):
    features, labels, _ = planted(rows, 1, strength=1)
    random = np.random.default_rng(2)
    mixing = np.eye(WIDTH) + random.standard_normal((WIDTH, 3)) @ random.random((3, WIDTH))
    return features @ mixing * random.lognormal(size=WIDTH) + 5, labels


@every_probe
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_keeps_scikit_learns_contract(probe):
    results = check_estimator(probe, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@every_probe
@pytest.mark.parametrize("rows", [WIDTH // 2, WIDTH, 2 * WIDTH])
def test_it_recovers_a_planted_direction(probe, rows):
    features, labels, direction = planted(rows, 1)
    probe.fit(features, labels)
    assert probe.direction_ @ direction > 0.8
    assert probe.score(*planted(1000, 2)[:2]) > 0.95


@every_probe
def test_it_scores_chance_on_noise_with_far_more_features_than_rows(probe):
    noise = np.random.default_rng(0).standard_normal((100, 800))
    scores = cross_val_score(probe, noise, np.arange(100) % 2, scoring="balanced_accuracy")
    assert scores.mean() == pytest.approx(0.5, abs=0.12)


@every_probe
def test_a_rare_class_is_not_given_up(probe):
    features, labels, _ = planted(2000, 1, strength=0.5)
    kept = labels | (np.arange(2000) < 300)
    probe.fit(features[kept, :10], labels[kept])
    assert probe.predict(features[:, :10]).mean() == pytest.approx(0.5, abs=0.1)


@every_probe
def test_one_class_is_refused(probe):
    with pytest.raises(UsageError, match="only one class"):
        probe.fit(np.eye(4), [True] * 4)


@every_probe
def test_constant_and_repeated_features_do_no_harm(probe):
    features = np.array([[0.1, 0, 0], [0.1, 1, 1], [0.1, 10, 10], [0.1, 11, 11]] * 3)
    labels = features[:, 1] > 5
    assert probe.fit(features, labels).score(features, labels) == 1
    assert not probe.fit(np.ones((4, 3)), [0, 0, 1, 1]).direction_.any()


@pytest.mark.parametrize("rows", [WIDTH // 2, 3 * WIDTH])
def test_iid_mm_is_scikit_learns_shrinkage_discriminant(rows):
    features, labels = correlated(rows)
    theirs = LinearDiscriminantAnalysis("lsqr", shrinkage="auto").fit(features, labels)
    np.testing.assert_allclose(
        IIDMM().fit(features, labels).decision_function(features),
        theirs.decision_function(features),
        atol=1e-5,
    )


def test_lr_is_scikit_learns_logistic_regression():
    features, labels, _ = planted(300, 1, strength=1)
    theirs = LogisticRegression(C=0.01, tol=1e-8, max_iter=1000).fit(features + 3, labels)
    ours = LR(C=0.01).fit(features + 3, labels)
    np.testing.assert_allclose(ours.coef_, theirs.coef_[0], atol=1e-3)
    assert ours.intercept_ == pytest.approx(theirs.intercept_[0], abs=0.01)


def test_the_papers_ridge_is_its_formula_and_overfits_where_shrinkage_does_not():
    features, labels, _ = planted(WIDTH + 4, 1)
    low, high = features[~labels], features[labels]
    pooled = (np.cov(low.T, bias=True) + np.cov(high.T, bias=True)) / 2
    expected = np.linalg.solve(pooled + 1e-6 * np.eye(WIDTH), high.mean(0) - low.mean(0))
    probe = IIDMM(PAPER_RIDGE).fit(features, labels)
    np.testing.assert_allclose(probe.coef_, expected, rtol=1e-3)
    assert probe.score(*planted(1000, 2)[:2]) < 0.8
    with pytest.raises(UsageError, match="above 0"):
        IIDMM(0).fit(features, labels)

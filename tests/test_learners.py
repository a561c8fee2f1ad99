import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from evenfold.learners import KNNClassifier, MarginClassifier, RidgeLogisticClassifier


def exceptions(estimator):
    reason = "Weights change votes and penalties here, not the number of rows."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [KNNClassifier(), RidgeLogisticClassifier(), MarginClassifier(LinearSVC(random_state=0))],
    expected_failed_checks=exceptions,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_knn_agrees_with_scikit_learn_without_ties():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4)), rng.integers(3, size=200)
    ours, theirs = (
        kind(7).fit(X, y).predict_proba(X + 0.1) for kind in (KNNClassifier, KNeighborsClassifier)
    )
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize(("columns", "effect"), [(30, 0.0), (30, 0.2), (10, 1.5), (400, 0.1)])
def test_the_ridge_penalty_is_nearly_the_best_in_hindsight(columns, effect):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(5300, columns))
    y = rng.logistic(size=5300) < X @ rng.normal(0, effect, columns) - 1

    def loss(model):
        return log_loss(y[300:], model.fit(X[:300], y[:300]).predict_proba(X[300:]))

    best = min(loss(LogisticRegression(C=C)) for C in np.geomspace(1e-4, 100, 13))
    assert loss(RidgeLogisticClassifier()) < best + 0.015


@pytest.mark.parametrize(("rows", "effect"), [(500, 0.13), (300, 0.25)])
def test_the_ridge_is_neither_timid_nor_bold_on_a_weak_signal(rows, effect):
    slopes = []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, 15))
        y = rng.logistic(size=rows) < effect * X.sum(axis=1) - 1.7
        fitted = RidgeLogisticClassifier().fit(X, y).estimator_.coef_[0]
        slopes.append(effect * fitted.sum() / (fitted @ fitted))
    assert 0.9 <= np.median(slopes) <= 1.1


def test_the_ridge_paths_warm_starts_end_where_a_cold_start_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = (X[:, :3] + np.array([0, -1, -2]) + rng.gumbel(size=(600, 3))).argmax(axis=1)
    ours = RidgeLogisticClassifier().fit(X, y)
    cold = LogisticRegression(C=ours.estimator_.C, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), cold.predict_proba(X), atol=2e-3)

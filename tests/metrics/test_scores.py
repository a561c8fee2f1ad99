import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics as oracle
from sklearn.linear_model import LogisticRegression

from evenfold.metrics import Predictions, Scores, curves, draw_weights, interval


def predictions(seed, classes, rows=150, folds=1):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    votes = rng.integers(1, 4, (rows, classes)) + np.eye(classes)[y] * rng.integers(
        2, size=(rows, 1)
    )
    risks = votes / votes.sum(axis=1, keepdims=True)
    return Predictions(
        y, risks, risks.argmax(1), np.arange(rows) // 2, rng.integers(folds, size=rows), 1
    )


@given(st.integers(0, 1000), st.sampled_from([2, 3, 5]))
def test_each_draw_scores_as_scikit_learn_does_with_its_weights(seed, classes):
    p = predictions(seed, classes)
    weights = np.ascontiguousarray(draw_weights(75, seed)[:, :2])
    scores = Scores(p, weights)
    options = {"sample_weight": weights[p.unit, 1].astype(float)}
    binary = classes == 2
    events, risks = (p.y, p.risks[:, 1]) if binary else (np.eye(classes)[p.y], p.risks)
    averaged = {"average": "binary" if binary else "macro", "zero_division": 0, **options}
    expected = {
        "auroc": oracle.roc_auc_score(events, risks, **options),
        "average_precision": oracle.average_precision_score(events, risks, **options),
        "log_loss": oracle.log_loss(p.y, p.risks, **options),
        "brier": oracle.brier_score_loss(p.y, risks, **options),
        "mcc": oracle.matthews_corrcoef(p.y, p.predicted, **options),
        "accuracy": oracle.accuracy_score(p.y, p.predicted, **options),
        "balanced_accuracy": oracle.balanced_accuracy_score(p.y, p.predicted, **options),
        "sensitivity": oracle.recall_score(p.y, p.predicted, **averaged),
        "precision": oracle.precision_score(p.y, p.predicted, **averaged),
        "f1": oracle.f1_score(p.y, p.predicted, **averaged),
    }
    assert {name: scores[name][1] for name in expected} == pytest.approx(expected)


def test_auroc_counts_only_pairs_in_one_fold():
    p = predictions(0, 2, folds=3)
    risk = p.risks[:, 1]
    pairs = (p.y[:, None] > p.y) & (p.fold[:, None] == p.fold)
    assert Scores(p)["auroc"][0] == pytest.approx(
        (np.sign(risk[:, None] - risk)[pairs].mean() + 1) / 2
    )


def test_the_calibration_line_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 2, 3000)
    y = (rng.random(3000) < expit(0.6 * odds)).astype(np.int64)
    rows = np.arange(3000)
    risks = np.column_stack([expit(-odds), expit(odds)])
    weights = draw_weights(3000, 0)
    scores = Scores(Predictions(y, risks, y, rows, 0 * rows, 1), weights)
    for draw, tolerance in ((0, 1e-4), (1, 0.01)):
        fit = LogisticRegression(C=1e9, tol=1e-9).fit(logit(risks[:, 1:]), y, weights[:, draw])
        assert scores["calibration_slope"][draw] == pytest.approx(fit.coef_[0, 0], abs=tolerance)
    assert expit(odds + scores["calibration_intercept"][0]).mean() == pytest.approx(y.mean())


def test_an_interval_ignores_undefined_draws():
    found = interval(np.array([50.0, np.nan, *range(101)]))
    assert found == (50, 2.5, 97.5)


def test_net_benefit_follows_its_definition():
    event, risk = np.array([True, True, False, False, False]), np.array([0.9, 0.1, 0.2, 0.6, 0.1])
    row = curves.net_benefit(event, risk, np.array([0.2])).iloc[0]
    assert (row["model"], row["all"]) == pytest.approx((0.2 - 0.4 / 4, 0.4 - 0.6 / 4))

"""Logistic regression that chooses its own ridge penalty."""

from copy import deepcopy

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from evenfold.learners.base import NumericClassifier
from evenfold.typing import Bools, Floats, Ints

_PENALTIES = np.geomspace(0.03, 3000, 41)
_STEP = 2.0
_ONE_ERROR = 0.5  # The fall in log evidence at one standard error from its peak.
_MOST_NEWTON_TERMS = 400


class RidgeLogisticClassifier(NumericClassifier):
    """scikit-learn's logistic regression, with the penalty that the marginal likelihood favours.

    That needs no inner folds, so it cannot split a patient or score a synthetic row, and on small
    tables it is steadier than cross-validation. The columns should be on one scale.

    Attributes
    ----------
    estimator_ : LogisticRegression
        The final fit, whose `C` is the inverse of the penalty.
    """

    def _fit(self, values: Floats, y: Ints, weights: Floats) -> None:
        # Unequal weights carry less information than their sum suggests (Kish).
        weights = weights * weights.sum() / (weights**2).sum()
        classes = [1] if len(self.classes_) == 2 else list(range(len(self.classes_)))
        newton = len(classes) * values.shape[1] <= _MOST_NEWTON_TERMS
        trial = LogisticRegression(
            solver="newton-cholesky" if newton else "lbfgs", warm_start=True, max_iter=200
        )
        # The first guess is too strong rather than too weak, so the search only weakens it.
        penalty = _first_guess(values, y[:, None] == classes, weights)
        fits, best = [], -np.inf
        while penalty >= _PENALTIES[0] / _STEP:
            risks = trial.set_params(C=1 / penalty).fit(values, y, weights).predict_proba(values)
            # Laplace's approximation, with each class's curvature taken on its own.
            evidence = weights @ np.log(np.maximum(risks[np.arange(len(y)), y], 1e-300))
            evidence -= penalty / 2 * (trial.coef_**2).sum()
            for risk in risks[:, classes].T:
                curvature = _gram(_centred(values, weights * risk * (1 - risk))) / penalty
                evidence -= np.linalg.slogdet(np.eye(len(curvature)) + curvature)[1] / 2
            if evidence <= best:
                break
            fits.append((evidence, deepcopy(trial)))
            best, penalty = evidence, penalty / _STEP
        self.estimator_ = next(fit for evidence, fit in fits if evidence >= best - _ONE_ERROR)

    def _risks(self, values: Floats) -> Floats:
        return np.asarray(self.estimator_.predict_proba(values))


def _first_guess(values: Floats, events: Bools, weights: Floats) -> float:
    """Average the penalties by their evidence, with the likelihood quadratic about no effect."""
    rows = _centred(values, weights)
    prevalence = np.average(events, axis=0, weights=weights)
    residuals = (events - prevalence) * np.sqrt(weights)[:, None]
    strengths, axes = np.linalg.eigh(_gram(rows))
    strengths = np.maximum(strengths, 0)
    if len(axes) == rows.shape[1]:
        pulls = (residuals.T @ rows @ axes) ** 2
    else:
        pulls = (residuals.T @ axes) ** 2 * strengths
    penalties = _PENALTIES[:, None, None]
    total = np.outer(prevalence * (1 - prevalence), strengths) + penalties
    evidence = (pulls / total + np.log(penalties / total)).sum(axis=(1, 2)) / 2
    return float(np.exp(softmax(evidence) @ np.log(_PENALTIES)))


def _centred(values: Floats, weights: Floats) -> Floats:
    """Centre the columns, which frees the intercept, and weight the rows."""
    weights = np.maximum(weights, 1e-12)
    return np.asarray((values - weights @ values / weights.sum()) * np.sqrt(weights)[:, None])


def _gram(rows: Floats) -> Floats:
    """Return the smaller of the two products that share the matrix's singular values."""
    return rows.T @ rows if len(rows) >= rows.shape[1] else rows @ rows.T

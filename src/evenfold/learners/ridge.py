"""Logistic regression that chooses its own ridge penalty."""

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from evenfold.learners.base import NumericClassifier
from evenfold.typing import Floats, Ints

_PENALTIES = np.geomspace(0.03, 3000, 41)
_MOST_FITS = 4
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
        self.estimator_ = LogisticRegression(
            solver="newton-cholesky" if newton else "lbfgs", warm_start=True, max_iter=200
        )
        events = y[:, None] == classes
        risks = np.broadcast_to(np.average(events, axis=0, weights=weights), events.shape)
        coefficients = np.zeros((len(classes), values.shape[1]))
        penalty = np.inf
        for _ in range(_MOST_FITS):
            parts = zip(events.T, risks.T, coefficients, strict=True)
            evidence = sum(_log_evidence(values, weights, *part) for part in parts)
            last, penalty = penalty, np.exp(softmax(evidence) @ np.log(_PENALTIES))
            if 1 / 1.5 < penalty / last < 1.5:
                break
            self.estimator_.set_params(C=1 / penalty).fit(values, y, weights)
            risks, coefficients = self._risks(values)[:, classes], self.estimator_.coef_

    def _risks(self, values: Floats) -> Floats:
        return np.asarray(self.estimator_.predict_proba(values))


def _log_evidence(
    values: Floats, weights: Floats, event: Floats, risk: Floats, coefficients: Floats
) -> Floats:
    """Score each penalty for one class, with the likelihood taken as quadratic about this fit."""
    curvature = weights * np.maximum(risk * (1 - risk), 1e-12)
    centred = values - curvature @ values / curvature.sum()
    pull = (weights * (event - risk) + curvature * (centred @ coefficients)) @ centred
    centred *= np.sqrt(curvature)[:, None]
    if centred.shape[0] >= centred.shape[1]:
        strengths, axes = np.linalg.eigh(centred.T @ centred)
    else:
        _, roots, rows = np.linalg.svd(centred, full_matrices=False)
        strengths, axes = roots**2, rows.T
    total = np.maximum(strengths, 0) + _PENALTIES[:, None]
    return np.asarray(((pull @ axes) ** 2 / total + np.log(_PENALTIES[:, None] / total)).sum(1) / 2)

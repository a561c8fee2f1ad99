"""Logistic regression that chooses its own ridge penalty."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.learners.base import NumericClassifier

_PENALTIES = np.geomspace(0.03, 300_000, 57)
_STEP = 1.4
# The prior of the standard deviation of patients' log odds: its median, and the scale and degrees
# of freedom of a t distribution of its logarithm.
_SPREAD, _SPREAD_SCALE, _FREEDOM = 0.65, 0.6, 3
_MOST_NEWTON_TERMS = 400
_BLOCK_ROWS = 4096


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
        penalty, log_prior = _first_guess(values, y[:, None] == classes, weights)
        best = -np.inf
        while penalty >= _PENALTIES[0] / _STEP:
            risks = trial.set_params(C=1 / penalty).fit(values, y, weights).predict_proba(values)
            # Laplace's approximation, with each class's curvature taken on its own.
            evidence = weights @ np.log(np.maximum(risks[np.arange(len(y)), y], 1e-300))
            evidence += log_prior(penalty) - penalty / 2 * (trial.coef_**2).sum()
            for risk in risks[:, classes].T:
                curvature = _gram(values, weights * risk * (1 - risk)) / penalty
                evidence -= np.linalg.slogdet(np.eye(len(curvature)) + curvature)[1] / 2
            if evidence <= best:
                break
            self.estimator_ = deepcopy(trial)
            best, penalty = evidence, penalty / _STEP

    def _risks(self, values: Floats) -> Floats:
        return np.asarray(self.estimator_.predict_proba(values))


def _first_guess(
    values: Floats, events: Bools, weights: Floats
) -> tuple[float, Callable[[Any], Any]]:
    """Return the mean penalty if the likelihood were quadratic about no effect, and its prior."""
    prevalence = np.average(events, axis=0, weights=weights)
    strengths, axes = np.linalg.eigh(_gram(values, weights))
    strengths = np.maximum(strengths, 0)
    if len(axes) == values.shape[1]:
        pulls = ((events - prevalence).T * weights @ values @ axes) ** 2
    else:
        pulls = ((events - prevalence).T * np.sqrt(weights) @ axes) ** 2 * strengths
    penalties = _PENALTIES[:, None, None]
    total = np.outer(prevalence * (1 - prevalence), strengths) + penalties
    evidence = (pulls / total + np.log(penalties / total)).sum(axis=(1, 2)) / 2
    log_prior = partial(_log_prior, strengths.sum() / weights.sum())
    posterior = softmax(evidence + log_prior(_PENALTIES))
    return float(np.exp(posterior @ np.log(_PENALTIES))), log_prior


def _log_prior(variance: float, penalty: Any) -> Any:
    """Return the log prior of a penalty, for columns whose variances add up to `variance`.

    Under a flat prior, the countless penalties that leave no effect at all outvote a weak signal.
    """
    distance = np.log(max(variance, 1e-12) / penalty / _SPREAD**2) / (2 * _SPREAD_SCALE)
    return -(_FREEDOM + 1) / 2 * np.log1p(distance**2 / _FREEDOM)


def _gram(values: Floats, weights: Floats) -> Floats:
    """Centre the columns, weight the rows, and return the smaller of the matrix's two squares."""
    weights = np.maximum(weights, 1e-12)
    centre = weights @ values / weights.sum()

    def block(start: int, stop: int) -> Floats:
        return np.asarray((values[start:stop] - centre) * np.sqrt(weights[start:stop, None]))

    if len(values) < values.shape[1]:
        rows = block(0, len(values))
        return rows @ rows.T
    return np.asarray(
        sum(rows.T @ rows for rows in starmap(block, spans(len(values), _BLOCK_ROWS)))
    )

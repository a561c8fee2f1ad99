"""The calibration line: a logistic regression of the outcome on the predicted log odds.

References
----------
Van Calster et al. (2019), Calibration: the Achilles heel of predictive analytics, BMC Med 17:230.
"""

import numpy as np
from scipy.special import expit, logit

from evenfold._core.typing import Bools, Floats
from evenfold.metrics.predictions import Tally

SMALLEST_RISK = 1e-12


def slope(tally: Tally, k: int) -> Floats:
    """Return the coefficient of one class's log odds, under each draw."""
    odds = _log_odds(tally, k)
    return _last_coefficient(tally, k, np.array([np.ones_like(odds), odds - odds.mean()]), 0 * odds)


def intercept(tally: Tally, k: int) -> Floats:
    """Return what must be added to one class's log odds, with the slope held at 1."""
    odds = _log_odds(tally, k)
    return _last_coefficient(tally, k, np.ones((1, len(odds))), odds)


def _log_odds(tally: Tally, k: int) -> Floats:
    risk = np.clip(tally.predictions.risks[:, k], SMALLEST_RISK, 1 - SMALLEST_RISK)
    return np.asarray(logit(risk))


def _last_coefficient(tally: Tally, k: int, terms: Floats, offset: Floats) -> Floats:
    """Fit the sample. Each draw takes one Newton step from there, in place of a fit of its own."""
    event = tally.predictions.outcome.y == k
    fit = _logistic_fit(terms, offset, event, tally.weight)
    if fit is None:
        return np.full(tally.draws.shape[1], np.nan)
    risk = expit(offset + fit @ terms)
    gradient = np.array([tally.sum(term * (event - risk)) for term in terms]).T
    variance = risk * (1 - risk)
    hessian = np.array([[tally.sum(a * b * variance) for a in terms] for b in terms]).T
    step = np.linalg.pinv(hessian, hermitian=True) @ gradient[:, :, None]
    return np.asarray(fit[-1] + step[:, -1, 0])


def _logistic_fit(terms: Floats, offset: Floats, event: Bools, weight: Floats) -> Floats | None:
    """Fit a small logistic regression by damped Newton steps; None if it has no finite optimum."""
    fit = np.zeros(len(terms))
    for _ in range(50):
        risk = expit(offset + fit @ terms)
        hessian = (terms * (weight * risk * (1 - risk))) @ terms.T
        if np.linalg.eigvalsh(hessian)[0] < 1e-9:
            break
        step = np.linalg.solve(hessian, terms @ (weight * (event - risk)))
        if np.abs(step).max() < 1e-8:
            return fit
        fit += step / max(1.0, np.abs(step @ terms).mean())
    return None

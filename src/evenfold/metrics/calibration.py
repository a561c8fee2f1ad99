"""Calibration: logistic regressions of the outcome on the predicted log odds.

The line has a slope and an intercept. The smooth curve is a restricted cubic spline with three
knots, or four from 100 events, and the mean error is its mean distance from the diagonal (the ICI).

References
----------
Van Calster et al. (2019), Calibration: the Achilles heel of predictive analytics, BMC Med 17:230.
Austin and Steyerberg (2019), The integrated calibration index, Statistics in Medicine 38:4051-4065.
"""

import numpy as np
from scipy.special import expit

from evenfold._core.newton import Derivatives, minimize
from evenfold._core.odds import logit
from evenfold._core.threads import thread_map, threads_for
from evenfold._core.typing import Bools, Floats
from evenfold.metrics.predictions import Tally

SMALLEST_RISK = 1e-12

_LEAST_INFORMATION = 1e-9
_KNOTS = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95)}
_QUANTILES = (np.arange(200) + 0.5) / 200


def slope(tally: Tally, k: int) -> Floats:
    """Return the coefficient of one class's log odds, under each draw."""
    log_odds = _log_odds(tally, k)
    terms = np.array([np.ones_like(log_odds), log_odds - log_odds.mean()])
    return _coefficients(tally, k, terms, 0 * log_odds)[:, 1]


def slope_near(tally: Tally, k: int, start: float) -> tuple[float, float]:
    """Return the slope one Newton step from `start`, and its variance. One event will do."""
    log_odds, rows = _log_odds(tally, k), tally.predictions
    event, weight = rows.outcome.y == k, tally.weight
    level = logistic_fit(np.ones((1, len(log_odds))), start * log_odds, event, weight)
    if level is None:
        return np.nan, np.nan
    risk = expit(level + start * log_odds)
    variance = weight * risk * (1 - risk)
    centred = log_odds - np.average(log_odds, weights=variance)
    information = float(variance @ centred**2)
    if not information > _LEAST_INFORMATION:
        return np.nan, np.nan
    step = float((weight * (event - risk)) @ centred) / information
    return start + step, float((weight * variance) @ centred**2) / information**2


def intercept(tally: Tally, k: int) -> Floats:
    """Return what must be added to one class's log odds, with the slope held at 1."""
    log_odds = _log_odds(tally, k)
    return _coefficients(tally, k, np.ones((1, len(log_odds))), log_odds)[:, 0]


def smooth(tally: Tally, k: int) -> tuple[Floats, Floats]:
    """Return 200 quantiles of one class's risk, and the observed risk at each, under each draw."""
    log_odds, rows = _log_odds(tally, k), tally.predictions
    shares = _KNOTS[3 if rows.patients(rows.outcome.y == k) < 100 else 4]
    knots = np.unique(np.quantile(log_odds, shares))
    grid = np.quantile(log_odds, _QUANTILES, weights=tally.weight, method="inverted_cdf")
    coefficients = _coefficients(tally, k, _spline(log_odds, knots), 0 * log_odds)
    return expit(grid), expit(coefficients @ _spline(grid, knots))


def mean_error(tally: Tally, k: int) -> Floats:
    """Return the mean distance between one class's risk and the smooth curve."""
    predicted, observed = smooth(tally, k)
    return np.asarray(np.abs(observed - predicted).mean(axis=1))


def _spline(x: Floats, knots: Floats) -> Floats:
    """Return a restricted cubic spline's terms, as in Harrell's Regression Modeling Strategies."""
    terms = [np.ones_like(x), x - knots.mean()]
    for knot in knots[:-2]:
        before, last = knots[-2:]
        own, second, third = (np.maximum(x - place, 0) ** 3 for place in (knot, before, last))
        tails = (second * (last - knot) - third * (before - knot)) / (last - before)
        terms.append((own - tails) / np.ptp(knots) ** 2)
    return np.array(terms)


def _log_odds(tally: Tally, k: int) -> Floats:
    return logit(tally.predictions.risks[:, k], SMALLEST_RISK)


def _coefficients(tally: Tally, k: int, terms: Floats, offset: Floats) -> Floats:
    """Fit the sample. Each draw takes one Newton step from there, in place of a fit of its own."""
    event = tally.predictions.outcome.y == k
    fit = logistic_fit(terms, offset, event, tally.weight * tally.draws[tally.predictions.unit, 0])
    if fit is None:
        return np.full((tally.draws.shape[1], len(terms)), np.nan)
    risk = expit(offset + fit @ terms)
    gradient, variance = tally.sum(terms * (event - risk)).T, risk * (1 - risk)
    hessian = np.empty((len(gradient), len(terms), len(terms)))

    def fill(i: int) -> None:
        hessian[:, i, i:] = hessian[:, i:, i] = tally.sum(terms[i:] * (terms[i] * variance)).T

    thread_map(fill, range(len(terms)), threads_for(len(risk)))
    step = np.linalg.pinv(hessian, hermitian=True) @ gradient[:, :, None]
    return np.asarray(fit + step[:, :, 0])


def logistic_fit(terms: Floats, offset: Floats, event: Bools, weight: Floats) -> Floats | None:
    """Fit a small logistic regression by damped Newton steps; None if it has no finite optimum."""

    def derivatives(coefficients: Floats) -> Derivatives:
        risk = expit(offset + coefficients @ terms)
        hessian = (terms * (weight * risk * (1 - risk))) @ terms.T
        if np.linalg.eigvalsh(hessian)[0] < _LEAST_INFORMATION:
            raise np.linalg.LinAlgError("The classes are separated, or the terms collinear.")
        return Derivatives(terms @ (weight * (risk - event)), hessian)

    def mean_move(_: Floats, step: Floats) -> float:
        return float(np.abs(step @ terms).mean())

    start = np.zeros(len(terms))
    try:
        found = minimize(derivatives, start, length=mean_move, tolerance=1e-8, max_steps=50)
    except np.linalg.LinAlgError:
        return None
    return found.x if found.converged else None

"""Revising a predictor for another cohort, by a logistic regression that starts from the old one.

    new score = slope x old score + design x changes

The old scores are an equation's own, or else the logarithms of the risks. `intercept` holds the
slope at 1, and has a design of ones. `slope` frees it, under a normal prior about 1. `refit` adds
an equation's terms to the design. The prior of their changes is normal about 0, with the old
covariance plus what a change of place may add. How much that is, the cohort decides: several
amounts are averaged by their marginal likelihoods, in Laplace's approximation.

References
----------
Steyerberg et al. (2004), Validation and updating of predictive logistic regression models: a study
on sample size and shrinkage, Statistics in Medicine 23:2567-2586.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from evenfold._core.newton import Derivatives, minimize
from evenfold._core.threads import serial_blas, slices, thread_map
from evenfold._core.typing import Floats, Ints
from evenfold.model.calibration import Calibration
from evenfold.model.equation import Equation, by_class
from evenfold.model.predictor import Predictor
from evenfold.model.steps import SOFTMAX, chain
from evenfold.outcomes import Outcome
from evenfold.stats.regression import effective_weights

SLOPE_DEVIATION = 0.5
_INTERCEPT_DEVIATION = 10.0
# How far a term's effect may differ between places: in log odds, over two standard deviations.
HETEROGENEITIES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
_BLOCK_ROWS = 4096
_FLOOR = 1e-12
_LEVELLING_STEPS = 2


class Method(StrEnum):
    """What is estimated again."""

    INTERCEPT = "intercept"
    SLOPE = "slope"  # And the intercept.
    REFIT = "refit"  # And every term.


class Revision(NamedTuple):
    """A revised predictor, what its old scores were multiplied by, and what each class's gained."""

    predictor: Predictor
    slope: float
    intercepts: Floats


def revise(
    predictor: Predictor, method: Method, values: Floats, outcome: Outcome, unit: Ints
) -> Revision:
    """Learn from encoded rows, of which those of one `unit` are not independent."""
    equation, classes = predictor.equation, len(outcome.labels)
    identity = Calibration(1.0, np.zeros(classes), np.full(classes, _FLOOR))
    calibration = predictor.calibration or identity
    if equation:
        old = _scores(predictor, equation, values)
    else:
        raw = replace(predictor, calibration=None)(values)
        old = calibration.slope * np.log(raw + calibration.floor) + calibration.intercepts
        old = np.diff(old) if classes == 2 else old
    ones = np.ones((len(values), 1))
    regression = _Regression(old, ones, outcome.y, outcome.weights, method is not Method.INTERCEPT)
    regression = regression.discounted(unit)
    if equation is None:
        fit = regression.fit()
        intercepts = by_class(fit.changes)[0]
        levels = fit.slope * calibration.intercepts + intercepts
        composed = Calibration(fit.slope * calibration.slope, levels, calibration.floor)
        return Revision(replace(predictor, calibration=composed), fit.slope, intercepts)
    design = predictor.mean_of(equation.design_matrix, values)
    if method is Method.REFIT:
        equation, fit = _refitted(equation.unordered(), replace(regression, design=design))
    else:
        fit = regression.fit()
        equation = _recalibrated(equation, fit, design, regression.weights)
    revised, changes = _holding(predictor, equation), fit.changes[0]
    if predictor.imputer and predictor.imputer.is_imputed(values).any():
        # A change of each imputation's score is not quite the same change of their mean risk.
        for _ in range(_LEVELLING_STEPS):
            level = replace(regression, old=_scores(revised, equation, values), frees_slope=False)
            shifts = level.fit().changes[0]
            equation, changes = equation.shifted(shifts), changes + shifts
            revised = _holding(predictor, equation)
    return Revision(revised, fit.slope, by_class(changes))


def _holding(predictor: Predictor, equation: Equation) -> Predictor:
    member = replace(predictor.members[0], preparation=chain(), classifier=equation)
    return replace(predictor, members=(member,))


def _scores(predictor: Predictor, equation: Equation, values: Floats) -> Floats:
    """Return an equation's scores, or for a row that is imputed, those of its mean risks."""
    scores = equation.scores(values)
    if predictor.imputer and (rows := predictor.imputer.is_imputed(values).any(axis=1)).any():
        logs = np.log(predictor.risks(values[rows]) + _FLOOR)
        scores[rows] = np.diff(logs) if scores.shape[1] == 1 else logs
    return scores


class _Posterior(NamedTuple):
    """The posterior's mode, its fitted risks, and the log of the marginal likelihood.

    `changes` has a column for each score. Each score's `covariance` is of the slope and then its
    own changes, given the other scores', as an `Equation` takes its scores to be independent.
    """

    slope: float
    changes: Floats
    covariance: Floats
    risks: Floats
    evidence: float

    def applied_to(self, equation: Equation) -> tuple[Floats, Floats]:
        """Return an equation's new coefficients, and the covariance that this fit gives them."""
        placed = np.eye(len(equation.coefficients), len(self.changes))
        jacobians = np.array([np.column_stack([old, placed]) for old in equation.coefficients.T])
        covariance = jacobians @ self.covariance @ jacobians.mT
        return self.slope * equation.coefficients + placed @ self.changes, covariance


@dataclass(frozen=True)
class _Regression:
    """A multinomial regression whose parameters are the slope less 1, then each score's changes."""

    old: Floats
    design: Floats
    y: Ints
    weights: Floats
    frees_slope: bool

    def discounted(self, unit: Ints) -> "_Regression":
        """Scale the weights for their being unequal, and for a patient's rows being alike."""
        risks = self.fit().risks
        residuals = (np.arange(risks.shape[1]) == self.y[:, None]) - risks
        weights = effective_weights(self.weights, self.weights * residuals.T, unit)
        return replace(self, weights=weights)

    def fit(
        self, term_precision: Floats | None = None, near: _Posterior | None = None
    ) -> _Posterior:
        """Find the mode by Newton's method, given each score's prior precision of the terms."""
        scores, width = self.old.shape[1], self.design.shape[1]
        indices = 1 + np.arange(scores * width).reshape(scores, width)
        prior = np.eye(1 + indices.size) / _INTERCEPT_DEVIATION**2
        prior[0, 0] = 1 / SLOPE_DEVIATION**2
        if term_precision is not None:
            for terms, precision in zip(indices[:, 1:], term_precision, strict=True):
                prior[np.ix_(terms, terms)] = precision

        parts = [self._part(rows) for rows in slices(len(self.y), _BLOCK_ROWS)]

        def derivatives(x: Floats) -> Derivatives:
            found = thread_map(lambda part: part._derivatives(x, indices), parts)
            own = Derivatives(prior @ x, prior, float(x @ prior @ x / 2))
            return Derivatives._make(map(sum, zip(own, *found, strict=True)))

        start = np.append(near.slope - 1, near.changes.T) if near else np.zeros(len(prior))
        mode = minimize(derivatives, start)
        blocks = [np.append(0, block) for block in indices]
        covariance = np.linalg.inv([mode.hessian[np.ix_(block, block)] for block in blocks])
        if not self.frees_slope:
            covariance[:, 0, 0] = 0
        slope, risks = float(1 + mode.x[0]), np.exp(self._log_risks(mode.x))
        return _Posterior(slope, mode.x[indices].T, covariance, risks, mode.log_evidence(prior))

    def _part(self, rows: slice) -> "_Regression":
        arrays = self.old[rows], self.design[rows], self.y[rows], self.weights[rows]
        return _Regression(*arrays, self.frees_slope)

    def _log_risks(self, x: Floats) -> Floats:
        changes = x[1:].reshape(self.old.shape[1], -1).T
        # In this order of memory, sums over the classes are quick.
        scores = np.asfortranarray(by_class((1 + x[0]) * self.old + self.design @ changes))
        scores -= scores.max(axis=1, keepdims=True)
        return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))

    def _derivatives(self, x: Floats, indices: Ints) -> Derivatives:
        """Return minus the log likelihood, with its gradient and the information."""
        log_risks = self._log_risks(x)
        risks, loss = np.exp(log_risks), -self.weights @ log_risks[np.arange(len(self.y)), self.y]
        residuals = (np.arange(risks.shape[1]) == self.y[:, None]) - risks
        risks, residuals = risks[:, -len(indices) :], residuals[:, -len(indices) :]
        weighted = self.design.T * self.weights
        size = 1 + indices.size
        gradient, information = np.zeros(size), np.zeros((size, size))
        gradient[indices] = (weighted @ residuals).T
        for j, k in combinations_with_replacement(range(len(indices)), 2):
            block = (weighted * (risks[:, j] * ((j == k) - risks[:, k]))) @ self.design
            information[np.ix_(indices[j], indices[k])] = block
            information[np.ix_(indices[k], indices[j])] = block
        if self.frees_slope:
            moved = risks * (self.old - (risks * self.old).sum(axis=1, keepdims=True))
            gradient[0] = (self.weights @ (residuals * self.old)).sum()
            information[0, 0] = (self.weights @ (moved * self.old)).sum()
            information[0, indices] = information[indices, 0] = (weighted @ moved).T
        return Derivatives(-gradient, information, float(loss))


def _recalibrated(equation: Equation, fit: _Posterior, design: Floats, weights: Floats) -> Equation:
    """Give an equation its new level and slope, and the uncertainty of both cohorts.

    The fit, of covariance V, takes over the part of the old error that it could see, and leaves
    (I - V X'WX) of it. So no patient's interval is as narrow as the new cohort alone would make it.
    """
    coefficients, learned = fit.applied_to(equation)
    widened = equation.recalibrated(fit.slope, np.zeros(fit.risks.shape[1]))
    risks = fit.risks.T[-len(learned) :]
    information = np.array([(design.T * (weights * p * (1 - p))) @ design for p in risks])
    left = np.eye(design.shape[1]) - learned @ information
    covariance = learned + left @ widened.covariance @ left.mT
    return replace(widened, coefficients=coefficients, covariance=covariance)


def term_priors(equation: Equation, terms: Floats) -> list[Floats]:
    """Return, for each heterogeneity, each score's precision of the changes to some terms."""
    # A rare level has a tiny standard deviation, which would free its coefficient altogether.
    scale = np.maximum(2 * terms.std(axis=0), np.ptp(terms, axis=0) / 2)
    spread = np.diag(np.where(np.ptp(terms, axis=0) > 0, scale, 1.0) ** -2)
    old = equation.covariance[:, 1:, 1:]
    return [np.linalg.inv(old + amount**2 * spread) for amount in HETEROGENEITIES]


def _refitted(equation: Equation, regression: _Regression) -> tuple[Equation, _Posterior]:
    """Return the mean and covariance over the heterogeneities, and the likeliest one's fit."""
    priors = term_priors(equation, regression.design[:, 1:])
    with serial_blas:
        first = regression.fit(priors[0])
        fits = [first, *thread_map(partial(regression.fit, near=first), priors[1:])]
    shares = SOFTMAX(np.array([[fit.evidence for fit in fits]]))[0]
    means, within = map(np.array, zip(*(fit.applied_to(equation) for fit in fits), strict=True))
    mean = np.tensordot(shares, means, 1)
    between = np.einsum("h,his,hjs->sij", shares, means - mean, means - mean)
    likeliest = fits[int(shares.argmax())]
    widened = equation.recalibrated(likeliest.slope, np.zeros(likeliest.risks.shape[1]))
    covariance = np.tensordot(shares, within, 1) + between
    return replace(widened, coefficients=mean, covariance=covariance), likeliest

"""Maximum likelihood for any regression, with Firth's penalty and the sandwich variance.

References
----------
Firth (1993), Bias reduction of maximum likelihood estimates, Biometrika 80:27-38.
Liang and Zeger (1986), Longitudinal data analysis using generalized linear models, Biometrika
73:13-22.
"""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy import optimize

from evenfold._core.newton import Derivatives, minimize
from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats, Ints

BLOCK_ROWS = 16_384  # Of a long design, which is read so many at a time.
_TOLERANCE = 1e-7  # Twice the rise in the log likelihood that is left.
# Where the likelihood has a maximum, the step that would follow the last is next to nothing. Where
# it rises for ever, each step still moves some row's score by about 1, or has gone so far that the
# variance is rounding error.
_DIVERGING_STEP = 0.1
_DIVERGED_VARIANCE = 1e10
# A longer step can land where the information is 0, from which there is no way back.
_LONGEST_FIRTH_STEP = 5.0
_SHORTEST_FIRTH_STEP = 1e-4
_FIRTH_NEWTON_STEPS = 15
_ALIASED = 1e-9  # The share of a column's variance that the columns before it leave unexplained.


class LogLikelihood(Protocol):
    """A regression of some response on a design, which has no column for an intercept."""

    @property
    def design(self) -> Floats:
        """The terms: (rows, terms)."""

    @property
    def slopes(self) -> Ints:
        """The place among the parameters of each term's coefficient: (scores, terms)."""

    def start(self) -> Floats:
        """Return the parameters that fit best when every slope is 0."""

    def derivatives(self, parameters: Floats) -> Derivatives:
        """Return minus the log likelihood, with its gradient and the information."""

    def firth_gradient(self, parameters: Floats, covariance: Floats) -> Floats:
        """Return the gradient of half the log determinant of the information, given its inverse."""

    def firth_information(self, parameters: Floats, information: Floats) -> Floats:
        """Return the information to go with Firth's estimate, given the plain one."""

    def score_residuals(self, parameters: Floats) -> Floats:
        """Return each row's part of the gradient of the log likelihood: (rows, parameters)."""


class MaximumLikelihood(NamedTuple):
    """The parameters, and the inverse of their information."""

    parameters: Floats
    covariance: Floats


def maximize(
    likelihood: LogLikelihood, start: Floats | None = None, *, firth: bool = False
) -> MaximumLikelihood | None:
    """Find the maximum, or return None if there is none, as when a term separates the outcomes.

    With Firth's penalty there is one, unless some terms are aliased. Each term should be near 0 for
    a typical row, and vary by about 1.
    """
    start = likelihood.start() if start is None else start
    try:
        with np.errstate(all="ignore"):  # A step so long that it overflows is halved.
            found = (_firth if firth else _plain)(likelihood, start)
    except np.linalg.LinAlgError:
        return None
    if found is None:
        return None
    variances = np.diag(found.covariance)
    return found if ((variances > 0) & (variances < _DIVERGED_VARIANCE)).all() else None


def _plain(likelihood: LogLikelihood, start: Floats) -> MaximumLikelihood | None:
    found = minimize(likelihood.derivatives, start, tolerance=_TOLERANCE)
    moves = likelihood.design @ found.step[likelihood.slopes].T
    if not found.converged or np.abs(moves).max() > _DIVERGING_STEP:
        return None
    return MaximumLikelihood(found.x + found.step, np.asarray(np.linalg.inv(found.hessian)))


def _firth(likelihood: LogLikelihood, start: Floats) -> MaximumLikelihood | None:
    """Take Newton steps, with the information for the Hessian, and then if need be those of BFGS.

    Where a few rows have a leverage near 1, the penalty curves as much as the likelihood does, and
    the first kind go to and fro.
    """
    found = minimize(
        partial(_penalised, likelihood),
        start,
        length=lambda _, step: np.abs(step).max() / _LONGEST_FIRTH_STEP,
        tolerance=_SHORTEST_FIRTH_STEP / _LONGEST_FIRTH_STEP,
        max_steps=_FIRTH_NEWTON_STEPS,
    )
    parameters, information = found.x, found.hessian
    if not found.converged:
        root = np.linalg.cholesky(np.linalg.inv(information))

        def whitened(move: Floats) -> tuple[float, Floats]:
            there = _penalised(likelihood, found.x + root @ move)
            return there.loss, there.gradient @ root

        options = {"gtol": np.sqrt(_TOLERANCE)}
        rest = optimize.minimize(whitened, 0 * start, method="BFGS", jac=True, options=options)
        if not rest.success:
            return None
        parameters = found.x + root @ rest.x
        information = likelihood.derivatives(parameters).hessian
    information = likelihood.firth_information(parameters, information)
    return MaximumLikelihood(parameters, np.asarray(np.linalg.inv(information)))


def _penalised(likelihood: LogLikelihood, parameters: Floats) -> Derivatives:
    gradient, information, loss = likelihood.derivatives(parameters)
    sign, log_determinant = np.linalg.slogdet(information)
    if not sign > 0:
        return Derivatives(gradient, information, np.inf)
    penalty = likelihood.firth_gradient(parameters, np.asarray(np.linalg.inv(information)))
    return Derivatives(gradient - penalty, information, loss - log_determinant / 2)


def sandwich(likelihood: LogLikelihood, fit: MaximumLikelihood, clusters: Ints) -> Floats:
    """Return the covariance that allows for rows in clusters, and for sampling weights."""
    residuals = likelihood.score_residuals(fit.parameters)
    totals = np.array([np.bincount(clusters, column) for column in residuals.T])
    influence = fit.covariance @ totals
    return np.asarray(influence @ influence.T)


def aliased(design: Floats) -> Bools:
    """Tell which columns are a constant plus a combination of those before them.

    Examples
    --------
    >>> aliased(np.array([[1.0, 5, 3, 0], [2, 5, 5, 1], [3, 5, 7, 0], [4, 5, 9, 0]]))
    array([False,  True,  True, False])
    """
    # From the first row, so that a constant column is exactly 0.
    parts = [design[start:stop] for start, stop in spans(len(design), BLOCK_ROWS)]
    mean = sum((part - design[0]).sum(axis=0) for part in parts) / len(design)
    left = np.asarray(sum(own.T @ own for own in (part - design[0] - mean for part in parts)))
    least = _ALIASED * np.diag(left)
    found = np.zeros(len(left), dtype=bool)
    for column in range(len(left)):
        if left[column, column] <= least[column]:
            found[column] = True
        else:
            left -= np.outer(left[column], left[column] / left[column, column])
    return found

"""A Gaussian for each score's coefficients, which stands in for their posterior.

The likelihood is replaced by a quadratic, from its derivatives averaged over the current Gaussian.
The prior is replaced by a Gaussian site for each coefficient, chosen by expectation propagation so
that the coefficient has the mean and variance that the true prior would give it. Nothing is drawn
at random, and only the quadratic reads the rows.

References
----------
Opper and Archambeau (2009). The variational Gaussian approximation revisited. Neural Computation.
Minka (2001). Expectation propagation for approximate Bayesian inference. UAI.
"""

import numpy as np

from evenfold._core.typing import Floats
from evenfold.learners.additive.design import Design
from evenfold.learners.additive.likelihood import Likelihood
from evenfold.learners.additive.shrinkage import Shrinkage

INTERCEPT_PRECISION = 0.01
_FIRST_PRECISION = 25.0
# A site keeps this part of the precision that its coefficient's size implies. With none, collinear
# columns would hand an effect back and forth for ever.
_LEAST = 0.5
_MOST_PRECISION = 1e7

_ROUNDS = 12
_SITE_UPDATES = 2
_STEP, _SITE_STEP = 0.7, 0.6  # The part of each update that is taken.
_LONGEST_MOVE = 3.0  # Of any score in one round.
_SETTLED = 0.01  # The root mean square move at which to stop.
_SMALL_MATRIX = 32


class Posterior:
    """The approximation, which starts with every coefficient but the intercepts at 0.

    Attributes
    ----------
    design : Design
    mean : array of shape (scores, coefficients)
    root : array of shape (scores, coefficients, coefficients)
        The covariance is `root.T @ root`.
    information : array of the same shape
        The curvature of the log likelihood.
    """

    def __init__(self, design: Design, intercepts: Floats) -> None:
        self.mean = intercepts[:, None]
        self.root = self.information = np.zeros((len(intercepts), 1, 1))
        self._precision = np.full_like(self.mean, INTERCEPT_PRECISION)
        self._shift = self._pull = self._precision * self.mean
        self.widen(design)

    def widen(self, design: Design) -> None:
        """Move to a design that has more columns at its end."""
        more = (0, design.width - self.mean.shape[1])
        self.design = design
        self.mean, self._shift = (np.pad(a, [(0, 0), more]) for a in (self.mean, self._shift))
        self._precision = np.pad(self._precision, [(0, 0), more], constant_values=_FIRST_PRECISION)
        self.root = np.pad(self.root, [(0, 0), more, more])

    def scores(self) -> tuple[Floats, Floats]:
        """Return the mean and the variance of each score of each row: (scores, rows)."""
        variances = [self.design.variances(root.T @ root) for root in self.root]
        return self.design.scores(self.mean), np.array(variances)

    def refine(self, likelihood: Likelihood, prior: Shrinkage) -> None:
        """Update the quadratic and the sites in turn, until the scores settle."""
        for done in range(_ROUNDS):
            mean, variance = self.scores()
            gradient, curvature = likelihood.derivatives(mean, variance)
            information = np.array([self.design.gram(weights) for weights in curvature])
            pull = self.design.totals(gradient + curvature * mean)
            if done:
                information += (1 - _STEP) * (self.information - information)
                pull += (1 - _STEP) * (self._pull - pull)
            self.information, self._pull, before = information, pull, self.mean
            self._solve()
            for _ in range(_SITE_UPDATES):
                self._match(prior)
                self._solve()
            # A quadratic is not to be trusted far from where it was made.
            moves = self.design.scores(self.mean - before)
            longest = np.abs(moves).max(axis=1, keepdims=True)
            self.mean = before + (self.mean - before) / np.maximum(longest / _LONGEST_MOVE, 1)
            if done and np.vdot(curvature, moves**2) < _SETTLED**2 * curvature.sum():
                break

    def _solve(self) -> None:
        precision, diagonal = self.information.copy(), np.arange(self.design.width)
        precision[:, diagonal, diagonal] += self._precision
        self.root = _inverse_root(precision)
        whitened = self.root @ (self._pull + self._shift)[:, :, None]
        self.mean = (whitened.mT @ self.root)[:, 0]

    def _match(self, prior: Shrinkage) -> None:
        mean, variance = self.mean[:, 1:], np.einsum("oij,oij->oj", self.root, self.root)[:, 1:]
        precision = np.maximum(1 / variance - self._precision[:, 1:], 1e-9)
        pull = mean / variance - self._shift[:, 1:]
        wanted_mean, wanted_variance = prior.moments(precision, pull)
        mean = mean + _SITE_STEP * (wanted_mean - mean)
        variance = variance + _SITE_STEP * (wanted_variance - variance)
        site = np.clip(1 / variance - precision, _LEAST / (mean**2 + variance), _MOST_PRECISION)
        self._precision[:, 1:], self._shift[:, 1:] = site, mean * (site + precision) - pull


def _inverse_root(matrices: Floats) -> Floats:
    """Return the inverses of the Cholesky factors, by halves.

    That leaves the work to matrix products. NumPy has no triangular solver; SciPy's hold the GIL.
    """
    if matrices.shape[-1] <= _SMALL_MATRIX:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrices)), np.float64)
    half = matrices.shape[-1] // 2
    root = np.zeros_like(matrices)
    root[:, :half, :half] = top = _inverse_root(matrices[:, :half, :half])
    below = matrices[:, half:, :half] @ top.mT
    root[:, half:, half:] = bottom = _inverse_root(matrices[:, half:, half:] - below @ below.mT)
    root[:, half:, :half] = -(bottom @ (below @ top))
    return root

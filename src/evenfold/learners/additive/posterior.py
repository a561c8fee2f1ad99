"""A Gaussian for each score's coefficients, which stands in for their posterior.

The likelihood is replaced by a quadratic, from its derivatives averaged over the current Gaussian
(Opper 2009). The prior is replaced by a Gaussian site for each coefficient, chosen by expectation
propagation (Minka 2001) so that the coefficient has the mean and variance that the true prior would
give it. Nothing is drawn at random, and only the quadratic reads the rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from evenfold._core.typing import Floats
from evenfold.learners.additive.design import DesignMatrix
from evenfold.learners.additive.likelihood import Likelihood
from evenfold.learners.additive.shrinkage import Shrinkage
from evenfold.learners.additive.terms import Block

INTERCEPT_PRECISION = 0.01
_FIRST_PRECISION = 25.0
# A site keeps this part of the precision that its coefficient's size implies. With none, collinear
# columns would hand an effect back and forth for ever.
_LEAST_PRECISION_SHARE = 0.5
_MOST_PRECISION = 1e7

_ROUNDS = 16
_STEP, _SITE_STEP = 0.7, 0.7  # The part of each update that is taken.
_LONGEST_MOVE = 3.0  # Of any score in one round.
_TOLERANCE = 0.02  # The root mean square move at which to stop.
_SHARE_OF_ERROR = 0.1  # Or this share of a score's standard error, if that is less.
_STALE = 0.2  # The move after which the curvature is out of date.

_SMALL_MATRIX = 80


class Quadratic(NamedTuple):
    """A log likelihood's `gradient` and `information` in the coefficients, for each score."""

    gradient: Floats
    information: Floats

    @classmethod
    def of(cls, design: DesignMatrix, gradient: Floats, curvature: Floats) -> "Quadratic":
        """Add up the derivatives of a design's rows."""
        return cls(design.totals(gradient), np.array([design.gram(own) for own in curvature]))

    def among(self, kept: list[int]) -> "Quadratic":
        """Return that of some coefficients, with the others held where they are."""
        return Quadratic(self.gradient[:, kept], self.information[:, kept][:, :, kept])

    def evidence_after(self, fitted: int) -> tuple[Floats, Floats]:
        """Return each later coefficient's information and score, adjusted for the first so many."""
        first, across = self.information[:, :fitted, :fitted], self.information[:, :fitted, fitted:]
        slopes = np.asarray(np.linalg.solve(first + np.eye(fitted), across), np.float64)
        left = np.diagonal(self.information, 0, 1, 2)[:, fitted:] - (across * slopes).sum(axis=1)
        adjustment = _times(slopes.mT, self.gradient[:, :fitted])
        return np.maximum(left, 0), self.gradient[:, fitted:] - adjustment


class _Unseen(NamedTuple):
    """What a whole table has beyond its pilot rows."""

    excess: Quadratic  # About coefficients of 0.
    # The table's information is `enlargement` of the pilot's, in the frame that whitens the latter.
    enlargement: Floats

    @classmethod
    def of(cls, own: Quadratic, whole: Quadratic, mean: Floats, profiled: bool) -> "_Unseen":
        both = np.array([whole.information, own.information])
        if profiled:  # The baseline takes up any shift of all the scores.
            both -= both[..., :1] * both[..., :1, :] / both[..., :1, :1].clip(min=1e-100)
        excess, root = both[0] - both[1], _inverse_root(_ridged(own.information))
        gradient = whole.gradient - own.gradient + _times(excess, mean)
        return cls(Quadratic(gradient, excess), root @ whole.information @ root.mT)

    def information(self, own: Floats) -> Floats:
        """Carry the pilot's over to the table. Adding the excess could make it indefinite."""
        factor = np.linalg.cholesky(_ridged(own))
        return np.asarray(factor @ self.enlargement @ factor.mT)


class Posterior:
    """The approximation, which starts with every coefficient but the intercepts at 0.

    Attributes
    ----------
    blocks, sizes, design
        The terms' blocks, the number of coefficients of each, and the matrix of their columns.
    mean : array of shape (scores, coefficients)
    root : array of shape (scores, coefficients, coefficients)
        The covariance is `root.T @ root`.
    information : array of the same shape
        The curvature of the log likelihood.
    """

    def __init__(self, blocks: list[Block], intercepts: Floats, rows: int) -> None:
        self.mean = intercepts[:, None]
        self.root = self.information = np.zeros((len(intercepts), 1, 1))
        self._precision = np.full_like(self.mean, INTERCEPT_PRECISION)
        self._shift = self._score_statistic = self._precision * self.mean
        self._used_variance = np.zeros((len(intercepts), rows))
        self._variance: Floats | None = self._used_variance
        self._unseen: _Unseen | None = None
        self.widen(blocks)

    def widen(self, blocks: list[Block]) -> None:
        """Move to a list of blocks that has more at its end. It must then be refined."""
        self._variance = self.scores()[1] if self._variance is None else self._variance
        self.blocks, self.sizes = blocks, np.array([len(block.means) for block in blocks])
        self.design = DesignMatrix(self._variance.shape[1], [block.columns for block in blocks])
        more = np.zeros((len(self.mean), self.design.width - self.mean.shape[1]))
        self.mean, self._shift = (np.hstack([a, more]) for a in (self.mean, self._shift))
        self._precision = np.hstack([self._precision, more + _FIRST_PRECISION])

    def scores(self) -> tuple[Floats, Floats]:
        """Return the mean and the variance of each score of each row: (scores, rows)."""
        if self._variance is None:
            self._variance = np.array([self.design.variances(root) for root in self.root])
        return self.design.scores(self.mean), self._variance

    def stand_for(self, likelihood: Likelihood, whole: Quadratic) -> None:
        """Let its rows stand for a whole table, given that table's quadratic at the present mean.

        From now on their likelihood supplies only what the quadratic lacks. It must be refined.
        """
        mean = self.design.scores(self.mean)
        own = Quadratic.of(self.design, *likelihood.derivatives(mean, np.zeros_like(mean)))
        self._unseen = _Unseen.of(own, whole, self.mean, likelihood.is_profiled)
        self.information = whole.information
        self._factorise()
        self._used_variance = self.scores()[1]

    def refine(self, likelihood: Likelihood, prior: Shrinkage) -> None:
        """Update the quadratic and the sites in turn, until the scores settle.

        The gradient is worked out in every round. The variances and the curvature cost the square
        of the width for each row, so on a large table they wait until the scores have moved.
        """
        mean, drift = self.design.scores(self.mean), 0.0 if self._unseen else np.inf
        for iteration in range(_ROUNDS):
            is_due = drift > _STALE or not self.design.is_large
            if is_due:
                self._used_variance, drift = self.scores()[1], 0.0
            gradient, curvature = likelihood.derivatives(mean, self._used_variance)
            before, gram = self.mean, self._gram(curvature) if is_due else self.information
            score_statistic = self.design.totals(gradient) + _times(gram, before)
            if self._unseen:
                excess = self._unseen.excess
                score_statistic += excess.gradient - _times(excess.information, before)
            if iteration:
                self._score_statistic += _STEP * (score_statistic - self._score_statistic)
                if is_due:
                    self.information = gram + (1 - _STEP) * (self.information - gram)
            else:
                self._score_statistic, self.information = score_statistic, gram
                self._solve()
            self._update_sites(prior)
            self._solve()
            # A quadratic is not to be trusted far from where it was made.
            moves = self.design.scores(self.mean - before)
            shortening = np.maximum(np.abs(moves).max(axis=1, keepdims=True) / _LONGEST_MOVE, 1)
            self.mean, mean = before + (self.mean - before) / shortening, mean + moves / shortening
            total = max(curvature.sum(), 1e-100)  # A cause with no events has none.
            moved = np.sqrt(np.vdot(curvature, moves**2) / total)
            # A pilot says little of a rare level, which may have far to go after all else.
            rare = np.abs(moves).max() if self._unseen else 0.0
            drift += max(moved, rare)
            error = np.sqrt(self.mean.size / total)
            if iteration and max(moved, rare) < _TOLERANCE and moved < _SHARE_OF_ERROR * error:
                break

    def finish(self, likelihood: Likelihood) -> None:
        """Bring a large table's curvature up to date, since the intervals will rest on it."""
        if self.design.is_large and not self._unseen:
            mean = self.design.scores(self.mean)
            self.information = self._gram(likelihood.derivatives(mean, self._used_variance)[1])
            self._factorise()

    def _gram(self, curvature: Floats) -> Floats:
        own = np.array([self.design.gram(weights) for weights in curvature])
        return self._unseen.information(own) if self._unseen else own

    def _factorise(self) -> None:
        precision, diagonal = self.information.copy(), np.arange(self.design.width)
        precision[:, diagonal, diagonal] += self._precision
        self.root, self._variance = _inverse_root(precision), None

    def _solve(self) -> None:
        self._factorise()
        whitened = self.root @ (self._score_statistic + self._shift)[:, :, None]
        self.mean = (whitened.mT @ self.root)[:, 0]

    def _update_sites(self, prior: Shrinkage) -> None:
        """Divide each site out, and match the moments that the prior gives what is left."""
        mean, variance = self.mean[:, 1:], np.einsum("oij,oij->oj", self.root, self.root)[:, 1:]
        precision = np.maximum(1 / variance - self._precision[:, 1:], 1e-9)
        score_statistic = mean / variance - self._shift[:, 1:]
        wanted_mean, wanted_variance = prior.moments(precision, score_statistic)
        mean = mean + _SITE_STEP * (wanted_mean - mean)
        variance = variance + _SITE_STEP * (wanted_variance - variance)
        least = _LEAST_PRECISION_SHARE / (mean**2 + variance)
        site = np.clip(1 / variance - precision, least, _MOST_PRECISION)
        self._precision[:, 1:] = site
        self._shift[:, 1:] = mean * (site + precision) - score_statistic


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[:, :, None])[:, :, 0])


def _ridged(matrices: Floats) -> Floats:
    """Make them definite: a category's levels add up to the intercept."""
    return np.asarray(matrices + np.eye(matrices.shape[-1]))


def _inverse_root(matrices: Floats) -> Floats:
    """Return the inverses of the Cholesky factors, by halves.

    That leaves the work to matrix products. SciPy's own inverse would hold the GIL throughout.
    """
    if matrices.shape[-1] <= _SMALL_MATRIX:
        return np.array([dtrtri(root, lower=True)[0] for root in np.linalg.cholesky(matrices)])
    half = matrices.shape[-1] // 2
    root = np.zeros_like(matrices)
    root[:, :half, :half] = top = _inverse_root(matrices[:, :half, :half])
    below = matrices[:, half:, :half] @ top.mT
    root[:, half:, half:] = bottom = _inverse_root(matrices[:, half:, half:] - below @ below.mT)
    root[:, half:, :half] = -(bottom @ (below @ top))
    return root

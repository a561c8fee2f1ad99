"""How well some scores fit the outcomes."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np
from scipy.special import expit, softmax

from evenfold._core.newton import Derivatives, minimize
from evenfold._core.odds import logit
from evenfold._core.threads import spans
from evenfold._core.typing import Floats, Ints
from evenfold.stats.regression import recalibration_derivatives

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
NODE_WEIGHTS /= NODE_WEIGHTS.sum()
DAMPING = 0.01  # Added to a Hessian, so that a slope or an offset that has no effect stays put.
_BLOCK_CELLS = 2048


class Likelihood(Protocol):
    """An outcome for each row, explained by one or more scores. Arrays are (scores, rows)."""

    is_profiled: ClassVar[bool]  # Whether constants of its own do the work of the intercepts.

    @property
    def weights(self) -> Floats:
        """Each row's."""

    def take(self, rows: Ints, times: Floats | float = 1.0) -> Self:
        """Return that of some rows, each of which may count several times."""

    def start(self) -> Floats:
        """Return the intercepts of the null model, which has no predictors."""

    def derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the log likelihood's gradient and curvature, averaged over normal scores."""

    def attenuation(self, mean: Floats, variance: Floats) -> tuple[float, Floats]:
        """Return the slope and offsets that turn posterior mean scores into mean predictions."""


@dataclass(frozen=True)
class Multinomial:
    """Classes: one score for two, the log odds of the second; otherwise a score for each."""

    is_profiled: ClassVar[bool] = False
    events: Floats
    weights: Floats

    @classmethod
    def of(cls, y: Ints, classes: int, weights: Floats) -> "Multinomial":
        """Make it from each row's class, numbered from 0."""
        scored = np.arange(1 if classes == 2 else 0, classes)
        return cls((y == scored[:, None]).astype(np.float64), weights)

    def take(self, rows: Ints, times: Floats | float = 1.0) -> "Multinomial":
        """Return that of some rows, each of which may count several times."""
        return Multinomial(self.events[:, rows], self.weights[rows] * times)

    def start(self) -> Floats:
        """Return the scores that give each class its prevalence."""
        counts = self.events @ self.weights + 0.01
        if len(counts) == 1:
            return np.asarray(np.log(counts / (self.weights.sum() + 0.02 - counts)))
        return np.asarray(np.log(counts) - np.log(counts).mean())

    def derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the gradient, and the diagonal of the curvature."""
        risks, curvature = _averages(mean, variance)
        return self.weights * (self.events - risks), self.weights * curvature

    def attenuation(self, mean: Floats, variance: Floats) -> tuple[float, Floats]:
        """Return the slope and offsets that turn posterior mean scores into mean risks."""
        return self.recalibration(mean, _averages(mean, variance)[0])

    def recalibration(self, scores: Floats, wanted: Floats) -> tuple[float, Floats]:
        """Regress the `wanted` risks on scores, and return the one slope and the offsets."""
        centre = scores @ self.weights / self.weights.sum()
        deviations = scores - centre[:, None]
        farthest = np.abs(deviations).max()

        def derivatives(x: Floats) -> Derivatives:
            risks = to_risks(x[0] * deviations + x[1:, None])
            gradient, hessian = recalibration_derivatives(deviations, risks, wanted, self.weights)
            return Derivatives(gradient, hessian + DAMPING * np.eye(len(x)))

        def length(_: Floats, step: Floats) -> float:
            return float(max(abs(step[0]) * farthest / 2, np.abs(step[1:]).max()))

        start = np.append(1.0, centre)
        found = minimize(derivatives, start, length=length, tolerance=0.02, max_steps=20)
        x = found.x + found.step
        return float(x[0]), x[1:] - x[0] * centre


def null_derivatives(likelihood: Likelihood, rows: int) -> tuple[Floats, Floats]:
    """Return the gradient and the curvature under the null model, which has no predictors."""
    scores = np.repeat(likelihood.start()[:, None], rows, axis=1)
    return likelihood.derivatives(scores, np.zeros_like(scores))


def to_risks(scores: Floats) -> Floats:
    """Return the risk of each class that has a score."""
    return np.asarray(expit(scores) if len(scores) == 1 else softmax(scores, axis=0))


def _averages(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Return the mean of each risk, and of risk x (1 - risk), by Gauss-Hermite quadrature."""
    log_odds = logit(to_risks(mean), 1e-15) if len(mean) > 1 else mean
    centre, spread = log_odds.ravel() / 2, np.sqrt(variance).ravel() / 2
    moments = np.empty((2, mean.size))
    for start, stop in spans(mean.size, _BLOCK_CELLS):
        signed = np.tanh(centre[start:stop] + NODES[:, None] * spread[start:stop])  # 2 x risk - 1.
        moments[:, start:stop] = NODE_WEIGHTS @ (1 + signed) / 2, NODE_WEIGHTS @ (1 - signed**2) / 4
    first, second = moments.reshape(2, *mean.shape)
    return first / first.sum(axis=0) if len(mean) > 1 else first, second

"""Ordered classes, explained by one score: the log odds of any stage against the one below.

Stage k has a risk in proportion to exp(constant[k] + k x score). That is the adjacent-categories
model. Unlike proportional odds it is a multinomial equation, and stays one when it is recalibrated.

References
----------
Agresti (2010). Analysis of Ordinal Categorical Data, 2nd edition, chapter 4.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from evenfold._core.typing import Floats, Ints
from evenfold.learners.additive.likelihood import NODE_WEIGHTS, NODES
from evenfold.model.equation import Equation

_NEWTON_STEPS = 30
_SETTLED = 1e-4
_LONGEST_STEP = 2.0


@dataclass(frozen=True)
class AdjacentStages:
    """The likelihood of the score, with the constants always at their best for it."""

    y: Ints
    stages: int
    weights: Floats

    def start(self) -> Floats:
        """Return 0, since the constants give each stage its prevalence."""
        return np.zeros(1)

    def derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the observed less the expected stage, and the stage's variance."""
        risks, steps = self._averaged(mean, variance), np.arange(self.stages)
        expected = steps @ risks
        spread = NODE_WEIGHTS @ (steps**2 @ risks - expected**2)
        residuals = self.y - NODE_WEIGHTS @ expected
        return self.weights * residuals[None], self.weights * np.maximum(spread, 0)[None]

    def flattening(self, mean: Floats, variance: Floats) -> tuple[float, Floats]:
        """Return the slope with which mean scores give the average risks' trend."""
        steps, score = np.arange(self.stages), mean[0] - np.average(mean[0], weights=self.weights)
        wanted, slope = NODE_WEIGHTS @ (steps @ self._averaged(mean, variance)), 1.0
        for _ in range(_NEWTON_STEPS):
            risks = self._fitted(slope * score[None], np.ones(1))[1][0]
            expected = steps @ risks
            curvature = (self.weights * (steps**2 @ risks - expected**2)) @ score**2
            step = (self.weights * (wanted - expected)) @ score / (curvature + 0.01)
            slope += float(np.clip(step, -0.2, 0.2))
            if abs(step) < 10 * _SETTLED:
                break
        return slope, np.zeros(1)

    def by_stage(self, equation: Equation, values: Floats) -> Equation:
        """Turn the equation of the score into that of the stages."""
        constants = self._fitted(equation.scores(values).T, np.ones(1))[0]
        coefficients = equation.coefficients * np.arange(self.stages)
        coefficients[0] += constants - constants[0]
        shared = equation.covariance[0].copy()
        shared[0, 0] += equation.omitted_variance[0]
        return replace(
            equation,
            coefficients=coefficients,
            covariance=np.zeros((self.stages, *shared.shape)),
            omitted_variance=1 / (self._counts + 0.5),
            step_covariance=shared,
        )

    @property
    def _counts(self) -> Floats:
        return np.asarray(np.bincount(self.y, self.weights, self.stages), np.float64)

    def _averaged(self, mean: Floats, variance: Floats) -> Floats:
        return self._fitted(mean + NODES[:, None] * np.sqrt(variance), NODE_WEIGHTS)[1]

    def _fitted(self, scores: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Return the constants that match the stages' totals, and risks: (nodes, stages, rows)."""
        steps, counts = np.arange(self.stages), self._counts + 1e-6
        constants = np.log(counts) - steps * np.average(shares @ scores, weights=self.weights)
        trend = steps[:, None] * scores[:, None, :]
        for _ in range(_NEWTON_STEPS):
            risks = softmax(trend + constants[:, None], axis=1)
            weighted = risks * (shares[:, None, None] * self.weights)
            totals = weighted.sum(axis=(0, 2))
            curvature = np.diag(totals + 1e-3) - (weighted @ risks.mT).sum(axis=0)
            step = np.linalg.solve(curvature, counts - totals)
            step -= step.mean()
            if (length := np.abs(step).max()) < _SETTLED:
                break
            constants += step / max(length / _LONGEST_STEP, 1)
        return constants, risks

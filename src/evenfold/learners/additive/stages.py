"""Ordered classes, explained by one score: the log odds of any stage against the one below.

Stage k has a risk in proportion to exp(constant[k] + k x score). That is the adjacent-categories
model. Unlike proportional odds it is a multinomial equation, and stays one when it is recalibrated.

References
----------
Agresti (2010). Analysis of Ordinal Categorical Data, 2nd edition, chapter 4.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from evenfold._core.newton import Derivatives, minimize
from evenfold._core.typing import Floats, Ints
from evenfold.learners.additive.likelihood import DAMPING, NODE_WEIGHTS, NODES
from evenfold.model.equation import Equation

_newton = partial(minimize, max_steps=30)


@dataclass(frozen=True)
class AdjacentStages:
    """The profile likelihood of the score: the stages' constants are maximised out.

    `events` has each row's share in each stage: (stages, rows).
    """

    is_profiled: ClassVar[bool] = True
    events: Floats
    weights: Floats

    @classmethod
    def of(cls, y: Ints, stages: int, weights: Floats) -> "AdjacentStages":
        """Make it from each row's stage, numbered from 0."""
        return cls((y == np.arange(stages)[:, None]).astype(np.float64), weights)

    @property
    def stages(self) -> int:
        """How many there are."""
        return len(self.events)

    def take(self, rows: Ints, times: Floats | float = 1.0) -> "AdjacentStages":
        """Return that of some rows, each of which may count several times."""
        return AdjacentStages(self.events[:, rows], self.weights[rows] * times)

    def start(self) -> Floats:
        """Return 0, since the constants give each stage its prevalence."""
        return np.zeros(1)

    def derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the observed less the expected stage, and the stage's variance."""
        risks, steps = self._averaged(mean, variance), np.arange(self.stages)
        expected = steps @ risks
        spread = NODE_WEIGHTS @ (steps**2 @ risks - expected**2)
        residuals = steps @ self.events - NODE_WEIGHTS @ expected
        return self.weights * residuals[None], self.weights * np.maximum(spread, 0)[None]

    def attenuation(self, mean: Floats, variance: Floats) -> tuple[float, Floats]:
        """Return the slope that turns posterior mean scores into posterior mean stages."""
        steps, score = np.arange(self.stages), mean[0] - np.average(mean[0], weights=self.weights)
        wanted = NODE_WEIGHTS @ (steps @ self._averaged(mean, variance))

        def derivatives(slope: Floats) -> Derivatives:
            risks = self._fitted(slope * score[None], np.ones(1))[1][0]
            expected = steps @ risks
            gradient = (self.weights * (expected - wanted)) @ score
            curvature = (self.weights * (steps**2 @ risks - expected**2)) @ score**2
            return Derivatives(np.array([gradient]), np.array([[curvature + DAMPING]]))

        found = _newton(derivatives, np.ones(1), length=lambda _, s: 5 * abs(s[0]), tolerance=5e-3)
        return (found.x + found.step).item(), np.zeros(1)

    def by_stage(self, equation: Equation, scores: Floats) -> Equation:
        """Turn the equation of the score into that of the stages, given the rows' scores."""
        constants = self._fitted(scores, np.ones(1))[0]
        coefficients = equation.coefficients * np.arange(self.stages)
        coefficients[0] += constants - constants[0]
        shared = equation.covariance[0].copy()
        shared[0, 0] += equation.omitted_variance[0]
        return replace(
            equation,
            coefficients=coefficients,
            covariance=np.zeros((self.stages, *shared.shape)),
            omitted_variance=1 / (self.events @ self.weights + 0.5),
            step_covariance=shared,
        )

    def _averaged(self, mean: Floats, variance: Floats) -> Floats:
        return self._fitted(mean + NODES[:, None] * np.sqrt(variance), NODE_WEIGHTS)[1]

    def _fitted(self, scores: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Return the constants that match the stages' totals, and risks: (nodes, stages, rows)."""
        steps = np.arange(self.stages)
        counts = self.events @ self.weights + 1e-6
        start = np.log(counts) - steps * np.average(shares @ scores, weights=self.weights)
        first_risks = softmax(steps[:, None] * scores[:, None, :] + start[:, None], axis=1)

        def risks_after(shift: Floats) -> Floats:
            odds = first_risks * np.exp(shift)[:, None]
            return np.asarray(odds / odds.sum(axis=1, keepdims=True))

        def derivatives(shift: Floats) -> Derivatives:
            risks = risks_after(shift)
            weighted = risks * (shares[:, None, None] * self.weights)
            totals = weighted.sum(axis=(0, 2))
            hessian = np.diag(totals + 1e-3) - (weighted @ risks.mT).sum(axis=0)
            # Centred, since a shift of all the constants together changes no risk.
            return Derivatives(totals - counts - np.mean(totals - counts), hessian)

        found = _newton(derivatives, 0 * start, length=lambda _, s: max(abs(s)) / 2, tolerance=5e-5)
        return start + found.x, risks_after(found.x)

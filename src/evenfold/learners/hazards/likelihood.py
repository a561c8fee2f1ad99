"""The likelihood of one cause's hazard, with its baseline in each period profiled out.

    hazard[j, i] = baseline[j] x exp(multiplier[j] x score[i])

That is a Poisson regression of the events on the exposure, and as the periods grow short it becomes
Cox's partial likelihood.

References
----------
Holford (1980), The analysis of rates and of survivorship using log-linear models, Biometrics
36:299-305.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from evenfold._core.typing import Floats, Ints
from evenfold.model.hazards import LARGEST_SCORE

_LARGEST_VARIANCE = 4.0  # Beyond it, the mean of a log-normal is all in a tail that no data reach.


@dataclass(frozen=True)
class PiecewiseExponential:
    """`events` and `exposure` have shape (periods, rows), and `multiplier` one for each period."""

    is_profiled: ClassVar[bool] = True
    events: Floats
    exposure: Floats
    multiplier: Floats
    weights: Floats

    def weighted(self, weights: Floats) -> "PiecewiseExponential":
        """Return it with other weights."""
        return replace(self, weights=weights)

    def take(self, rows: Ints, times: Floats | float = 1.0) -> "PiecewiseExponential":
        """Return that of some rows, each of which may count several times."""
        events, exposure = self.events[:, rows], self.exposure[:, rows]
        return replace(self, events=events, exposure=exposure, weights=self.weights[rows] * times)

    def start(self) -> Floats:
        """Return 0, since the baseline does an intercept's work."""
        return np.zeros(1)

    def derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the curvature, averaged over normal scores."""
        exposure = self.scaled(mean, variance)
        expected = exposure * self.baseline(exposure)[:, None]
        gradient = self.weights * (self.multiplier @ (self.events - expected))
        curvature = self.weights * (self.multiplier**2 @ expected)
        return gradient[None], curvature[None]

    def attenuation(self, mean: Floats, variance: Floats) -> tuple[float, Floats]:
        """Leave the scores as they are: the baseline is fitted to them afterwards."""
        return 1.0, np.zeros(1)

    def scaled(self, mean: Floats, variance: Floats | float = 0.0) -> Floats:
        """Return the exposure times each row's mean relative hazard."""
        multiplier = self.multiplier[:, None] if np.ptp(self.multiplier) else self.multiplier[0]
        logs = multiplier * mean + multiplier**2 * np.minimum(variance, _LARGEST_VARIANCE) / 2
        return np.asarray(self.exposure * np.exp(logs.clip(-LARGEST_SCORE, LARGEST_SCORE)))

    def baseline(self, scaled: Floats) -> Floats:
        """Return the baseline hazard of each period, given some `scaled` exposure."""
        return np.asarray(self.events @ self.weights / np.maximum(scaled @ self.weights, 1e-300))

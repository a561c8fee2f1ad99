"""A random-effects summary of one estimate from each of several sites.

Site i has the estimate y[i], which is normal about the mean with the variance v[i] + tau². Tau² is
found by restricted maximum likelihood. The mean's interval is Hartung and Knapp's, but never with a
smaller standard error than the usual one. The prediction interval uses t on k - 2 degrees of
freedom.

References
----------
Debray et al. (2017), A guide to systematic review and meta-analysis of prediction model
performance, BMJ 356:i6460. Higgins, Thompson and Spiegelhalter (2009), J R Stat Soc A 172:137-159.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from evenfold._core.typing import Floats


class Pooled(NamedTuple):
    """The mean and its 95% limits, the limits for a new site (NaN with two sites), and tau²."""

    value: float
    low: float
    high: float
    prediction_low: float
    prediction_high: float
    between_variance: float


def random_effects(estimates: Floats, variances: Floats) -> Pooled:
    """Pool two or more estimates."""
    sites = len(estimates)

    def fit(between: float) -> tuple[Floats, float, float]:
        weights = 1 / (variances + between)
        mean = float(np.average(estimates, weights=weights))
        return weights, mean, float(weights @ (estimates - mean) ** 2)

    def deviance(between: float) -> float:
        weights, _, residual = fit(between)
        return float(np.log(weights.sum()) - np.log(weights).sum() + residual)

    most = float(np.ptp(estimates) ** 2) + 1e-12
    found = minimize_scalar(deviance, bounds=(0, most), options={"xatol": 1e-9 * most})
    between = float(found.x)
    weights, mean, residual = fit(between)
    variance = max(residual / (sites - 1), 1) / weights.sum()
    margin = stdtrit(sites - 1, 0.975) * math.sqrt(variance)
    spread = stdtrit(sites - 2, 0.975) * math.sqrt(variance + between) if sites > 2 else math.nan
    return Pooled(mean, mean - margin, mean + margin, mean - spread, mean + spread, between)

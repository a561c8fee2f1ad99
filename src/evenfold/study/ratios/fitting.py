"""One regression, fitted to each completed table and pooled."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from evenfold._core.patients import distinct_patients
from evenfold._core.threads import thread_map, threads_for
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.stats.likelihood import aliased, maximize, sandwich
from evenfold.stats.pooling import PooledEstimate, pool
from evenfold.study.ratios.regressors import Regressor, count_terms
from evenfold.study.ratios.responses import Response

# With fewer, the sandwich is too small: it is scaled by n / (n - 1), and Student's t is used.
MANY_CLUSTERS = 50
# With fewer complete rows, terms may be aliased in them by chance.
_COMPLETE_ROWS_A_TERM = 10


class Estimation(StrEnum):
    """How a ratio was estimated, or why there is none."""

    PLAIN = "maximum likelihood"
    FIRTH = "Firth"
    FAILED = "not estimable"
    WITHHELD = "withheld"


class LogRatios(NamedTuple):
    """Log ratios and the half-widths of their intervals, each of shape (scores, terms)."""

    value: Floats
    margin: Floats
    estimation: Estimation


def log_ratios(
    response: Response, regressors: Sequence[Regressor], clusters: Ints | None
) -> LogRatios:
    """Fit by maximum likelihood, or by Firth's if any completed table has no maximum.

    An aliased term is left out, and is NaN. `clusters` number all the cohort's rows.
    """
    kept = ~_aliased(response, regressors)
    value, margin = np.full((2, len(response.outcomes), len(kept)), np.nan)
    own = None if clusters is None else clusters[response.rows]
    if own is None and response.is_weighted:  # Only the sandwich allows for weights.
        own = np.arange(len(response.rows))
    for estimation in (Estimation.PLAIN, Estimation.FIRTH) if kept.any() else ():
        found = _pooled(response, regressors, kept, own, firth=estimation is Estimation.FIRTH)
        if found is not None:
            value[:, kept], margin[:, kept] = found.value, found.margin
            return LogRatios(value, margin, estimation)
    return LogRatios(value, margin, Estimation.FAILED)


def _design(
    response: Response, regressors: Sequence[Regressor], imputation: int, kept: Bools
) -> Floats:
    """Return some terms of one completed table. Those of a long one are made in place."""
    design = np.empty((kept.sum(), len(response.rows)))
    firsts, places = [0, *accumulate(len(own.contrasts) for own in regressors)], kept.cumsum() - 1

    def fill(position: int) -> None:
        for at, term in enumerate(regressors[position].terms(imputation), firsts[position]):
            if kept[at]:
                design[places[at]] = term if len(term) == design.shape[1] else term[response.rows]

    thread_map(fill, range(len(regressors)), threads_for(len(response.rows)))
    return design.T


def _aliased(response: Response, regressors: Sequence[Regressor]) -> Bools:
    """Find the terms that repeat others. Imputed values would hide that, so complete rows count."""
    design = _design(response, regressors, 0, np.ones(count_terms(regressors), bool))
    found = aliased(design)
    complete = ~np.any([regressor.gaps for regressor in regressors], axis=0)[response.rows]
    if len(found) * _COMPLETE_ROWS_A_TERM <= complete.sum() < len(complete):
        design = design.T.compress(complete, axis=1).T
        found |= aliased(design) & (np.ptp(design, axis=0) > 0)
    return found


def _pooled(
    response: Response,
    regressors: Sequence[Regressor],
    kept: Bools,
    clusters: Ints | None,
    *,
    firth: bool,
) -> PooledEstimate | None:
    estimates, variances, start = [], [], None
    for imputation in range(max(len(regressor.imputed) for regressor in regressors)):
        likelihood = response.likelihood(_design(response, regressors, imputation, kept))
        fit = maximize(likelihood, start, firth=firth)
        if fit is None:
            return None
        variance = np.diag(fit.covariance)
        if clusters is not None:
            robust = np.diag(sandwich(likelihood, fit, clusters))
            # Separated rows have no residuals, so the sandwich would take them for certain.
            variance = np.maximum(robust, variance) if firth else robust
        estimates.append(fit.parameters[likelihood.slopes])
        variances.append(variance[likelihood.slopes])
        start = fit.parameters
        del likelihood  # Before the next design is made.

    degrees, scale, is_normal = max(response.observations - len(variance), 1), 1.0, True
    if clusters is not None:
        count = distinct_patients(clusters)
        degrees, is_normal = max(count - 1, 1), count >= MANY_CLUSTERS
        scale = 1.0 if is_normal else count / degrees
    if len(estimates) > 1:
        return pool(np.array(estimates), scale * np.array(variances), degrees)
    error = np.sqrt(scale * variances[0])
    return PooledEstimate(estimates[0], error, np.array(np.inf if is_normal else degrees))

"""Cox's proportional hazards regression, with Efron's or Breslow's handling of ties.

References
----------
Cox (1972), Regression models and life-tables, J R Stat Soc B 34:187-220.
Breslow (1974), Covariance analysis of censored survival data, Biometrics 30:89-99.
Efron (1977), The efficiency of Cox's likelihood function for censored data, JASA 72:557-565.
Lin and Wei (1989), The robust inference for the Cox proportional hazards model, JASA 84:1074-1078.
Heinze and Schemper (2001), A solution to the problem of monotone likelihood in Cox regression,
Biometrics 57:114-119.
"""

from typing import Literal, NamedTuple

import numpy as np

from evenfold._core.newton import Derivatives, minimize
from evenfold._core.threads import slices, thread_map
from evenfold._core.typing import Bools, Floats
from evenfold.stats.likelihood import BLOCK_ROWS

_CELLS_AT_ONCE = 1_000_000


class RiskSets:
    """The rows at risk at each event, sorted once for any number of regressions.

    By Efron's method, the k-th of d tied events (from 0) has 1 - k / d of each of them at risk, and
    their mean weight. Arrays have the rows, in `order`, or the events on their last axis.
    """

    def __init__(
        self,
        time: Floats,
        is_event: Bools,
        weights: Floats | None = None,
        *,
        ties: Literal["efron", "breslow"] = "efron",
    ) -> None:
        self.order = np.argsort(time, kind="stable")
        time = time[self.order]
        self.weights = np.ones(len(time)) if weights is None else weights[self.order]
        self.events = np.flatnonzero(is_event[self.order])
        self.times, self._first_tied, self._tie, tied = np.unique(
            time[self.events], return_index=True, return_inverse=True, return_counts=True
        )
        self.event_times = time[self.events]
        self._first_at_risk = np.searchsorted(time, self.times)
        self._times_reached = np.searchsorted(self.times, time, side="right")
        self._tied = tied[self._tie]
        rank = np.arange(len(self.events)) - self._first_tied[self._tie]
        self._gone = rank / self._tied * (ties == "efron")
        self.event_weights = self.mean_of_ties(self.weights[self.events])

    def total(self, by_row: Floats) -> Floats:
        """Sum over the rows at risk at each event."""
        by_time = np.add.reduceat(by_row, self._first_at_risk, axis=-1)
        totals = by_time[..., ::-1].cumsum(axis=-1)[..., ::-1][..., self._tie]
        if self._gone.any():
            totals -= self._gone * self._by_time(by_row[..., self.events])[..., self._tie]
        return np.asarray(totals)

    def accumulated(self, by_event: Floats) -> Floats:
        """Sum over the events at which each row is at risk."""
        so_far = np.zeros((*by_event.shape[:-1], len(self.times) + 1))
        so_far[..., 1:] = self.cumulative(by_event)
        totals = so_far[..., self._times_reached]
        if self._gone.any():
            totals[..., self.events] -= self._by_time(self._gone * by_event)[..., self._tie]
        return totals

    def cumulative(self, by_event: Floats) -> Floats:
        """Sum over the events up to each of `times`."""
        return np.asarray(self._by_time(by_event).cumsum(axis=-1))

    def mean_of_ties(self, by_event: Floats) -> Floats:
        """Average over the events that share each one's time."""
        return np.asarray(self._by_time(by_event)[..., self._tie] / self._tied)

    def _by_time(self, by_event: Floats) -> Floats:
        return np.asarray(np.add.reduceat(by_event, self._first_tied, axis=-1))


class _AtRisk(NamedTuple):
    """Each row's weighted relative hazard and expected events, and each event's risk set."""

    relative: Floats
    expected: Floats
    total: Floats
    hazard: Floats
    means: Floats


class LogBaseline(NamedTuple):
    """Its `gradient` in the parameters and, given those, its `variance` and rows' `influence`."""

    gradient: Floats
    variance: float
    influence: Floats


class PartialLikelihood:
    """A `LogLikelihood` whose parameters are the log hazard ratios."""

    def __init__(self, design: Floats, sets: RiskSets) -> None:
        self.design, self._sets = design, sets
        self.slopes = np.arange(design.shape[1])[None]
        self._columns = design.T.take(sets.order, axis=1)
        self._of_events = self._columns[:, sets.events] @ sets.weights[sets.events]

    def start(self) -> Floats:
        """Return no effects."""
        return np.zeros(len(self._columns))

    def derivatives(self, parameters: Floats) -> Derivatives:
        """Return minus the log likelihood, with its gradient and the information."""
        x, weights = self._columns, self._sets.event_weights
        _, expected, total, _, means = self._at_risk(parameters)
        parts = slices(len(expected), BLOCK_ROWS)
        products = sum(thread_map(lambda at: (x[:, at] * expected[at]) @ x[:, at].T, parts))
        return Derivatives(
            gradient=x @ expected - self._of_events,
            hessian=products - (means * weights) @ means.T,
            loss=float(weights @ np.log(total) - self._of_events @ parameters),
        )

    def firth_gradient(self, parameters: Floats, covariance: Floats) -> Floats:
        """Return the gradient of half the log determinant of the information, given its inverse.

        It is half the sum, over the risk sets, of the mean of (x - m) (x - m)' covariance (x - m),
        where m is their mean x. That is multiplied out, so that no sum is of three columns.
        """
        x, sets = self._columns, self._sets
        relative, expected, _, hazard, means = self._at_risk(parameters)
        squares, scaled = (x * (covariance @ x)).sum(axis=0), covariance @ means
        products = relative * (x * sets.accumulated(hazard * scaled)).sum(axis=0)
        of_means = 2 * sets.event_weights * (means * scaled).sum(axis=0)
        of_means -= hazard * sets.total(relative * squares)
        return np.asarray((x @ (expected * squares - 2 * products) + means @ of_means) / 2)

    def firth_information(self, parameters: Floats, information: Floats) -> Floats:
        """Return the plain one."""
        return information

    def score_residuals(self, parameters: Floats) -> Floats:
        """Return each row's part of the gradient of the log likelihood: (rows, parameters)."""
        x, sets, events = self._columns, self._sets, self._sets.events
        relative, expected, _, hazard, means = self._at_risk(parameters)
        residuals = relative * sets.accumulated(hazard * means) - expected * x
        residuals[:, events] += sets.weights[events] * (x[:, events] - sets.mean_of_ties(means))
        return np.asarray(residuals.T[np.argsort(sets.order)])

    def baseline(self, parameters: Floats) -> Floats:
        """Return the cumulative hazard, at each time of an event, of a row whose terms are 0."""
        return self._sets.cumulative(self._at_risk(parameters).hazard)

    def log_baseline(self, parameters: Floats, until: float) -> LogBaseline:
        """Return how sure the logarithm of the baseline's cumulative hazard is, up to a time."""
        sets, (relative, _, total, hazard, means) = self._sets, self._at_risk(parameters)
        shares = hazard * (sets.event_times <= until)
        shares /= max(shares.sum(), 1e-300)
        influence = -relative * sets.accumulated(shares / total)
        influence[sets.events] += sets.weights[sets.events] * sets.mean_of_ties(
            shares / sets.event_weights
        )
        variance = float(shares**2 @ (1 / sets.event_weights))
        return LogBaseline(-means @ shares, variance, influence[np.argsort(sets.order)])

    def _at_risk(self, parameters: Floats) -> _AtRisk:
        sets = self._sets
        relative = sets.weights * np.exp(parameters @ self._columns)
        total = sets.total(relative)
        # So many columns at a time that a long design is not copied.
        parts = np.array_split(self._columns, 1 + self._columns.size // _CELLS_AT_ONCE)
        means = np.vstack(thread_map(lambda some: sets.total(relative * some), parts)) / total
        hazard = sets.event_weights / total
        return _AtRisk(relative, relative * sets.accumulated(hazard), total, hazard, means)


class CoxFit(NamedTuple):
    """The log hazard ratios, their covariance, and the cumulative baseline hazard at `times`."""

    coefficients: Floats
    covariance: Floats
    times: Floats
    baseline: Floats

    def cumulative_hazard(self, until: Floats) -> Floats:
        """Return the baseline hazard summed up to some times, those included."""
        return np.asarray(np.append(0, self.baseline)[np.searchsorted(self.times, until, "right")])


def fit_cox(
    design: Floats,
    time: Floats,
    is_event: Bools,
    weights: Floats | None = None,
    *,
    ridge: float = 0.0,
) -> CoxFit:
    """Maximise Breslow's partial likelihood, less `ridge` / 2 times the squared coefficients."""
    sets = RiskSets(time, is_event, weights, ties="breslow")
    likelihood = PartialLikelihood(design, sets)

    def penalised(coefficients: Floats) -> Derivatives:
        gradient, information, loss = likelihood.derivatives(coefficients)
        return Derivatives(
            gradient=gradient + ridge * coefficients,
            hessian=information + ridge * np.eye(len(coefficients)),
            loss=loss + ridge * float(coefficients @ coefficients) / 2,
        )

    with np.errstate(all="ignore"):  # A step so long that it overflows is halved.
        found = minimize(penalised, likelihood.start())
    covariance = np.asarray(np.linalg.inv(found.hessian))
    return CoxFit(found.x, covariance, sets.times, likelihood.baseline(found.x))


def nelson_aalen(time: Floats, is_event: Bools) -> Floats:
    """Return the cohort's cumulative hazard at each row's own time."""
    return fit_cox(np.empty((len(time), 0)), time, is_event).cumulative_hazard(time)

"""Weights that let patients whose state at a horizon is known stand for those who were censored.

A row whose state became known at time t has the weight 1 / G(t-), where G is the chance of still
being followed. G is a reverse Kaplan-Meier curve within strata. With one stratum, the weighted
share of events is exactly Aalen and Johansen's estimate.

A score of some risks is unbiased if, within each stratum, censoring is independent of the outcome
and of those risks. So once the risks are known, the strata are of the risks, and of any column
that predicts both censoring and, beyond the risks, the outcome. Staggered entry thus gets the plain
weights, even if some column tells the years apart. Until the risks are known, as when a model is
chosen, the strata are of every column that predicts censoring, which serves any model.

No weight can help in a stratum where almost no one reaches the horizon. The only states known there
are events, so a score would reward a model for recognising that stratum. It is not scored. Its
patients still count in the observed risk, by Cox regression from the time of their censoring on.

References
----------
Gerds and Schumacher (2006), Consistent estimation of the expected Brier score in general survival
models with right-censored event times, Biometrical Journal 48:1029-1040.

Blanche, Dartigues and Jacqmin-Gadda (2013), Review and comparison of ROC curve estimators for a
time-dependent outcome with marker-dependent censoring, Biometrical Journal 55:687-704.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.outcomes.censoring_tree import CensoringTree
from evenfold.outcomes.incidence import LifeTable, competing_risks

if TYPE_CHECKING:
    from evenfold.stats.cox import CoxFit

CENSORED = -1
# A stratum is not scored if it has less chance than this of being followed, and few who were.
_LEAST_CHANCE = 0.05
# A term bears on the outcome if its log hazard ratio, for each standard deviation, is significant
# at 1% and over 0.1. Ignoring a smaller one moves a risk by a few parts in a hundred.
_LEAST_Z, _LEAST_LOG_RATIO = 2.576, 0.1
# The plain observed risk, which anyone can reproduce, stands if adjusting moves it less than both.
_TOLERATED_DIFFERENCE, _TOLERATED_SHARE = 0.005, 0.05
_RIDGE = 0.25  # Keeps a cause with very few events finite.
_LEAST_RISK = 1e-6
_STEPS = 40  # Of time, over which a censored row is carried on.


class Covariates(NamedTuple):
    """Encoded columns that might predict censoring, with the `levels` of each category."""

    names: tuple[str, ...]
    values: Floats
    levels: Mapping[str, tuple[str, ...]]


class Strata(NamedTuple):
    """The groups within which censoring is taken to be independent.

    Attributes
    ----------
    number : array
        Each row's stratum, or -1 if that is not scored.
    tables : list of LifeTable
    predictive : tuple of str
        The columns that predict censoring.
    columns, by_risk
        Those of them that the strata are of, and whether they are of the predicted risk.
    """

    number: Ints
    tables: list[LifeTable]
    predictive: tuple[str, ...]
    columns: tuple[str, ...]
    by_risk: bool

    @property
    def are_plain(self) -> bool:
        """Whether they are of nothing, so that the weights use no column and no risk."""
        return not (self.columns or self.by_risk)


@dataclass(frozen=True)
class Censoring:
    """The follow-up of a whole table, and the `rows` of it from which alone censoring is learned.

    A row may be listed several times, and still counts once. `cause` is the state in which each
    row of the table ended, or `CENSORED`. `risks` has a column for each model to be scored, and
    `sampling` has any sampling weights of `rows`.
    """

    time: Floats
    cause: Ints
    horizon: float
    covariates: Covariates
    rows: Ints
    risks: Floats | None = None
    sampling: Floats | None = None

    def take(self, rows: Bools | Ints) -> "Censoring":
        """Return the censoring of some of the rows, to be learned afresh."""
        sampling = None if self.sampling is None else self.sampling[rows]
        return replace(self, rows=self.rows[rows], sampling=sampling)

    def for_scoring(self, risks: list[Floats]) -> "Censoring":
        """Return the censoring by which to score some models, given their risks for `rows`."""
        tests = np.maximum(np.bincount(self.rows, minlength=len(self.time)), 1)
        means = [np.bincount(self.rows, own, len(self.time)) / tests for own in risks]
        return replace(self, risks=np.reshape(means, (len(risks), len(self.time))).T)

    @cached_property
    def strata(self) -> Strata:
        """The strata."""
        own, names = self._distinct, self.covariates.names
        tree, offered = self._by_columns, list(range(len(names)))
        predictive = tuple(names[at] for at in tree.used)
        if predictive and own.risks is not None:
            offered = self._informative_beyond_risks
            tree = self._tree(offered, own.risks)
        columns = tuple(names[offered[at]] for at in tree.used if at < len(offered))
        by_risk = len(columns) < len(tree.used)
        usable = [leaf for leaf in tree.leaves if self._is_followed(leaf[1], _LEAST_CHANCE)]
        if not usable:
            whole, columns, by_risk = LifeTable.of(own.time, own.known, own.weights), (), False
            usable = [(np.arange(len(own.time)), whole)] if self._is_followed(whole, 0) else []
        number = np.full(len(own.time), -1)
        for stratum, (rows, _) in enumerate(usable):
            number[rows] = stratum
        tables = [table for _, table in usable]
        return Strata(number[own.place], tables, predictive, columns, by_risk)

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight, with any for sampling. It is 0 if it was censored too soon."""
        own, weights = self._distinct, np.zeros(len(self.rows))
        time, known = own.time[own.place], own.known[own.place]
        for stratum, table in enumerate(self.strata.tables):
            inside = known & (self.strata.number == stratum)
            weights[inside] = 1 / table.followed(time[inside])
        return weights * self._sampling

    @property
    def _sampling(self) -> Floats:
        return np.ones(len(self.rows)) if self.sampling is None else self.sampling

    @property
    def is_followed(self) -> bool:
        """Whether the weights rest on more than a few rows that happened to last."""
        tables = self.strata.tables
        return bool(tables) and all(self._is_followed(table, _LEAST_CHANCE) for table in tables)

    @cached_property
    def has_plain_incidence(self) -> bool:
        """Whether the observed risk is Aalen and Johansen's, with no allowance for any column."""
        strata = self.strata
        if strata.are_plain:
            return True
        if (strata.number < 0).any() and not self._informative([]):
            return True
        horizon = np.array([self.horizon])
        for cause in self._distinct.causes:
            plain = self._plain_incidence(cause, horizon)[0]
            moved = abs(self._adjusted_incidence(cause, horizon)[0] - plain)
            if not moved <= min(_TOLERATED_DIFFERENCE, _TOLERATED_SHARE * plain):
                return False
        return True

    def incidence(self, cause: int, by: Floats) -> Floats:
        """Return the risk of a cause in all the rows by some times, up to the horizon."""
        estimator = self._plain_incidence if self.has_plain_incidence else self._adjusted_incidence
        return estimator(cause, by)

    def _plain_incidence(self, cause: int, by: Floats) -> Floats:
        ended = self.cause[self.rows]
        table = LifeTable.of(self.time[self.rows], ended != CENSORED, self.sampling)
        return table.incidence(ended == cause, by)

    def _adjusted_incidence(self, cause: int, by: Floats) -> Floats:
        time, ended = self.time[self.rows], self.cause[self.rows]
        unscored = self.strata.number < 0
        counts = np.where(unscored, self._sampling, self.weights) * (ended == cause)
        events = np.array([counts @ (time <= each) for each in by])
        lost = self._distinct.place[unscored & (ended == CENSORED) & (time < self.horizon)]
        if len(lost) and cause in self._distinct.causes:
            events += self._events_after_censoring(lost, cause, by)
        return np.asarray(events / self._sampling.sum())

    @cached_property
    def _distinct(self) -> "_Rows":
        rows, first, place = np.unique(self.rows, return_index=True, return_inverse=True)
        time = np.minimum(self.time[rows], self.horizon)
        cause = np.where(self.time[rows] <= self.horizon, self.cause[rows], CENSORED)
        known = (cause != CENSORED) | (time == self.horizon)
        risks = None if self.risks is None else self.risks[rows]
        return _Rows(rows, place, time, cause, known, self._sampling[first], risks)

    @cached_property
    def _by_columns(self) -> CensoringTree:
        rows = len(self._distinct.rows)
        return self._tree(list(range(len(self.covariates.names))), np.empty((rows, 0)))

    def _tree(self, columns: list[int], risks: Floats) -> CensoringTree:
        own, (names, values, levels) = self._distinct, self.covariates
        is_category = [names[at] in levels for at in columns] + [False] * risks.shape[1]
        offered = values.take(own.rows, axis=0)
        if len(columns) < len(names) or risks.size:
            offered = np.hstack([offered[:, columns], risks])
        return CensoringTree(own.time, own.known, own.weights, offered, np.array(is_category, bool))

    @property
    def _risk_terms(self) -> list[Floats]:
        """The log hazard that each model's risks imply."""
        risks = self._distinct.risks
        held = () if risks is None else risks.T.clip(_LEAST_RISK, 1 - _LEAST_RISK)
        return [np.log(-np.log1p(-risk)) for risk in held if np.ptp(risk) > 0]

    def _regressions(self, terms: list[Floats]) -> tuple[Floats, list["CoxFit"]]:
        """Return some terms as a design, and each cause's regression on it up to the horizon."""
        from evenfold.stats.cox import fit_cox  # Slow to load, and predicting never needs it.

        own = self._distinct
        design = _standardised(terms, len(own.time))
        events = (own.cause == k for k in own.causes)
        return design, [fit_cox(design, own.time, e, own.weights, ridge=_RIDGE) for e in events]

    def _informative(self, given: list[Floats]) -> list[int]:
        """Return the columns that predict censoring, and by a score test some cause too."""
        from evenfold.stats.regression import effective_weights

        own, tree, found = self._distinct, self._by_columns, set()
        design, fits = self._regressions(given)
        allowed_for = np.column_stack([np.ones(len(design)), design])
        for cause, fit in zip(own.causes, fits, strict=True):
            expected = np.exp(design @ fit.coefficients) * fit.cumulative_hazard(own.time)
            residual = (own.cause == cause) - expected
            weights = effective_weights(own.weights, (own.weights * residual)[None])
            residual, expected = weights * residual, weights * expected
            root = np.sqrt(expected)[:, None]
            for column in tree.used:
                terms = _standardised(tree.terms(column), len(design))
                terms -= allowed_for @ np.linalg.lstsq(root * allowed_for, root * terms)[0]
                information = np.maximum(expected @ terms**2, 1e-9)
                least = np.maximum(_LEAST_Z * np.sqrt(information), _LEAST_LOG_RATIO * information)
                if (np.abs(residual @ terms) > least).any():
                    found.add(column)
        return sorted(found)

    @cached_property
    def _informative_beyond_risks(self) -> list[int]:
        return self._informative(self._risk_terms)

    @cached_property
    def _outcome_regressions(self) -> tuple[Floats, list["CoxFit"]]:
        """Those on the risks and the informative columns, which carry censored rows on."""
        terms = (self._by_columns.terms(column) for column in self._informative_beyond_risks)
        return self._regressions([*self._risk_terms, *chain.from_iterable(terms)])

    def _events_after_censoring(self, rows: Ints, cause: int, by: Floats) -> Floats:
        """Return the events of a cause that some censored rows are expected to have had."""
        own, (design, fits) = self._distinct, self._outcome_regressions
        ends, hazards = np.union1d(np.linspace(0, self.horizon, _STEPS + 1), by), []
        for fit in fits:
            passed = fit.cumulative_hazard(own.time[rows])[:, None]
            since = np.maximum(fit.cumulative_hazard(ends) - passed, 0)
            relative = np.exp(design[rows] @ fit.coefficients)
            hazards.append(relative[:, None] * np.diff(since, prepend=0))
        by_step = np.tensordot(own.weights[rows], competing_risks(np.stack(hazards, axis=2)), 1)
        totals = by_step[:, own.causes.index(cause)].cumsum()
        return np.asarray(totals[np.searchsorted(ends, by)])

    def _is_followed(self, table: LifeTable, least: float) -> bool:
        reached = np.count_nonzero(table.times[table.place] == self.horizon)
        return bool(
            table.followed(np.array(self.horizon)) > least or reached >= FEWEST_EVENTS_SCORED
        )


class _Rows(NamedTuple):
    """The distinct rows with their follow-up to the horizon, and each listed row's `place`."""

    rows: Ints
    place: Ints
    time: Floats
    cause: Ints
    known: Bools
    weights: Floats
    risks: Floats | None

    @property
    def causes(self) -> list[int]:
        """Those that some row has."""
        return list(np.unique(self.cause[self.cause != CENSORED]).tolist())


def _standardised(terms: list[Floats], rows: int) -> Floats:
    return np.reshape([(term - term.mean()) / term.std() for term in terms], (len(terms), rows)).T

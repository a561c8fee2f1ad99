"""Weights that let patients whose state at a horizon is known stand for those who were censored.

A row whose state became known at time t has the weight 1 / G(t-), where G is the chance of still
being followed. G is a reverse Kaplan-Meier curve within strata. The rows are split into those by a
tree of log-rank tests, for as long as some column clearly predicts censoring. With one stratum, the
weighted share of events is exactly Aalen and Johansen's estimate.

No weight can help where almost no one reaches the horizon, as among the last to enter a study. The
only states known there are events, so a score would reward a model for recognising late entrants.
Such a stratum is left out whole.

References
----------
Gerds and Schumacher (2006), Consistent estimation of the expected Brier score in general survival
models with right-censored event times, Biometrical Journal 48:1029-1040.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.outcomes.incidence import LifeTable

_BINS = 20
_ROWS_FOR_BINS = 2000
_FEWEST_ROWS = 30
_DEEPEST = 5
# The chance of any split when nothing predicts censoring, and of a column's being split again.
_LUCK, _LUCK_AGAIN = 0.01, 0.2
# A stratum is left out if it has less chance than this of being followed, and few who were.
_LEAST_CHANCE = 0.05


class Covariates(NamedTuple):
    """Encoded columns that might predict censoring."""

    names: tuple[str, ...]
    values: Floats
    is_category: Bools

    @classmethod
    def none(cls, rows: int) -> "Covariates":
        """Return no columns at all."""
        return cls((), np.empty((rows, 0)), np.empty(0, dtype=bool))


class Strata(NamedTuple):
    """Each row's stratum, or -1 if that is left out; each one's table; and the columns used."""

    number: Ints
    tables: list[LifeTable]
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Censoring:
    """The follow-up of a whole table, and the `rows` of it from which alone censoring is learned.

    A row may be listed several times, and still counts once.
    """

    time: Floats
    is_event: Bools
    horizon: float
    covariates: Covariates
    rows: Ints

    def take(self, rows: Bools | Ints) -> "Censoring":
        """Return the censoring of some of the rows, to be learned afresh."""
        return replace(self, rows=self.rows[rows])

    @cached_property
    def strata(self) -> Strata:
        """The groups within which censoring is taken to be independent of the outcome."""
        rows, back = np.unique(self.rows, return_inverse=True)
        time = np.minimum(self.time[rows], self.horizon)
        known = self.is_event[rows] | (time == self.horizon)
        tree = _Tree(time, known, self.covariates.values[rows], self.covariates.is_category)
        leaves = list(tree.leaves(np.arange(len(rows)), _DEEPEST))
        usable = [(own, table) for own, table in leaves if self._is_followed(table, _LEAST_CHANCE)]
        if not usable and self._is_followed(whole := LifeTable.of(time, known), 0):
            usable, tree.used = [(np.arange(len(rows)), whole)], []
        number = np.full(len(rows), -1)
        for stratum, (own, _) in enumerate(usable):
            number[own] = stratum
        columns = tuple(self.covariates.names[at] for at in tree.used)
        return Strata(number[back], [table for _, table in usable], columns)

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight, which is 0 if it was censored before the horizon."""
        time, weights = np.minimum(self.time[self.rows], self.horizon), np.zeros(len(self.rows))
        known = self.is_event[self.rows] | (time == self.horizon)
        for stratum, table in enumerate(self.strata.tables):
            own = known & (self.strata.number == stratum)
            weights[own] = 1 / table.followed(time[own])
        return weights

    def _is_followed(self, table: LifeTable, least: float) -> bool:
        reached = table.at_risk[table.times == self.horizon].sum()
        return bool(
            table.followed(np.array(self.horizon)) > least or reached >= FEWEST_EVENTS_SCORED
        )


class _Tree:
    """Splits rows by how soon they are censored. `used` lists the columns that it has split on."""

    def __init__(self, time: Floats, known: Bools, values: Floats, is_category: Bools) -> None:
        self._time, self._known = time, known
        self.used: list[int] = []
        self._bins = np.zeros((0, len(time)), np.uint8)
        if known.all() or len(time) < 2 * _FEWEST_ROWS:
            return
        censored, expected = ~known, self._expected(LifeTable.of(time, known))
        self._freedom = np.ones(values.shape[1])
        for at in np.flatnonzero(is_category):  # Levels are put in order of their censoring.
            codes = np.nan_to_num(values[:, at] + 1).astype(np.int64)
            rates = (np.bincount(codes, censored) + 1) / (np.bincount(codes, expected) + 1)
            values[:, at], self._freedom[at] = rates[codes], max(len(np.unique(codes)) - 1, 1)
        self._bins = _binned(values)

    def leaves(self, rows: Ints, depth: int) -> Iterator[tuple[Ints, LifeTable]]:
        """Yield the rows and the table of each stratum among some rows."""
        table = LifeTable.of(self._time[rows], self._known[rows])
        left = self._split(rows, table) if depth and len(self._bins) else None
        if left is None:
            yield rows, table
        else:
            yield from self.leaves(rows[left], depth - 1)
            yield from self.leaves(rows[~left], depth - 1)

    @staticmethod
    def _expected(table: LifeTable) -> Floats:
        return np.asarray(np.cumsum(table.censoring_hazard)[table.place])

    def _split(self, rows: Ints, table: LifeTable) -> Bools | None:
        """Find the cut with the largest log-rank statistic, if that is beyond luck."""
        bins, expected = self._bins[:, rows], self._expected(table)
        residual = ~self._known[rows] - expected
        cells = bins + (_BINS + 1) * np.arange(len(bins))[:, None]
        count, excess, exposure = (
            np.bincount(cells.ravel(), np.tile(part, len(bins)), len(bins) * (_BINS + 1))
            .reshape(len(bins), -1)
            .cumsum(axis=1)
            for part in (np.ones(len(rows)), residual, expected)
        )
        variance = exposure * (1 - exposure / max(expected.sum(), 1e-9))
        allowed = (np.minimum(count, len(rows) - count) >= _FEWEST_ROWS) & (variance > 1)
        statistic = np.where(allowed, excess**2 / np.maximum(variance, 1), 0)
        tries = np.where(self._freedom > 1, 1, np.maximum(allowed.sum(axis=1) / 2, 1))
        luck = np.full(len(bins), _LUCK / len(bins))
        luck[self.used] = _LUCK_AGAIN
        from scipy.special import chdtri  # Slow to load, and a table of classes never needs it.

        lead = statistic - chdtri(self._freedom, luck / tries)[:, None]
        column, cut = map(int, np.unravel_index(lead.argmax(), lead.shape))
        if lead[column, cut] <= 0:
            return None
        if column not in self.used:
            self.used.append(column)
        return np.asarray(bins[column] <= cut)


def _binned(values: Floats) -> Array:
    """Give each value its twentieth of its column, from 1, or 0 if missing: (columns, rows)."""
    ordered = np.sort(values[:: 1 + len(values) // _ROWS_FOR_BINS], axis=0)
    known = np.count_nonzero(ordered == ordered, axis=0)
    bins = (values == values).astype(np.uint8)
    for step in range(1, _BINS):
        bins += values > ordered[known * step // _BINS, np.arange(len(known))]
    return np.ascontiguousarray(bins.T)

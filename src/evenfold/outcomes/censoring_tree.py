"""Groups of rows that differ in how soon they are censored, found by a tree of log-rank tests."""

from collections.abc import Iterator

import numpy as np

from evenfold._core.threads import slices, thread_map
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.outcomes.incidence import LifeTable

_BINS = 20
_ROWS_FOR_BINS = 2000
_FEWEST_ROWS = 30
_CACHED_CELLS = 50_000
_DEEPEST = 5
_TAIL = 0.005
# The chance of any split when nothing predicts censoring, and of a column's being split again.
_ALPHA, _ALPHA_AGAIN = 0.01, 0.2


class CensoringTree:
    """Splits rows for as long as some column clearly predicts censoring.

    Attributes
    ----------
    leaves : list
        The rows and the life table of each group.
    used : list of int
        The columns that it has split on.
    """

    def __init__(
        self, time: Floats, known: Bools, weights: Floats, values: Floats, is_category: Bools
    ) -> None:
        self._time, self._known, self._weights = time, known, weights
        self.used: list[int] = []
        self._bins = np.zeros((0, len(time)), np.uint8)
        if values.size and not known.all() and len(time) >= 2 * _FEWEST_ROWS:
            self._freedom = np.ones(values.shape[1])
            for at in np.flatnonzero(is_category):  # Levels are put in order of their censoring.
                codes = np.nan_to_num(values[:, at] + 1).astype(np.int64)
                values[:, at] = np.log(self._relative_rates(codes))
                self._freedom[at] = max(len(np.unique(codes)) - 1, 1)
            self._bins = _binned(values)
        self.leaves = list(self._leaves(np.arange(len(time)), _DEEPEST))
        self._values = {column: values[:, column].copy() for column in self.used}
        del self._bins

    def terms(self, column: int) -> list[Floats]:
        """Return a used column as a regression takes it: within its usual range, and filled."""
        values = self._values[column]
        missing = np.isnan(values)
        low, middle, high = np.quantile(values[~missing], [_TAIL, 0.5, 1 - _TAIL])
        terms = np.where(missing, middle, values).clip(low, high), missing.astype(np.float64)
        return [term for term in terms if np.ptp(term) > 0]

    def _relative_rates(self, group: Ints) -> Floats:
        expected = _expected(LifeTable.of(self._time, self._known, self._weights))
        observed = np.bincount(group, self._weights * ~self._known)
        rates = (observed + 1) / (np.bincount(group, self._weights * expected) + 1)
        return np.asarray(rates[group])

    def _leaves(self, rows: Ints, depth: int) -> Iterator[tuple[Ints, LifeTable]]:
        table = LifeTable.of(self._time[rows], self._known[rows], self._weights[rows])
        left = self._split(rows, table) if depth and len(self._bins) else None
        if left is None:
            yield rows, table
        else:
            yield from self._leaves(rows[left], depth - 1)
            yield from self._leaves(rows[~left], depth - 1)

    def _split(self, rows: Ints, table: LifeTable) -> Bools | None:
        """Find the cut with the largest log-rank statistic, if that is significant."""
        bins, expected = self._bins.take(rows, axis=1), _expected(table)
        residual = table.weights * (~self._known[rows] - expected)
        expected *= table.weights**2  # It is now each residual's variance.
        sums = [
            [np.bincount(own, part, _BINS + 1) for part in (None, residual, expected)]
            for own in (column.astype(np.intp) for column in bins)
        ]
        count, excess, exposure = np.cumsum(sums, axis=2).swapaxes(0, 1)
        variance = exposure * (1 - exposure / max(expected.sum(), 1e-9))
        allowed = (np.minimum(count, len(rows) - count) >= _FEWEST_ROWS) & (variance > 1)
        statistic = np.where(allowed, excess**2 / np.maximum(variance, 1), 0)
        tries = np.where(self._freedom > 1, 1, np.maximum(allowed.sum(axis=1) / 2, 1))
        alpha = np.full(len(bins), _ALPHA / len(bins))
        alpha[self.used] = _ALPHA_AGAIN
        from scipy.special import chdtri  # Slow to load, and a table of classes never needs it.

        lead = statistic - chdtri(self._freedom, alpha / tries)[:, None]
        column, cut = map(int, np.unravel_index(lead.argmax(), lead.shape))
        if lead[column, cut] <= 0:
            return None
        if column not in self.used:
            self.used.append(column)
        return np.asarray(bins[column] <= cut)


def _expected(table: LifeTable) -> Floats:
    """Return each row's cumulative hazard of censoring, were that the same for all."""
    return np.asarray(np.cumsum(table.censoring_hazard)[table.place])


def _binned(values: Floats) -> Array:
    """Give each value its twentieth of its column, from 1, or 0 if missing: (columns, rows)."""
    ordered = np.sort(values[:: 1 + len(values) // _ROWS_FOR_BINS], axis=0)
    known = np.count_nonzero(ordered == ordered, axis=0)
    cuts = np.take_along_axis(ordered, np.outer(np.arange(1, _BINS), known) // _BINS, axis=0)

    def of_rows(rows: slice) -> Array:
        some = values[rows]
        return np.asarray((some == some) + (some > cuts[:, None]).sum(axis=0, dtype=np.uint8)).T

    return np.hstack(thread_map(of_rows, slices(len(values), 1 + _CACHED_CELLS // len(known))))

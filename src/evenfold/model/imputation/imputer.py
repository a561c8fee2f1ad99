"""Drawing a patient's missing values, given their others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats, Imputations, Ints
from evenfold.model.imputation.margins import Margins
from evenfold.model.imputation.normal import by_block, conditionals

_BLOCK_CELLS = 2_000_000  # Of all the imputations of the rows that are held at once.
_CACHED_CELLS = 40_000


class _Draws(NamedTuple):
    """The missing cells of some rows, and the `values` drawn for them: (imputations, cells)."""

    row: Ints
    column: Ints
    values: Floats


@dataclass(frozen=True)
class Imputer:
    """A Gaussian copula of the columns. Names and fields are those of the model file.

    In a block, let Q be the precision, m the missing columns, z[k] the scores of the known ones,
    and L the lower Cholesky factor of Q[m, m]. An imputation with the deviates e draws the scores
    -inverse(Q[m, m]) Q[m, k] z[k] + inverse(L') e[m].

    Attributes
    ----------
    margins : Margins
    blocks : array of shape (blocks, places)
        The columns of each block, and then -1 in any places that are left.
    precision : array of shape (blocks, places, places)
        The inverse of the covariance of each block's scores, whose mean is 0.
    deviates : array of shape (imputations, any)
        The standard normal deviates of each imputation. Column j takes those at j modulo the width.
    informative : tuple of int
        The columns in which being missing is a predictor. Their missing values stay missing.
    """

    margins: Margins
    blocks: Ints
    precision: Floats
    deviates: Floats
    informative: tuple[int, ...] = ()

    def is_imputed(self, values: Floats) -> Bools:
        """Tell which cells of some encoded rows it fills."""
        gaps = np.isnan(values)
        gaps[:, list(self.informative)] = False
        return gaps

    def filled(self, values: Floats, rng: np.random.Generator) -> Floats:
        """Return rows with each missing value drawn once at random, as learners are given them."""
        row, column, drawn = self._draw(values, rng)
        values = values.copy()
        values[row, column] = drawn[0]
        return values

    def by_column(self, values: Floats) -> Imputations:
        """Return every imputation of the missing cells alone."""
        row, column, drawn = self._draw(values)
        order = np.argsort(column, kind="stable")
        columns, starts = np.unique(column[order], return_index=True)
        parts = zip(columns.tolist(), np.split(order, starts[1:]), strict=False)
        return {own: (row[cells], drawn[:, cells]) for own, cells in parts}

    def imputations(self, values: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Yield some of the incomplete rows, and their copies: (imputations, rows, columns)."""
        for rows in self._incomplete(values):
            row, column, drawn = self._draw(values[rows])
            copies = np.tile(values[rows], (len(drawn), 1, 1))
            copies[:, row, column] = drawn
            yield rows, copies

    def mean_of(self, function: Callable[[Floats], Floats], values: Floats) -> Floats:
        """Average over the imputations a function that gives an array for each row."""
        is_complete = ~self.is_imputed(values).any(axis=1)
        if is_complete.all():
            return function(values)
        parts = [(rows, over(function, own).mean(axis=0)) for rows, own in self.imputations(values)]
        mean = np.empty((len(values), *parts[0][1].shape[1:]))
        for rows, part in parts:
            mean[rows] = part
        if is_complete.any():
            mean[is_complete] = function(values[is_complete])
        return mean

    def _incomplete(self, values: Floats) -> list[Ints]:
        """Return the rows that have a cell to fill, in groups whose copies fit in memory."""
        rows = np.flatnonzero(self.is_imputed(values).any(axis=1))
        size = 1 + _BLOCK_CELLS // (len(self.deviates) * values.shape[1])
        return [rows[start:stop] for start, stop in spans(len(rows), size)]

    def _draw(self, values: Floats, rng: np.random.Generator | None = None) -> _Draws:
        """Draw the missing cells for every imputation; or, given a generator, once at random."""
        count = len(self.deviates) if rng is None else 1
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, count)))]
        for rows in self._incomplete(values):
            scores = by_block(self.margins.to_scores(values[rows]), self.blocks)
            for row, block, places, mean, root in conditionals(scores, self.precision):
                columns = self.blocks[block[:, None], places]
                if rng is None:
                    deviates = self.deviates.T[columns % self.deviates.shape[1]]
                else:
                    deviates = rng.standard_normal((*columns.shape, 1))
                drawn = (mean[:, :, None] + root.mT @ deviates).reshape(-1, count)
                parts.append((rows[row].repeat(places.shape[1]), columns.ravel(), drawn))
        row, column, drawn = map(np.concatenate, zip(*parts, strict=True))
        kept = ~np.isin(column, self.informative)
        row, column, drawn = row[kept], column[kept], np.ascontiguousarray(drawn[kept].T)
        for start, stop in spans(len(column), _CACHED_CELLS // count):
            drawn[:, start:stop] = self.margins.to_values(drawn[:, start:stop], column[start:stop])
        return _Draws(row, column, drawn)


def over(function: Callable[[Floats], Floats], copies: Floats) -> Floats:
    """Apply a function of encoded rows to each copy of them, on the first axis."""
    found = function(copies.reshape(-1, copies.shape[-1]))
    return found.reshape(*copies.shape[:-1], *found.shape[1:])

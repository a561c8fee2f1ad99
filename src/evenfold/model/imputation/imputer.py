"""Drawing a patient's missing values, given their others."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from evenfold._core.threads import serial_blas, spans, thread_map, threads_for
from evenfold._core.typing import Bools, Floats, Imputations, Ints
from evenfold.model.imputation.margins import CACHED_CELLS, Margins
from evenfold.model.imputation.normal import by_block, conditionals
from evenfold.model.steps import Step, over

R = TypeVar("R")

_BLOCK_CELLS = 2_000_000  # Of all the imputations of the rows that are held at once.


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

    def filled(self, values: Floats, rng: np.random.Generator) -> tuple[Floats, Imputations]:
        """Return rows with each missing value drawn at random, and every imputation of those."""
        filled, gaps, groups = (
            np.empty_like(values, order="F"),
            self.is_imputed(values),
            self._incomplete(values),
        )
        for start, stop in spans(len(values), 1 + CACHED_CELLS // values.shape[1]):
            filled[start:stop] = values[start:stop]
        # The cells are kept column by column, and in a column, group by group.
        counts = np.reshape([gaps[rows].sum(axis=0) for rows in groups], (-1, gaps.shape[1]))
        totals = counts.sum(axis=0).astype(np.int64)
        firsts = totals.cumsum() - totals
        owners, every = (
            np.empty(totals.sum(), np.int64),
            np.empty((totals.sum(), len(self.deviates))),
        )

        def fill(group: tuple[Ints, Ints, np.random.Generator]) -> None:
            rows, before, own_rng = group
            row, column, drawn = self._draw(values[rows], own_rng)
            cells = before[column] + gaps[rows].cumsum(axis=0)[row, column] - 1
            owners[cells], every[cells] = rows[row], drawn[:-1].T
            filled[rows[row], column] = drawn[-1]

        generators = [rng, *rng.spawn(len(groups))]
        thread_map(
            fill, zip(groups, firsts + counts.cumsum(axis=0) - counts, generators, strict=False)
        )
        own = {int(c): slice(firsts[c], firsts[c] + totals[c]) for c in np.flatnonzero(totals)}
        return filled, {column: (owners[cells], every[cells].T) for column, cells in own.items()}

    def imputations(self, values: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Yield some of the incomplete rows, and their copies: (imputations, rows, columns)."""
        return ((rows, self._copies(values[rows])) for rows in self._incomplete(values))

    def map(self, function: Callable[[Ints, Floats], R], values: Floats) -> list[R]:
        """Call a function with each of those, on every core if the rows are many."""
        groups, threads = self._incomplete(values), threads_for(len(values))
        with nullcontext() if threads == 1 else serial_blas:
            return thread_map(lambda own: function(own, self._copies(values[own])), groups, threads)

    def mean_of(self, function: Step, values: Floats) -> Floats:
        """Average over the imputations a function that gives an array for each row."""
        is_complete = ~self.is_imputed(values).any(axis=1)
        if is_complete.all():
            return function(values)
        parts = self.map(lambda rows, own: (rows, over(function, own).mean(axis=0)), values)
        mean = np.empty((len(values), *parts[0][1].shape[1:]))
        for rows, part in parts:
            mean[rows] = part
        if is_complete.any():
            mean[is_complete] = function(values[is_complete])
        return mean

    def _copies(self, values: Floats) -> Floats:
        row, column, drawn = self._draw(values)
        copies = np.tile(values, (len(drawn), 1, 1))
        copies[:, row, column] = drawn
        return copies

    def _incomplete(self, values: Floats) -> list[Ints]:
        """Return the rows that have a cell to fill, in groups whose copies fit in memory."""
        rows = np.flatnonzero(self.is_imputed(values).any(axis=1))
        size = 1 + _BLOCK_CELLS // (len(self.deviates) * values.shape[1])
        return [rows[start:stop] for start, stop in spans(len(rows), size)]

    def _draw(self, values: Floats, rng: np.random.Generator | None = None) -> _Draws:
        """Draw some rows' missing cells for every imputation, and given a generator, at random."""
        count, parts = len(self.deviates) + (rng is not None), []
        scores = by_block(self.margins.to_scores(values), self.blocks)
        for row, block, places, mean, root in conditionals(scores, self.precision):
            columns = self.blocks[block[:, None], places]
            deviates = self.deviates.T[columns % self.deviates.shape[1]]
            if rng is not None:
                deviates = np.dstack([deviates, rng.standard_normal((*columns.shape, 1))])
            drawn = (mean[:, :, None] + root.mT @ deviates).reshape(-1, count)
            parts.append((row.repeat(places.shape[1]), columns.ravel(), drawn))
        row, column, drawn = map(np.concatenate, zip(*parts, strict=True))
        kept = ~np.isin(column, self.informative)
        row, column, drawn = row[kept], column[kept], np.ascontiguousarray(drawn[kept].T)
        for start, stop in spans(len(column), CACHED_CELLS // count):
            drawn[:, start:stop] = self.margins.to_values(drawn[:, start:stop], column[start:stop])
        return _Draws(row, column, drawn)

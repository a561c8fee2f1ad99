"""The rows that an equation is fitted to."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evenfold._core.threads import spans, thread_map
from evenfold._core.typing import Array, Bools, Floats, Imputations, Ints
from evenfold.learners.patients import Patients
from evenfold.model.equation import Equation, Term, TermKind
from evenfold.model.extent import Extent, extent_of

BLOCK_ROWS = 8192  # Of a long table, whose terms are evaluated for so many at a time.


@dataclass(frozen=True)
class TrainingTable:
    """Encoded training rows, whose they are, and the imputations of any cells that were filled."""

    values: Floats
    is_category: Bools
    patients: Patients
    imputed: Imputations = field(default_factory=dict)
    # Found on demand, since most columns of a wide table are never fitted.
    _extents: dict[int, Extent | None] = field(default_factory=dict)
    _paired: dict[Term, Floats] = field(default_factory=dict, init=False)

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of the weight."""
        return np.asarray(self.patients.weights / self.patients.weights.sum())

    def basis(self, term: Term) -> Floats:
        """Evaluate a term, with its mean over the imputations where a value was missing.

        That is regression calibration. One draw would be noise, and shrink the term towards 0; and
        a term of the mean draw could bend to tell the rows that lacked a value from the rest.
        """
        if term.kind is TermKind.PAIR:
            sides = (tuple((factor,) for factor in side) for side in zip(*term.basis, strict=True))
            first, second = (Term(TermKind.LINE, side) for side in sides)
            for side in {first, second} - self._paired.keys():
                self._paired[side] = self.basis(side)
            return self._paired[first] * self._paired[second]
        basis = term(self.values)
        if term.columns[0] in self.imputed:
            rows, drawn = self.imputed[term.columns[0]]
            basis[rows] = _of_draws(term, drawn).mean(axis=1).T
        return basis

    def scores(self, equation: Equation) -> Floats:
        """Return the scores of the rows as they were fitted: (scores, rows)."""
        if len(self.values) > BLOCK_ROWS:
            blocks = (np.arange(*span) for span in spans(len(self.values), BLOCK_ROWS))
            columns = equation.columns
            return np.hstack(thread_map(lambda b: self.take(b, columns).scores(equation), blocks))
        table = self.without_slips(equation.columns)
        scores = np.tile(equation.intercepts, (len(self.values), 1))
        for term, coefficients in equation.items():
            scores += table.basis(term) @ coefficients
        return scores.T

    def imputed_scores(self, equation: Equation, rows: Ints) -> Floats:
        """Return some rows' scores in each imputation: (imputations, rows, scores)."""
        count = max((len(drawn) for _, drawn in self.imputed.values()), default=1)
        some = self.take(rows, [])
        scores = np.tile(equation.scores(some.values), (count, 1, 1))
        for term, coefficients in equation.items():
            if term.kind is not TermKind.PAIR and term.columns[0] in some.imputed:
                own, drawn = some.imputed[term.columns[0]]
                changes = _of_draws(term, drawn) - term(some.values[own]).T[:, None]
                scores[:, own] += np.tensordot(changes, coefficients, (0, 0))
        return scores

    def take(self, rows: Ints, columns: list[int], times: Floats | None = None) -> "TrainingTable":
        """Return some rows, in which some columns keep the extent that they have in all."""
        imputed = {}
        for column, (_, drawn) in self.imputed.items():
            cells = self._cells[column][rows]
            imputed[column] = np.flatnonzero(cells >= 0), drawn.T[cells[cells >= 0]].T
        values, extents = self.values.T.take(rows, axis=1).T, {c: self.extent(c) for c in columns}
        patients = self.patients.take(rows, times)
        return TrainingTable(values, self.is_category, patients, imputed, extents)

    @cached_property
    def _cells(self) -> dict[int, Array]:
        """Each row's place among the imputed cells of each column, or -1."""
        cells = {column: np.full(len(self.values), -1, np.int32) for column in self.imputed}
        for column, (rows, _) in self.imputed.items():
            cells[column][rows] = np.arange(len(rows))
        return cells

    def with_columns(self, columns: Ints) -> "TrainingTable":
        """Return it with some of its columns."""
        places = enumerate(columns.tolist())
        imputed = {new: self.imputed[old] for new, old in places if old in self.imputed}
        values, is_category = self.values[:, columns], self.is_category[columns]
        return TrainingTable(values, is_category, self.patients, imputed)

    def extent(self, column: int) -> Extent | None:
        """Return the range of a column, if it is a measurement that enough patients have."""
        if self.is_category[column]:
            return None
        if column not in self._extents:
            x, patients = self.values[:, column], self.patients
            known = np.count_nonzero(~np.isnan(x))
            if patients.are_simple and patients.counts.max() == 1:
                self._extents[column] = extent_of(np.sort(x)[:known])
            else:
                order = np.argsort(x)[:known]
                patient = order if patients.groups is None else patients.groups[order]
                whose = None if patients.are_simple else patient
                self._extents[column] = extent_of(x[order], whose, patients.weights[order])
        return self._extents[column]

    def without_slips(self, columns: list[int]) -> "TrainingTable":
        """Put the median in the place of each slip in typing, in some columns.

        Held at a limit instead, a slip would count as the most extreme patient of all.
        """
        values = self.values
        for column in columns:
            extent = self.extent(column)
            if extent and extent.is_slip(values[:, column]).any():
                values = values.copy(order="F") if values is self.values else values
                values[extent.is_slip(values[:, column]), column] = extent.median
        return replace(self, values=values)


def _of_draws(term: Term, drawn: Floats) -> Floats:
    """Evaluate a term of one column at that column's draws: (functions, imputations, rows)."""
    alone = term.mapped(lambda factor: factor.reading({factor.column: 0}))
    return alone(drawn.reshape(-1, 1)).T.reshape(len(term.basis), *drawn.shape)

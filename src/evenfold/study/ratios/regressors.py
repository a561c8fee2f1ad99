"""Each predictor in a regression: a line per round unit, or levels against a reference."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.patients import count_patients, distinct_patients
from evenfold._core.rounding import roundest
from evenfold._core.schema import Column, Kind
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold._core.words import positional
from evenfold.cohort import Cohort
from evenfold.cohort.disclosure import withheld
from evenfold.study.assess.landmarks import common_values, known_values, mark, value_text

RARE_LEVELS = "rarer levels"
MOST_LEVELS = 20  # The rest are pooled, or one column of diagnoses would use up all the terms.


@dataclass(frozen=True)
class Regressor:
    """A predictor's cells, and the terms that are made of them.

    Attributes
    ----------
    name : str
    cells : array
        A measurement, or a place among `levels`. NaN is missing.
    contrasts : tuple of str
        What each term compares, in words.
    levels : tuple of str
        A category's, in words, with the reference first.
    origin, step : float
        A measurement's term is (cell - origin) / step.
    imputed : array of shape (imputations, missing cells)
    """

    name: str
    cells: Floats
    contrasts: tuple[str, ...]
    levels: tuple[str, ...] = ()
    origin: float = 0.0
    step: float = 1.0
    imputed: Floats = field(default_factory=lambda: np.empty((1, 0)))

    @cached_property
    def gaps(self) -> Bools:
        """Which cells are missing."""
        return np.asarray(np.isnan(self.cells))

    def terms(self, imputation: int) -> Array:
        """Return the terms in one completed table: (terms, rows)."""
        cells = self.cells
        if self.imputed.size:
            cells = cells.copy()
            cells[self.gaps] = self.imputed[imputation]
        if self.levels:
            return np.asarray(cells == np.arange(1, len(self.levels))[:, None])
        return (cells[None] - self.origin) / self.step

    def withheld_terms(self, rows: Ints, state: Ints, patient: Ints) -> Bools:
        """Tell which crude ratios would give back a small count of patients by level and state."""
        if not self.levels:
            return np.zeros(1, dtype=bool)
        known, states = ~self.gaps[rows], int(state.max()) + 1
        cell = self.cells[rows[known]].astype(np.int64) * states + state[known]
        counts = count_patients(cell, patient[rows[known]], len(self.levels) * states)
        hidden = withheld(counts.reshape(-1, states))
        return np.asarray(hidden[1:] | hidden[0])


def count_terms(regressors: Sequence[Regressor]) -> int:
    """Count the terms of some predictors."""
    return sum(len(regressor.contrasts) for regressor in regressors)


def regressor_of(cohort: Cohort, position: int) -> Regressor | None:
    """Describe a predictor, unless it could identify a patient or too few patients differ in it."""
    column, cells = cohort.schema.columns[position], cohort.values[:, position].copy()
    if column.name in cohort.private or np.isnan(cells).all():
        return None
    has_two_values = not ((cells > np.nanmin(cells)) & (cells < np.nanmax(cells))).any()
    if column.kind is Kind.CATEGORY or has_two_values:
        return _by_level(cohort, column, cells)
    return _by_unit(cohort, column, cells)


def _reference(cohort: Cohort, column: Column, common: dict[str, float]) -> float:
    """Pick the level that others are set against. `common` has the commonest first."""
    stated = cohort.conventions.captions[column.name].reference
    if stated in common:
        return common[stated]
    # Of two levels, a reader expects yes against no, whichever is the commoner.
    return min(common.values()) if len(common) == 2 else next(iter(common.values()))


def _by_level(cohort: Cohort, column: Column, cells: Floats) -> Regressor | None:
    known = ~np.isnan(cells)
    pairs = pd.DataFrame({"value": cells[known], "patient": cohort.patient_unit[known]})
    once_a_patient = pairs.drop_duplicates()["value"].to_numpy()
    named = common_values(column, once_a_patient[once_a_patient != column.other])
    common = dict(islice(named.items(), MOST_LEVELS))
    if not common:
        return None
    reference = _reference(cohort, column, common)
    values = [reference, *sorted(set(common.values()) - {reference})]
    levels = [cohort.conventions.captions.level(column.name, value_text(column, v)) for v in values]
    codes = np.full(len(cells), np.nan)
    for code, value in enumerate(values):
        codes[cells == value] = code
    rare = known & np.isnan(codes)
    # If they are too few even together they stay missing, as they would in the cohort.
    if distinct_patients(cohort.patient_unit[rare]) >= FEWEST_PATIENTS_SHOWN:
        codes[rare] = len(levels)
        levels.append(RARE_LEVELS)
    contrasts = tuple(f"{level} against {levels[0]}" for level in levels[1:])
    return Regressor(column.name, codes, contrasts, tuple(levels)) if contrasts else None


def _by_unit(cohort: Cohort, column: Column, cells: Floats) -> Regressor | None:
    known = known_values(cohort, column.name)
    if len(known) < 2 * FEWEST_PATIENTS_SHOWN:
        return None
    low, high = known[FEWEST_PATIENTS_SHOWN - 1], known[-FEWEST_PATIENTS_SHOWN]
    if marks := mark(known):
        low, high = marks.lower_quartile, marks.upper_quartile
    if low == high:
        return None
    spread = float(high - low)
    step = roundest(spread / 4, spread, spread / 2)
    contrast = f"per {positional(step)} {cohort.conventions.unit_of(column.name)}".rstrip()
    return Regressor(column.name, cells, (contrast,), origin=float(np.median(known)), step=step)

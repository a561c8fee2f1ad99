"""The usual first table of a paper, as numbers, none of which could point to a patient."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.captions import Captions
from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.patients import count_patients, distinct_patients
from evenfold._core.quantiles import weighted_quantiles
from evenfold._core.schema import Column, Kind
from evenfold._core.threads import thread_map, threads_for
from evenfold._core.typing import Bools, Floats, Ints
from evenfold._core.words import counted, positional
from evenfold.cohort.cohort import Cohort
from evenfold.cohort.disclosure import is_small, withheld
from evenfold.outcomes import Outcome

EVERYONE = "All"

_NUMBERS = (
    "rows",
    "count",
    "share",
    "median",
    "lower_quartile",
    "upper_quartile",
    "missing",
    "missing_in_group",
)
_MOST_GROUPS = 5
_MOST_LEVELS = 6
_FEWEST_IN_A_GROUP = 20  # In a smaller one, nearly every count would have to be withheld.


def describe(cohort: Cohort, *, small_counts: bool = False) -> pd.DataFrame:
    """Describe each predictor, in all the rows and by class.

    There is a row for each `predictor`, `level` and `group`. Its `kind` is "measurement", "count"
    or, for a column that could identify, "private". What is withheld or undefined is NaN. Shares
    and quartiles have any sampling weights, and counts are of rows.
    """
    titles, group = _groups(cohort.outcome.recorded, cohort.captions)
    weights = cohort.outcome.sampling_weights
    describer = _Describer(group, len(titles), cohort.patient_unit, weights, small_counts)
    sizes = [len(group), *np.bincount(group, minlength=len(titles)).tolist()]

    def lines_of(at: int) -> list[dict[str, object]]:
        column, cells, lines = cohort.schema.columns[at], cohort.values[:, at].copy(), []
        gaps = np.isnan(cells)
        missing = describer.missing(gaps)
        described: _Lines
        if column.name in cohort.private:
            described = iter([("private", "", [{}] * len(sizes))])
        elif not gaps.all() and describer.has_levels(column, cells):
            described = describer.counts(column, cells)
        else:
            described = describer.quartiles(cells)
        for kind, level, by_group in described:
            lines += [
                {"predictor": column.name, "kind": kind, "level": level, "group": title}
                | {"rows": size, "missing": missing[0], "missing_in_group": share, **numbers}
                for title, size, share, numbers in zip(
                    [EVERYONE, *titles], sizes, missing, by_group, strict=True
                )
            ]
        return lines

    each = thread_map(lines_of, range(len(cohort.schema.columns)), threads_for(len(group)))
    frame = pd.DataFrame(chain(*each), columns=["predictor", "kind", "level", "group", *_NUMBERS])
    return frame.astype(dict.fromkeys(_NUMBERS[1:], float))


def _groups(outcome: Outcome, captions: Captions) -> tuple[list[str], Ints]:
    """Share the rows out by class, with the smallest classes together."""
    counts = np.array(list(outcome.counts.values()))
    ranked = [k for k in np.argsort(-counts, kind="stable").tolist() if counts[k]]
    alone = min(len(ranked), _MOST_GROUPS) - 1
    while alone > 1 and counts[ranked[alone:]].sum() < _FEWEST_IN_A_GROUP:
        alone -= 1
    pooled = ranked[alone:] if len(ranked) - alone > 1 else []
    apart = sorted(set(ranked) - set(pooled))
    titles = [captions.pair(outcome.target, outcome.names[k]) for k in apart]
    group = np.full(len(counts), len(apart))
    group[apart] = np.arange(len(apart))
    if pooled:
        titles.append(f"{len(pooled)} other classes")
    return titles, group[outcome.y]


_Lines = Iterator[tuple[str, str, list[dict[str, Any]]]]


@dataclass(frozen=True)
class _Describer:
    group: Ints
    groups: int
    unit: Ints
    weights: Floats
    small_counts: bool

    def missing(self, gaps: Bools) -> Floats:
        """Return the share of missing values in all the rows, and in each group."""
        rows, group = np.bincount(self.group, minlength=self.groups), self.group[gaps]
        shares = np.append(gaps.mean(), np.bincount(group, minlength=self.groups) / rows)
        if not self.small_counts and gaps.any():
            patients = count_patients(group, self.unit[gaps], self.groups)
            # Where only a few have a missing value, a group with none would say which group they
            # are in.
            few = is_small(patients.sum()) | is_small(np.array(distinct_patients(self.unit[~gaps])))
            shares[np.append(few, few | withheld(patients[:, None]).ravel())] = np.nan
        return shares

    def has_levels(self, column: Column, cells: Floats) -> bool:
        """Whether a column is counted: as a measurement is, if it has just two common values."""
        if column.kind in (Kind.FLAG, Kind.CATEGORY):
            return True
        low, high = cells == np.fmin.reduce(cells), cells == np.fmax.reduce(cells)
        has_two = (low ^ high | np.isnan(cells)).all()
        fewest = min(distinct_patients(self.unit[side]) for side in (low, high))
        return bool(has_two and fewest >= FEWEST_PATIENTS_SHOWN)

    def quartiles(self, cells: Floats) -> _Lines:
        known = ~np.isnan(cells)
        groups = self._complete_groups if known.all() else self._groups_among(known)
        yield "measurement", "", [self._quartiles(cells, *group) for group in groups]

    @cached_property
    def _complete_groups(self) -> list[tuple[Bools, int]]:
        return self._groups_among(np.ones(len(self.group), bool))

    def _groups_among(self, known: Bools) -> list[tuple[Bools, int]]:
        """Return the rows of everyone and of each group, with their numbers of patients."""
        groups = [known, *(known & (self.group == number) for number in range(self.groups))]
        return [(rows, distinct_patients(self.unit[rows])) for rows in groups]

    def _quartiles(self, cells: Floats, rows: Bools, patients: int) -> dict[str, Any]:
        # Five patients lie beyond whatever is shown, so it is never an extreme.
        beyond = 0.25 if self.small_counts else FEWEST_PATIENTS_SHOWN
        if patients < 2 * beyond:
            return {}
        own, weights = cells[rows], self.weights[rows]
        found = weighted_quantiles(own, weights, [0.25, 0.5, 0.75])
        if np.ptp(weights) and not self.small_counts:  # One heavy row could be a quartile.
            found = found.clip(*np.sort(own)[[FEWEST_PATIENTS_SHOWN - 1, -FEWEST_PATIENTS_SHOWN]])
        lower, median, upper = found.tolist()
        if patients < 4 * beyond:
            return {"median": median}
        return {"median": median, "lower_quartile": lower, "upper_quartile": upper}

    def counts(self, column: Column, cells: Floats) -> _Lines:
        known = ~np.isnan(cells)
        if column.kind is not Kind.CATEGORY:
            values, level = np.unique(cells[known], return_inverse=True)
            names = list(map(positional, values))
        else:
            level, names = cells[known].astype(np.int64), list(column.levels)
        unit, group = self.unit[known], self.group[known]
        by_level = count_patients(level, unit, len(names))
        if column.kind is Kind.FLAG and not self.small_counts and is_small(by_level).any():
            yield "count", names[-1], [{}] * (self.groups + 1)
            return
        names, merged = self._merged(names, by_level)
        cell, size = merged[level] * self.groups + group, len(names) * self.groups
        rows = np.bincount(cell, minlength=size).reshape(len(names), -1).astype(float)
        everyone = rows.sum(axis=1)
        weighted = np.bincount(cell, self.weights[known], size).reshape(rows.shape)
        weighted = np.column_stack([weighted.sum(axis=1), weighted])
        totals = weighted.sum(axis=0)
        if not self.small_counts:
            rows[withheld(count_patients(cell, unit, size).reshape(rows.shape))] = np.nan
            everyone[is_small(count_patients(merged[level], unit, len(names)))] = np.nan
        counts = np.column_stack([everyone, rows])
        shares = np.where(np.isnan(counts), np.nan, weighted) / np.where(totals > 0, totals, np.nan)
        first = 1 if len(names) == 2 == len(by_level) else 0  # The other level is the rest.
        for at in range(first, len(names)):
            pairs = zip(counts[at], shares[at], strict=True)
            yield "count", names[at], [{"count": count, "share": share} for count, share in pairs]

    def _merged(self, names: list[str], patients: Ints) -> tuple[list[str], Ints]:
        """Name the commonest levels, and give the others one last number between them."""
        common = np.zeros(len(names), dtype=bool)
        common[np.argsort(-patients, kind="stable")[:_MOST_LEVELS]] = True
        common &= patients > 0
        if not self.small_counts:
            # The levels beyond the commonest are one row of the table, which may itself be small.
            table = np.append(patients * common, patients[~common].sum())
            common &= ~withheld(table[:, None])[:-1]
        shown = [name for name, kept in zip(names, common, strict=True) if kept]
        if others := np.count_nonzero(patients[~common]):
            shown.append(counted(int(others), "other level"))
        return shown, np.where(common, np.cumsum(common) - 1, common.sum())

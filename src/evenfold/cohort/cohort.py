"""From the user's table to what is predicted, from what, for whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenfold._core import limits
from evenfold._core.labels import unused
from evenfold._core.schema import Schema, is_frame
from evenfold._core.typing import Floats, Ints, TableLike
from evenfold.cohort import quality, screening
from evenfold.cohort.leaks import LeakFinder
from evenfold.cohort.roles import Roles
from evenfold.cohort.subgroups import make_subgroups
from evenfold.errors import EvenfoldError, Notice, listed
from evenfold.outcomes import Outcome
from evenfold.outcomes.reading import read_classes
from evenfold.tables import Conventions, conventions_of, notices_of, row_numbers, tidy

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Cohort:
    """The rows that have an outcome, and the columns that are predictors.

    Attributes
    ----------
    outcome : Outcome
    schema, values
        The predictors, and their encoded cells.
    position : array
        Each row's place, from 0, among the table's `table_rows`.
    row : array
        Its number from 1, in which a file's empty rows count.
    patients : pandas.Series or None
        Each row's patient, under the name and in the spelling of the table.
    patient_unit, unit : arrays
        Number the patients, and the rows that stay together: a patient's, or identical ones.
    subgroups : dict
        For each subgroup column, each row's group.
    private : frozenset of str
        Predictors that were kept on request, but whose cells could identify a patient.
    notices : tuple of Notice
        What the reader assumed, and what was found in the table.
    conventions : Conventions
        How the table was read, and so how a model of it reads a new one.
    simulated : str
        Says so if the table is from `evenfold.simulate`; otherwise empty.
    """

    outcome: Outcome
    schema: Schema
    values: Floats
    position: Ints
    row: Ints
    table_rows: int
    patients: pd.Series | None
    patient_unit: Ints
    unit: Ints
    subgroups: dict[str, pd.Categorical]
    private: frozenset[str]
    notices: tuple[Notice, ...]
    conventions: Conventions
    simulated: str

    @property
    def patient(self) -> str | None:
        """The name of the patient column, if there is one."""
        return None if self.patients is None else str(self.patients.name)


def make_cohort(table: TableLike, asked: Roles) -> Cohort:
    """Settle each column's role, and note all the findings, including those that stop a study."""
    frame = _tidied(table, asked)
    roles = asked.spelt_as_in(frame.columns)
    target, patient, keep, codes = roles.target, roles.patient, roles.keep, [*roles.categorical]

    outcome, position, findings = read_classes(target, frame[target], roles.positive)
    y = outcome.y
    if len(y) < len(frame):
        frame = frame.iloc[position]
    if len(y) < FEWEST_ROWS:
        raise EvenfoldError(
            f"The table has {len(y)} rows with an outcome; {FEWEST_ROWS} are needed."
        )

    features = []
    for name in frame.columns.drop([target, *roles.drop, *filter(None, [patient])]):
        finding = screening.screen(name, frame[name])
        if finding and (name not in [*keep, *codes] or finding.code in ("empty", "constant")):
            findings.append(finding)
            continue
        features.append(name)
        if name not in [*keep, *codes] and screening.is_code(name, frame[name]):
            codes.append(name)
            message = f"Column {name!r} looks like a code, and was taken as a category."
            findings.append(Notice("category_code", message, (name,)))
    if not features:
        raise EvenfoldError(f"No column is left to predict {target!r} from.", *findings)
    schema, values = Schema.learn(frame[features], [name for name in codes if name in features])

    findings += _column_findings(schema, values, LeakFinder(y, target, outcome.names), keep)
    patient_unit, people = number_patients(None if patient is None else frame[patient], len(y))
    findings += people
    unit, duplicates = quality.join_duplicates(values, patient_unit)
    findings += filter(None, [duplicates, _small_classes(target, outcome.names, y)])
    findings.append(quality.sample_size(schema, y, int(unit.max()) + 1))
    return Cohort(
        outcome=outcome,
        schema=schema,
        values=values,
        position=position,
        row=row_numbers(table)[position],
        table_rows=len(table),
        patients=None if patient is None else frame[patient],
        patient_unit=patient_unit,
        unit=unit,
        subgroups={
            name: make_subgroups(name, frame[name], name in codes) for name in roles.subgroup
        },
        private=frozenset(n for n in [*keep, *codes] if screening.could_identify(n, frame[n])),
        notices=(*notices_of(frame), *findings),
        conventions=conventions_of(frame),
        simulated=frame.attrs.get("simulated", ""),
    )


def _tidied(table: TableLike, roles: Roles) -> pd.DataFrame:
    if not is_frame(table):
        raise EvenfoldError("Pass the table as a pandas or polars frame; read_table reads files.")
    limits.COLUMNS.check(table.shape[1], "The table")
    text = unused(roles.patient, roles.drop, roles.subgroup)
    return tidy(table, text=text, missing=roles.missing, not_missing=roles.not_missing)


def _column_findings(
    schema: Schema, values: Floats, leaks: LeakFinder, keep: Sequence[str]
) -> Iterator[Notice]:
    for column, cells in zip(schema.columns, values.T, strict=True):
        cells = np.ascontiguousarray(cells)
        leak = leaks.find(column, cells)
        if leak and column.name in keep:
            message = (
                f"Column {column.name!r} all but gives the outcome away, and was kept on request."
            )
            leak = Notice("kept_leak", message, leak.columns)
        yield from filter(None, [leak, quality.missing_code(column, cells)])


def number_patients(patients: pd.Series | None, rows: int) -> tuple[Ints, list[Notice]]:
    """Give each patient a number. Without a patient column, each row is one."""
    if patients is None:
        return np.arange(rows), []
    unit = pd.factorize(patients)[0].astype(np.int64)
    nameless = np.flatnonzero(unit < 0)
    unit[nameless] = unit.max() + 1 + np.arange(len(nameless))
    name = str(patients.name)
    message = f"{len(nameless):,} rows have no {name!r}. Each was taken for a different patient."
    return unit, [Notice("missing_patient", message, (name,))] if len(nameless) else []


def _small_classes(target: str, names: list[str], y: Ints) -> Notice | None:
    small = [name for name, count in zip(names, np.bincount(y), strict=True) if count < FEWEST_ROWS]
    message = f"Results say little about classes of under {FEWEST_ROWS} rows: {listed(small)}."
    return Notice("small_class", message, (target,)) if small else None

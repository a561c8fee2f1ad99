"""From the user's table to what is predicted, from what, for whom."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenfold._core import limits
from evenfold._core.findings import Finding
from evenfold._core.labels import find, label_text, unused
from evenfold._core.schema import Schema, holds_numbers, is_frame
from evenfold._core.typing import Floats, Ints, TableLike
from evenfold.cohort import quality, screening
from evenfold.cohort.leaks import LeakFinder
from evenfold.errors import EvenfoldError, listed
from evenfold.model.model import Label
from evenfold.outcomes.classes import missing_outcomes, read_outcome
from evenfold.study.fit.fitting import Rows
from evenfold.study.options import Options
from evenfold.tables import tidy

FEWEST_ROWS = 10
_MOST_SUBGROUPS = 12


@dataclass(frozen=True)
class Cohort:
    """The rows that have an outcome, and the columns that are predictors.

    Attributes
    ----------
    target, patient : str
        The names of those columns as the table spells them; `patient` may be None.
    labels : tuple
        The classes, sorted. `y` and `positive` are positions in it.
    schema, values
        The predictors, and their encoded cells.
    position : array
        Each row's place, from 0, among the table's `table_rows`.
    patients : array or None
        Each row's patient, as the table gives it.
    patient_unit, unit : arrays
        Number the patients, and the rows that stay together: a patient's, or identical ones.
    subgroups : dict
        For each subgroup column, each row's group.
    private : frozenset of str
        Predictors that were kept on request, but whose cells could identify a patient.
    findings : tuple of Finding
    missing, not_missing : tuple of str
        The spellings that the table was read with.
    simulated : str
        Says so if the table is from `evenfold.simulate`; otherwise empty.
    """

    target: str
    patient: str | None
    labels: tuple[Label, ...]
    positive: int
    y: Ints
    schema: Schema
    values: Floats
    position: Ints
    table_rows: int
    patients: pd.Series | None
    patient_unit: Ints
    unit: Ints
    subgroups: dict[str, pd.Categorical]
    private: frozenset[str]
    findings: tuple[Finding, ...]
    missing: tuple[str, ...]
    not_missing: tuple[str, ...]
    simulated: str

    @property
    def rows(self) -> Rows:
        """What fitting needs."""
        return Rows(self.values, self.schema.is_category, self.y, len(self.labels))

    @property
    def names(self) -> list[str]:
        """The classes as text."""
        return [label_text(label) for label in self.labels]

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows in each class."""
        return dict(zip(self.names, np.bincount(self.y).tolist(), strict=True))


def make_cohort(table: TableLike, options: Options) -> Cohort:
    """Settle each column's role, and note all the findings, including those that stop a study."""
    frame = _tidied(table, options)
    target = find(options.target, frame.columns)
    patient = None if options.patient is None else find(options.patient, frame.columns)
    drop, keep, codes, subgroups = (
        [find(name, frame.columns) for name in names]
        for names in (options.drop, options.keep, options.categorical, options.subgroup)
    )
    _refuse_two_roles(target, patient, drop, keep, subgroups)

    labels, y = read_outcome(target, frame[target])
    position, findings = np.flatnonzero(y >= 0), missing_outcomes(target, y)
    if findings:
        frame, y = frame.iloc[position], y[position]
    if len(y) < FEWEST_ROWS:
        raise EvenfoldError(
            f"The table has {len(y)} rows with an outcome; {FEWEST_ROWS} are needed."
        )

    features = []
    for name in frame.columns.drop([target, *drop, *filter(None, [patient])]):
        finding = screening.screen(name, frame[name])
        if finding and (name not in keep + codes or finding.code in ("empty", "constant")):
            findings.append(finding)
            continue
        features.append(name)
        if name not in keep + codes and screening.is_code(name, frame[name]):
            codes.append(name)
            message = f"Column {name!r} looks like a code, and was taken as a category."
            findings.append(Finding("category_code", (name,), message))
    if not features:
        reasons = "".join(f"\n{finding.message}" for finding in findings)
        raise EvenfoldError(f"No column is left to predict {target!r} from.{reasons}")
    schema, values = Schema.learn(frame[features], [name for name in codes if name in features])

    names = [label_text(label) for label in labels]
    findings += _column_findings(schema, values, LeakFinder(y, target, names), keep)
    patient_unit, people = number_patients(None if patient is None else frame[patient], len(y))
    findings += people
    unit, duplicates = quality.join_duplicates(values, patient_unit)
    findings += filter(None, [duplicates, _small_classes(target, names, y)])
    findings.append(quality.sample_size(schema, y, int(unit.max()) + 1))
    rarest = len(labels) - 1 - int(np.bincount(y)[::-1].argmin())
    return Cohort(
        target=target,
        patient=patient,
        labels=labels,
        positive=rarest
        if options.positive is None
        else names.index(find(options.positive, names, "class")),
        y=y,
        schema=schema,
        values=values,
        position=position,
        table_rows=len(table),
        patients=None if patient is None else frame[patient],
        patient_unit=patient_unit,
        unit=unit,
        subgroups={name: make_subgroups(name, frame[name], name in codes) for name in subgroups},
        private=frozenset(n for n in keep + codes if screening.could_identify(n, frame[n])),
        findings=tuple(findings),
        missing=tuple(frame.attrs["reading"]["missing"]),
        not_missing=tuple(frame.attrs["reading"]["not_missing"]),
        simulated=frame.attrs.get("simulated", ""),
    )


def _tidied(table: TableLike, options: Options) -> pd.DataFrame:
    if not is_frame(table):
        raise EvenfoldError("Pass the table as a pandas or polars frame; read_table reads files.")
    limits.COLUMNS.check(table.shape[1], "The table")
    return tidy(table, text=unused(options.patient, options.drop, options.subgroup))


def _refuse_two_roles(
    target: str, patient: str | None, drop: list[str], keep: list[str], subgroups: list[str]
) -> None:
    clashes: dict[str, Set[str | None]] = {
        "the target and --patient, --drop or --subgroup": {target} & {patient, *drop, *subgroups},
        "--patient and --subgroup": {patient} & {*subgroups},
        "--drop and --keep": {*drop} & {*keep},
    }
    for roles, both in clashes.items():
        if both:
            raise EvenfoldError(f"Column {listed(sorted(map(str, both)))} cannot be both {roles}.")


def _column_findings(
    schema: Schema, values: Floats, leaks: LeakFinder, keep: list[str]
) -> Iterator[Finding]:
    for column, cells in zip(schema.columns, values.T, strict=True):
        cells = np.ascontiguousarray(cells)
        leak = leaks.find(column, cells)
        if leak and column.name in keep:
            message = (
                f"Column {column.name!r} all but gives the outcome away, and was kept on request."
            )
            leak = Finding("kept_leak", leak.columns, message)
        yield from filter(None, [leak, quality.missing_code(column, cells)])


def number_patients(patients: pd.Series | None, rows: int) -> tuple[Ints, list[Finding]]:
    """Give each patient a number. Without a patient column, each row is one."""
    if patients is None:
        return np.arange(rows), []
    unit = pd.factorize(patients)[0].astype(np.int64)
    nameless = np.flatnonzero(unit < 0)
    unit[nameless] = unit.max() + 1 + np.arange(len(nameless))
    name = str(patients.name)
    message = f"{len(nameless):,} rows have no {name!r}. Each was taken for a different patient."
    return unit, [Finding("missing_patient", (name,), message)] if len(nameless) else []


def _small_classes(target: str, names: list[str], y: Ints) -> Finding | None:
    small = [name for name, count in zip(names, np.bincount(y), strict=True) if count < FEWEST_ROWS]
    message = f"Results say little about classes of under {FEWEST_ROWS} rows: {listed(small)}."
    return Finding("small_class", (target,), message) if small else None


def make_subgroups(name: str, cells: pd.Series, is_code: bool) -> pd.Categorical:
    """Group by level, or a measurement into thirds. Rare levels could identify, and are pooled."""
    if cells.nunique() > _MOST_SUBGROUPS and screening.could_identify(name, cells):
        raise EvenfoldError(
            f"--subgroup {name} would put identifiers or dates in the report. Group it first."
        )
    if holds_numbers(cells) and not is_code and cells.nunique() > _MOST_SUBGROUPS / 2:
        thirds = pd.qcut(cells, 3, duplicates="drop")
        ranges = cells.groupby(thirds, observed=False).agg(["min", "max"]).dropna()
        spelt = {third: f"{low:.4g} to {high:.4g}" for third, (low, high) in ranges.iterrows()}
        groups, order = thirds.astype(object).map(spelt), list(dict.fromkeys(spelt.values()))
    else:
        groups = cells.astype(object).map(label_text, na_action="ignore")
        counts = groups.value_counts().head(_MOST_SUBGROUPS)
        order = sorted(counts.index[counts >= FEWEST_ROWS])
        if not order:
            raise EvenfoldError(f"--subgroup {name} has no level with {FEWEST_ROWS} rows or more.")
        groups = groups.where(groups.isin(order) | groups.isna(), "(other)")
    levels = [*order, "(other)", "(missing)"]
    return pd.Categorical(groups.fillna("(missing)"), levels).remove_unused_categories()

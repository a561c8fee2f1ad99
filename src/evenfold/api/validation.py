"""`validate_model`: a saved model on another cohort."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from evenfold._core.findings import Finding
from evenfold._core.labels import find, label_key, label_text
from evenfold._core.schema import Column, Kind
from evenfold._core.typing import Floats, Ints, TableLike
from evenfold.api.result import Result, describe_estimate, describe_findings
from evenfold.cohort.roles import make_subgroups, number_patients
from evenfold.cohort.screening import could_identify
from evenfold.errors import EvenfoldError, listed
from evenfold.metrics import METRICS, Interval, Predictions, Scores, curves, draw_weights, interval
from evenfold.model import Model, Profile
from evenfold.outcomes.classes import missing_outcomes, read_outcome
from evenfold.report.performance import Performance
from evenfold.report.validation import validation_page
from evenfold.tables import write_csv

_LARGE_SHIFT = 0.5
_LARGE_SHARE = 0.1


@dataclass(frozen=True, repr=False)
class ValidationResult(Result):
    """How a model did on a cohort. `save` writes its three files.

    Attributes
    ----------
    predictions : pandas.DataFrame
        What `evenfold predict` gives for the rows that have an outcome, and that outcome.
    shifts : pandas.DataFrame
        How each predictor differs from the training table's.
    findings : tuple of Finding
    """

    FILES: ClassVar = (*Result.FILES, "predictions.csv")

    model: Model
    performance: Performance
    values: Floats
    predictions: pd.DataFrame
    shifts: pd.DataFrame
    findings: tuple[Finding, ...]

    @property
    def estimate(self) -> dict[str, Interval]:
        """Each score's value, low and high."""
        return dict(self.performance.estimate)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        rows, names = self.performance.predictions, self.performance.names
        thresholds = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])
        return {
            "target": self.performance.target,
            "rows": len(rows.y),
            "classes": {name: int((rows.y == k).sum()) for k, name in enumerate(names)},
            "features": self.model.schema.names,
            "chosen": self.model.recipe,
            "threshold": self.model.threshold,
            "findings": describe_findings(self.findings),
            "estimate": describe_estimate(self.estimate),
            "net_benefit": {
                names[k]: curves.net_benefit(rows.y == k, rows.risks[:, k], thresholds).to_dict(
                    "records"
                )
                for k in rows.scored_classes
            },
            "shifts": self.shifts.to_dict("records"),
        }

    @cached_property
    def html(self) -> str:
        """The content of `report.html`."""
        return validation_page(
            self.model, self.performance, self.values, self.shifts, self.findings
        )

    def _other_files(self) -> dict[str, Callable[[Path], object]]:
        return {"predictions.csv": partial(write_csv, self.predictions)}


def validate_model(
    model: Model,
    table: TableLike,
    *,
    target: str | None = None,
    patient: str | None = None,
    subgroup: str | Sequence[str] = (),
    seed: int = 0,
) -> ValidationResult:
    """Measure a model's discrimination, calibration and net benefit on a cohort with outcomes.

    Parameters
    ----------
    model : Model
        From `load_model`, or a study's.
    table : pandas or polars DataFrame
    target, patient : str, optional
        Those columns, if this table names them otherwise than the training table did.
    subgroup : list of str
        Columns by which to break the results down.
    seed : int, default=0
        For the bootstrap.
    """
    frame = model.tidied(table)
    target = find(target or model.target, frame.columns)
    if patient is None and label_key(model.patient) in map(label_key, frame.columns):
        patient = model.patient
    y = _classes(model, target, frame[target])
    findings = missing_outcomes(target, y)
    frame, y = frame[y >= 0], y[y >= 0]
    unit, people = number_patients(frame[find(patient, frame.columns)] if patient else None, len(y))

    values, cells = model.encode(frame), model.needed(frame).set_axis(model.schema.names, axis=1)
    risks = model.risks(values)
    rows = Predictions(y, risks, model.rule(risks), unit, np.zeros_like(y), model.rule.positive)
    weights = draw_weights(int(unit.max()) + 1, seed)
    scores = Scores(rows, weights)
    grouping = [find(name, frame.columns) for name in np.atleast_1d(subgroup).tolist()]
    names = [label_text(label) for label in model.labels]
    performance = Performance(
        target=target,
        names=names,
        predictions=rows,
        weights=weights,
        estimate={name: interval(scores[name]) for name in METRICS},
        threshold=model.threshold,
        subgroups={name: make_subgroups(name, frame[name], False) for name in grouping},
        private={name for name, column in cells.items() if could_identify(name, column)},
    )
    given = cells.notna().to_numpy()
    shifts = pd.DataFrame(map(_shift, model.schema.columns, model.profiles, values.T, given.T))
    predictions = model.predict_table(frame).assign(observed=np.array(names, dtype=object)[y])
    findings += [*people, *_shift_findings(shifts)]
    return ValidationResult(model, performance, values, predictions, shifts, tuple(findings))


def _classes(model: Model, target: str, cells: pd.Series) -> Ints:
    labels, y = read_outcome(target, cells)
    known = [label_key(label) for label in model.labels]
    if strange := [label for label in labels if label_key(label) not in known]:
        raise EvenfoldError(
            f"The target {target!r} has {listed(strange)}, but the model's classes are "
            f"{listed(model.labels)}. Recode or remove those rows."
        )
    positions = [model.labels.index(find(label, model.labels, "class")) for label in labels]
    return np.array([*positions, -1], dtype=np.int64)[y]


def _shift(column: Column, before: Profile, values: Floats, given: Floats) -> dict[str, Any]:
    now, known = Profile.of(column, values), ~np.isnan(values)
    if column.kind is Kind.CATEGORY:
        old, unfamiliar = np.array(before.shares), given.astype(bool) & ~known
        changes = (np.array(now.shares) - old) / np.sqrt(np.maximum(old * (1 - old), 0.01))
        means, shift = (np.nan, np.nan), changes[np.abs(changes).argmax()]
    else:
        unfamiliar = before.is_far(values)
        means, shift = (before.mean, now.mean), (now.mean - before.mean) / (before.sd or np.nan)
    if not known.any():
        means, shift = (means[0], np.nan), np.nan
    missing = 1 - given.mean()
    shares = abs(missing - before.missing) / 2, unfamiliar.mean()
    return {
        "column": column.name,
        "training_mean": means[0],
        "mean": means[1],
        "shift": float(shift),
        "training_missing": before.missing,
        "missing": float(missing),
        "unfamiliar": float(unfamiliar.mean()),
        "shifted": bool(abs(shift) > _LARGE_SHIFT or max(shares) > _LARGE_SHARE),
    }


def _shift_findings(shifts: pd.DataFrame) -> Iterator[Finding]:
    if shifted := tuple(shifts["column"][shifts["shifted"]]):
        message = (
            f"These columns are unlike the training table's: {listed(shifted)}. "
            "Check their units and coding."
        )
        yield Finding("shifted", shifted, message)

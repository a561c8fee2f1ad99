"""A saved model on another cohort."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key
from evenfold._core.schema import Column, Kind
from evenfold._core.typing import Floats, Ints, TableLike
from evenfold.cohort import Cohort, Roles, match_cohort
from evenfold.cohort.sample import Sample
from evenfold.errors import Notice, listed, stop_on
from evenfold.metrics import METRICS, Predictions, Tally
from evenfold.metrics.draws import draw_units
from evenfold.model import Model, Profile
from evenfold.outcomes import Classes
from evenfold.study.assess.performance import Performance, measure
from evenfold.study.methods import intervals

_LARGE_SHIFT = 0.5
_LARGE_SHARE = 0.1


@dataclass(frozen=True)
class Validation:
    """The record of a validation. `shifts` says how each predictor differs from training."""

    recipe: str
    sample: Sample
    performance: Performance
    shifts: pd.DataFrame
    methods: str


def validate(
    model: Model,
    table: TableLike,
    *,
    roles: Roles,
    small_counts: bool,
    seed: int,
) -> tuple[Validation, pd.DataFrame]:
    """Return the record, and the prediction and outcome of each row that has an outcome."""
    frame, numbers, _ = model.reader.read(table)
    cohort, mended = _cohort(model, frame, numbers, roles)
    table = table if mended is frame else mended
    frame, outcome = mended.iloc[cohort.position], cohort.outcome
    given = model.reader.needed(frame).notna().to_numpy()
    columns = model.schema.columns, model.profiles, cohort.values.T, given.T
    shifts = pd.DataFrame(map(_shift, *columns))
    cohort = replace(cohort, notices=(*cohort.notices, *_shift_findings(shifts)))

    risks = model.risks(cohort.values)
    rows = Predictions.of_one_model(outcome, risks, model.rule(risks), cohort.unit)
    tally = Tally(rows, draw_units(int(cohort.unit.max()) + 1, seed))
    estimate = {name: metric.estimate(tally) for name, metric in METRICS.items()}
    found = measure(tally, estimate, model.threshold, cohort.subgroups, small_counts=small_counts)
    methods = (
        f"{outcome.methods()} A saved model ({model.recipe}) was applied to {len(risks):,} records "
        "with its calibration and decision rule unchanged. "
        + intervals(found.draws, "records" if cohort.patient is None else "patients")
    )
    sample = Sample.of(cohort, small_counts=small_counts)
    observed = np.array(outcome.names, dtype=object)[outcome.y]
    predictions = model.predict_table(table).iloc[cohort.position].assign(observed=observed)
    return Validation(model.recipe, sample, found, shifts, methods), predictions


def _cohort(
    model: Model, frame: pd.DataFrame, numbers: Ints, roles: Roles
) -> tuple[Cohort, pd.DataFrame]:
    """Check the table as a study would, and return its cohort and the table to score."""
    if roles.patient is None and label_key(model.patient) in map(label_key, frame.columns):
        roles = replace(roles, patient=model.patient)
    leads = model.card.leads if model.card else model.threshold is not None
    known = Classes(model.target, model.labels, np.empty(0, np.int64), model.rule.positive, leads)
    cohort, mended = match_cohort(frame, numbers, roles, known, model.schema, model.conventions)
    stop_on(cohort.notices)
    return cohort, mended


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


def _shift_findings(shifts: pd.DataFrame) -> Iterator[Notice]:
    if shifted := tuple(shifts["column"][shifts["shifted"]]):
        message = (
            f"These columns are unlike the training table's: {listed(shifted)}. "
            "Check their units and coding."
        )
        yield Notice("shifted", message, shifted)

"""The report of a saved model on another cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evenfold._core.findings import Finding
from evenfold._core.typing import Floats
from evenfold.model import Model
from evenfold.report.formats import UNDEFINED, measurement, number, percent
from evenfold.report.page import Items, Section, Table, Text, render
from evenfold.report.performance import Performance


def validation_page(
    model: Model,
    performance: Performance,
    values: Floats,
    shifts: pd.DataFrame,
    findings: Sequence[Finding],
) -> str:
    """Write the report."""
    rows = performance.predictions
    answer = performance.in_words()
    if performance.binary:
        observed, expected = (rows.y == rows.positive).mean(), rows.risks[:, rows.positive].mean()
        answer.append(
            f"It expected {percent(expected)} of the cohort to have the outcome; "
            f"{percent(observed)} did."
        )
    caution = (
        "These figures are external validation only if none of these patients was used to build "
        "the model. They do not by themselves make it fit for clinical use."
    )
    method = (
        f"We applied a saved model ({model.recipe}) to {len(rows.y):,} records with its "
        "calibration and decision rule unchanged. The 95% intervals are percentiles of "
        f"{performance.weights.shape[1] - 1:,} bootstrap draws of "
        f"{'patients' if rows.unit.max() + 1 < len(rows.y) else 'records'}."
    )
    notes = [finding.message for finding in findings] or ["Nothing unusual was found."]
    sections = [
        Section(
            "The answer",
            [Text(" ".join(answer), "lead"), performance.cards(), Text(caution, "caution")],
        ),
        Section("Findings", [Items(notes)]),
        Section("Cohort", [performance.cohort_table(model.schema, values)]),
        Section("Shifts in the predictors", [_shift_table(shifts)]),
        *performance.sections("Estimates on this cohort."),
        Section("Methods", [Text(method)]),
    ]
    subtitle = f"{len(rows.y):,} rows; the model is {model.recipe}."
    return render(f"Validating a model of {performance.target}", subtitle, sections)


def _shift_table(shifts: pd.DataFrame) -> Table:
    def mean(value: float) -> str:
        return UNDEFINED if np.isnan(value) else measurement(value)

    frame = pd.DataFrame(
        {
            "Predictor": shifts["column"],
            "Mean in training": shifts["training_mean"].map(mean),
            "Mean here": shifts["mean"].map(mean),
            "Shift": [number(shift, 2) for shift in shifts["shift"]],
            "Missing in training": shifts["training_missing"].map(percent),
            "Missing here": shifts["missing"].map(percent),
            "Unseen or far out": shifts["unfamiliar"].map(percent),
        }
    )
    caption = (
        "Shift is the change in the mean, in training standard deviations; for a category, that of "
        "the level that changed most. Marked rows are those in the findings."
    )
    return Table(frame, caption, marked=np.flatnonzero(shifts["shifted"]).tolist())

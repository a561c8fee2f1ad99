"""A saved model on another cohort."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key
from evenfold._core.typing import Ints
from evenfold.cohort import Cohort, Roles, match_cohort
from evenfold.cohort.sample import Sample
from evenfold.cohort.shifts import measure_shifts, shift_findings
from evenfold.errors import stop_on
from evenfold.metrics import METRICS, Predictions, Tally
from evenfold.metrics.draws import draw_units
from evenfold.model import Card, Model
from evenfold.model.cautions import Batch
from evenfold.outcomes import Classes
from evenfold.study.assess.performance import Performance, measure
from evenfold.study.assess.transport import overlap_findings, performance_findings, training_overlap
from evenfold.study.methods import intervals


@dataclass(frozen=True)
class Validation:
    """The record of a validation.

    Attributes
    ----------
    recipe : str
    card : Card or None
        The model's, which tells of its development.
    external : bool or None
        False if some of the patients were in training, and None if the model cannot tell.
    sample, performance
    shifts : pandas.DataFrame
        How each predictor differs from training.
    methods : str
    """

    recipe: str
    card: Card | None
    external: bool | None
    sample: Sample
    performance: Performance
    shifts: pd.DataFrame
    methods: str


def validate(
    model: Model,
    batch: Batch,
    *,
    roles: Roles,
    small_counts: bool,
    seed: int,
) -> tuple[Validation, pd.DataFrame]:
    """Return the record, and the prediction and outcome of each row that has an outcome."""
    cohort, mended = _cohort(model, batch.table.frame, batch.table.row, roles)
    if mended is not batch.table.frame:
        again = Batch.of(
            model.schema, model.profiles, batch.table._replace(frame=mended), batch.first
        )
        batch = replace(again, accepted=batch.accepted)
    outcome, scored = cohort.outcome, model.score(batch)
    risks = scored.risks[cohort.position]
    rows = Predictions.of_one_model(outcome, risks, model.rule(risks), cohort.unit)
    units = int(cohort.unit.max()) + 1
    tally = Tally(rows, draw_units(units, seed))
    estimate = {name: metric.estimate(tally) for name, metric in METRICS.items()}
    found = measure(tally, estimate, model.threshold, cohort.subgroups, small_counts=small_counts)
    shifts = measure_shifts(batch, cohort.position, cohort.patient_unit)
    overlap = training_overlap(model, cohort)
    notices = (
        *overlap_findings(overlap),
        *performance_findings(found, units, model.card),
        *cohort.notices,
        *shift_findings(shifts),
        *scored.notices(np.isin(np.arange(cohort.table_rows), cohort.position)),
    )
    methods = (
        f"{outcome.methods()} A saved model ({model.recipe}) was applied to {len(risks):,} records "
        "with its calibration and decision rule unchanged. Every record was scored, with the "
        "model's own assumption for any missing value. "
        + intervals(found.draws, "records" if cohort.patient is None else "patients")
    )
    sample = Sample.of(replace(cohort, notices=notices), small_counts=small_counts)
    external = False if overlap else True if model.sketch else None
    predictions = model.tabulate(scored, patient=cohort.patient, target=outcome.target)
    observed = np.array(outcome.names, dtype=object)[outcome.y]
    return (
        Validation(model.recipe, model.card, external, sample, found, shifts, methods),
        predictions.iloc[cohort.position].assign(observed=observed),
    )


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

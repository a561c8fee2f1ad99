"""A saved model on another cohort."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key
from evenfold._core.words import counted
from evenfold.cohort import Cohort, Roles, match_cohort
from evenfold.cohort.sample import Sample
from evenfold.cohort.shifts import measure_shifts, shift_findings
from evenfold.cohort.subgroups import site_names
from evenfold.errors import Notice, listed, refusal, remedy, stop_on
from evenfold.metrics import Predictions, Tally, metrics_for
from evenfold.metrics.draws import draw_units
from evenfold.model import Card, Model
from evenfold.model.cautions import Batch
from evenfold.model.model import Scored
from evenfold.outcomes import Classes, Stages, Timing
from evenfold.study.assess.comparisons import Comparison
from evenfold.study.assess.existing import against_existing
from evenfold.study.assess.performance import Performance, measure
from evenfold.study.assess.sites import Sites, by_site
from evenfold.study.assess.transport import overlap_findings, performance_findings, training_overlap
from evenfold.study.methods import intervals
from evenfold.study.record import observed_table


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
    comparisons : dict
        With the "score", if there is one.
    sites : Sites or None
    """

    recipe: str
    card: Card | None
    external: bool | None
    sample: Sample
    performance: Performance
    shifts: pd.DataFrame
    methods: str
    comparisons: dict[str, Comparison]
    sites: Sites | None


def validate(
    model: Model,
    batch: Batch,
    *,
    roles: Roles,
    small_counts: bool,
    seed: int,
) -> tuple[Validation, pd.DataFrame]:
    """Return the record, and the prediction and outcome of each row that has an outcome."""
    cohort, batch = checked_cohort(model, batch, roles)
    outcome, scored = cohort.outcome, model.score(batch)
    risks = scored.risks[cohort.position]
    rows = Predictions.of_one_model(outcome, risks, model.rule(risks), cohort.unit)
    units = int(cohort.unit.max()) + 1
    tally = Tally(rows, draw_units(units, seed))
    sites = None if cohort.site is None else _sites(tally, cohort.site)
    comparisons = {}
    if cohort.score is not None:
        threshold = model.threshold or model.rule.prevalence[model.rule.positive]
        comparisons["score"] = against_existing(tally, cohort, cohort.score, threshold, seed)
    estimate = {name: metric.estimate(tally) for name, metric in metrics_for(outcome).items()}
    found = measure(
        tally,
        estimate,
        model.threshold,
        cohort.subgroups,
        cohort.captions,
        small_counts=small_counts,
    )
    shifts = measure_shifts(batch, cohort.position, cohort.patient_unit)
    overlap = training_overlap(model, cohort)
    notices = (
        *overlap_findings(overlap, model.card),
        *performance_findings(found, evidence(cohort), model.card),
        *cohort.notices,
        *_absent(cohort.site, "the figures by site"),
        *_absent(cohort.score, "the comparison with it"),
        *shift_findings(shifts),
        *row_findings(scored, cohort),
    )
    sample = Sample.of(replace(cohort, notices=notices), small_counts=small_counts)
    # An updated model's sketch is of the last cohort only.
    sketch = None if model.card and model.card.updates else model.sketch
    can_tell = sketch is not None and sketch.would_show(cohort.values, cohort.patient_unit)
    external = False if overlap else True if can_tell else None
    methods = _methods(model, cohort, found.draws, comparisons)
    predictions = model.tabulate(scored, patient=cohort.patient, target=outcome.target)
    known = observed_table(
        tuple(outcome.names), outcome.y, outcome.weights if model.timing else None
    )
    return (
        Validation(
            model.recipe, model.card, external, sample, found, shifts, methods, comparisons, sites
        ),
        predictions.iloc[cohort.position].assign(**known),
    )


def checked_cohort(model: Model, batch: Batch, roles: Roles) -> tuple[Cohort, Batch]:
    """Check the table as a study would, and return its cohort and the batch to score."""
    frame, numbers = batch.table.frame, batch.table.row
    if roles.patient is None and label_key(model.patient) in map(label_key, frame.columns):
        roles = replace(roles, patient=model.patient)
    if timing := model.timing:
        if roles.time is None:
            roles = replace(roles, time=timing.time, entry=timing.entry)
            _require_times(timing, frame)
        roles = replace(roles, horizon=timing.horizons, censored=timing.censored)
    elif roles.time is not None:
        text = "This model was made without follow-up, so its risks are by no horizon."
        raise refusal(
            "no_horizon", f"{text} Leave the time out, or study the table afresh with it."
        )
    leads = model.card.leads if model.card else model.threshold is not None
    kind = Stages if model.ordered else Classes
    known = kind(model.target, model.labels, np.empty(0, np.int64), model.rule.positive, leads)
    cohort, mended = match_cohort(frame, numbers, roles, known, model.schema, model.conventions)
    stop_on(cohort.notices)
    if mended is frame:
        return cohort, batch
    again = Batch.of(model.schema, model.profiles, batch.table._replace(frame=mended), batch.first)
    return cohort, replace(again, accepted=batch.accepted)


def _require_times(timing: Timing, frame: pd.DataFrame) -> None:
    known = set(map(label_key, frame.columns))
    if absent := [n for n in (timing.entry, timing.time) if n and label_key(n) not in known]:
        text = (
            f"The model's risks are by {timing.spelt(timing.horizons[0])}, so scoring them needs "
            f"each patient's follow-up, and the table lacks {listed(absent)}."
        )
        way = remedy("if it has the time, in the same unit, under another name", time=None)
        raise refusal("no_time", text, way, columns=absent)


def evidence(cohort: Cohort) -> int:
    """Count the patients, less what unequal weights cost: Kish's effective sample size."""
    weights = cohort.outcome.weights
    share = weights.sum() ** 2 / (weights @ weights) / len(weights)
    return round(float((cohort.unit.max() + 1) * share))


def row_findings(scored: Scored, cohort: Cohort) -> list[Notice]:
    """Sum up the warnings of the rows that have an outcome."""
    return scored.notices(np.isin(np.arange(cohort.table_rows), cohort.position))


def _sites(tally: Tally, cells: pd.Series) -> Sites:
    site = site_names(cells).cat
    if len(site.categories) < 2:
        text = (
            f"Column {cells.name!r} has patients of {counted(len(site.categories), 'site')}, and "
            "comparing sites needs two or more. Validate without a site."
        )
        raise refusal("one_site", text, columns=[str(cells.name)])
    codes = site.codes.to_numpy(np.int64)
    placed = Tally(tally.predictions.take(codes >= 0), tally.draws)
    return by_site(placed, str(cells.name), list(site.categories), codes[codes >= 0])


def _absent(cells: pd.Series | None, part: str) -> Iterator[Notice]:
    if cells is not None and (rows := int(cells.isna().sum())):
        text = f"{counted(rows, 'row')} with no {cells.name!r} took no part in {part}."
        yield Notice("untested_rows", text, (str(cells.name),))


def _methods(model: Model, cohort: Cohort, draws: int, comparisons: dict[str, Comparison]) -> str:
    sentences = [
        cohort.outcome.methods(),
        f"A saved model ({model.recipe}) was applied to {len(cohort.values):,} records with its "
        "calibration and decision rule unchanged. Every record was scored, with the model's own "
        "assumption for any missing value.",
        intervals(draws, "records" if cohort.patient is None else "patients"),
        *(
            f"It was compared with {other.description} on the same records and draws."
            for other in comparisons.values()
        ),
    ]
    if cohort.site is not None:
        sentences.append(
            f"Each {cohort.site.name} was also scored alone, and the scores combined by "
            "random-effects meta-analysis (restricted maximum likelihood, with Hartung and Knapp's "
            "interval): AUROC as a logit, and observed over expected as a logarithm."
        )
    return " ".join(sentences)

"""A candidate, refitted on all the rows."""

from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats, Ints
from evenfold.cohort import Cohort
from evenfold.learners.to_steps import NotExportableError
from evenfold.model import DecisionRule, Model
from evenfold.model.points import PointsScore
from evenfold.model.predictor import Member, Predictor
from evenfold.model.profile import profiles_of
from evenfold.model.sketch import Sketch
from evenfold.study.fit.executors import fitting
from evenfold.study.fit.fitted import Fitted
from evenfold.study.fit.results import Candidate, Results
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.shortening import ShortTrainingSet, training_for
from evenfold.study.fit.stacking import Stack, fit_rules
from evenfold.study.fit.tasks import PROBE_ROWS


class Refitted(NamedTuple):
    """A model with no card yet, its rules by any other horizons, and what its selectors dropped."""

    model: Model
    other_rules: tuple[DecisionRule, ...]
    unselected: tuple[str, ...]


def refit(results: Results, candidate: Candidate) -> Refitted:
    """Fit to every row, and learn the calibration and threshold from the held-out risks."""
    cohort, options, recipe = developed_on(results), results.options, candidate.recipe
    development = results.development(candidate)
    tested = development.predictions
    held_out = np.array([results.development(results.candidates[m]).raw for m in candidate.members])
    rows = Rows.for_study(cohort, options)
    with fitting(candidate.members):
        fits, points = _fitted(rows, candidate, options.seed)
        stack = Stack.fit(recipe, candidate.members, held_out, tested.outcome, tested.repeats)
        predictor = stack.predictor([_member(fit, cohort.values[:PROBE_ROWS]) for fit in fits])
    unselected = np.delete(np.array(cohort.schema.names, dtype=object), fits[0].columns)
    predictor, points, columns = _narrowed(predictor, points, fits[0].columns)
    rows = replace(rows, outcome=rows.outcome.for_fitting()).with_columns(columns)
    predictor = replace(predictor, imputer=rows.imputer())
    outcome, schema, values = cohort.outcome, cohort.schema.take(columns), rows.values
    read = [*schema.names, outcome.target, *outcome.endpoint.time_columns]
    risks = [stack(held_out), *development.other_horizons]
    rule, *other_rules = fit_rules(options, risks, tested.outcome)
    model = Model(
        recipe=recipe.name,
        endpoint=outcome.endpoint,
        patient=cohort.patient,
        schema=schema,
        profiles=profiles_of(schema, values, cohort.patient_unit),
        rule=rule,
        conventions=cohort.conventions.only(read),
        predictor=predictor,
        sketch=Sketch.of(values, cohort.patient_unit),
        version=version("evenfold"),
        points=points,
    )
    return Refitted(model, tuple(other_rules), tuple(unselected))


def developed_on(results: Results) -> Cohort:
    """Return the part of a study's cohort that its final model learns from."""
    split = results.design.development()
    return results.cohort.with_rows(results.design.train(split)) if split else results.cohort


def _fitted(rows: Rows, candidate: Candidate, seed: int) -> tuple[list[Fitted], PointsScore | None]:
    """Return the fits of its members, unless one was made beside the folds, and any points."""
    if made := [fit for split, fit in candidate.fits.items() if not split.test]:
        return made, None
    training = training_for(rows, candidate.recipe, (seed,))
    fits = thread_map(training.fit, [member.learner for member in candidate.members])
    return fits, training.points() if isinstance(training, ShortTrainingSet) else None


def _narrowed(
    predictor: Predictor, points: PointsScore | None, columns: Ints
) -> tuple[Predictor, PointsScore | None, Ints]:
    """Leave out the columns that an equation does not read, and nor does its points score."""
    if (equation := predictor.regression) is None:
        return predictor, points, columns
    kept = sorted({*equation.columns, *(points.columns if points else ())}) or [0]
    place = {old: new for new, old in enumerate(kept)}
    member = replace(predictor.members[0], classifier=equation.reading(place))
    return Predictor((member,)), points and points.reading(place), columns[kept]


def _member(fit: Fitted, probes: Floats) -> Member:
    with suppress(NotExportableError):
        return fit.exported(probes)
    return fit.in_memory()

"""A candidate, refitted on all the rows."""

from contextlib import suppress

import numpy as np

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats, Interval
from evenfold.learners.to_steps import NotExportableError
from evenfold.model import Card, Model
from evenfold.model.predictor import Member
from evenfold.model.profile import profiles_of
from evenfold.model.sketch import Sketch
from evenfold.model.steps import Take
from evenfold.study.fit.executors import fitting
from evenfold.study.fit.results import Candidate, Results
from evenfold.study.fit.stacking import Stack, fit_rule
from evenfold.study.fit.tasks import PROBE_ROWS
from evenfold.study.fit.training import Fitted, Rows, TrainingSet


def refit(results: Results, candidate: Candidate, estimate: dict[str, Interval]) -> Model:
    """Fit to every row, and learn the calibration and threshold from the held-out risks."""
    cohort, options, recipe = results.cohort, results.options, candidate.recipe
    held_out = np.array([results.candidates[member].raw for member in candidate.members])
    with fitting(candidate.members):
        training = TrainingSet(Rows.of(cohort), recipe.select, recipe.sampler, (options.seed,))
        fits = thread_map(training.fit, [member.learner for member in candidate.members])
        stack = Stack.fit(recipe, held_out, results.outcome, results.design.repeats)
        predictor = stack.predictor([_member(fit, cohort.values[:PROBE_ROWS]) for fit in fits])
    outcome, schema = cohort.outcome, cohort.schema.take(training.columns)
    values = Take(training.columns)(cohort.values)
    patients = int(cohort.patient_unit.max()) + 1
    return Model(
        recipe=recipe.name,
        target=outcome.target,
        patient=cohort.patient,
        labels=outcome.labels,
        schema=schema,
        profiles=profiles_of(schema, values, cohort.patient_unit),
        rule=fit_rule(options, stack(held_out), results.outcome),
        conventions=cohort.conventions.only([*schema.names, outcome.target]),
        predictor=predictor,
        card=Card(patients, tuple(outcome.counts.values()), outcome.leads, estimate),
        sketch=Sketch.of(values, cohort.patient_unit),
    )


def _member(fit: Fitted, probes: Floats) -> Member:
    with suppress(NotExportableError):
        return fit.exported(probes)
    return fit.in_memory()

"""The chosen candidate, refitted on all the rows."""

from contextlib import suppress

import numpy as np

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats
from evenfold.learners.to_steps import NotExportableError
from evenfold.model import Model, Profile
from evenfold.model.steps import Step, Take
from evenfold.study.fit.executors import fitting
from evenfold.study.fit.finishing import Finish, fit_rule
from evenfold.study.fit.fitting import Fitted, TrainingSet
from evenfold.study.fit.results import Candidate, Results
from evenfold.study.fit.tasks import PROBE_ROWS


def refit(results: Results, chosen: Candidate) -> Model:
    """Fit to every row, and learn the calibration and threshold from the out-of-fold risks."""
    cohort, options, recipe = results.cohort, results.options, chosen.recipe
    held_out = np.array([results.candidates[member].raw for member in chosen.members])
    y = results.repeated(cohort.y)
    with fitting(chosen.members):
        training = TrainingSet(cohort.rows, recipe.select, recipe.sampler, (options.seed,))
        fits = thread_map(training.fit, [member.learner for member in chosen.members])
        finish = Finish.fit(recipe, held_out, y, results.folds.repeats)
        predictor = finish.after([_steps(fit, cohort.values[:PROBE_ROWS]) for fit in fits])
    schema = cohort.schema.take(training.columns)
    values = Take(training.columns)(cohort.values)
    return Model(
        recipe=recipe.name,
        target=cohort.target,
        patient=cohort.patient,
        labels=cohort.labels,
        schema=schema,
        profiles=tuple(map(Profile.of, schema.columns, np.asfortranarray(values).T)),
        rule=fit_rule(options, finish(held_out), y, cohort.positive),
        missing=cohort.missing,
        not_missing=cohort.not_missing,
        predictor=predictor,
    )


def _steps(fit: Fitted, probes: Floats) -> Step:
    with suppress(NotExportableError):
        return fit.exported(probes)
    return fit.in_memory()

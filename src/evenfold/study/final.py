"""The chosen candidate, refitted on all the rows."""

from contextlib import suppress

import numpy as np

from evenfold.learners.export import NotExportableError
from evenfold.model import Model, Profile
from evenfold.model.steps import Step, Take
from evenfold.study.executors import fitting
from evenfold.study.finishing import Finish, fit_rule
from evenfold.study.fitting import Fitted, Training
from evenfold.study.results import Candidate, Results
from evenfold.study.tasks import TRIAL_ROWS
from evenfold.threads import thread_map
from evenfold.typing import Floats


def refit(results: Results, chosen: Candidate) -> Model:
    """Fit to every row, and learn the calibration and threshold from the out-of-fold risks."""
    cohort, options, recipe = results.cohort, results.options, chosen.recipe
    held_out = np.array([results.candidates[member].raw for member in chosen.members])
    y = results.repeated(cohort.y)
    with fitting(chosen.members):
        training = Training(cohort.rows, recipe.select, recipe.sampler, (options.seed,))
        fits = thread_map(training.fit, [member.learner for member in chosen.members])
        finish = Finish.fit(recipe, held_out, y, results.folds.repeats)
        predictor = finish.after([_steps(fit, cohort.values[:TRIAL_ROWS]) for fit in fits])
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


def _steps(fit: Fitted, trial: Floats) -> Step:
    with suppress(NotExportableError):
        return fit.exported(trial)
    return fit.in_memory()

"""Cross-validating every candidate, with its calibration and threshold learned inside each fold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats
from evenfold.cohort.roles import Cohort
from evenfold.errors import EvenfoldError
from evenfold.model import DecisionRule
from evenfold.study.candidates.lineup import Lineup
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.designs.folds import Folds, Split
from evenfold.study.fit.executors import Executor, Trials, fitting
from evenfold.study.fit.finishing import Finish, fit_rule
from evenfold.study.fit.fitting import name_classes
from evenfold.study.fit.results import Candidate, Results
from evenfold.study.fit.tasks import Data, Trial
from evenfold.study.options import Options

_MOST_FALLBACKS = 3
_SMALL_TABLE = 1000  # Rows, for two classes and up to 30 columns.


def make_folds(cohort: Cohort, options: Options) -> Folds:
    """Deal the folds that were asked for. Small tables are noisy and quick, so they repeat."""
    if not isinstance(options.folds, int | np.integer):
        given = np.asarray(options.folds)
        if given.shape != (cohort.table_rows,):
            raise EvenfoldError(f"folds needs an entry for each of {cohort.table_rows} rows.")
        return Folds.given(given[cohort.position], cohort.y, cohort.patient_unit, options.seed)
    work = len(cohort.y) * (len(cohort.labels) - 1) * max(1, cohort.values.shape[1] / 30)
    repeats = options.repeats or (2 if work <= _SMALL_TABLE else 1)
    return Folds.deal(cohort.y, cohort.unit, int(options.folds), repeats, options.seed)


def compare(cohort: Cohort, lineup: Lineup, options: Options, executor: Executor) -> Results:
    """Fit and finish every candidate of a lineup."""
    folds = make_folds(cohort, options)
    fitted = [recipe for recipe in lineup.recipes if not recipe.learner.members]
    data = Data(cohort.rows, folds, options.seed)
    trials = executor.run("Cross-validating", data, fitted, folds.nested())
    failures = {recipe: why for recipe in fitted if (why := failure(trials[recipe]))}
    for recipe in lineup.recipes:
        if recipe not in failures and all(member in failures for member in recipe.members):
            failures[recipe] = "All its members failed."
    working = [recipe for recipe in lineup.recipes if recipe not in failures]
    if not working:
        raise EvenfoldError(
            "No candidate could be fitted.\n"
            + "\n".join(f"{recipe.name}: {why}" for recipe, why in failures.items())
        )
    executor.report("Calibrating", 0, 1)
    results = Results(options, cohort, folds, {}, failures)
    with fitting(()):
        finished = thread_map(partial(_candidate, results, lineup, trials), working)
    results.candidates.update(zip(working, finished, strict=True))
    return results


def failure(trials: dict[Split, Trial]) -> str:
    """Return why a recipe failed, if it did in any split."""
    return next((trial.notes[0] for trial in trials.values() if trial.risks is None), "")


def fallbacks(notes: Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    """Return the commonest ways in which fits fell back, whatever the counts in their notes."""
    ways: dict[str, str] = {}
    for note, _ in Counter(notes).most_common():
        ways.setdefault(re.sub(r"(?<=[( ])\d+", "", note), name_classes(note, names))
    return tuple(ways.values())[:_MOST_FALLBACKS]


def gather(folds: Folds, trials: dict[Split, Trial], splits: list[Split], classes: int) -> Floats:
    """Put the risks from some splits of one repeat in the rows' places."""
    risks = np.full((folds.parts.shape[1], classes), np.nan)
    for split in splits:
        risks[folds.rows(split)] = trials[split].risks
    return risks


def _candidate(results: Results, lineup: Lineup, trials: Trials, recipe: Recipe) -> Candidate:
    cohort, folds = results.cohort, results.folds
    members = tuple(member for member in recipe.members if member not in results.failures)
    classes = len(cohort.labels)
    raw, risks = np.empty((2, folds.repeats, len(cohort.y), classes))
    predicted, balanced = np.empty((2, folds.repeats, len(cohort.y)), dtype=np.int64)
    for outer in folds.outer():
        test = folds.rows(outer)
        y = cohort.y[~test]
        # Every inner fit also predicted the test rows. Those predictions are thrown away here.
        splits = folds.inner(outer)
        inner = np.array([gather(folds, trials[m], splits, classes)[~test] for m in members])
        finish = Finish.fit(recipe, inner, y)
        rule = fit_rule(results.options, finish(inner), y, cohort.positive)
        own = np.array([trials[member][outer].risks for member in members])
        at = outer.repeat, test
        raw[at], risks[at] = finish.mix(own), finish(own)
        predicted[at] = rule(risks[at])
        balanced[at] = DecisionRule.balanced(y, classes, cohort.positive)(risks[at])

    fits = [trial for member in members for trial in trials[member].values()]
    lost = [f"Its member {m.learner.name} failed." for m in recipe.members if m not in members]
    return Candidate(
        recipe,
        members,
        raw.reshape(-1, classes),
        risks.reshape(-1, classes),
        predicted.ravel(),
        balanced.ravel(),
        (*lost, *fallbacks((note for fit in fits for note in fit.notes), cohort.names)),
        lineup.may_save(recipe),
        all(fit.savable for fit in fits),
    )

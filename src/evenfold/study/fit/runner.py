"""Predicting every test row by every candidate, calibrated on the training side of its split."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np

from evenfold._core.threads import thread_map
from evenfold._core.typing import Floats
from evenfold.cohort import Cohort
from evenfold.errors import EvenfoldError
from evenfold.metrics import Predictions
from evenfold.model import DecisionRule
from evenfold.study.candidates.lineup import Lineup
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.designs import Design, Split
from evenfold.study.fit.executors import Executor, Trials, fitting
from evenfold.study.fit.results import Candidate, Development, Results
from evenfold.study.fit.stacking import Stack, fit_rule
from evenfold.study.fit.tasks import Data, Trial
from evenfold.study.fit.training import Rows
from evenfold.study.options import Options

_MOST_FALLBACKS = 3


def compare(
    cohort: Cohort,
    design: Design,
    lineup: Lineup,
    options: Options,
    executor: Executor,
    stage: str = "Cross-validating",
) -> Results:
    """Fit and calibrate every candidate of a line-up."""
    fitted = [recipe for recipe in lineup.recipes if not recipe.learner.members]
    data = Data(Rows.of(cohort), design, options.seed)
    trials = executor.run(stage, data, fitted, design.nested())
    failures = {recipe: why for recipe in fitted if (why := failure(trials[recipe]))}
    for recipe in lineup.recipes:
        if recipe not in failures and all(member in failures for member in recipe.members):
            failures[recipe] = "All its members failed."
    working = [recipe for recipe in lineup.recipes if recipe not in failures]
    if not working:
        reasons = (f"{recipe.name}: {why}" for recipe, why in failures.items())
        raise EvenfoldError("No candidate could be fitted.", *reasons)
    executor.report("Calibrating", 0, 1)
    results = Results(options, cohort, design, {}, failures)
    with fitting(()):
        finished = thread_map(partial(_candidate, results, lineup, trials), working)
    results.candidates.update(zip(working, finished, strict=True))
    return results


def failure(trials: dict[Split, Trial]) -> str:
    """Return why a recipe failed, if it did in any split."""
    return next((trial.notes[0] for trial in trials.values() if trial.risks is None), "")


def fallbacks(trials: Iterable[Trial]) -> tuple[str, ...]:
    """Return the notes of a typical fit among those that fell back: they differ by their counts."""
    ways = Counter(trial.notes for trial in trials if trial.notes)
    return ways.most_common(1)[0][0][:_MOST_FALLBACKS] if ways else ()


def held_out_risks(trials: dict[Split, Trial], splits: list[Split]) -> Floats:
    """Return the risks from some splits of a recipe that did not fail, one split after another."""
    return np.concatenate([np.asarray(trials[split].risks) for split in splits])


def _inner_risks(design: Design, trials: dict[Split, Trial], outer: Split, classes: int) -> Floats:
    """Return the held-out risks of an outer split's training rows."""
    risks = np.full((len(design.unit), classes), np.nan)
    for split in design.inner(outer):
        risks[design.test(split)] = trials[split].risks
    # Every inner fit also predicted the outer test rows. Those predictions are thrown away here.
    return risks[design.train(outer)]


def _candidate(results: Results, lineup: Lineup, trials: Trials, recipe: Recipe) -> Candidate:
    design, everyone = results.design, results.cohort.outcome
    members = tuple(member for member in recipe.members if member not in results.failures)
    folds, merits, development = [], [], None
    for outer in design.outer():
        known, classes = everyone.take(design.train(outer)), len(everyone.labels)
        inner = np.array([_inner_risks(design, trials[m], outer, classes) for m in members])
        stack = Stack.fit(recipe, inner, known)
        rule = fit_rule(results.options, stack(inner), known)
        if design.external:
            unit = results.cohort.unit[design.train(outer)]
            trained = Predictions.of_one_model(known, stack(inner), rule(stack(inner)), unit)
            merits.append(results.merit(trained))
            if outer == design.development():
                development = Development(trained, stack.mix(inner))
        own = np.array([trials[member][outer].risks for member in members])
        risks = stack(own)
        folds.append((stack.mix(own), risks, rule(risks), DecisionRule.balanced(known)(risks)))
    raw, risks, predicted, balanced = map(np.concatenate, zip(*folds, strict=True))
    fits = [trial for member in members for trial in trials[member].values()]
    lost = [f"Its member {m.learner.name} failed." for m in recipe.members if m not in members]
    return Candidate(
        recipe,
        members,
        raw,
        risks,
        predicted,
        balanced,
        (*lost, *fallbacks(fits)),
        lineup.may_save(recipe),
        all(fit.savable for fit in fits),
        merits,
        development,
    )

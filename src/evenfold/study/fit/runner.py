"""Predicting every test row by every candidate, calibrated on the training side of its split."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np

from evenfold._core.threads import thread_map
from evenfold._core.typing import Bools, Floats
from evenfold.cohort import Cohort
from evenfold.errors import EvenfoldError
from evenfold.metrics import Predictions
from evenfold.model import DecisionRule
from evenfold.study.candidates.lineup import Lineup
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe
from evenfold.study.designs import Design, Split
from evenfold.study.fit.executors import Executor, Trials, fitting
from evenfold.study.fit.results import Candidate, Development, Results
from evenfold.study.fit.stacking import Stack, calibrator_of, fit_rules
from evenfold.study.fit.tasks import SplitResult
from evenfold.study.options import Options

_MOST_FALLBACKS = 3
KEPT_REPEATS = 2  # Of the references' fits, which are searched for the best predictors.


def compare(
    cohort: Cohort,
    design: Design,
    lineup: Lineup,
    options: Options,
    executor: Executor,
    stage: str = "Cross-validating",
    final: Recipe | None = None,
) -> Results:
    """Fit and calibrate every candidate of a line-up.

    One that is sure to be the `final` model is fitted to all the rows too, beside its folds.
    """
    results = Results(options, cohort, design, {}, {}, lineup.references)
    outer = [fold.fit for fold in results.folds]
    nested = list(dict.fromkeys([*outer, *(s for fold in results.folds for s in fold.inner)]))
    blended = {member for r in lineup.recipes if r.learner.members for member in r.members}
    every = design.external or options.sensitivity is not None
    work = {
        recipe: nested if every or recipe in blended or calibrator_of(recipe) else outer
        for recipe in (*lineup.recipes, *lineup.companions)
        if not recipe.learner.members
    }
    # A blend's members are of bounded size, and their fits can give its intervals.
    keep = {(member, split) for member in blended for split in outer if not split.repeat}
    references = [Recipe(NO_SAMPLER, learner) for learner in lineup.references]
    reused = [*references, *lineup.companions]
    keep |= {(each, split) for each in reused for split in outer if split.repeat < KEPT_REPEATS}
    if final and (whole := design.whole()):
        work[final] = [whole, *work[final]]
        keep.add((final, whole))
    trials, failures = executor.run(stage, results.data, work, keep), results.failures
    failures |= {r: why for r in lineup.recipes if r in work and (why := failure(trials[r]))}
    for recipe in lineup.recipes:
        if recipe not in failures and all(member in failures for member in recipe.members):
            failures[recipe] = "All its members failed."
    working = [recipe for recipe in lineup.recipes if recipe not in failures]
    if not working:
        reasons = (f"{recipe.name}: {why}" for recipe, why in failures.items())
        raise EvenfoldError("No candidate could be fitted.", *reasons)
    executor.report("Calibrating", 0, 1)
    with fitting(()):
        finished = thread_map(partial(_candidate, results, lineup, trials), working)
        for recipe in lineup.companions:
            if not failure(trials[recipe]):
                results.companions[recipe] = _candidate(results, lineup, trials, recipe)
    results.candidates.update(zip(working, finished, strict=True))
    return results


def failure(trials: dict[Split, SplitResult]) -> str:
    """Return why a recipe failed, if it did in any split."""
    return next((trial.notes[0] for trial in trials.values() if trial.risks is None), "")


def fallbacks(trials: Iterable[SplitResult]) -> tuple[str, ...]:
    """Return the notes of a typical fit among those that fell back: they differ by their counts."""
    ways = Counter(trial.notes for trial in trials if trial.notes)
    return ways.most_common(1)[0][0][:_MOST_FALLBACKS] if ways else ()


def held_out_risks(trials: dict[Split, SplitResult], splits: list[Split]) -> Floats:
    """Return the risks from some splits of a recipe that did not fail, one split after another."""
    return np.concatenate([np.asarray(trials[split].risks) for split in splits])


def _risks_of(
    rows: Bools,
    splits: Iterable[Split],
    design: Design,
    members: list[dict[Split, SplitResult]],
    horizons: int,
) -> list[Floats]:
    """Return each member's risks for some rows by each horizon, from the splits that tested them.

    They are NaN for a recipe that learns nothing from inner folds, and so was not fitted to them.
    """
    classes = max(np.asarray(trial.risks).shape[1] for trial in members[0].values())
    risks = np.full((len(members), len(rows), classes), np.nan)
    for split in filter(members[0].__contains__, splits):
        risks[:, design.test(split)] = [trials[split].risks for trials in members]
    return np.split(risks[:, rows], horizons, axis=2)


def _candidate(results: Results, lineup: Lineup, trials: Trials, recipe: Recipe) -> Candidate:
    design, everyone = results.design, results.cohort.outcome
    members = tuple(member for member in recipe.members if member not in results.failures)
    theirs, horizons = [trials[member] for member in members], len(everyone.at_each_horizon)
    firsts, risks, predicted, merits, development = [], [], [], [], None
    for fold in results.folds:
        known = everyone.take(fold.known).for_fitting()
        # Every inner fit also predicted the outer test rows. Those predictions are left out here.
        inner = _risks_of(fold.known, fold.inner, design, theirs, horizons)
        stack = Stack.fit(recipe, members, inner[0], known)
        first, *later = map(stack, inner)
        rules = fit_rules(results.options, [first, *later], known)
        if design.external:
            unit = results.cohort.unit[fold.known]
            trained = Predictions.of_one_model(known, first, rules[0](first), unit)
            merits.append(results.merit(trained, results.draws))
            if fold.outer == design.development():
                development = Development(trained, stack.mix(inner[0]), tuple(later))
        own = _risks_of(design.test(fold.outer), [fold.fit], design, theirs, horizons)
        calibrated = list(map(stack, own))
        risks.append(calibrated)
        predicted.append([rule(each) for rule, each in zip(rules, calibrated, strict=True)])
        even = DecisionRule.balanced(known) if results.options.sets_threshold else rules[0]
        firsts.append((stack.mix(own[0]), even(calibrated[0])))
    raw, balanced = map(np.concatenate, zip(*firsts, strict=True))
    by_horizon = zip(np.hstack(risks), np.hstack(predicted), strict=True)
    fits = [trial for member in members for trial in trials[member].values()]
    lost = [f"Its member {m.learner.name} failed." for m in recipe.members if m not in members]
    return Candidate(
        recipe,
        members,
        raw,
        tuple(by_horizon),
        balanced,
        (*lost, *fallbacks(fits)),
        lineup.may_save(recipe),
        all(fit.savable for fit in fits),
        merits,
        development,
        {split: trial.fit for split, trial in trials.get(recipe, {}).items() if trial.fit},
    )

"""A random part of a very large table, in which a default study compares its candidates.

Which model suits a table, whether resampling helps and how few predictors would do are all plain
long before a million patients. Only the preferred candidate, and any that beats it in the
subsample, are then validated in all the rows.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from evenfold._core.patients import distinct_patients
from evenfold.cohort import Cohort
from evenfold.study.assess.evaluation import Evaluation
from evenfold.study.candidates.lineup import Lineup
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.designs import Design
from evenfold.study.designs.base import NO_PART
from evenfold.study.designs.cross_validation import deal

ENOUGH_EVENTS = 1000  # Patients outside the largest class.
ROWS = (15_000, 80_000)  # The fewest and the most that are taken to find them.
_SMALLEST_STEP = 4  # A larger part than one in so many would save little.


def subsample_of(cohort: Cohort, design: Design, seed: int) -> tuple[Cohort, Design] | None:
    """Draw it by outcome, within each part of a design, unless the table is too small to need it.

    So the outcomes of a site or a period have no bearing on who is drawn elsewhere.
    """
    outcome, rows = cohort.outcome, len(cohort.values)
    is_event = (outcome.y != np.bincount(outcome.y).argmax()) & ~outcome.lost
    events = distinct_patients(design.unit[is_event])
    step = int(np.clip(events // ENOUGH_EVENTS, rows // ROWS[1], rows // ROWS[0]))
    if step < _SMALLEST_STEP:
        return None
    drawn, part, strata = np.zeros(rows, bool), design.parts[0], outcome.strata
    for number in np.unique(part[part != NO_PART]).tolist():
        own, rng = np.flatnonzero(part == number), np.random.default_rng([seed, step, number])
        drawn[own] = deal(strata[own], pd.factorize(design.unit[own])[0], step, rng) == 0
    some = cohort.with_rows(drawn)
    some = replace(some, unit=pd.factorize(some.unit)[0])
    within = replace(design, parts=design.parts[:, drawn], unit=pd.factorize(design.unit[drawn])[0])
    # A few large clusters may leave too little to learn from.
    strata = strata[drawn]
    if any(len(np.unique(strata[within.train(split)])) < 2 for split in within.nested()):
        return None
    return some, within


def finalists(lineup: Lineup, compared: Evaluation) -> tuple[Lineup, list[set[Recipe]]]:
    """Return those who go on from a subsample, and those that each fold sent on by itself."""
    preferred = compared.eligible[0].recipe

    def with_members(recipe: Recipe) -> set[Recipe]:
        return {preferred, recipe, *recipe.members}

    by_fold = [with_members(candidate.recipe) for candidate in compared.by_fold]
    every = with_members(compared.chosen.recipe).union(*by_fold)
    return replace(lineup, recipes=tuple(r for r in lineup.recipes if r in every)), by_fold

"""Scoring recipes as a paper did, and as it should have.

This is the one place in evenfold where synthetic rows are scored, and only under the name of the
published protocol.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenfold._core.typing import Floats, Ints
from evenfold.cohort.roles import Cohort
from evenfold.metrics import Predictions, Scores
from evenfold.model.encoding import Encoder
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe
from evenfold.study.designs.folds import Folds
from evenfold.study.fit.executors import Executor, fitting
from evenfold.study.fit.fitting import Rows, TrainingSet
from evenfold.study.fit.runner import failure, fallbacks, gather
from evenfold.study.fit.tasks import Data

_SCORED = ("mcc", "auroc", "accuracy", "sensitivity", "specificity", "precision", "f1")
SCORES = (*_SCORED, "weighted_precision", "weighted_f1", "mean_tpr_tnr")


class Protocol(NamedTuple):
    """How a paper split its table, and whether it resampled, or only selected, before doing so."""

    folds: int
    tested_folds: int
    resamples_first: bool


class Cell(NamedTuple):
    """One recipe's scores and confusion matrix, which are NaN if it failed, and any notes."""

    scores: dict[str, float]
    confusion: Floats
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Experiment:
    """A cohort under one paper's design."""

    cohort: Cohort
    design: Protocol
    seed: int
    executor: Executor

    def again(self, repeat: int) -> "Experiment":
        """Return the same experiment with other splits and draws, unless `repeat` is 0."""
        return replace(self, seed=self.seed + repeat * 2**32)

    def shuffled(self) -> "Experiment":
        """Return the same experiment with the outcomes dealt out at random."""
        y = np.random.default_rng(self.seed).permutation(self.cohort.y)
        return replace(self, cohort=replace(self.cohort, y=y))

    def on_whole_table(self, recipe: Recipe) -> TrainingSet:
        """Run a recipe's selectors and sampler on every row."""
        with fitting(()):
            return TrainingSet(self.cohort.rows, recipe.select, recipe.sampler, (self.seed,))

    def in_fold(self, stage: str, recipes: Sequence[Recipe]) -> list[Cell]:
        """Fit every step to training rows alone, and score real rows."""
        return self._score(stage, self.cohort.rows, self.cohort.unit, recipes)

    def published(self, stage: str, recipes: Sequence[Recipe]) -> list[Cell]:
        """Run the first steps, which the recipes share, on the whole table; only then split it."""
        rows, first = self.cohort.rows, recipes[0]
        if not self.design.resamples_first:
            values = Encoder.fit(rows.values, rows.is_category, textbook=True)(rows.values)
            rows = Rows(values, np.zeros(values.shape[1], dtype=bool), rows.y, rows.classes)
        early = first.sampler if self.design.resamples_first else NO_SAMPLER
        with fitting(()):
            training = TrainingSet(rows, first.select, early, (self.seed,))
        later = [
            Recipe(NO_SAMPLER if early == recipe.sampler else recipe.sampler, recipe.learner)
            for recipe in recipes
        ]
        cells = self._score(stage, training.resampled, np.arange(len(training.resampled.y)), later)
        notes = fallbacks(getattr(training.sampler, "fallbacks_", ()), self.cohort.names)
        return [cell._replace(notes=(*notes, *cell.notes)) for cell in cells]

    def folds(self, y: Ints, unit: Ints) -> Folds:
        """Deal the design's folds, or fewer if a sampler has left too few rows."""
        return Folds.deal(y, unit, min(self.design.folds, int(unit.max()) + 1), 1, self.seed)

    def _score(self, stage: str, rows: Rows, unit: Ints, recipes: Sequence[Recipe]) -> list[Cell]:
        folds = self.folds(rows.y, unit)
        splits = list(folds.outer())[: self.design.tested_folds]
        tested = folds.labels[0] < self.design.tested_folds
        outcomes = self.executor.run(stage, Data(rows, folds, self.seed), set(recipes), splits)

        def cell(recipe: Recipe) -> Cell:
            if why := failure(outcomes[recipe]):
                return Cell(
                    dict.fromkeys(SCORES, np.nan), np.full((rows.classes,) * 2, np.nan), (why,)
                )
            risks = gather(folds, outcomes[recipe], splits, rows.classes)[tested]
            scored = score(rows.y[tested], risks, self.cohort.positive)
            notes = (note for outcome in outcomes[recipe].values() for note in outcome.notes)
            return scored._replace(notes=fallbacks(notes, self.cohort.names))

        return list(map(cell, recipes))


def score(y: Ints, risks: Floats, positive: int) -> Cell:
    """Score pooled predictions of the likeliest class, as the papers do."""
    row = np.arange(len(y))
    scores = Scores(Predictions(y, risks, risks.argmax(axis=1), row, np.zeros_like(row), positive))
    found = {name: float(scores[name][0]) for name in _SCORED}
    for name in ("precision", "f1"):
        found[f"weighted_{name}"] = float(np.average(scores.rates[name], weights=scores.support))
    found["mean_tpr_tnr"] = (found["sensitivity"] + found["specificity"]) / 2
    return Cell(found, scores.confusion[:, :, 0])


def class_counts(stages: Sequence[tuple[str, Ints]], names: Sequence[str]) -> pd.DataFrame:
    """Tabulate the rows of each class under each heading."""
    lines = [[title, *(f"{count:,}" for count in counts)] for title, counts in stages]
    return pd.DataFrame(lines, columns=["", *names])


def stages_of(training: TrainingSet) -> list[tuple[str, Ints]]:
    """Return the class counts before a sampler and after each of its stages."""
    classes = range(training.real.classes)
    stages = training.sampler.stages_
    return [(name, np.array([counts.get(k, 0) for k in classes])) for name, counts in stages]

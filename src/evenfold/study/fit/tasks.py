"""The unit of work: one split, imputed, selected and resampled once, for several classifiers.

A task's result depends only on the task and the data, so any executor gives the same answer.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from evenfold._core.threads import native_threads
from evenfold._core.typing import Floats
from evenfold.learners.to_steps import NotExportableError
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe
from evenfold.study.designs import Design, Split
from evenfold.study.fit.fitted import Fitted
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.shortening import training_for
from evenfold.study.fit.training import Filled, TrainingSet

PROBE_ROWS = 200
_SMALL_CELLS = 1_000_000
_MANY_SPLITS = 10
_CELLS_KEPT = 10_000_000  # Of the latest splits' imputed rows. Tasks come in order of their splits.


@dataclass(frozen=True)
class Data:
    """Everything that the tasks of one run share, such as the latest splits' imputed rows.

    The `unscored` splits only calibrate others, so their equations need not impute as a saved one.
    """

    rows: Rows
    design: Design
    seed: int
    unscored: tuple[Split, ...] = ()
    filled: dict[Split, Filled | None] = field(default_factory=dict, init=False, compare=False)

    @property
    def is_small(self) -> bool:
        """Whether its fits are brief, and spend much of their time in Python."""
        return self.rows.values.size <= _SMALL_CELLS

    def __reduce__(self) -> tuple[type["Data"], tuple[object, ...]]:
        """Leave what it has kept out of a digest, and out of a worker's copy."""
        return Data, (self.rows, self.design, self.seed, self.unscored)


class Task(NamedTuple):
    """A split, and some recipes. Those with the same selectors and sampler are adjacent."""

    split: Split
    recipes: tuple[Recipe, ...]


class SplitResult(NamedTuple):
    """One recipe's uncalibrated risks for the test rows of a split, or why it has none.

    Those by each horizon are side by side. The `fit` itself is here only if it was asked for, and
    was not resumed.
    """

    risks: Floats | None
    notes: tuple[str, ...] = ()
    savable: bool = True
    fit: Fitted | None = None


def make_tasks(work: Mapping[Recipe, Sequence[Split]], data: Data) -> list[Task]:
    """Group the recipes of each split by what they can share."""
    by_split: dict[Split, list[Recipe]] = {}
    for recipe in sorted(work, key=lambda recipe: (_shared(recipe), recipe.name)):
        for split in work[recipe]:
            by_split.setdefault(split, []).append(recipe)
    if len(by_split) >= _MANY_SPLITS and data.is_small:
        return [Task(split, tuple(recipes)) for split, recipes in by_split.items()]

    # Sharing would leave one split too few tasks to keep the cores busy. With no sampler and no
    # selector there is little to share, and small tasks leave no core idle at the end.
    def key(recipe: Recipe) -> object:
        apart = len(by_split) == 1 or not (recipe.select or recipe.sampler.estimator is not None)
        return recipe.name if apart else _shared(recipe)

    return [
        Task(split, tuple(group))
        for split, recipes in by_split.items()
        for _, group in groupby(recipes, key)
    ]


def _shared(recipe: Recipe) -> list[str]:
    return [part.name for part in (*recipe.select, recipe.sampler)]


def training_set(data: Data, split: Split, recipe: Recipe) -> TrainingSet:
    """Prepare a split's training rows, with a seed that follows from the split."""
    seed = (data.seed, split.repeat, len(split.test), *split.test) if split.test else (data.seed,)
    rows = data.rows.take(data.design.train(split))
    kept = _CELLS_KEPT // max(rows.values.size, 1)
    if not kept or rows.informative is None:
        return training_for(rows, recipe, seed)
    if (filled := data.filled.get(split)) is None:
        filled = data.filled[split] = TrainingSet(rows, (), NO_SAMPLER, seed).filled
        for earlier in list(data.filled)[:-kept]:
            data.filled.pop(earlier, None)
    assert filled is not None
    # A copy, since an estimator of the user's may change what it is given.
    return training_for(rows, recipe, seed, filled._replace(values=filled.values.copy(order="F")))


def run_task(
    data: Data, task: Task, keep: Container[tuple[Recipe, Split]] = ()
) -> list[SplitResult]:
    """Fit a task's recipes. One that fails says why, and does not stop the others."""
    with native_threads():
        alike = groupby(task.recipes, _shared)
        return [each for _, own in alike for each in _trials(data, task.split, list(own), keep)]


def _trials(
    data: Data, split: Split, recipes: list[Recipe], keep: Container[tuple[Recipe, Split]]
) -> list[SplitResult]:
    values = data.rows.values[data.design.test(split)]
    try:
        training = training_set(data, split, recipes[0])
    except Exception as error:
        return [_failure(error)] * len(recipes)
    trial = partial(_trial, training, values, is_scored=split not in data.unscored)
    return [trial(recipe, keep=(recipe, split) in keep) for recipe in recipes]


def _trial(
    training: TrainingSet, values: Floats, recipe: Recipe, *, is_scored: bool, keep: bool
) -> SplitResult:
    try:
        fitted = training.fit(recipe.learner)
        savable = recipe.learner.own is None or _can_export(fitted, values[:PROBE_ROWS])
        if not len(values):
            return SplitResult(np.empty((0, 0)), fitted.fallbacks, savable, fitted)
        risks = (training.as_saved(fitted, values) if is_scored else fitted).at_each_horizon(values)
        return SplitResult(risks, fitted.fallbacks, savable, fitted if keep else None)
    except Exception as error:
        return _failure(error)


def _can_export(fitted: Fitted, probes: Floats) -> bool:
    try:
        fitted.exported(probes)
    except NotExportableError:
        return False
    return True


def _failure(error: Exception) -> SplitResult:
    lines = str(error).strip().splitlines()
    return SplitResult(None, (lines[0] if lines else type(error).__name__,))

"""The unit of work: one split, selected and resampled once, for several classifiers.

A task's result depends only on the task and the data, so any executor gives the same answer.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from evenfold.learners.export import NotExportableError
from evenfold.study.fitting import Fitted, Rows, Training
from evenfold.study.folds import Folds, Split
from evenfold.study.recipe import Recipe
from evenfold.threads import native_threads
from evenfold.typing import Floats

TRIAL_ROWS = 200


@dataclass(frozen=True)
class Data:
    """Everything that the tasks of one run share."""

    rows: Rows
    folds: Folds
    seed: int


class Task(NamedTuple):
    """A split, and recipes that have the same selectors and sampler."""

    split: Split
    recipes: tuple[Recipe, ...]


class Outcome(NamedTuple):
    """One recipe's uncalibrated risks for the rows that a split left out, or why it has none."""

    risks: Floats | None
    notes: tuple[str, ...] = ()
    savable: bool = True


def make_tasks(recipes: Iterable[Recipe], splits: list[Split]) -> list[Task]:
    """Group the recipes by what they can share, and pair each group with each split."""

    def shared(recipe: Recipe) -> list[str]:
        return [part.name for part in (*recipe.select, recipe.sampler)]

    ordered = sorted(recipes, key=lambda recipe: (shared(recipe), recipe.name))
    groups = [tuple(group) for _, group in groupby(ordered, shared)]
    if len(splits) == 1:  # Sharing would leave too few tasks to keep the cores busy.
        groups = [(recipe,) for group in groups for recipe in group]
    return [Task(split, group) for split in splits for group in groups]


def run_task(data: Data, task: Task) -> list[Outcome]:
    """Fit a task's recipes. One that fails says why, and does not stop the others."""
    test = data.folds.rows(task.split)
    values, first = data.rows.values[test], task.recipes[0]
    seed = (data.seed, task.split.repeat, len(task.split.held_out), *task.split.held_out)
    with native_threads():
        try:
            training = Training(data.rows.take(~test), first.select, first.sampler, seed)
        except Exception as error:
            return [_failure(error)] * len(task.recipes)
        return [_outcome(training, recipe, values) for recipe in task.recipes]


def _outcome(training: Training, recipe: Recipe, values: Floats) -> Outcome:
    try:
        fitted = training.fit(recipe.learner)
        savable = recipe.learner.own is None or _can_export(fitted, values[:TRIAL_ROWS])
        return Outcome(fitted(values), fitted.fallbacks, savable)
    except Exception as error:
        return _failure(error)


def _can_export(fitted: Fitted, trial: Floats) -> bool:
    try:
        fitted.exported(trial)
    except NotExportableError:
        return False
    return True


def _failure(error: Exception) -> Outcome:
    lines = str(error).strip().splitlines()
    return Outcome(None, (lines[0] if lines else type(error).__name__,))

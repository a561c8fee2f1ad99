"""The unit of work: one split, selected and resampled once, for several classifiers.

A task's result depends only on the task and the data, so any executor gives the same answer.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from evenfold._core.threads import native_threads
from evenfold._core.typing import Floats
from evenfold.learners.to_steps import NotExportableError
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.designs import Design, Split
from evenfold.study.fit.training import Fitted, Rows, TrainingSet

PROBE_ROWS = 200


@dataclass(frozen=True)
class Data:
    """Everything that the tasks of one run share."""

    rows: Rows
    design: Design
    seed: int


class Task(NamedTuple):
    """A split, and recipes that have the same selectors and sampler."""

    split: Split
    recipes: tuple[Recipe, ...]


class Trial(NamedTuple):
    """One recipe's uncalibrated risks for the test rows of a split, or why it has none."""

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


def run_task(data: Data, task: Task) -> list[Trial]:
    """Fit a task's recipes. One that fails says why, and does not stop the others."""
    split, first = task.split, task.recipes[0]
    values = data.rows.values[data.design.test(split)]
    seed = (data.seed, split.repeat, len(split.test), *split.test)
    with native_threads():
        try:
            rows = data.rows.take(data.design.train(split))
            training = TrainingSet(rows, first.select, first.sampler, seed)
        except Exception as error:
            return [_failure(error)] * len(task.recipes)
        return [_trial(training, recipe, values) for recipe in task.recipes]


def _trial(training: TrainingSet, recipe: Recipe, values: Floats) -> Trial:
    try:
        fitted = training.fit(recipe.learner)
        savable = recipe.learner.own is None or _can_export(fitted, values[:PROBE_ROWS])
        return Trial(fitted(values), fitted.fallbacks, savable)
    except Exception as error:
        return _failure(error)


def _can_export(fitted: Fitted, probes: Floats) -> bool:
    try:
        fitted.exported(probes)
    except NotExportableError:
        return False
    return True


def _failure(error: Exception) -> Trial:
    lines = str(error).strip().splitlines()
    return Trial(None, (lines[0] if lines else type(error).__name__,))

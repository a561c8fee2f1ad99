"""Held-out predictions by the best equation of each size, with the search repeated in each fold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenfold._core.typing import Bools, Floats
from evenfold.study.candidates.recipe import NO_SAMPLER, Recipe
from evenfold.study.designs import Split
from evenfold.study.fit.checkpoint import Arrays
from evenfold.study.fit.executors import Executor
from evenfold.study.fit.fitted import Fitted
from evenfold.study.fit.results import Results
from evenfold.study.fit.runner import KEPT_REPEATS
from evenfold.study.fit.shortening import (
    LEAST_SEARCHED,
    FittedPoints,
    Searched,
    reference_of,
    search,
)
from evenfold.study.fit.tasks import Data, training_set

_STAGE = "Trying fewer predictors"


class BySize(NamedTuple):
    """Predictions for some `entries` of a design's long form, by the first horizon.

    Attributes
    ----------
    entries : array
    risks : dict
        By the number of predictors, in ascending order.
    picks : dict
        Likewise each fold's columns.
    reference : array
        The risks from the model of all the predictors that the others were fitted to.
    """

    entries: Bools
    risks: dict[int, Floats]
    picks: dict[int, list[list[int]]]
    reference: Floats


@dataclass(frozen=True, eq=False)
class _Fold:
    """A `fit` split, the `outer` one that it predicts, and any fits that need not be made again."""

    fit: Split
    outer: Split
    made: dict[Recipe, Fitted]


@dataclass(frozen=True)
class _Search:
    """The search of any fold of a design."""

    data: Data
    members: list[Recipe]
    asked: int

    def __call__(self, fold: _Fold) -> Arrays:
        columns, fits, path = self._searched(fold)
        tested = self.data.rows.values[self.data.design.test(fold.outer)]
        fewest, most = (len(path.submodels[end].members) for end in (0, -1))
        sizes = range(max(fewest, 1), max(self.asked, LEAST_SEARCHED, fewest) + 1)
        found = {"ends": np.array([fewest, most])}
        for size, risks in zip(sizes, path.risks(tested[:, columns], sizes), strict=True):
            found[f"risks {size}"] = risks
            found[f"picks {size}"] = columns[path.predictors(size)]
        # Only a short study has no model of all the predictors among its own candidates.
        if self.asked:
            found["reference"] = np.mean([fit(tested) for fit in fits], axis=0)
        return found

    def _searched(self, fold: _Fold) -> Searched:
        for fit in fold.made.values():
            if isinstance(fit, FittedPoints):
                return fit.searched
        training = training_set(self.data, fold.fit, self.members[0])
        fits = [fold.made.get(m) or training.fit(m.learner) for m in self.members]
        path = search(training.given, reference_of(training, fits), self.asked)
        return Searched(training.columns, fits, path)


def predict_by_size(results: Results, recipe: Recipe, executor: Executor) -> BySize:
    """Search each fold, after a recipe's other selectors. Any fit still in memory is used."""
    shortlist = recipe.shortlist
    select, asked = (recipe.select[:-1], shortlist.size) if shortlist else (recipe.select, 0)
    members = [Recipe(NO_SAMPLER, learner, select) for learner in results.references]
    every = results.candidates | results.companions
    fitted = [every[each] for each in (*members, recipe.as_points) if each in every]
    folds = [
        _Fold(own.fit, own.outer, {c.recipe: c.fits[own.fit] for c in fitted if own.fit in c.fits})
        for own in results.folds
        if own.outer.repeat < KEPT_REPEATS
    ]
    found = executor.map(_STAGE, _Search(results.data, members, asked), folds, members)
    fewest, most = np.max([own["ends"] for own in found], axis=0).tolist()
    sizes = sorted({*range(max(fewest, 1), min(most, max(asked, LEAST_SEARCHED)) + 1), asked} - {0})
    return BySize(
        results.design.tested.repeat < KEPT_REPEATS,
        {size: np.concatenate([own[f"risks {size}"] for own in found]) for size in sizes},
        {size: [own[f"picks {size}"].tolist() for own in found] for size in sizes},
        np.concatenate([own["reference"] for own in found]) if asked else np.empty((0, 0)),
    )

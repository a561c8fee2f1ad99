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
from evenfold.study.fit.shortening import LEAST_SEARCHED, reference_of, search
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


class _InMemory(dict[tuple[Recipe, Split], Fitted]):
    """Fits that spare this process making them again. A digest or a worker has none."""

    def __reduce__(self) -> tuple[type["_InMemory"], tuple[()]]:
        return _InMemory, ()


@dataclass(frozen=True)
class _Search:
    """The search of any fold: each is a `fit` split and an outer one."""

    data: Data
    folds: list[tuple[Split, Split]]
    members: list[Recipe]
    asked: int
    made: _InMemory

    def __call__(self, fold: int) -> Arrays:
        (split, outer), data = self.folds[fold], self.data
        training = training_set(data, split, self.members[0])
        fits = [self.made.get((m, split)) or training.fit(m.learner) for m in self.members]
        path = search(training.given, reference_of(training, fits), self.asked)
        tested = data.rows.values[data.design.test(outer)]
        fewest, most = (len(path.submodels[end].members) for end in (0, -1))
        sizes = range(max(fewest, 1), max(self.asked, LEAST_SEARCHED, fewest) + 1)
        found = {"ends": np.array([fewest, most])}
        for size, risks in zip(sizes, path.risks(tested[:, training.columns], sizes), strict=True):
            found[f"risks {size}"] = risks
            found[f"picks {size}"] = training.columns[path.predictors(size)]
        # Only a short study has no model of all the predictors among its own candidates.
        if self.asked:
            found["reference"] = np.mean([fit(tested) for fit in fits], axis=0)
        return found


def predict_by_size(results: Results, recipe: Recipe, executor: Executor) -> BySize:
    """Search each fold, after a recipe's other selectors. Any fit still in memory is used."""
    shortlist = recipe.shortlist
    select, asked = (recipe.select[:-1], shortlist.size) if shortlist else (recipe.select, 0)
    members = [Recipe(NO_SAMPLER, learner, select) for learner in results.references]
    folds = [(fold.fit, fold.outer) for fold in results.folds if fold.outer.repeat < KEPT_REPEATS]
    fitted = (results.candidates[member] for member in members if member in results.candidates)
    made = _InMemory({(c.recipe, split): fit for c in fitted for split, fit in c.fits.items()})
    work = _Search(results.data, folds, members, asked, made)
    found = executor.map(_STAGE, work, len(folds), members)
    fewest, most = np.max([own["ends"] for own in found], axis=0).tolist()
    sizes = sorted({*range(max(fewest, 1), min(most, max(asked, LEAST_SEARCHED)) + 1), asked} - {0})
    return BySize(
        results.design.tested.repeat < KEPT_REPEATS,
        {size: np.concatenate([own[f"risks {size}"] for own in found]) for size in sizes},
        {size: [own[f"picks {size}"].tolist() for own in found] for size in sizes},
        np.concatenate([own["reference"] for own in found]) if asked else np.empty((0, 0)),
    )

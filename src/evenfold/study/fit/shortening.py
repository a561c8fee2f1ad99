"""Training rows cut down to their best few predictors, by projection from a model of them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evenfold._core.typing import Bools, Floats, Ints
from evenfold.learners.additive.table import TrainingTable
from evenfold.learners.patients import Patients
from evenfold.learners.projection.points import fit_points
from evenfold.learners.projection.predictors import PredictorPath, search_predictors
from evenfold.learners.projection.reference import Reference
from evenfold.learners.projection.regression import Target
from evenfold.model.points import PointsScore
from evenfold.model.steps import chain
from evenfold.outcomes.stages import Stages
from evenfold.study.candidates.recipe import NO_SAMPLER, POINTS, Learner, Recipe, Shortlist
from evenfold.study.fit.fitted import Fitted, FittedStep
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.training import (
    Filled,
    TrainingSet,
)

# Every search goes at least so far. A later step can improve an earlier size, and this way a size's
# model is the same whichever size was asked for.
LEAST_SEARCHED = 12


def training_for(
    rows: Rows, recipe: Recipe, seed: tuple[int, ...], filled: Filled | None = None
) -> TrainingSet:
    """Prepare some rows for every learner that has a recipe's selectors and sampler."""
    if (shortlist := recipe.shortlist) is None:
        return TrainingSet(rows, recipe.select, recipe.sampler, seed, filled)
    whole = TrainingSet(rows, recipe.select[:-1], NO_SAMPLER, seed, filled)
    return ShortTrainingSet(whole, shortlist, recipe, seed)


def reference_of(training: TrainingSet, fits: Sequence[Fitted]) -> Reference:
    """Return the mean of some models that were fitted to all the columns of a training set."""
    rows, values = training.real, training.real.values
    # One imputation of each row, whose error averages out over the rows.
    alone = [replace(fit, columns=np.arange(values.shape[1]), imputer=None) for fit in fits]
    risks = np.mean([fit.at_each_horizon(values) for fit in alone], axis=0)
    by_horizon = np.array(np.hsplit(risks, len(rows.outcome.at_each_horizon)))
    regression = fits[0].regression
    patients = Patients.of(rows.outcome.sampling_weights, rows.unit)[0]
    return Reference(rows.outcome, patients, by_horizon, regression, values)


def search(rows: Rows, reference: Reference, size: int) -> PredictorPath:
    """Find the best predictors at every size up to one, or further."""
    return search_predictors(
        TrainingTable(rows.values, rows.is_category, reference.patients),
        reference.targets[0],
        reference.equations,
        most=max(size, LEAST_SEARCHED),
        planned=rows.planned,
        informative=_informative(rows),
    )


class Searched(NamedTuple):
    """The `path` through some `columns`, and the `members` whose mean it was fitted to."""

    columns: Ints
    members: Sequence[Fitted]
    path: PredictorPath


@dataclass(frozen=True, kw_only=True)
class FittedPoints(FittedStep):
    """A points score, with the search that chose its predictors."""

    searched: Searched


class ShortTrainingSet(TrainingSet):
    """The predictors that a search kept, with an imputer of those alone.

    Attributes
    ----------
    reference : Reference
    searched : Searched
    """

    def __init__(
        self, whole: TrainingSet, shortlist: Shortlist, recipe: Recipe, seed: tuple[int, ...]
    ) -> None:
        members = [whole.fit(each) for each in shortlist.references]
        self.reference = reference_of(whole, members)
        path = search(whole.given, self.reference, shortlist.size)
        self.searched = Searched(whole.columns, members, path)
        # A model must have a column, even if none tells anything.
        kept = np.sort(path.predictors(shortlist.size) or [0])
        super().__init__(whole.given_in(kept), (), recipe.sampler, seed)
        self.columns, self.filled = whole.columns[kept], whole.filled
        self._is_sampled = recipe.sampler != NO_SAMPLER

    def fit(self, learner: Learner) -> Fitted:
        """Project an equation or a points score. Any other model learns from the outcomes."""
        if learner == POINTS:
            parts = learner, self.columns, chain(), self.points(), chain(), ()
            return FittedPoints(*parts, searched=self.searched)
        rows = self.real
        if learner.projection is None or self._is_sampled or self.reference.regression is None:
            return super().fit(learner)
        values, imputed = np.asfortranarray(rows.values), self.imputations or {}
        table = TrainingTable(values, rows.is_category, self.reference.patients, imputed)
        step = learner.projection(table, self.reference, rows.planned)
        # Hazards give every state's risk, whichever the rows have.
        place, horizons = self.place if learner.build else chain(), rows.outcome.endpoint.horizons
        return FittedStep(
            learner, self.columns, chain(), step, place, (), None, self.imputer, None, horizons
        )

    def points(self) -> PointsScore:
        """Make the points score of its predictors."""
        rows, targets = self.given, self.reference.targets
        endpoint, first = rows.outcome.endpoint, targets[0]
        share = first.risks[endpoint.positive]
        if isinstance(endpoint, Stages):
            share = np.linspace(0, 1, len(first.risks)) @ first.risks
        score = fit_points(
            TrainingTable(rows.values, rows.is_category, self.reference.patients),
            Target(np.array([1 - share, share]), first.weights),
            targets,
            informative=_informative(rows),
            required=rows.planned.required,
        )
        risks = _ascending(score.risks, endpoint.horizons, endpoint.positive)
        return replace(score, risks=risks, horizons=endpoint.horizons)


def _informative(rows: Rows) -> Bools:
    return np.zeros_like(rows.is_category) if rows.informative is None else rows.informative


def _ascending(risks: Floats, horizons: Sequence[float], event: int) -> Floats:
    """Keep a total's risk of the event from falling with time. The other states make room."""
    order, raised = np.argsort(horizons), risks[:, :, event].copy()
    raised[order] = np.maximum.accumulate(raised[order])
    risks = risks * ((1 - raised) / np.maximum(1 - risks[:, :, event], 1e-300))[:, :, None]
    risks[:, :, event] = raised
    return risks

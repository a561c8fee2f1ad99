"""A fitted recipe, which predicts and can be exported."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenfold._core.inputs import Coded
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.learners.to_steps import NotExportableError, one_class, to_steps
from evenfold.model.equation import Equation
from evenfold.model.hazards import Hazards, by_horizon
from evenfold.model.imputation.imputer import Imputer
from evenfold.model.predictor import Member
from evenfold.model.steps import Step, Take, chain
from evenfold.study.candidates.recipe import (
    Learner,
)


@dataclass(frozen=True)
class Fitted:
    """A fitted recipe. Calling it gives uncalibrated risks of all the classes.

    An equation is saved with its calibration inside it, so its imputations are averaged at the
    real prevalence. For the same here, `prior_ratio` is each class's real over its fitted share.
    """

    learner: Learner
    columns: Ints
    preparation: Step
    estimator: Any
    place: Step
    fallbacks: tuple[str, ...]
    is_category: Bools | None = None  # Only for an estimator that takes a `Coded` table.
    imputer: Imputer | None = None
    prior_ratio: Floats | None = None

    def __call__(self, values: Floats) -> Floats:
        """Predict encoded rows."""
        member, ratio = self.in_memory().steps, self.prior_ratio
        if ratio is None:
            return self._averaged(member, values)
        return _shares(self._averaged(lambda rows: _shares(member(rows) * ratio), values) / ratio)

    def at_each_horizon(self, values: Floats) -> Floats:
        """Predict encoded rows, with the risks by any other horizons in further columns."""
        return self(values)

    @property
    def regression(self) -> Equation | Hazards | None:
        """The equation of its selected columns, or their hazards, if it is either."""
        # After another library's sampler, it reads other columns than those.
        is_direct = not chain(self.preparation).steps
        if not (self.learner.is_equation and is_direct) or self.estimator is None:
            return None
        found: Equation | Hazards = getattr(self.estimator, "equation_", self.estimator)
        return found

    def in_memory(self) -> Member:
        """Return it as a predictor of the selected columns, which may call the estimator itself."""
        has_own_trees = self.is_category is not None and hasattr(self.estimator, "nodes_")
        return self._member(to_steps(self.estimator) if has_own_trees else self._classify)

    def exported(self, probes: Floats) -> Member:
        """Return it as steps that can be saved, having checked them on some rows."""
        steps = one_class() if self.estimator is None else self.learner.export(self.estimator)
        prepared = self.preparation(Take(self.columns)(probes))
        if not np.allclose(steps(prepared), self._classify(prepared), rtol=0, atol=1e-5):
            raise NotExportableError
        return self._member(steps)

    def _averaged(self, step: Step, values: Floats) -> Floats:
        selected = Take(self.columns)(values)
        return self.imputer.mean_of(step, selected) if self.imputer else step(selected)

    def _member(self, classifier: Step) -> Member:
        return Member(self.learner.name, 1.0, self.preparation, chain(classifier, self.place))

    def _classify(self, prepared: Floats) -> Floats:
        if self.estimator is None:
            return np.ones((len(prepared), 1))
        table = prepared if self.is_category is None else Coded(prepared, self.is_category)
        risks = np.asarray(self.estimator.predict_proba(table), dtype=np.float64)
        if not np.isfinite(risks).all():
            raise EvenfoldError("It gave risks that are not numbers.")
        return risks


@dataclass(frozen=True)
class FittedStep(Fitted):
    """A fit whose estimator is a step already, which gives the risks by any of its `horizons`."""

    horizons: tuple[float, ...] = ()

    def at_each_horizon(self, values: Floats) -> Floats:
        """Predict encoded rows, with the risks by each horizon side by side."""
        steps = (by_horizon(self.estimator, horizon) for horizon in self.horizons)
        each = [replace(self, estimator=step) for step in steps] or [self]
        if len(each) == 1:
            return each[0](values)
        members = [fit.in_memory() for fit in each]
        return self._averaged(lambda rows: np.hstack([own(rows) for own in members]), values)

    def in_memory(self) -> Member:
        """Return it as a predictor of the selected columns."""
        return self._member(self.estimator)

    def exported(self, probes: Floats) -> Member:
        """Return the same, which can be saved as it is."""
        return self.in_memory()


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))

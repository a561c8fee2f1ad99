"""The named parts that turn encoded rows into risks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evenfold._core.threads import spans
from evenfold._core.typing import Floats, Ints
from evenfold.model.calibration import Calibration
from evenfold.model.equation import CredibleIntervals, Equation
from evenfold.model.hazards import Hazards, by_horizon
from evenfold.model.imputation.imputer import Imputer
from evenfold.model.imputation.pooling import pooled_interval
from evenfold.model.steps import Chain, Step, Sum, chain, over

BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class Member:
    """One fitted learner: how it prepares the columns, how it classifies, and its weight."""

    name: str
    weight: float
    preparation: Step
    classifier: Step

    @property
    def steps(self) -> Chain:
        """Its preparation and its classifier, as one."""
        return chain(self.preparation, self.classifier)

    def __call__(self, values: Floats) -> Floats:
        """Return its own risks for encoded rows."""
        return self.classifier(self.preparation(values))


@dataclass(frozen=True)
class Predictor:
    """The weighted mean of some members' risks, which is then calibrated if there is need.

    A row with missing values gets that mean over all its imputations. With no `imputer`, as in a
    file of an earlier release, each member treats a missing value in its own way. Unless it
    `knows_covariance`, as a published model does not, it gives no intervals.
    """

    members: tuple[Member, ...]
    calibration: Calibration | None = None
    imputer: Imputer | None = None
    knows_covariance: bool = True

    @property
    def equation(self) -> Equation | None:
        """The equation that the whole predictor is, if it is one."""
        return self.regression if isinstance(self.regression, Equation) else None

    @property
    def hazards(self) -> Hazards | None:
        """The equations of hazards that the whole predictor is, if it is that."""
        return self.regression if isinstance(self.regression, Hazards) else None

    @property
    def regression(self) -> Equation | Hazards | None:
        """Whichever of those it is. Either gives intervals, and can be written down."""
        member, *others = self.members
        steps = member.steps.steps
        alone = not others and self.calibration is None and len(steps) == 1
        return steps[0] if alone and isinstance(steps[0], Equation | Hazards) else None

    @property
    def has_intervals(self) -> bool:
        """Whether `interval` can be called."""
        return self.regression is not None and self.knows_covariance

    def risks(self, values: Floats) -> Floats:
        """Return the risks of any number of encoded rows, a block at a time."""
        blocks = spans(len(values), 1 + BLOCK_CELLS // values.shape[1])
        return np.concatenate([self(values[start:stop]) for start, stop in blocks or [(0, 0)]])

    def by(self, horizon: float) -> "Predictor":
        """Return the predictor of risks by another of its horizons."""
        members = (replace(m, classifier=by_horizon(m.classifier, horizon)) for m in self.members)
        return replace(self, members=tuple(members))

    @np.errstate(invalid="ignore")  # A row for which a formula is undefined has no risk.
    def __call__(self, values: Floats) -> Floats:
        """Return the risks of encoded rows."""
        return self._calibrated(self.mean_of(self._mixed, values))

    def copies(self, values: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Yield all the rows in groups, with their imputations. A complete row is its only one."""
        is_complete = np.ones(len(values), dtype=bool)
        for rows, copies in self.imputer.imputations(values) if self.imputer else ():
            is_complete[rows] = False
            yield rows, copies
        if is_complete.any():
            yield np.flatnonzero(is_complete), values[None, is_complete]

    @np.errstate(invalid="ignore")
    def of_copies(self, copies: Floats) -> Floats:
        """Return the risks of rows from their imputations: (imputations, rows, columns)."""
        return self._calibrated(over(self._mixed, copies).mean(axis=0))

    def mean_of(self, function: Step, values: Floats) -> Floats:
        """Return a function of encoded rows, averaged over any imputations of them."""
        return self.imputer.mean_of(function, values) if self.imputer else function(values)

    @np.errstate(invalid="ignore")
    def interval(self, values: Floats) -> CredibleIntervals:
        """Return a regression's risks, with intervals that include what is not known of a row."""
        regression = self.regression
        assert regression is not None
        found = regression.interval(values)

        def pool(rows: Ints, copies: Floats) -> None:
            each = regression.interval(copies.reshape(-1, values.shape[1]))
            pooled = pooled_interval(*(part.reshape(*copies.shape[:2], -1) for part in each))
            for whole, part in zip(found, pooled, strict=True):
                whole[rows] = part

        if self.imputer:
            self.imputer.map(pool, values)
        return found

    @property
    def _mixed(self) -> Sum:
        weights = np.array([member.weight for member in self.members])
        return Sum(tuple(member.steps for member in self.members), weights)

    def _calibrated(self, risks: Floats) -> Floats:
        return self.calibration(risks) if self.calibration else risks

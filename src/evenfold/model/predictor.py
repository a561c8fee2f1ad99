"""The named parts that turn encoded rows into risks."""

from dataclasses import dataclass, replace

import numpy as np

from evenfold._core.typing import Floats
from evenfold.model.calibration import Calibration
from evenfold.model.equation import Equation
from evenfold.model.hazards import Hazards, by_horizon
from evenfold.model.steps import Step, chain


@dataclass(frozen=True)
class Member:
    """One fitted learner: how it prepares the columns, how it classifies, and its weight."""

    name: str
    weight: float
    preparation: Step
    classifier: Step

    def __call__(self, values: Floats) -> Floats:
        """Return its own risks for encoded rows."""
        return self.classifier(self.preparation(values))


@dataclass(frozen=True)
class Predictor:
    """The weighted mean of some members' risks, which is then calibrated if there is need."""

    members: tuple[Member, ...]
    calibration: Calibration | None = None

    @property
    def equation(self) -> Equation | None:
        """The equation that the whole predictor is, if it is one."""
        return step if isinstance(step := self._only_step, Equation) else None

    @property
    def hazards(self) -> Hazards | None:
        """The equations of hazards that the whole predictor is, if it is that."""
        return step if isinstance(step := self._only_step, Hazards) else None

    def by(self, horizon: float) -> "Predictor":
        """Return the predictor of risks by another of its horizons."""
        members = (replace(m, classifier=by_horizon(m.classifier, horizon)) for m in self.members)
        return replace(self, members=tuple(members))

    @property
    def _only_step(self) -> Step | None:
        (member, *others) = self.members
        steps = chain(member.preparation, member.classifier).steps
        alone = not others and self.calibration is None and len(steps) == 1
        return steps[0] if alone else None

    def __call__(self, values: Floats) -> Floats:
        """Return the risks of encoded rows."""
        risks = np.asarray(sum(member.weight * member(values) for member in self.members))
        return self.calibration(risks) if self.calibration else risks

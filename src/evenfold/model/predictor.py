"""The named parts that turn encoded rows into risks."""

from dataclasses import dataclass

import numpy as np

from evenfold._core.typing import Floats
from evenfold.model.calibration import Calibration
from evenfold.model.steps import Step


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

    def __call__(self, values: Floats) -> Floats:
        """Return the risks of encoded rows."""
        risks = np.asarray(sum(member.weight * member(values) for member in self.members))
        return self.calibration(risks) if self.calibration else risks

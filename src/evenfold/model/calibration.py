"""The map from a classifier's risks to calibrated ones."""

from dataclasses import dataclass

import numpy as np

from evenfold._core.typing import Floats
from evenfold.model.steps import SOFTMAX


@dataclass(frozen=True)
class Calibration:
    """Class k gets a risk in proportion to exp(intercepts[k]) x (risk[k] + floor[k]) ** slope.

    With two classes and no floor, that is a straight line on the scale of the log odds.
    """

    slope: float
    intercepts: Floats
    floor: Floats

    def __call__(self, risks: Floats) -> Floats:
        """Calibrate some rows' risks."""
        return SOFTMAX(self.slope * np.log(risks + self.floor) + self.intercepts)

"""An outcome that is known for every row: one of two or more classes."""

from dataclasses import dataclass

import numpy as np

from evenfold._core.typing import Floats, Ints
from evenfold._core.words import joined
from evenfold.outcomes.base import Outcome


@dataclass(frozen=True)
class Classes(Outcome):
    """Classes in no order, in which every row counts alike."""

    @classmethod
    def numbered(cls, y: Ints, classes: int) -> "Classes":
        """Describe classes that have numbers only. The last is the one to detect."""
        return cls("y", tuple(range(classes)), y, classes - 1, leads=classes == 2)

    @property
    def weights(self) -> Floats:
        """One for every row."""
        return np.ones(len(self.y))

    @property
    def strata(self) -> Ints:
        """The classes themselves."""
        return self.y

    def methods(self) -> str:
        """Say what was predicted, as a paper's Methods would."""
        names, event = self.names, self.names[self.positive]
        if len(names) == 2:
            return f"The outcome was {self.target} = {event}, against {names[1 - self.positive]}."
        scored = f"describe {event}" if self.leads else "are averaged over the classes"
        return (
            f"The outcome was {self.target}, in {len(names)} classes ({joined(names)}); scores of "
            f"one class against the rest {scored}."
        )

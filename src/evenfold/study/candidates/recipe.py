"""A recipe: the frozen description of one candidate."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NamedTuple


class View(Enum):
    """How a classifier is given the columns."""

    CODES = auto()  # As they are: gaps, and categories as codes.
    POOLED = auto()  # The same, with the rare levels of a large category as one.
    SCALED = auto()  # Imputed, one-hot and standardised, with gaps marked.
    BENT = auto()  # The same, with piecewise-linear terms.
    TEXTBOOK = auto()  # Mean-imputed, one-hot and standardised.
    UNSCALED = auto()  # Mean-imputed and one-hot.


class Setting(NamedTuple):
    """The size of the real training data, to which a classifier's settings may be fitted."""

    rows: int
    columns: int  # As the classifier sees them.
    classes: int
    events: int  # Rows outside the largest class.


@dataclass(frozen=True)
class Part:
    """A selector or sampler: a name, and an unfitted estimator unless the name says it all."""

    name: str
    estimator: Any = field(default=None, compare=False)


NO_SAMPLER = Part("none")
CLASS_WEIGHT = Part("class-weight")


@dataclass(frozen=True)
class Learner:
    """A classifier, built afresh for each fit, or else a blend of its `members`."""

    name: str
    description: str = field(compare=False)
    build: Callable[[Setting], Any] | None = field(compare=False)
    view: View = View.SCALED
    stores_rows: bool = False
    calibrated: bool = False  # Whether its own risks are meant to be right.
    own: Any = field(default=None, compare=False)  # The user's estimator, if it is theirs.
    members: tuple["Learner", ...] = ()


@dataclass(frozen=True)
class Recipe:
    """Select columns, resample rows, prepare the columns, classify."""

    sampler: Part
    learner: Learner
    select: tuple[Part, ...] = ()
    paper: str = field(default="", compare=False)

    @property
    def name(self) -> str:
        """The parts' names in the order in which they run."""
        return " + ".join(
            [*(part.name for part in self.select), self.sampler.name, self.learner.name]
        )

    @property
    def members(self) -> list["Recipe"]:
        """The recipes that have to be fitted for this one: a blend's members, or itself."""
        return [replace(self, learner=member) for member in self.learner.members] or [self]

    @property
    def unsampled(self) -> "Recipe":
        """The same recipe with no sampler."""
        return Recipe(NO_SAMPLER, self.learner, self.select)

"""A recipe: the frozen description of one candidate."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from evenfold.learners.to_steps import to_steps
from evenfold.model.steps import Step


class Encoding(StrEnum):
    """How a classifier is given the columns."""

    CODES = "codes"
    STANDARDISED = "standardised"
    MEAN_IMPUTED = "mean imputed"
    UNSCALED = "unscaled"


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
    """A classifier, built afresh for each fit, or else a blend of its `members`.

    Attributes
    ----------
    name : str
    description : str
        What it is, as a sentence with no verb, such as "A pruned tree."
    build : callable
        Makes the unfitted estimator. That is given the rows' weights and patients if it takes them.
    encoding : Encoding
    export : callable
        Turns the fitted estimator into steps that a model file can hold.
    imports : tuple of str
        Libraries with threads of their own, which are loaded before any fitting starts.
    engine : str
        The package whose kernels it runs, if they are slow to compile.
    memorises : bool
        Whether it holds patients' rows, or can give back their outcomes.
    calibrated : bool
        Whether its own risks are meant to be right.
    is_equation : bool
        Whether it is exported as an `Equation`, or as `Hazards`.
    curves, pairs : bool
        Whether a measurement's effect may bend, and whether predictors may interact.
    is_planned : bool
        Whether it has just the terms that are named, unshrunk, and is given no sampler unasked.
    when_wide : Learner or None
        What takes its place where an equation would have too many terms to write down.
    recalibrated : bool
        Whether its risks may be. A map that is learned at one horizon would spoil the others.
    credit : float
        In a blend, the rows that are credited to it before its weight is learned.
    own : estimator or None
        The user's estimator, if it is theirs.
    hazards : callable or None
        For follow-up, in place of `build`: fits values, their mask of categories, an outcome, the
        patients and a seed, and returns a step.
    projection : callable or None
        After a `Shortlist`, in place of either: fits a table to a reference, given the plan.
    """

    name: str
    description: str = field(compare=False)
    build: Callable[[Setting], Any] | None = field(compare=False)
    encoding: Encoding = Encoding.STANDARDISED
    export: Callable[[Any], Step] = field(default=to_steps, compare=False)
    imports: tuple[str, ...] = ()
    engine: str = ""
    memorises: bool = False
    calibrated: bool = False
    is_equation: bool = False
    curves: bool = True
    pairs: bool = True
    is_planned: bool = False
    when_wide: "Learner | None" = field(default=None, compare=False)
    recalibrated: bool = True
    credit: float = 3.0
    own: Any = field(default=None, compare=False)
    members: tuple["Learner", ...] = ()
    hazards: Callable[..., Step] | None = field(default=None, compare=False)
    projection: Callable[..., Step] | None = field(default=None, compare=False)


# It is validated beside a short study's model, and is no candidate to be that.
POINTS = Learner("points", "A points score.", None, Encoding.CODES, recalibrated=False)


@dataclass(frozen=True)
class Shortlist:
    """The last selector of a short study: up to `size` predictors, by projection.

    The mean of the `references`, of which the first is an equation, is what they are fitted to.
    """

    size: int
    references: tuple[Learner, ...]

    @property
    def part(self) -> Part:
        """It as a recipe holds it."""
        return Part(f"best-{self.size}", self)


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
        selectors = [part.name for part in self.select]
        return " + ".join([*selectors, self.sampler.name, self.learner.name])

    @property
    def shortlist(self) -> Shortlist | None:
        """Its last selector, if that is one."""
        last = self.select[-1].estimator if self.select else None
        return last if isinstance(last, Shortlist) else None

    @property
    def is_projected(self) -> bool:
        """Whether it is fitted to a reference's risks, and not to the outcomes."""
        return bool(self.shortlist and self.learner.projection and self.sampler == NO_SAMPLER)

    @property
    def members(self) -> list["Recipe"]:
        """The recipes that have to be fitted for this one: a blend's members, or itself."""
        return [replace(self, learner=member) for member in self.learner.members] or [self]

    @property
    def unsampled(self) -> "Recipe":
        """The same recipe with no sampler."""
        return Recipe(NO_SAMPLER, self.learner, self.select)

    @property
    def as_points(self) -> "Recipe":
        """The points score of the predictors that its shortlist keeps."""
        return Recipe(NO_SAMPLER, POINTS, self.select)

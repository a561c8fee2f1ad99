"""Out-of-fold predictions of every candidate. Scores and the report are functions of these."""

from dataclasses import dataclass

import numpy as np

from evenfold._core.typing import Floats, Ints
from evenfold.cohort.roles import Cohort
from evenfold.metrics import Predictions
from evenfold.study.candidates.recipe import Recipe
from evenfold.study.designs.folds import Folds
from evenfold.study.options import Options


@dataclass(frozen=True)
class Candidate:
    """A recipe's predictions for every row, with the repeats one after another.

    Attributes
    ----------
    recipe : Recipe
    members : tuple of Recipe
        What is fitted for it: itself, or those of a blend's members that did not fail.
    raw, risks : arrays
        The risks before and after calibration.
    predicted, balanced : arrays
        The class by the study's rule, and by the one that treats the classes as equally important.
    fallbacks : tuple of str
        How it ran other than as described, in any fold.
    allowed : bool
        False if it stores patients' rows and the user did not ask for it.
    savable : bool
        False for an estimator of the user's that has no equivalent in steps.
    """

    recipe: Recipe
    members: tuple[Recipe, ...]
    raw: Floats
    risks: Floats
    predicted: Ints
    balanced: Ints
    fallbacks: tuple[str, ...]
    allowed: bool
    savable: bool

    @property
    def barred(self) -> str:
        """Why it is not to be chosen while another can be, if it is not."""
        if not self.allowed:
            return "Stores patients' rows, so is chosen only if you name it."
        return "" if self.savable else "Cannot be saved as plain arrays."


@dataclass(frozen=True)
class Results:
    """The candidates that ran, steadiest first, and why each of the others failed."""

    options: Options
    cohort: Cohort
    folds: Folds
    candidates: dict[Recipe, Candidate]
    failures: dict[Recipe, str]

    def repeated(self, values: Ints) -> Ints:
        """Line up a value for each row with the candidates' predictions."""
        return np.tile(values, self.folds.repeats)

    def predictions(self, candidate: Candidate) -> Predictions:
        """Return a candidate's calibrated risks and decisions, ready to be scored."""
        folds, cohort = self.folds, self.cohort
        fold = folds.labels + folds.count * np.arange(folds.repeats)[:, None]
        y, unit = self.repeated(cohort.y), self.repeated(cohort.unit)
        return Predictions(
            y, candidate.risks, candidate.predicted, unit, fold.ravel(), cohort.positive
        )

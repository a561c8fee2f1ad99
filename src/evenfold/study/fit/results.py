"""The held-out predictions of every candidate. All that a study finds follows from these."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from evenfold._core.typing import Floats, Ints
from evenfold.cohort import Cohort
from evenfold.metrics import EVERY_METRIC, Predictions, Tally
from evenfold.metrics.draws import Draws, draw_units
from evenfold.outcomes import Outcome
from evenfold.study.candidates.recipe import Learner, Recipe
from evenfold.study.designs import Design, Split
from evenfold.study.fit.fitted import Fitted
from evenfold.study.fit.folds import Fold, make_folds
from evenfold.study.fit.rows import Rows
from evenfold.study.fit.tasks import Data
from evenfold.study.options import Options


class Development(NamedTuple):
    """Held-out predictions of the rows that a final model learns from.

    Beside them are the `raw` risks, and the risks by each of the `other_horizons`.
    """

    predictions: Predictions
    raw: Floats
    other_horizons: tuple[Floats, ...]


@dataclass(frozen=True)
class Candidate:
    """A recipe's predictions, in the long form of the design's `tested`.

    Attributes
    ----------
    recipe : Recipe
    members : tuple of Recipe
        What is fitted for it: itself, or those of a blend's members that did not fail.
    raw : array
        The risks before calibration.
    by_horizon : tuple
        The calibrated risks and the class by the study's rule, by each of any horizons.
    balanced : array
        The class by the rule that treats the classes as equally important.
    fallbacks : tuple of str
        How it ran other than as described, in any fold.
    allowed : bool
        False if it memorises patients and the user did not ask for it.
    savable : bool
        False for an estimator of the user's that has no equivalent in steps.
    inner_merits : list of arrays
        In an external design, its merit on each fold's training side, under each draw.
    development : Development or None
        If the final model learns from the training side of one fold, the predictions for that.
    fits : dict
        Those of its fits that are still in memory, by their split.
    """

    recipe: Recipe
    members: tuple[Recipe, ...]
    raw: Floats
    by_horizon: tuple[tuple[Floats, Ints], ...]
    balanced: Ints
    fallbacks: tuple[str, ...]
    allowed: bool
    savable: bool
    inner_merits: list[Floats]
    development: Development | None
    fits: dict[Split, Fitted]

    @property
    def barred(self) -> str:
        """Why it is not to be chosen while another can be, if it is not."""
        if not self.allowed:
            return "Memorises patients, so is chosen only if you name it."
        return "" if self.savable else "Cannot be saved as plain arrays."


@dataclass(frozen=True)
class Results:
    """The candidates that ran, the preferred first, and why each of the others failed.

    `references` and `companions` are the line-up's.
    """

    options: Options
    cohort: Cohort
    design: Design
    candidates: dict[Recipe, Candidate]
    failures: dict[Recipe, str]
    references: tuple[Learner, ...] = ()
    companions: dict[Recipe, Candidate] = field(default_factory=dict)

    @cached_property
    def data(self) -> Data:
        """What every fit is made from."""
        rows = Rows.for_study(self.cohort, self.options)
        inner = {split for fold in self.folds for split in fold.inner if not self.design.external}
        unscored = sorted(inner - {fold.fit for fold in self.folds})
        return Data(rows, self.design, self.options.seed, tuple(unscored))

    @cached_property
    def folds(self) -> list[Fold]:
        """The fits behind each outer split."""
        return make_folds(self.design, self.cohort.outcome.strata)

    @cached_property
    def outcome(self) -> Outcome:
        """What happened to each tested row."""
        return self.cohort.outcome.take(self.design.tested.row)

    @cached_property
    def draws(self) -> Draws:
        """The bootstrap draws of patients, which every choice and interval shares."""
        return self.drawn_again()

    def drawn_again(self) -> Draws:
        """Return those draws without keeping them, as they take a byte for each patient in each."""
        return draw_units(int(self.cohort.unit.max()) + 1, self.options.seed)

    def merit(self, predictions: Predictions, draws: Draws) -> Floats:
        """Return the score by which a model is chosen, under each draw. More is better."""
        metric = EVERY_METRIC[self.options.metric]
        return metric.direction * metric(Tally(predictions, draws))

    def development(self, candidate: Candidate) -> Development:
        """Return the predictions from which a candidate's final calibration is learned."""
        if candidate.development:
            return candidate.development
        others = tuple(risks for risks, _ in candidate.by_horizon[1:])
        return Development(self.predictions(candidate), candidate.raw, others)

    def predictions(self, candidate: Candidate, horizon: int = 0) -> Predictions:
        """Return a candidate's calibrated risks and decisions by a horizon, given by position."""
        design, tested = self.design, self.design.tested
        risks, predicted = candidate.by_horizon[horizon]
        outcome, unit = self.outcome.at_each_horizon[horizon], self.cohort.unit[tested.row]
        return Predictions(outcome, risks, predicted, unit, tested.fold, design.repeats)

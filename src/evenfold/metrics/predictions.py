"""Predictions whose outcomes are known, and the weighted sums of which every score is made."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenfold._core.patients import distinct_patients
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.metrics.draws import Draws, ranking_scores, weighted_sums
from evenfold.outcomes import Outcome


def ratio(part: Floats, whole: Floats) -> Floats:
    """Divide, giving NaN for a share of nothing."""
    return np.asarray(np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 1e-9))


@dataclass(frozen=True)
class Predictions:
    """Risks and decisions in long form: a row of the table has an entry each time it is tested.

    Attributes
    ----------
    outcome : Outcome
        What happened, and the weight of each entry.
    risks, predicted : arrays
    unit : array
        Each entry's line in the bootstrap draws: its patient.
    fold : array
        The model that predicted it.
    repeats : int
        How often each row is tested.
    """

    outcome: Outcome
    risks: Floats
    predicted: Ints
    unit: Ints
    fold: Ints
    repeats: int = 1

    @classmethod
    def of_one_model(
        cls, outcome: Outcome, risks: Floats, predicted: Ints, unit: Ints | None = None
    ) -> "Predictions":
        """Describe rows that one model predicted once. By default, each is a patient."""
        rows = np.arange(len(risks))
        return cls(outcome, risks, predicted, rows if unit is None else unit, np.zeros_like(rows))

    @property
    def scored_classes(self) -> list[int]:
        """The classes whose scores against the rest are averaged."""
        endpoint = self.outcome.endpoint
        return [endpoint.positive] if endpoint.one_vs_rest else list(range(len(endpoint.labels)))

    def led_by(self, positive: int) -> "Predictions":
        """Return the same predictions, to be scored for one class against the rest."""
        return replace(self, outcome=self.outcome.restated(positive=positive, one_vs_rest=True))

    def weighted(self, *others: "Predictions") -> "Predictions":
        """Return them with the weights by which to score them, alone or beside some others."""
        risks = (each.risks for each in (self, *others))
        return replace(self, outcome=self.outcome.for_scoring(*risks))

    def take(self, entries: Bools) -> "Predictions":
        """Return some of the entries."""
        arrays = ("risks", "predicted", "unit", "fold")
        taken = {name: getattr(self, name)[entries] for name in arrays}
        return replace(self, outcome=self.outcome.take(entries), **taken)

    def patients(self, entries: Bools) -> float:
        """Count the patients behind the scores of some entries: those who have any weight."""
        return self.everyone(entries & (self.outcome.weights > 0))

    def everyone(self, entries: Bools) -> float:
        """Count the patients of some entries, in one repeat."""
        distinct = distinct_patients(self.unit[entries])
        return float(min(distinct, np.count_nonzero(entries) / self.repeats))


class Tally:
    """Weighted sums of predictions under each bootstrap draw, made when they are first needed.

    The last axis of each is the draw. Without `draws` there is one: the sample itself.
    """

    def __init__(self, predictions: Predictions, draws: Draws | None = None) -> None:
        self.predictions = predictions
        self.weight = predictions.outcome.weights
        if draws is None:
            draws = np.ones((predictions.unit.max() + 1, 1), dtype=np.uint8)
        self.draws = draws
        self.scores: dict[object, Floats] = {}  # Those worked out so far, by their formula.

    @classmethod
    def of_resample(cls, predictions: Predictions, counts: Array) -> "Tally":
        """Return the tally whose one draw takes each unit so many times."""
        return cls(predictions, counts.astype(np.uint8)[:, None])

    def take(self, entries: Bools) -> "Tally":
        """Return some of the entries, under the same draws."""
        return Tally(self.predictions.take(entries), self.draws)

    def led_by(self, positive: int) -> "Tally":
        """Return them for one class against the rest, under the same draws."""
        return Tally(self.predictions.led_by(positive), self.draws)

    def sum(self, values: Floats) -> Floats:
        """Add up a value of each entry, or each of some (kinds, entries)."""
        total: Floats = weighted_sums(self.draws, self.predictions.unit, values * self.weight)[0]
        return total

    def mean_risk(self, k: int) -> Floats:
        """Average a state's risk over everyone for whom the weighted entries stand."""
        rows, counts = self.predictions, self.predictions.outcome.population_weights
        risks, everyone = (
            weighted_sums(self.draws, rows.unit, part)[0]
            for part in (rows.risks[:, k] * counts, counts)
        )
        return ratio(risks, everyone)

    @cached_property
    def confusion(self) -> Floats:
        """Totals by true class and predicted class."""
        rows, classes = self.predictions, self.predictions.risks.shape[1]
        cells = rows.outcome.y * classes + rows.predicted
        totals = weighted_sums(self.draws, rows.unit, self.weight, cells, classes**2)
        return totals.reshape(classes, classes, -1)

    @property
    def observed(self) -> Floats:
        """Totals by true class."""
        return np.asarray(self.confusion.sum(axis=1))

    @property
    def called(self) -> Floats:
        """Totals by predicted class."""
        return np.asarray(self.confusion.sum(axis=0))

    @property
    def total(self) -> Floats:
        """The total of all the entries."""
        return np.asarray(self.confusion.sum(axis=(0, 1)))

    @property
    def true_positives(self) -> Floats:
        """For each class, the total that is in it and predicted so."""
        return np.diagonal(self.confusion).T

    @property
    def true_negatives(self) -> Floats:
        """For each class, the total that is neither in it nor predicted so."""
        return np.maximum(self.total - self.observed - self.called + self.true_positives, 0)

    @cached_property
    def rankings(self) -> Floats:
        """The AUROC and the average precision, for each of the scored classes."""
        rows, y = self.predictions, self.predictions.outcome.y
        by_class = [
            ranking_scores(self.draws, rows.unit, self.weight, rows.risks[:, k], y == k, rows.fold)
            for k in rows.scored_classes
        ]
        return np.stack(by_class, axis=1)

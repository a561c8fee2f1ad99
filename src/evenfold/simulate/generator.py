"""Drawing a cohort class by class, so that the counts are exact and Bayes' rule gives the risks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax

from evenfold._core import limits
from evenfold._core.typing import Floats, Ints
from evenfold.errors import EvenfoldError

_CORRELATION = 0.3  # Between any two measurements, within a class.


@dataclass(frozen=True)
class SimulatedCohort:
    """A simulated table, the name of its outcome column, and each row's true risk of each class."""

    frame: pd.DataFrame
    target: str
    risks: pd.DataFrame
    description: str


@dataclass(frozen=True)
class Measure:
    """A log-normal measurement, whose logarithm each class moves by `shifts` times its `spread`."""

    median: float
    spread: float
    shifts: Sequence[float] | float = 0.0


@dataclass(frozen=True)
class Count:
    """A Poisson count, with a mean for each class."""

    means: Sequence[float] | float


@dataclass(frozen=True)
class Flag:
    """Two levels, with each class's chance of the second."""

    chances: Sequence[float] | float
    levels: tuple[object, object] = (0, 1)


# A column computed from others, which adds nothing to what they say.
Derived = Callable[[Mapping[str, Floats]], Floats]


@dataclass(frozen=True)
class Blueprint:
    """The classes with their published counts, and how each column depends on them."""

    subject: str
    target: str
    counts: Mapping[str, int]
    columns: Mapping[str, Measure | Count | Flag | Derived] = field(repr=False)

    def draw(self, rows: int | None, seed: int) -> SimulatedCohort:
        """Draw a cohort of any size, with the classes in their published proportions."""
        rng = np.random.default_rng(seed)
        counts = self._counts(rows)
        y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
        measures = {name: c for name, c in self.columns.items() if isinstance(c, Measure)}
        cells, evidence = self._measurements(measures, y, rng)
        for name, column in self.columns.items():
            if isinstance(column, Count):
                means = self._by_class(column.means)
                cells[name] = rng.poisson(means[y])
                evidence += stats.poisson.logpmf(cells[name][:, None], means)
            elif isinstance(column, Flag):
                chances = self._by_class(column.chances)
                second = rng.random(len(y)) < chances[y]
                cells[name] = np.array(column.levels)[second.astype(int)]
                evidence += np.log(np.where(second[:, None], chances, 1 - chances))
            elif not isinstance(column, Measure):
                cells[name] = column(cells).round(2)
        frame = pd.DataFrame({name: cells[name] for name in self.columns})
        frame[self.target] = np.array(list(self.counts))[y]
        description = f"Simulated cohort ({self.subject}, seed {seed}): no real patients."
        frame.attrs["simulated"] = description
        risks = pd.DataFrame(softmax(evidence + np.log(counts), axis=1), columns=list(self.counts))
        return SimulatedCohort(frame, self.target, risks, description)

    def _counts(self, rows: int | None) -> Ints:
        published = np.array(list(self.counts.values()))
        if rows is None:
            return published
        limits.CELLS.check(rows * len(self.columns), "The cohort")
        counts = np.maximum(np.round(published * rows / published.sum()), 1).astype(np.int64)
        counts[counts.argmax()] += rows - counts.sum()
        if counts.min() < 1:
            raise EvenfoldError(f"{rows} rows are too few for {len(counts)} classes.")
        return np.asarray(counts)

    def _measurements(
        self, measures: Mapping[str, Measure], y: Ints, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], Floats]:
        """Draw the measurements, and return them with each class's log likelihood."""
        centres = np.column_stack([self._by_class(m.shifts) for m in measures.values()])
        covariance = _CORRELATION + (1 - _CORRELATION) * np.eye(len(measures))
        noise = rng.standard_normal((len(y), len(measures))) @ np.linalg.cholesky(covariance).T
        cells, scores = {}, centres[y] + noise
        for (name, measure), score in zip(measures.items(), scores.T, strict=True):
            # Rounded to under a tenth of its spread, and the risks follow the rounded value.
            decimals = max(0, 1 - int(np.floor(np.log10(measure.median * measure.spread))))
            cells[name] = (measure.median * np.exp(measure.spread * score)).round(decimals)
            score[:] = np.log(cells[name] / measure.median) / measure.spread
        weights = np.linalg.solve(covariance, centres.T)
        return cells, scores @ weights - (centres.T * weights).sum(axis=0) / 2

    def _by_class(self, values: Sequence[float] | float) -> Floats:
        return np.broadcast_to(np.asarray(values, dtype=np.float64), len(self.counts))

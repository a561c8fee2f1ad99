"""Fitting a long table, whose design would not fit in memory, in one pass over its rows.

A pilot sample, rich in events and in rare values, places the knots and comes near the coefficients.
One pass then gives the exact gradient and information of all the rows there, by which pairs are
picked too. The fit ends on a surrogate: that quadratic, and the pilot's likelihood for all that is
of higher order.

References
----------
Fithian and Hastie (2014), Local case-control sampling, Annals of Statistics 42:1693-1724.
Jordan, Lee and Yang (2019), Communication-efficient distributed statistical inference, Journal of
the American Statistical Association 114:668-681.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from evenfold._core.limits import LONG_TABLE
from evenfold._core.threads import spans, thread_map
from evenfold._core.typing import Array, Floats, Ints
from evenfold.learners.additive.design import DesignMatrix
from evenfold.learners.additive.likelihood import Likelihood
from evenfold.learners.additive.posterior import Quadratic
from evenfold.learners.additive.table import BLOCK_ROWS, TrainingTable
from evenfold.learners.additive.terms import Block

PILOT_ROWS = LONG_TABLE // 2
_PARTS_AT_ONCE = 16
_RUN = 8  # Adjacent rows, which are read from memory together.
_OF_EACH_VALUE = 30  # The rows expected of each level, and of each end of a measurement.


class Pilot(NamedTuple):
    """Some `rows`, the `times` that each stands for, and their `worth` against all, as evidence."""

    rows: Ints
    times: Floats
    worth: Floats

    @classmethod
    def of(cls, table: TrainingTable, columns: Ints, gradient: Floats) -> "Pilot":
        """Draw rows in proportion to their gradient under the null model, and to their rarity."""
        sizes = np.sqrt((gradient**2).sum(axis=0))
        sizes += sizes.mean() / 10 or 1  # A patient who was hardly followed still has a chance.
        chance = PILOT_ROWS * sizes / sizes.sum()
        rarity = np.zeros_like(chance)
        for kind in thread_map(partial(_kinds_of_value, table), columns.tolist()):
            least = _OF_EACH_VALUE / np.bincount(kind).clip(min=1)
            rare = np.flatnonzero((least > chance.min())[kind])
            rarity[rare] = np.maximum(rarity[rare], least[kind[rare]])
        chance = np.maximum(chance, rarity)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
        times, squares = 1 / np.minimum(chance[rows], 1), sizes[rows] ** 2
        # Rarity owes nothing to the outcome, so it can add to a row's worth without bias.
        return cls(rows, times, rarity[rows].clip(squares @ times / (squares @ times**2), 1))


def _kinds_of_value(table: TrainingTable, column: int) -> Array:
    """Code the levels of a category, or the ends, middle and slips of a measurement, from 1."""
    x = table.values[:, column]
    if table.is_category[column]:
        return (np.fmax(x, -1) + 1).astype(np.int32)
    if (extent := table.extent(column)) is None:
        return np.asarray(~np.isnan(x), np.uint8)
    (low, high), (least, most) = extent.inner, extent.fences
    steps = ~np.isnan(x), x >= least, x > low, x >= high, x > most
    return np.asarray(sum(step.view(np.uint8) for step in steps))


def quadratic_of_all(
    table: TrainingTable,
    measurements: list[int],
    blocks: list[Block],
    mean: Floats,
    likelihood: Likelihood,
    weighted: Callable[[Floats], Likelihood],
) -> tuple[Quadratic, float]:
    """Add up all the rows at some coefficients, and say by how much their weights were scaled.

    The parts are random, so that a likelihood may profile its baseline or its constants in each.
    """
    count = len(table.values)
    runs = np.random.default_rng(0).permutation(-(-count // _RUN))
    residuals = np.empty((len(mean), count))

    def of_part(own_runs: Ints) -> Quadratic:
        rows = (np.sort(own_runs)[:, None] * _RUN + np.arange(_RUN)).ravel()
        rows = rows[rows < count]
        own = table.take(rows, measurements).without_slips(measurements)
        design = DesignMatrix(len(rows), [block.for_rows(own) for block in blocks])
        scores = design.scores(mean)
        gradient, curvature = likelihood.take(rows).derivatives(scores, np.zeros_like(scores))
        residuals[:, rows] = gradient
        return Quadratic.of(design, gradient, curvature)

    parts, whole = np.array_split(runs, -(-count // BLOCK_ROWS)), [0.0, 0.0]
    for start, stop in spans(len(parts), _PARTS_AT_ONCE):
        found = thread_map(of_part, parts[start:stop])
        whole = [sum(each) for each in zip(whole, *found, strict=True)]
    # What the predictors explain no longer makes a patient's rows alike.
    scale = weighted(table.patients.discounted(residuals)).weights.sum() / likelihood.weights.sum()
    return Quadratic(*(scale * each for each in whole)), float(scale)

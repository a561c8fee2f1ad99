"""Place rows of any column type in a Euclidean space.

A number is one axis, on which a missing value sits at the column's mean. A category is a few axes,
on which two different levels are one standard deviation apart.
"""

import math
from functools import reduce
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from evenfold._core import limits
from evenfold._core.kernel import kernel
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.sampling.chunks import in_chunks

Scaling: TypeAlias = Literal["deviation", "range", "none"]

MOST_AXES = 32  # For one category.
_LARGEST = 1e150  # Beyond it, a sum of squares could overflow.


class Summary(NamedTuple):
    """Statistics of each column's known cells, all 0 where it has none."""

    low: Floats
    high: Floats
    above_low: Floats  # The mean, less `low`, which keeps its precision under a large offset.
    deviation: Floats

    @classmethod
    def of(cls, values: Floats, n_jobs: int | None = None) -> "Summary":
        """Summarise an encoded table."""
        rows, columns = values.shape
        ends = in_chunks(lambda part: _ends(values[part]), rows, columns, n_jobs)
        low, high = (
            reduce(np.minimum, (e[0] for e in ends)),
            reduce(np.maximum, (e[1] for e in ends)),
        )
        empty = low > high
        low[empty] = high[empty] = 0.0
        if (huge := np.maximum(-low, high) > _LARGEST).any():
            column = huge.argmax()
            raise EvenfoldError(
                f"Column {column + 1} runs from {low[column]:g} to {high[column]:g}, "
                "which is too large to measure distances on. Rescale it."
            )
        # A power of two: it keeps the squares in range, and sums of whole numbers exact.
        unit = 2.0 ** -np.floor(np.log2(np.maximum(high - low, 1e-300)))
        parts = in_chunks(lambda part: _powers(values[part], low, unit), rows, columns, n_jobs)
        known, *sums = reduce(np.add, parts)
        mean, square = sums / np.maximum(known, 1)
        return cls(low, high, mean / unit, np.sqrt(np.maximum(square - mean**2, 0)) / unit)


def identifiers(level_counts: Ints, rows: int) -> Bools:
    """Mark the categories whose levels hardly repeat, such as names: they show no likeness."""
    return level_counts > max(MOST_AXES, rows // 2)


class Embedding:
    """The map from encoded rows to points."""

    def __init__(self, summary: Summary, level_counts: Ints, ignored: Bools, scaling: Scaling):
        self._numbers = np.flatnonzero(level_counts == 0)
        low, high, above_low, deviation = (part[self._numbers] for part in summary)
        zeros = np.zeros(len(low))
        mismatch = 1.0
        if scaling == "none":
            self._axes = np.array([zeros, zeros + 1, zeros, low + _rounded(above_low)])
            if level_counts.any() and deviation.any():
                mismatch = float(np.median(_rounded(deviation[deviation > 0])))
        else:
            spread = deviation if scaling == "deviation" else high - low
            weight = _rounded(1 / np.where(spread > 1e-300, spread, np.inf))
            self._axes = np.array([low, weight, _rounded(above_low * weight), zeros])
        self._levels = [
            (column, _level_points(level_counts[column]) * mismatch)
            for column in np.flatnonzero((level_counts > 1) & ~ignored)
        ]

    def __call__(self, values: Floats, n_jobs: int | None = None) -> Floats:
        """Return a point for each row."""
        start = len(self._numbers)
        width = start + sum(table.shape[1] for _, table in self._levels)
        limits.CELLS.check(len(values) * width, "The table, with an axis for each level,")
        points = np.empty((len(values), width)) if width else np.zeros((len(values), 1))

        def place(part: slice) -> None:
            _place_numbers(values[part], self._numbers, self._axes, points[part])

        in_chunks(place, len(values), values.shape[1], n_jobs)
        for column, table in self._levels:
            codes = np.fmax(values[:, column], -1).astype(np.int64)
            points[:, start : start + table.shape[1]] = table[codes]
            start += table.shape[1]
        return points


def _rounded(numbers: Floats) -> Floats:
    # With 24-bit factors, whole numbers are scaled without error, so equal distances stay equal,
    # and the order in which a column was summed leaves no trace.
    fraction, exponent = np.frexp(numbers)
    rounded: Floats = np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)
    return rounded


def _level_points(levels: int) -> Floats:
    """Return a point for each level, and a last one for a missing value."""
    if levels == 2:
        return np.array([[-0.5], [0.5], [0.0]])
    if levels <= MOST_AXES:
        return np.eye(levels + 1, levels) * math.sqrt(0.5)
    # Random corners of a cube are all about equally far apart, however many there are.
    corners = np.zeros((levels + 1, MOST_AXES))
    corners[:-1] = np.random.default_rng(0).integers(2, size=(levels, MOST_AXES)) - 0.5
    corners *= (2 / MOST_AXES) ** 0.5
    return corners


@kernel
def _ends(values: Floats) -> tuple[Floats, Floats]:
    rows, columns = values.shape
    low, high = np.full(columns, np.inf), np.full(columns, -np.inf)
    for i in range(rows):
        for j in range(columns):
            cell = values[i, j]
            low[j] = cell if cell < low[j] else low[j]
            high[j] = cell if cell > high[j] else high[j]
    return low, high


@kernel
def _powers(values: Floats, low: Floats, unit: Floats) -> Floats:
    """Count each column's known cells, and add them and their squares up."""
    rows, columns = values.shape
    sums = np.zeros((3, columns))
    known, total, squares = sums[0], sums[1], sums[2]
    for i in range(rows):
        for j in range(columns):
            part = (values[i, j] - low[j]) * unit[j]
            known[j] += 1.0 if part == part else 0.0
            part = part if part == part else 0.0
            total[j] += part
            squares[j] += part * part
    return sums


@kernel
def _place_numbers(values: Floats, numbers: Ints, axes: Floats, points: Floats) -> None:
    origin, weight, centre, gap = axes[0], axes[1], axes[2], axes[3]
    for i in range(len(values)):
        for j in range(len(numbers)):
            cell = values[i, numbers[j]]
            points[i, j] = (cell - origin[j]) * weight[j] - centre[j] if cell == cell else gap[j]

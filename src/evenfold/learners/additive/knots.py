"""Round numbers that mark out a measurement: its limits, its centre and its knots."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evenfold._core.typing import Array, Floats, Ints
from evenfold.learners.patients import Patients

_TAIL = 0.01  # The share of rows beyond each limit, at the least.
_SLACK = 0.1
_SKEWED = 1.0  # The skewness past which a measurement is taken in logarithms.


class Landmarks(NamedTuple):
    """Where a measurement lies. Five patients or more are at or beyond each of these numbers.

    Attributes
    ----------
    knots : list of float
        Ascending, from the lower limit to the upper one.
    centre : float
        About the median.
    shift : float or None
        For a measurement with a long upper tail, what to add to it before taking its logarithm.
    """

    knots: list[float]
    centre: float
    shift: float | None


def find_landmarks(
    x: Floats, patients: Patients, segments: int, emphasis: Floats
) -> Landmarks | None:
    """Mark out a column in up to so many segments, unless too few patients differ in it.

    Each segment holds about as much `emphasis`, of which each row has some.
    """
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    first, last = patients.reach(order), len(order) - 1 - patients.reach(order[::-1])
    if first >= last or x[order[first]] == x[order[last]]:
        return None
    ordered, counts = x[order], patients.counts[order]
    least, most = float(ordered[first]), float(ordered[last])
    low, median, high = _quantiles(ordered.clip(least, most), counts, [_TAIL, 0.5, 1 - _TAIL])
    if low == high:
        low, high = least, most
    inside = (ordered > low) & (ordered < high)
    if not inside.any():
        fifth = (high - low) / 5
        limits = [roundest(low, low + fifth, low), roundest(high - fifth, high, high)]
        return Landmarks(limits, limits[0] if median == low else limits[1], None)

    # Quantiles of what lies between the limits, so that a heap of zeros does not take every knot.
    inner = _quantiles(ordered[inside], emphasis[order[inside]], np.arange(1, segments) / segments)
    marks = sorted({low, *inner, high})
    knots = [roundest(low, low + (marks[1] - low) / 5, low)]
    for before, mark, after in zip(marks, marks[1:], marks[2:], strict=False):
        knots.append(roundest(mark - (mark - before) / 4, mark + (after - mark) / 4, mark))
    knots.append(roundest(high - (high - marks[-2]) / 5, high, high))
    slack = float(np.diff(marks).min()) / 2
    centre = min(max(roundest(median - slack, median + slack, median), knots[0]), knots[-1])

    shift = None
    if knots[0] >= 0 and len(marks) > 3 and _skewness(ordered.clip(low, high), counts) > _SKEWED:
        # Without a shift, values near 0 would become the outliers.
        shift = 0.0 if knots[0] > knots[1] / 5 else roundest(knots[1] / 4, knots[1], knots[1] / 2)
    return Landmarks(knots, centre, shift)


def roundest(low: float, high: float, near: float) -> float:
    """Return the number from `low` to `high` with the fewest digits; of several, the nearest.

    Examples
    --------
    >>> roundest(61.3, 67.2, 62.0), roundest(0.0123, 0.0131, 0.0123), roundest(-3.0, 8.0, 7.0)
    (65.0, 0.013, 0.0)
    """
    if low <= 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 15, -300), -1):
        for step in (5 * 10.0**power, 10.0**power):
            below = math.floor(near / step)
            if below < low / step - _SLACK and below + 1 > high / step + _SLACK:
                continue  # Neither is near the range, and rounding is slow.
            either = (round(steps * step, -power) for steps in (below, below + 1))
            if within := [number for number in either if low <= number <= high]:
                return min(within, key=lambda number: abs(number - near))
    return near


def _quantiles(ordered: Floats, weights: Array, shares: ArrayLike) -> list[float]:
    reached = weights.cumsum()
    # Less a little, so that rounding cannot decide on which side of an exact tie a share falls.
    places = reached.searchsorted(np.multiply(shares, reached[-1] * (1 - 1e-9)))
    return list(ordered[places].tolist())


def _skewness(x: Floats, counts: Ints) -> float:
    shares = counts / counts.sum()
    deviations = (x - shares @ x) / (x[-1] - x[0])
    squares = deviations * deviations
    return float(shares @ (squares * deviations) / (shares @ squares) ** 1.5)

"""Bootstrap draws as one matrix of weights, and sums over all the draws in one pass.

The matrix has a row for each independent unit (a patient, or a row) and a column for each draw, so
the kernels' inner loops run across the draws and vectorise. Column 0 is the sample itself.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evenfold._core.kernel import kernel
from evenfold._core.typing import Bools, Floats, Ints

Weights: TypeAlias = NDArray[np.uint8]

_MOST_DRAWS = 1000
_FEWEST_DRAWS = 200
_MOST_WEIGHTS = 100_000_000


class Interval(NamedTuple):
    """An estimate and its 95% interval. Any of them is NaN where it is undefined."""

    value: float
    low: float
    high: float


def draw_weights(units: int, seed: int) -> Weights:
    """Count how often each unit is taken in each of 1,000 draws (down to 200 on large tables)."""
    draws = int(np.clip(_MOST_WEIGHTS // units, _FEWEST_DRAWS, _MOST_DRAWS))
    rng = np.random.default_rng(seed)
    weights = np.ones((draws + 1, units), dtype=np.uint8)
    for draw in weights[1:]:
        draw[:] = np.bincount(rng.integers(units, size=units), minlength=units)
    return np.ascontiguousarray(weights.T)


def interval(scores: Floats) -> Interval:
    """Summarise a score on the sample (first) and on its draws by the percentile interval."""
    value, draws = float(scores[0]), scores[1:][np.isfinite(scores[1:])]
    if not len(draws) or not np.isfinite(value):
        return Interval(value, np.nan, np.nan)
    low, high = np.percentile(draws, [2.5, 97.5]).tolist()
    return Interval(value, min(low, value), max(high, value))


def weighted_sums(
    weights: Weights, unit: Ints, values: Floats, bins: Ints | None = None, size: int = 1
) -> Floats:
    """Add up the rows' values in each of `size` bins, for each draw."""
    sums = np.zeros((size, weights.shape[1]))
    bins = np.zeros_like(unit) if bins is None else bins
    _add(weights, unit, np.ascontiguousarray(values, dtype=np.float64), bins, sums)
    return sums


def ranking_scores(
    weights: Weights, unit: Ints, risk: Floats, event: Bools, fold: Ints
) -> tuple[Floats, Floats]:
    """Return the AUROC over pairs of rows in the same fold, and the pooled average precision.

    Pairs from different folds compare two models' scales. On a weak signal that biases the area
    below 0.5, since a fold with more events is predicted by a model that saw fewer.
    """
    order = np.argsort(-risk, kind="stable")
    # Rows tied across folds share one precision; rows tied within one fold count half a pair.
    ends = np.append(np.flatnonzero(np.diff(risk[order])) + 1, len(risk))
    seen = np.zeros((fold.max() + 1, 2, weights.shape[1]))
    sums = np.zeros((5, weights.shape[1]))
    _walk_down(weights, unit[order], event[order], fold[order], ends, seen, sums)
    ordered, precision, events = sums[:3]
    with np.errstate(invalid="ignore"):
        return ordered / (2 * seen.prod(axis=1).sum(axis=0)), precision / events


@kernel
def _add(weights: Weights, unit: Ints, values: Floats, bins: Ints, sums: Floats) -> None:
    for row in range(len(unit)):
        taken, total, value = weights[unit[row]], sums[bins[row]], values[row]
        for draw in range(len(taken)):
            total[draw] += value * taken[draw]


@kernel
def _walk_down(
    weights: Weights, unit: Ints, event: Bools, fold: Ints, ends: Ints, seen: Floats, sums: Floats
) -> None:
    """Walk from the highest risk to the lowest, one run of equal risks at a time."""
    ordered, precision, events, others, credited = sums[0], sums[1], sums[2], sums[3], sums[4]
    draws = len(ordered)
    start = 0
    for end in ends:
        # Each non-event meets its fold's events before the run's own are added, and again after.
        for after in range(2):
            for row in range(start, end):
                taken, above = weights[unit[row]], seen[fold[row], 1]
                if not event[row]:
                    for draw in range(draws):
                        ordered[draw] += taken[draw] * above[draw]
            if after:
                break
            any_event = False
            for row in range(start, end):
                any_event |= event[row]
                taken, in_fold = weights[unit[row]], seen[fold[row], 1 if event[row] else 0]
                pooled = events if event[row] else others
                for draw in range(draws):
                    in_fold[draw] += taken[draw]
                for draw in range(draws):
                    pooled[draw] += taken[draw]
            if any_event:
                for draw in range(draws):
                    share = events[draw] / max(events[draw] + others[draw], 1.0)
                    precision[draw] += (events[draw] - credited[draw]) * share
                    credited[draw] = events[draw]
        start = end

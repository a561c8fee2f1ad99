"""Bootstrap draws as one matrix of counts, and sums over all the draws in one pass.

The matrix has a row for each independent unit (a patient, or a row) and a column for each draw, so
the kernels' inner loops run across the draws and vectorise. Column 0 is the sample itself.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evenfold._core.kernel import BORROWING, kernel
from evenfold._core.threads import spans, thread_map, threads_for
from evenfold._core.typing import Bools, Floats, Ints

Draws: TypeAlias = NDArray[np.uint8]

_MOST_DRAWS = 1000
_FEWEST_DRAWS = 200
_DRAWS_AT_ONCE = 25
_MOST_COUNTS = 100_000_000


def draw_units(units: int, seed: int) -> Draws:
    """Count how often each unit is taken in each of 1,000 draws (down to 200 on large tables)."""
    number = int(np.clip(_MOST_COUNTS // units, _FEWEST_DRAWS, _MOST_DRAWS))
    rng = np.random.default_rng(seed)
    draws = np.ones((units, number + 1), dtype=np.uint8)

    def fill(span: tuple[int, int], own: np.random.Generator) -> None:
        some = np.empty((span[1] - span[0], units), np.uint8)
        for draw in some:
            draw[:] = np.bincount(own.integers(units, size=units), minlength=units)
        draws[:, 1:][:, slice(*span)] = some.T

    blocks, threads = spans(number, _DRAWS_AT_ONCE), threads_for(units)
    generators = [rng] * len(blocks) if threads == 1 else rng.spawn(len(blocks))
    thread_map(lambda pair: fill(*pair), zip(blocks, generators, strict=True), threads)
    return draws


def left_out_of(draws: Draws) -> Draws:
    """Mark the units that each draw did not take. Column 0 is still the whole sample."""
    left_out: Draws = (draws == 0).view(np.uint8)
    left_out[:, 0] = 1
    return left_out


def weighted_sums(
    draws: Draws, unit: Ints, values: Floats, bins: Ints | None = None, size: int = 1
) -> Floats:
    """Add up the rows' values, or (kinds, rows) of them, in each of `size` bins, for each draw."""
    by_row = np.ascontiguousarray(np.atleast_2d(values).T, dtype=np.float64)
    sums = np.zeros((size, by_row.shape[1], draws.shape[1]))
    bins = np.zeros_like(unit) if bins is None else bins
    _add(draws, unit, by_row, bins, sums)
    return sums.reshape(size, *np.shape(values)[:-1], -1)


def ranking_scores(
    draws: Draws, unit: Ints, weight: Floats, risk: Floats, event: Bools, fold: Ints
) -> tuple[Floats, Floats]:
    """Return the AUROC over pairs of rows in the same fold, and the pooled average precision.

    Pairs from different folds compare two models' scales. On a weak signal that biases the area
    below 0.5, since a fold with more events is predicted by a model that saw fewer.
    """
    order = np.argsort(-risk, kind="stable")
    # Rows tied across folds share one precision; rows tied within one fold count half a pair.
    ends = np.append(np.flatnonzero(np.diff(risk[order])) + 1, len(risk))
    seen = np.zeros((fold.max() + 1, 2, draws.shape[1]))
    sums = np.zeros((5, draws.shape[1]))
    _walk_down(draws, unit[order], weight[order], event[order], fold[order], ends, seen, sums)
    ordered, precision, events = sums[:3]
    with np.errstate(invalid="ignore"):
        return ordered / (2 * seen.prod(axis=1).sum(axis=0)), precision / events


@kernel(**BORROWING)
def _add(draws: Draws, unit: Ints, values: Floats, bins: Ints, sums: Floats) -> None:
    for row in range(len(unit)):
        for kind in range(values.shape[1]):
            taken, total, value = draws[unit[row]], sums[bins[row], kind], values[row, kind]
            for draw in range(len(taken)):
                total[draw] += value * taken[draw]


@kernel
def _walk_down(
    draws: Draws,
    unit: Ints,
    weight: Floats,
    event: Bools,
    fold: Ints,
    ends: Ints,
    seen: Floats,
    sums: Floats,
) -> None:
    """Walk from the highest risk to the lowest, one run of equal risks at a time."""
    ordered, precision, events, others, credited = sums[0], sums[1], sums[2], sums[3], sums[4]
    count = len(ordered)
    start = 0
    for end in ends:
        # Each non-event meets its fold's events before the run's own are added, and again after.
        for after in range(2):
            for row in range(start, end):
                taken, above, own = draws[unit[row]], seen[fold[row], 1], weight[row]
                if not event[row]:
                    for draw in range(count):
                        ordered[draw] += own * taken[draw] * above[draw]
            if after:
                break
            any_event = False
            for row in range(start, end):
                any_event |= event[row]
                taken, in_fold = draws[unit[row]], seen[fold[row], 1 if event[row] else 0]
                pooled, own = events if event[row] else others, weight[row]
                for draw in range(count):
                    in_fold[draw] += own * taken[draw]
                for draw in range(count):
                    pooled[draw] += own * taken[draw]
            if any_event:
                for draw in range(count):
                    share = events[draw] / max(events[draw] + others[draw], 1e-300)
                    precision[draw] += (events[draw] - credited[draw]) * share
                    credited[draw] = events[draw]
        start = end

"""A table as small whole numbers, and the splits that may be made of each column."""

from typing import NamedTuple

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.threads import spans
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.learners.patients import Patients

MOST_BINS = 256
_CUTS = 24
_CELLS_AT_ONCE = 50_000


class Bins(NamedTuple):
    """The columns that can be split. Bin 0 holds missing values, and levels too rare to have a bin.

    Attributes
    ----------
    codes : uint8 array of shape (columns, rows)
    sizes : array of shape (columns,)
        The number of bins, with bin 0.
    source, is_category : arrays of shape (columns,)
    has_missing : array of shape (columns,)
        Whether the column is of numbers, of which some are missing.
    middle : array of shape (columns,)
        The bin of the median row.
    marks : array of shape (columns, bins)
        The level that a bin holds, or the largest number that it does.
    """

    codes: Array
    sizes: Ints
    source: Ints
    is_category: Bools
    has_missing: Bools
    middle: Ints
    marks: Floats


def bin_table(values: Floats, is_category: Bools, patients: Patients, emphasis: Floats) -> Bins:
    """Bin each column, with numbers cut at quantiles in which rows count by their `emphasis`."""
    codes: Array = np.zeros(values.shape[::-1], np.uint8)
    sizes = np.empty(len(codes), np.int64)
    width = MOST_BINS if is_category.any() else _CUTS + 2
    marks = np.full((len(codes), width), np.finfo(np.float64).min)
    for column in np.flatnonzero(is_category):
        levels = np.fmax(values[:, column], -1).astype(np.int64)
        counts = patients.per_code(levels, levels.max() + 2)
        own = np.argsort(-counts, kind="stable")[: MOST_BINS - 1]
        own = own[counts[own] >= FEWEST_PATIENTS_SHOWN]
        table = np.zeros(len(counts), np.uint8)
        table[own] = 1 + np.arange(len(own))
        codes[column], sizes[column] = table[levels], 1 + len(own)
        marks[column, 1 : 1 + len(own)] = own
    numbers = np.flatnonzero(~is_category)
    for start, stop in spans(len(numbers), 1 + _CELLS_AT_ONCE // len(values)):
        some = numbers[start:stop]
        x = np.ascontiguousarray(values[:, some].T)
        cuts, bins = _cuts(x, emphasis), (~np.isnan(x)).astype(np.uint8)
        for cut in cuts.T[:_CUTS]:
            bins += x > cut[:, None]
        codes[some], sizes[some] = bins, 2 + np.isfinite(cuts).sum(axis=1)
        marks[some, 1 : _CUTS + 2] = cuts
    varies = codes.min(axis=1) < codes.max(axis=1)
    source = np.flatnonzero(varies) if varies.any() else np.zeros(1, np.int64)
    codes, is_category = codes[source], is_category[source]
    has_missing = (codes.min(axis=1) == 0) & ~is_category
    middle = np.sort(codes, axis=1, kind="stable")[:, (codes.shape[1] - 1) // 2].astype(np.int64)
    return Bins(codes, sizes[source], source, is_category, has_missing, middle, marks[source])


def _cuts(x: Floats, emphasis: Floats) -> Floats:
    """Return the ascending cuts of each row of `x`, and after them at least one infinity."""
    known = ~np.isnan(x)
    order = np.where(known, x, np.inf).argsort(axis=1)  # NaN would turn off the vectorised sort.
    x = np.take_along_axis(x, order, axis=1)
    line, end = np.nonzero(x[:, 1:] > x[:, :-1])
    bounds = line.searchsorted(np.arange(len(x) + 1))
    first, last = bounds[line], bounds[line + 1] - 1
    reached = emphasis[order].cumsum(axis=1)[line, end]
    share = (reached - reached[first]) / np.maximum(reached[last] - reached[first], 1e-300)
    quantile = np.minimum(np.floor(share * (_CUTS + 1) + 1e-9), _CUTS)
    chosen = (last - first < _CUTS) | (np.diff(quantile, prepend=0) > 0)
    line, end = line[chosen], end[chosen]

    # Rounded as coarsely as keeps the cuts apart, so that none spells out a patient's value.
    middles = x[line, end] / 2 + x[line, end + 1] / 2
    place = np.arange(len(line)) - line.searchsorted(line)
    marks = np.repeat(x[np.arange(len(x)), known.sum(axis=1) - 1, None], _CUTS + 2, axis=1)
    marks[:, 0], marks[line, place + 1] = x[:, 0], middles
    room = np.minimum(middles - marks[line, place], marks[line, place + 2] - middles)
    step = 10 ** np.floor(np.log10(np.maximum(room, 1e-280)))
    cuts = np.full((len(x), _CUTS + 1), np.inf)
    cuts[line, place] = np.round(middles / step) * step
    cuts[:, 1:][cuts[:, 1:] == cuts[:, :-1]] = np.inf
    return np.sort(cuts, axis=1)

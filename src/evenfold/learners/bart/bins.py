"""A table as small whole numbers, and the splits that may be made of each column."""

from typing import NamedTuple

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Array, Bools, Floats, Ints
from evenfold.learners.patients import Patients

MOST_BINS = 256
_CUTS = 24


class Bins(NamedTuple):
    """The columns that can be split. Bin 0 holds gaps, and levels too rare to have a bin.

    Attributes
    ----------
    codes : uint8 array of shape (columns, rows)
    sizes : array of shape (columns,)
        The number of bins, with bin 0.
    source, is_category : arrays of shape (columns,)
    has_gaps : array of shape (columns,)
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
    has_gaps: Bools
    middle: Ints
    marks: Floats


def bin_table(values: Floats, is_category: Bools, patients: Patients, emphasis: Floats) -> Bins:
    """Bin each column, with numbers cut at quantiles in which rows count by their `emphasis`."""
    codes = np.zeros(values.shape[::-1], np.uint8)
    sizes = np.empty(len(codes), np.int64)
    width = MOST_BINS if is_category.any() else _CUTS + 2
    marks = np.full((len(codes), width), np.finfo(np.float64).min)
    for column, x in enumerate(values.T):
        known = ~np.isnan(x)
        if is_category[column]:
            levels = np.where(known, x, -1).astype(np.int64)
            counts = patients.per_code(levels, levels.max() + 2)
            own = np.argsort(-counts, kind="stable")[: MOST_BINS - 1]
            own = own[counts[own] >= FEWEST_PATIENTS_SHOWN]
            table = np.zeros(len(counts), np.uint8)
            table[own] = 1 + np.arange(len(own))
            codes[column] = table[levels]
        else:
            own = np.append(_cuts(x[known], emphasis[known]), np.inf)
            codes[column] = known * (1 + own.searchsorted(x))
        sizes[column] = 1 + len(own)
        marks[column, 1 : 1 + len(own)] = own
    varies = codes.min(axis=1) < codes.max(axis=1)
    source = np.flatnonzero(varies) if varies.any() else np.zeros(1, np.int64)
    codes, is_category = codes[source], is_category[source]
    has_gaps = (codes.min(axis=1) == 0) & ~is_category
    middle = np.median(codes, axis=1).astype(np.int64)
    return Bins(codes, sizes[source], source, is_category, has_gaps, middle, marks[source])


def _cuts(x: Floats, emphasis: Floats) -> Floats:
    order = x.argsort()
    x = x[order]
    ends = np.flatnonzero(x[1:] > x[:-1])
    if len(ends) > _CUTS:
        reached = emphasis[order].cumsum()[ends]
        ends = np.unique(
            ends[reached.searchsorted(np.linspace(reached[0], reached[-1], _CUTS + 2)[1:-1])]
        )
    if not len(ends):
        return np.empty(0)
    # Rounded as coarsely as keeps the cuts apart, so that none spells out a patient's value.
    middles = x[ends] / 2 + x[ends + 1] / 2
    room = np.diff(np.concatenate([x[:1], middles, x[-1:]]))
    step = 10 ** np.floor(np.log10(np.maximum(np.minimum(room[1:], room[:-1]), 1e-280)))
    return np.asarray(np.unique(np.round(middles / step) * step))

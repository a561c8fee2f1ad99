"""Columns with missing values, made ready for sums of products."""

import math

import numpy as np

from evenfold._core.typing import Floats, Ints

_MOST_IN_A_BYTE = 255


def count_missing(values: Floats) -> Ints:
    """Return the number of missing values in each column."""
    # NumPy adds short rows slowly, so layers of many rows are first added up as long runs of bytes.
    rows, columns = values.shape
    layers = min(math.isqrt(rows), _MOST_IN_A_BYTE)
    gaps = np.empty((rows + -rows % layers, columns), np.bool_)
    np.isnan(values, out=gaps[:rows])
    gaps[rows:] = False
    if not gaps.any():
        return np.zeros(columns, np.int64)
    sums = np.add.reduce(gaps.view(np.uint8).reshape(layers, -1), dtype=np.uint8)
    counts: Ints = np.add.reduce(sums.reshape(-1, columns), dtype=np.int64)
    return counts


def centred(values: Floats) -> tuple[Floats, Ints]:
    """Return each cell's distance from its column's mean (0 if missing), and the numbers known.

    The result is stored column by column, in which order NumPy reduces columns much faster.
    """
    deviations = np.array(values, order="F")
    # From the least value first, so that a constant column comes out as exactly 0.
    deviations -= np.fmin.reduce(deviations, axis=0)
    rows, cells = len(values), deviations.ravel(order="F")
    gaps = np.isnan(cells).nonzero()[0]
    known = rows - np.bincount(gaps // rows, minlength=values.shape[1])
    cells[gaps] = 0
    deviations -= deviations.sum(axis=0) / np.maximum(known, 1)
    cells[gaps] = 0
    return deviations, known


def level_codes(cells: Floats) -> Ints:
    """Return a category's codes counted from 1, with 0 for a missing value."""
    return np.nan_to_num(cells + 1).astype(np.int64)

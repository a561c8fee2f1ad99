"""Columns with missing values, made ready for sums of products."""

import numpy as np

from evenfold._core.typing import Floats, Ints


def centred(values: Floats) -> tuple[Floats, Ints]:
    """Return each cell's distance from its column's mean (0 if missing), and the numbers known."""
    # From the least value first, so that a constant column comes out as exactly 0.
    deviations = values - np.fmin.reduce(values, axis=0)
    gaps = np.isnan(deviations)
    np.copyto(deviations, 0, where=gaps)
    known = len(values) - np.count_nonzero(gaps, axis=0)
    deviations -= deviations.sum(axis=0) / np.maximum(known, 1)
    np.copyto(deviations, 0, where=gaps)
    return deviations, known


def level_codes(cells: Floats) -> Ints:
    """Return a category's codes counted from 1, with 0 for a missing value."""
    return np.nan_to_num(cells + 1).astype(np.int64)

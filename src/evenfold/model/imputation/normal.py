"""The distribution of a multivariate normal's missing entries, given its known ones.

With Q the precision, m the missing entries and k the known, it is normal with the precision
Q[m, m] and the mean -inverse(Q[m, m]) Q[m, k] z[k]. Cases that lack equally many entries are solved
together, and each pattern of them once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evenfold._core.typing import Floats, Ints


class Conditional(NamedTuple):
    """Some cases, each a row and a block, that lack the same number of entries.

    Attributes
    ----------
    row, block : arrays of shape (cases,)
    places, mean : arrays of shape (cases, missing)
        Where each missing entry is in its block, and its mean.
    root : array of shape (cases, missing, missing)
        The inverse of the Cholesky factor of their precision. The covariance is `root.T @ root`.
    """

    row: Ints
    block: Ints
    places: Ints
    mean: Floats
    root: Floats


def by_block(scores: Floats, blocks: Ints) -> Floats:
    """Arrange (rows, columns) as (blocks, rows, places), with 0 where a block has no column."""
    padded = np.column_stack([scores, np.zeros(len(scores))])
    return np.ascontiguousarray(padded[:, blocks].transpose(1, 0, 2))


def conditionals(scores: Floats, precision: Floats) -> Iterator[Conditional]:
    """Condition on the entries of (blocks, rows, places) that are not NaN. Their mean is 0."""
    gaps = np.isnan(scores)
    pulls, width = np.where(gaps, 0, scores) @ precision, scores.shape[2]
    every_block, every_row = np.nonzero(gaps.any(axis=2))
    lacking = gaps[every_block, every_row]
    codes = every_block << width | lacking @ (1 << np.arange(width))
    counts = np.bitwise_count(codes & (1 << width) - 1)
    for count in np.flatnonzero(np.bincount(counts)):
        cases = np.flatnonzero(counts == count)
        _, first, pattern = np.unique(codes[cases], return_index=True, return_inverse=True)
        block, row = every_block[cases], every_row[cases]
        places = np.nonzero(lacking[cases[first]])[1].reshape(-1, count)
        own = precision[block[first, None, None], places[:, :, None], places[:, None, :]]
        root = np.linalg.inv(np.linalg.cholesky(own)).take(pattern, axis=0)
        places = places.take(pattern, axis=0)
        whitened = np.einsum("cij,cj->ci", root, pulls[block[:, None], row[:, None], places])
        yield Conditional(row, block, places, -np.einsum("cij,ci->cj", root, whitened), root)

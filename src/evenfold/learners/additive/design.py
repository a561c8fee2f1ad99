"""The design matrix, with the few products that a fit needs of it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenfold._core.threads import spans
from evenfold._core.typing import Array, Floats, Ints

_BLOCK_ROWS = 1024
# From this many cells, the products that cost the square of the width are in single precision. They
# only steer a fit: where it ends is decided by its gradient.
_LARGE = 100_000


class Indicators(NamedTuple):
    """`width` columns of zeros, in which each row has `value` at its code, unless that is -1."""

    codes: Ints
    width: int
    value: float


class DesignMatrix:
    """The intercept's column, and then some others.

    `Indicators` are never spelt out, so a category costs a row no more for having many levels. The
    others keep the precision that they come in.
    """

    def __init__(self, rows: int, parts: Sequence[Floats | Indicators]) -> None:
        dense: list[Array] = [np.ones((1, rows), np.float32)]
        is_dense = [True]
        self._codes: list[tuple[Ints, Array]] = []
        for part in parts:
            if isinstance(part, Indicators):
                known, codes = part.codes >= 0, part.codes.clip(0)
                self._codes.append((len(is_dense) + codes, part.value * known))
                is_dense += [False] * part.width
            else:
                dense.append(part.T)
                is_dense += [True] * part.shape[1]
        self.rows, self.width = rows, len(is_dense)
        self._dense = np.vstack(dense, dtype=None if dense[1:] else np.float64)
        self.is_large = self._dense.size > _LARGE and rows > self.width
        self._fast: Array = np.asarray(self._dense, np.float32 if self.is_large else None)
        self._dense_ids = np.flatnonzero(is_dense)
        self._sparse_ids = np.flatnonzero(~np.array(is_dense))
        self._sparse = None
        if self._codes:
            places, cells = (np.column_stack(own).ravel() for own in zip(*self._codes, strict=True))
            ends = len(self._codes) * np.arange(rows + 1)
            self._sparse = sparse.csr_array(
                (cells.astype(self._fast.dtype), self._sparse_ids.searchsorted(places), ends),
                shape=(rows, len(self._sparse_ids)),
            )

    @cached_property
    def _by_row(self) -> Array:
        return np.ascontiguousarray(self._fast.T)

    def scores(self, coefficients: Floats) -> Floats:
        """Multiply (any, width) coefficients into (any, rows) scores."""
        own = coefficients[:, self._dense_ids].astype(self._dense.dtype)
        scores = np.asarray(own @ self._dense, np.float64)
        for codes, values in self._codes:
            scores += coefficients[:, codes] * values
        return scores

    def totals(self, numbers: Floats) -> Floats:
        """Sum (any, rows) numbers down each column, giving (any, width)."""
        totals = np.empty((len(numbers), self.width))
        totals[:, self._dense_ids] = np.asarray(numbers, self._dense.dtype) @ self._dense.T
        if self._sparse is not None:
            totals[:, self._sparse_ids] = numbers @ self._sparse
        return totals

    def gram(self, weights: Floats) -> Floats:
        """Return the weighted sums of products of the columns: (width, width)."""
        dense = np.zeros((len(self._dense_ids), len(self._dense_ids)))
        roots = np.sqrt(weights).astype(self._fast.dtype)
        for start, stop in spans(self.rows, _BLOCK_ROWS):
            block = self._fast[:, start:stop] * roots[start:stop]
            dense += block @ block.T
        # Or rounding could leave collinear columns with a negative curvature.
        dense.flat[:: len(dense) + 1] *= 1 + 16 * np.finfo(self._fast.dtype).eps
        if self._sparse is None:
            return dense
        gram = np.empty((self.width, self.width))
        weighted = self._sparse.T.copy()
        weighted.data *= weights.repeat(len(self._codes))
        gram[np.ix_(self._dense_ids, self._dense_ids)] = dense
        gram[np.ix_(self._sparse_ids, self._dense_ids)] = across = weighted @ self._by_row
        gram[np.ix_(self._dense_ids, self._sparse_ids)] = across.T
        gram[np.ix_(self._sparse_ids, self._sparse_ids)] = (weighted @ self._sparse).toarray()
        return gram

    def variances(self, root: Floats) -> Floats:
        """Return the variance of each row's score, if the coefficients' is `root.T @ root`."""
        variances, root = np.empty(self.rows), root.astype(self._fast.dtype)
        if self._sparse is None:
            for start, stop in spans(self.rows, _BLOCK_ROWS):
                whitened = root @ self._fast[:, start:stop]
                variances[start:stop] = np.einsum("ji,ji->i", whitened, whitened)
            return variances
        covariance = root.T @ root
        among = covariance[np.ix_(self._dense_ids, self._dense_ids)]
        across = 2 * covariance[np.ix_(self._sparse_ids, self._dense_ids)]
        for start, stop in spans(self.rows, 4 * _BLOCK_ROWS):
            block = self._by_row[start:stop]
            products = block @ among + self._sparse[start:stop] @ across
            variances[start:stop] = np.einsum("ij,ij->i", products, block)
        for (first, a), (second, b) in product(self._codes, repeat=2):
            variances += covariance[first, second] * a * b
        return np.maximum(variances, 0)

"""The design matrix, with the few products that a fit needs of it."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenfold._core.threads import spans
from evenfold._core.typing import Array, Floats, Ints

_BLOCK_ROWS = 2048


class Indicators(NamedTuple):
    """`width` columns of zeros, in which each row has `value` at its code, unless that is -1."""

    codes: Ints
    width: int
    value: float


class Design:
    """The intercept's column, and then some others.

    `Indicators` are never spelt out, so a category costs a row no more for having many levels.
    """

    def __init__(self, rows: int, parts: Sequence[Floats | Indicators]) -> None:
        dense, sparse_parts, is_dense = [np.ones((1, rows))], [], [True]
        self._codes: list[tuple[Ints, Array]] = []
        for part in parts:
            if isinstance(part, Indicators):
                known, codes = part.codes >= 0, part.codes.clip(0)
                self._codes.append((len(is_dense) + codes, part.value * known))
                cells = part.value * known, codes, np.arange(rows + 1)
                sparse_parts.append(sparse.csr_array(cells, shape=(rows, part.width)))
                is_dense += [False] * part.width
            else:
                dense.append(part.T)
                is_dense += [True] * part.shape[1]
        self.rows, self.width = rows, len(is_dense)
        self._dense = np.vstack(dense)
        self._sparse = sparse.hstack(sparse_parts, format="csr") if sparse_parts else None
        self._d, self._s = np.flatnonzero(is_dense), np.flatnonzero(~np.array(is_dense))

    def scores(self, coefficients: Floats) -> Floats:
        """Multiply (any, width) coefficients into (any, rows) scores."""
        scores = coefficients[:, self._d] @ self._dense
        for codes, values in self._codes:
            scores += coefficients[:, codes] * values
        return scores

    def totals(self, numbers: Floats) -> Floats:
        """Sum (any, rows) numbers down each column, giving (any, width)."""
        totals = np.empty((len(numbers), self.width))
        totals[:, self._d] = numbers @ self._dense.T
        if self._sparse is not None:
            totals[:, self._s] = numbers @ self._sparse
        return totals

    def gram(self, weights: Floats) -> Floats:
        """Return the weighted sums of products of the columns: (width, width)."""
        dense = np.zeros((len(self._d), len(self._d)))
        for start, stop in spans(self.rows, _BLOCK_ROWS):
            block = self._dense[:, start:stop] * np.sqrt(weights[start:stop])
            dense += block @ block.T
        if self._sparse is None:
            return dense
        gram = np.empty((self.width, self.width))
        weighted = self._sparse.multiply(weights[:, None]).T
        gram[np.ix_(self._d, self._d)] = dense
        gram[np.ix_(self._s, self._d)] = across = weighted @ self._dense.T
        gram[np.ix_(self._d, self._s)] = across.T
        gram[np.ix_(self._s, self._s)] = (weighted @ self._sparse).toarray()
        return gram

    def variances(self, covariance: Floats) -> Floats:
        """Return the variance of each row's score, given the covariance of the coefficients."""
        variances = np.empty(self.rows)
        across = covariance[:, self._d]
        for start, stop in spans(self.rows, _BLOCK_ROWS):
            block = self._dense[:, start:stop]
            pulled = across[self._d] @ block
            if self._sparse is not None:
                pulled += (self._sparse[start:stop] @ (2 * across[self._s])).T
            variances[start:stop] = np.einsum("ji,ji->i", pulled, block)
        for (first, a), (second, b) in product(self._codes, repeat=2):
            variances += covariance[first, second] * a * b
        return np.maximum(variances, 0)

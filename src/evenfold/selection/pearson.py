"""Selection by correlation with the classes, and with the columns already kept."""

from collections.abc import Iterable
from dataclasses import field
from typing import Any, Literal

import numpy as np

from evenfold._core.inputs import learn_classes
from evenfold._core.limits import CLASSES
from evenfold._core.parameters import Count, Share, parameters
from evenfold._core.threads import spans
from evenfold._core.typing import Bools, Floats, Ints, TableLike
from evenfold.selection.base import SupervisedSelector
from evenfold.selection.moments import centred, level_codes

_BLOCK_COLUMNS = 256
_DECIMALS = 12  # Correlations are rounded, so that copies of a column tie and do not exceed 1.


@parameters
class PearsonSelector(SupervisedSelector):
    """Rank the columns by correlation with the outcome, and drop any that repeats a better one.

    A missing value counts as the column's mean. A category stands as the 0/1 flag of whichever of
    its levels correlates best. Constant columns are dropped.

    Parameters
    ----------
    threshold : float, default=0.9
        Going down the ranking, drop a column whose absolute correlation with a kept one is higher.
    min_correlation : float, default=0.0
        Drop a column whose absolute correlation with the outcome is lower.
    max_features : int, optional
        Keep at most this many columns.
    labels : {"one-versus-rest", "integer"}, default="one-versus-rest"
        Take the largest correlation with any one class, or the correlation with the classes
        numbered in sorted order. With two classes they are the same.
    categorical_features : list of names or positions, or a mask, optional
        Columns of numbers to treat as categories, beside the text and category columns.

    Attributes
    ----------
    correlations_ : ndarray
        Each column's absolute correlation with the outcome.
    ranking_ : ndarray
        Each column's rank by that, from 1 for the strongest, as in scikit-learn's `RFE`.

    References
    ----------
    Sukamto, Hadiyanto, Kurnianingsih. A hybrid resampling method with k-nearest neighbour (FHR-KNN)
    for imbalanced preeclampsia dataset. Ingénierie des Systèmes d'Information 2023;28:483-490.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"kg": [60, 70, 80, 95], "age": [50, 40, 45, 60]})
    >>> X["lb"] = 2.2 * X["kg"]
    >>> list(PearsonSelector().fit_transform(X, [0, 0, 1, 1]))
    ['kg', 'age']
    """

    threshold: Share = field(default=0.9, kw_only=False)
    min_correlation: Share = 0.0
    max_features: Count | None = None
    labels: Literal["one-versus-rest", "integer"] = "one-versus-rest"
    categorical_features: Iterable[Any] | None = None

    def _select(self, X: TableLike, values: Floats, y: Any) -> tuple[Bools, Floats]:
        most = self.max_features or values.shape[1]
        outcomes = _unit_columns(self._outcomes(X, y, len(values)))
        for column in self.schema_.is_category.nonzero()[0]:
            values[:, column] = _best_level(values[:, column], outcomes)
        columns = _unit_columns(values)
        self.correlations_ = _correlations(columns, outcomes).max(axis=1)
        order = (-self.correlations_).argsort(kind="stable")
        self.ranking_ = order.argsort() + 1
        eligible = (self.correlations_ >= self.min_correlation) & columns.any(axis=0)
        support = np.zeros(len(order), bool)
        support[_unrepeated(columns, order[eligible[order]], self.threshold, most)] = True
        return support, self.correlations_

    def _outcomes(self, X: TableLike, y: Any, rows: int) -> Floats:
        classes, codes = learn_classes(X, y, rows)
        if self.labels == "integer" or len(classes) == 2:
            return codes[:, None].astype(np.float64)
        CLASSES.check(len(classes), "y")
        return np.eye(len(classes))[codes]


def _unit_columns(values: Floats) -> Floats:
    """Centre each column and scale it to length 1, so that products are correlations."""
    deviations, _ = centred(values)
    lengths = np.sqrt(np.einsum("ij,ij->j", deviations, deviations))
    deviations /= np.where(lengths > 0, lengths, 1)
    return deviations


def _correlations(these: Floats, those: Floats) -> Floats:
    return np.abs(these.T @ those).round(_DECIMALS)


def _best_level(cells: Floats, outcomes: Floats) -> Floats:
    """Return the flag of the level that correlates best with an outcome, NaN where missing."""
    codes = level_codes(cells)
    counts = np.bincount(codes)[1:]
    if not len(counts):
        return cells
    shares = counts / counts.sum()
    sums = np.array([np.bincount(codes, outcome)[1:] for outcome in outcomes.T])
    products = np.abs(sums - shares * sums.sum(axis=1, keepdims=True)).max(axis=0)
    lengths = np.sqrt(counts * (1 - shares))
    best = (products / np.where(lengths > 0, lengths, 1)).argmax()
    return np.where(codes, cells == best, np.nan)


def _unrepeated(columns: Floats, candidates: Ints, threshold: float, most: int) -> list[int]:
    """Keep, in turn, each candidate that correlates with no kept one above `threshold`."""
    kept: list[int] = []
    for start, stop in spans(len(candidates), _BLOCK_COLUMNS):
        block = columns[:, candidates[start:stop]]
        repeated = np.zeros(stop - start, bool)
        if kept:
            repeated = _correlations(columns[:, kept], block).max(axis=0) > threshold
        alike = _correlations(block, block) > threshold
        alike.flat[:: len(alike) + 1] = False
        for position in np.flatnonzero(alike.any(axis=1)):
            if not repeated[position]:
                repeated[position:] |= alike[position, position:]
        kept += candidates[start:stop][~repeated].tolist()
        if len(kept) >= most:
            break
    return kept[:most]

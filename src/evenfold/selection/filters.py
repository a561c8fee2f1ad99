"""Selectors that look at each column alone, and not at the classes."""

from collections.abc import Iterable
from dataclasses import field
from typing import Annotated, Any

import numpy as np

from evenfold._core.parameters import Share, between, parameters
from evenfold._core.typing import Bools, Floats, TableLike
from evenfold.selection.base import Selector
from evenfold.selection.moments import centred, count_missing, level_codes


@parameters
class VarianceSelector(Selector):
    """Drop the columns that are constant, or whose variance is at most a threshold.

    Missing values are left out. A category's variance is half its Gini impurity, which for two
    levels is the variance of a 0/1 flag.

    Parameters
    ----------
    threshold : float, default=0.0
        In each column's own squared units.
    categorical_features : list of names or positions, or a mask, optional
        Columns of numbers to treat as categories, beside the text and category columns.

    Attributes
    ----------
    variances_ : ndarray
    """

    threshold: Annotated[float, between(0)] = field(default=0.0, kw_only=False)
    categorical_features: Iterable[Any] | None = None

    def _select(self, X: TableLike, values: Floats, y: Any) -> tuple[Bools, Floats]:
        deviations, known = centred(values)
        self.variances_ = np.einsum("ij,ij->j", deviations, deviations) / np.maximum(known, 1)
        for column in np.flatnonzero(self.schema_.is_category & (known > 0)):
            shares = np.bincount(level_codes(values[:, column]))[1:] / known[column]
            self.variances_[column] = (1 - shares @ shares) / 2
        return self.variances_ > self.threshold, self.variances_


@parameters
class MissingShareSelector(Selector):
    """Drop the columns in which more than half of the cells, or another share, are missing values.

    Parameters
    ----------
    threshold : float, default=0.5
        The largest share of missing values that a column may have.
    categorical_features : list of names or positions, or a mask, optional
        Has no effect on the choice.

    Attributes
    ----------
    missing_shares_ : ndarray
    """

    threshold: Share = field(default=0.5, kw_only=False)
    categorical_features: Iterable[Any] | None = None

    def _select(self, X: TableLike, values: Floats, y: Any) -> tuple[Bools, Floats]:
        self.missing_shares_ = count_missing(values) / len(values)
        return self.missing_shares_ <= self.threshold, -self.missing_shares_

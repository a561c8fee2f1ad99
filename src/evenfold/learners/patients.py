"""How many patients some rows stand for: as evidence, and as people not to be revealed."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.stats.regression import effective_weights


class Patients(NamedTuple):
    """Whose each row is.

    Attributes
    ----------
    weights : array of shape (rows,)
        Each row's worth as evidence, were the rows independent.
    counts : array of shape (rows,)
        The patients that each row stands for.
    groups : array of shape (rows,), or None
        Each row's patient, numbered from 0; None if no patient has two rows.
    are_relative : bool
        Whether the weights are unequal and count no patients, as sampling and class weights are.
    """

    weights: Floats
    counts: Ints
    groups: Ints | None
    are_relative: bool = False

    @classmethod
    def of(cls, weights: Floats, groups: Any) -> tuple["Patients", Bools]:
        """Describe the rows that have some weight, and say which those are.

        Whole-number weights count identical patients, unless `groups` says who those are. Any
        others are relative, and are scaled to add up to Kish's effective sample size.
        """
        used = weights > 0
        weights = weights[used]
        counts = np.ones(len(weights), np.int64)
        if groups is None and (weights == np.round(weights)).all():
            return cls(weights, weights.astype(np.int64), None), used
        if (weights != 1).any():
            weights = weights / weights.max()
            weights *= weights.sum() / (weights @ weights)
        are_relative = bool(np.ptp(weights))
        if groups is None:
            return cls(weights, counts, None, are_relative), used
        if np.shape(groups) != used.shape:
            found = np.shape(groups)
            raise EvenfoldError(f"groups has shape {found}, but there are {len(used)} rows.")
        codes, distinct = pd.factorize(np.asarray(groups)[used], use_na_sentinel=False)
        repeating = codes if len(distinct) < len(codes) else None
        return cls(weights, counts, repeating, are_relative), used

    @property
    def are_simple(self) -> bool:
        """Whether they are a simple random sample, so that a likelihood's variances hold."""
        return self.groups is None and not self.are_relative

    @property
    def parts(self) -> Floats:
        """The part of a patient that each row is. Parts that add up to k are k patients or more."""
        if self.groups is None:
            return self.counts.astype(np.float64)
        return np.asarray(1 / np.bincount(self.groups)[self.groups])

    @property
    def first_rows(self) -> Ints:
        """One row of each patient."""
        if self.groups is None:
            return np.arange(len(self.counts))
        return np.unique(self.groups, return_index=True)[1]

    def take(self, rows: Ints, times: Floats | None = None) -> "Patients":
        """Return some rows, whose weights may be multiplied. They stand for no more people."""
        groups = None if self.groups is None else pd.factorize(self.groups[rows])[0]
        weights = self.weights[rows] * (1 if times is None else times)
        return Patients(weights, self.counts[rows], groups, self.are_relative or times is not None)

    def discounted(self, residuals: Floats) -> Floats:
        """Return the weights over the design effect of weighted residuals: (scores, rows)."""
        if self.are_simple:
            return self.weights
        return effective_weights(self.weights, residuals, self.groups)

    def per_code(self, codes: Ints, size: int) -> Floats:
        """Count the patients who have each code below `size`. Negative codes are not counted."""
        known = codes >= 0
        if self.groups is None:
            return np.asarray(np.bincount(codes[known], self.counts[known], size), np.float64)
        distinct = pd.unique(self.groups[known] * size + codes[known])
        return np.bincount(distinct % size, minlength=size).astype(np.float64)

    def are_enough(self, marked: Bools) -> bool:
        """Tell whether the marked rows are of enough patients for a model to show."""
        if self.groups is None:
            return bool(self.counts[marked].sum() >= FEWEST_PATIENTS_SHOWN)
        return len(pd.unique(self.groups[marked])) >= FEWEST_PATIENTS_SHOWN

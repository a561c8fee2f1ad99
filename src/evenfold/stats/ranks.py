"""Tests of several methods by their ranks on each table."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from evenfold.errors import EvenfoldError


class Friedman(NamedTuple):
    """Friedman's chi-square and Iman and Davenport's F, with their p-values and F's 5% limit."""

    chi_square: float
    chi_square_pvalue: float
    f: float
    pvalue: float
    critical_f: float


def mean_ranks(scores: pd.DataFrame, *, higher_is_better: bool = True) -> pd.Series:
    """Rank the methods (columns) on each table (row), the best first, and average the ranks."""
    frame = pd.DataFrame(scores).astype(float)
    if frame.isna().any(axis=None):
        raise EvenfoldError(
            "Every method needs a score on every table. Drop the rows with missing values."
        )
    return frame.rank(axis=1, ascending=not higher_is_better).mean()


def friedman(scores: pd.DataFrame) -> Friedman:
    """Test whether methods (columns) differ over tables (rows).

    Unlike SciPy's statistic, and like Demšar's, this has no correction for ties.
    """
    return friedman_from_ranks(mean_ranks(scores), len(scores))


def friedman_from_ranks(ranks: ArrayLike, tables: int) -> Friedman:
    """Run the same test from each method's mean rank, as papers print them.

    Examples
    --------
    >>> round(friedman_from_ranks([1.2, 2.0, 2.8], tables=10).chi_square, 1)
    12.8
    """
    means = np.asarray(ranks, dtype=np.float64)
    k = len(means)
    if k < 2 or tables < 2:
        raise EvenfoldError("Friedman's test needs at least two methods and two tables.")
    chi_square = float(12 * tables / (k * (k + 1)) * ((means**2).sum() - k * (k + 1) ** 2 / 4))
    unexplained = tables * (k - 1) - chi_square
    f = (tables - 1) * chi_square / unexplained if unexplained > 1e-9 else math.inf
    spread = stats.f(k - 1, (k - 1) * (tables - 1))
    pvalue = float(stats.chi2.sf(chi_square, k - 1))
    return Friedman(chi_square, pvalue, f, float(spread.sf(f)), float(spread.isf(0.05)))


def critical_difference(methods: int, tables: int, alpha: float = 0.05) -> float:
    """Return the least difference in mean rank that Nemenyi's test finds significant."""
    limit = stats.studentized_range.isf(alpha, methods, np.inf)
    return float(limit * math.sqrt(methods * (methods + 1) / (12 * tables)))

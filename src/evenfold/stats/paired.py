"""Tests of two methods on the same tables or folds."""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from evenfold._core.labels import find
from evenfold._core.typing import Floats
from evenfold.errors import EvenfoldError

Alternative = Literal["two-sided", "greater", "less"]

_DECIMALS = 12  # So that 0.3 - 0.2 ties with 0.2 - 0.1.


class Wilcoxon(NamedTuple):
    """The sums of the ranks at which the first method is higher and lower, and the p-value."""

    r_plus: float
    r_minus: float
    pvalue: float


class TTest(NamedTuple):
    """The mean difference with its 95% interval, the t statistic and its two-sided p-value."""

    difference: float
    low: float
    high: float
    statistic: float
    pvalue: float


def wilcoxon(
    first: ArrayLike, second: ArrayLike, alternative: Alternative = "two-sided"
) -> Wilcoxon:
    """Run Wilcoxon's signed-rank test on paired scores, dropping zeros and averaging tied ranks.

    The p-value is exact for up to 50 pairs, or with ties up to 13, and asymptotic beyond.

    Examples
    --------
    >>> wilcoxon([9, 8, 7, 6, 5, 4], [1, 1, 1, 1, 1, 1])
    Wilcoxon(r_plus=21.0, r_minus=0.0, pvalue=0.03125)
    """
    differences = _differences(first, second).round(_DECIMALS)
    differences = differences[differences != 0]
    if not len(differences):
        return Wilcoxon(0.0, 0.0, 1.0)
    ranks = stats.rankdata(np.abs(differences))
    pvalue = stats.wilcoxon(differences, alternative=alternative).pvalue
    higher, lower = ranks[differences > 0].sum(), ranks[differences < 0].sum()
    return Wilcoxon(float(higher), float(lower), float(pvalue))


def holm(pvalues: ArrayLike) -> Floats:
    """Adjust p-values by Holm's step-down method, keeping their order."""
    raw = np.asarray(pvalues, dtype=np.float64)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1)


def wilcoxon_holm(scores: pd.DataFrame, control: str | None = None) -> pd.DataFrame:
    """Test each pair of methods, or the `control` against each other one, with Holm's correction.

    `scores` has a row for each table and a column for each method.
    """
    if control is None:
        pairs = list(combinations(scores.columns, 2))
    else:
        first = find(control, scores.columns, "method")
        pairs = [(first, second) for second in scores.columns.drop(first)]
    tests = pd.DataFrame(
        [(a, b, *wilcoxon(scores[a], scores[b])) for a, b in pairs],
        columns=["first", "second", *Wilcoxon._fields],
    )
    return tests.assign(holm=holm(tests["pvalue"]))


def corrected_t_test(first: ArrayLike, second: ArrayLike, test_share: float) -> TTest:
    """Run Nadeau and Bengio's corrected resampled t-test on two methods' scores in each fold.

    The folds' training rows overlap, so the plain test finds differences far too often.
    `test_share` is the share of the rows in a test fold: 1 / k for k folds, however often repeated.
    """
    differences = _differences(first, second)
    if len(differences) < 2 or not 0 < test_share < 1:
        raise EvenfoldError("The test needs two folds or more, and a test_share between 0 and 1.")
    mean, freedom = float(differences.mean()), len(differences) - 1
    error = np.sqrt(
        differences.var(ddof=1) * (1 / len(differences) + test_share / (1 - test_share))
    )
    statistic = float(mean / error if error else np.copysign(np.inf, mean) if mean else 0.0)
    margin = float(stats.t.ppf(0.975, freedom) * error)
    pvalue = float(2 * stats.t.sf(abs(statistic), freedom))
    return TTest(mean, mean - margin, mean + margin, statistic, pvalue)


def _differences(first: ArrayLike, second: ArrayLike) -> Floats:
    a, b = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    if a.ndim != 1 or a.shape != b.shape or not np.isfinite([a, b]).all():
        raise EvenfoldError(
            "The scores must be two lists of numbers, of one length, with no missing values."
        )
    return a - b
